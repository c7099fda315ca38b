import type { Extent } from "../../memory/free-list.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import { type Extension, extensionOf } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { decodeInto, moveOutput, SPARE_OUTPUT_BYTES, zlib } from "./zlib.ts";
import { splitFrames, type ZstdLibrary } from "./zstd-frames.ts";

/** What node:zlib gained in Node 22.15, and the types for Node 20 lack. */
interface ZstdZlib {
  readonly constants: { readonly ZSTD_c_compressionLevel: number; readonly ZSTD_d_windowLogMax: number };
  zstdCompressSync(input: Uint8Array, options: object): Uint8Array;
  zstdDecompressSync(input: Uint8Array, options: object): Uint8Array;
}

/** The format's largest window, which zlib refuses unless it is asked. */
const WINDOW_LOG_MAX = 31;

function libraryOf(zlib: ZstdZlib): ZstdLibrary {
  return {
    compress(from, to, level) {
      const params = { [zlib.constants.ZSTD_c_compressionLevel]: level };
      return moveOutput(
        zlib.zstdCompressSync(from, { params, chunkSize: from.length + SPARE_OUTPUT_BYTES }),
        to,
      );
    },
    decompress({ bytes, maxContentBytes }, to) {
      const params = { [zlib.constants.ZSTD_d_windowLogMax]: WINDOW_LOG_MAX };
      return decodeInto(to.subarray(0, maxContentBytes), (limits) =>
        zlib.zstdDecompressSync(bytes, { ...limits, params }),
      );
    },
  };
}

export function nativeZstd(): ZstdLibrary | undefined {
  const library: object = zlib();
  return "zstdCompressSync" in library ? libraryOf(library as ZstdZlib) : undefined;
}

const ZSTD: Extension<ZstdLibrary> = { name: "zstd" };

function libraryFor(machine: Machine): ZstdLibrary {
  return nativeZstd() ?? extensionOf(machine, ZSTD);
}

/** The compressor's tables lie outside the pool, and grow with the level and the frame. */
function frameBytesAt(level: number): number {
  return level <= 3 ? MiB : 256 * KiB;
}

/** Must come before the first job that uses zstd. */
export async function installZstd(scope: TaskScope): Promise<void> {
  if (nativeZstd()) return;
  const { source } = await importLazily(() => import("../../generated/zstd.ts"));
  scope.install({ name: ZSTD.name, source });
}

/** The bytes written, or undefined if they do not fit. A long input becomes several frames. */
export function zstdCompress(machine: Machine, from: Extent, to: Extent, level: number): number | undefined {
  const library = libraryFor(machine);
  let read = 0;
  let written = 0;
  do {
    const input = machine.bytes(from.address + read, Math.min(from.size - read, frameBytesAt(level)));
    const length = library.compress(input, machine.bytes(to.address + written, to.size - written), level);
    if (length === undefined) return undefined;
    read += input.length;
    written += length;
  } while (read < from.size);
  return written;
}

/**
 * For short frames, where there is no block for the state of a `Decoder`. Gives the bytes written, or undefined
 * if the input is damaged or cut short, or they do not fit.
 */
export function zstdDecompress(machine: Machine, from: Extent, to: Extent): number | undefined {
  return zstdDecompressBytes(
    machine,
    machine.bytes(from.address, from.size),
    machine.bytes(to.address, to.size),
  );
}

/** The same, for bytes that need not lie in the pool. */
export function zstdDecompressBytes(machine: Machine, from: Uint8Array, to: Uint8Array): number | undefined {
  const library = libraryFor(machine);
  const frames = splitFrames(from);
  if (frames === undefined) return undefined;
  let written = 0;
  for (const frame of frames) {
    const length = library.decompress(frame, to.subarray(written));
    if (length === undefined || (frame.statedBytes < Infinity && length !== frame.statedBytes))
      return undefined;
    written += length;
  }
  return written;
}
