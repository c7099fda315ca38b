import { constants, gunzipSync } from "node:zlib";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { isPacked } from "../../../formats/text/pieces.ts";
import { isZstd, Unzstd } from "../../../formats/text/unzstd.ts";
import { ZSTD_BLOCK_BYTES } from "../../../kernels/layout/stream.ts";
import { KiB } from "../../../memory/sizes.ts";
import { INPUT_FORMATS, type InputFormatName } from "../../read/input-formats.ts";

const HEAD_BYTES = 4 * KiB;
/** zstd shows nothing until a block is whole. */
export const LONGEST_HEAD = 2 * ZSTD_BLOCK_BYTES;

/** An array of other values than objects, which the reader of JSON refuses and that of CSV would not. */
const OTHER_ARRAY = /^\s*\[\s*(?:["[]|(?:-?[\d.]+|null|true|false)\s*(?:,|\]\s*$))/;
/** Lines above the first object, which the reader passes over or names. */
const COMMENTS = /^(?:(?:#|\/\/|```).*\r?\n)+/;

function unpacked(head: Buffer): Buffer {
  const zstd = isZstd(head) ? new Unzstd() : undefined;
  try {
    if (zstd) return Buffer.from(zstd.push(head).next().value ?? []);
    return gunzipSync(head.subarray(0, HEAD_BYTES), { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // The reader will say what is wrong with it.
    return Buffer.alloc(0);
  } finally {
    zstd?.close();
  }
}

export function showsFormat(head: Buffer): boolean {
  return head.length >= (isZstd(head) && unpacked(head).length === 0 ? LONGEST_HEAD : HEAD_BYTES);
}

/** What is nothing else is CSV, whose reader finds the delimiter. */
export function detectFormat(head: Buffer, skipRows = 0): InputFormatName {
  const start = (isPacked(head) ? unpacked(head) : head).toString("latin1", 0, HEAD_BYTES);
  const binary = (["parquet", "arrow"] as const).find((name) => INPUT_FORMATS[name].signature.test(start));
  // A header may well begin with PARENT, but no text has a control character so early.
  if (binary === undefined || !/[^\t\n\r -\xff]/.test(start.slice(0, 32))) {
    const rows = start.split("\n").slice(skipRows).join("\n").replace(COMMENTS, "");
    return INPUT_FORMATS.ndjson.signature.test(rows) || OTHER_ARRAY.test(rows) ? "ndjson" : "csv";
  }
  if (isPacked(head))
    throw new SpillwayError(
      "INVALID_INPUT",
      `Cannot read standard input: it is ${binary} in ${isZstd(head) ? "zstd" : "gzip"}. Unpack it in the pipe.`,
    );
  return binary;
}
