import { constants, gunzipSync } from "node:zlib";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { isGzip } from "../../../formats/text/pieces.ts";
import { KiB } from "../../../memory/sizes.ts";
import { INPUT_FORMATS, type InputFormatName } from "../../read/input-formats.ts";

export const HEAD_BYTES = 4 * KiB;

/** An array of other values than objects, which the reader of JSON refuses and that of CSV would not. */
const OTHER_ARRAY = /^\s*\[\s*(?:["[]|(?:-?[\d.]+|null|true|false)\s*(?:,|\]\s*$))/;
/** Lines above the first object, which the reader passes over or names. */
const COMMENTS = /^(?:(?:#|\/\/|```).*\r?\n)+/;

function unpacked(head: Buffer): Buffer {
  try {
    return gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // The reader will say what is wrong with it.
    return Buffer.alloc(0);
  }
}

/** What is nothing else is CSV, whose reader finds the delimiter. */
export function detectFormat(bytes: Buffer, skipRows = 0): InputFormatName {
  const head = bytes.subarray(0, HEAD_BYTES);
  const start = (isGzip(head) ? unpacked(head) : head).toString("latin1", 0, HEAD_BYTES);
  const binary = (["parquet", "arrow"] as const).find((name) => INPUT_FORMATS[name].signature.test(start));
  // A header may well begin with PARENT, but no text has a control character so early.
  if (binary === undefined || !/[^\t\n\r -\xff]/.test(start.slice(0, 32))) {
    const rows = start.split("\n").slice(skipRows).join("\n").replace(COMMENTS, "");
    return INPUT_FORMATS.ndjson.signature.test(rows) || OTHER_ARRAY.test(rows) ? "ndjson" : "csv";
  }
  if (isGzip(head))
    throw new SpillwayError(
      "INVALID_INPUT",
      `Cannot read standard input: it is ${binary} in gzip. Unpack it in the pipe.`,
    );
  return binary;
}
