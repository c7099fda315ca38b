// The streams that compress text as it is written.

import { Transform } from "node:stream";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { explainLoadFailure } from "../../../memory/shared-memory.ts";
import { importLazily } from "../../../runtime/import-lazily.ts";
import { exportsOf } from "../../../runtime/job.ts";
import { zlib } from "../../codecs/zlib.ts";
import type { ZstdEncoder } from "./zstd-script.ts";

export type TextCodec = "gzip" | "zstd";

/** What node:zlib gained in Node 22.15, and the types for Node 20 lack. */
interface ZstdZlib {
  createZstdCompress?(options: { chunkSize: number }): Transform;
}

/** zstd's own default, and so that of node:zlib. */
const ZSTD_LEVEL = 3;

/** Each encoder has a heap that few streams would fit in. One is kept, for the next of many partitions. */
let spareEncoder: ZstdEncoder | undefined;

async function takeEncoder(): Promise<ZstdEncoder> {
  const spare = spareEncoder;
  spareEncoder = undefined;
  if (spare) return spare;
  const { source } = await importLazily(() => import("../../../generated/zstd.ts"));
  return exportsOf<{ loadEncoder(): Promise<ZstdEncoder> }>(source)
    .loadEncoder()
    .catch((thrown: unknown) => Promise.reject(explainLoadFailure("zstd", thrown)));
}

async function wasmZstd(): Promise<Transform> {
  const encoder = await takeEncoder();
  const frame = new encoder.ZstdCompressStreamBinding();
  const outcome = (isSound: boolean): Error | null =>
    isSound ? null : new SpillwayError("INTERNAL", "zstd could not compress the result.");
  const push = (piece: Uint8Array): void => void stream.push(piece);
  const stream = new Transform({
    construct: (done) => done(outcome(frame.begin(ZSTD_LEVEL))),
    // It works on the calling thread, so the event loop gets a turn after each chunk.
    transform: (chunk: Uint8Array, _, done) => void setImmediate(done, outcome(frame.transform(chunk, push))),
    flush: (done) => done(outcome(frame.end(push))),
    destroy(error, done) {
      frame.delete();
      spareEncoder = encoder;
      done(error);
    },
  });
  return stream;
}

/** Its tables lie outside the pool, and do not grow with the input. */
export async function openCompressor(codec: TextCodec, chunkSize: number): Promise<Transform> {
  if (codec === "gzip") return zlib().createGzip({ chunkSize });
  return (zlib() as ZstdZlib).createZstdCompress?.({ chunkSize }) ?? wasmZstd();
}
