import { formatBytes } from "../../errors/messages.ts";
import { MiB } from "../../memory/sizes.ts";
import type { Decoding } from "../file-bytes.ts";
import { damaged, unreadable } from "./errors.ts";

const MAGIC = "PAR1";
const ENCRYPTED_MAGIC = "PARE";
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
const MAX_FOOTER_BYTES = 256 * MiB;

export interface StoredFooter {
  readonly bytes: Uint8Array;
  /** Where the footer starts in the file. */
  readonly pagesEnd: number;
}

/** @param guess how much of the file's end to read first, in the hope that the footer lies within it */
export function* readFooter(path: string, size: number, guess: number): Decoding<StoredFooter> {
  const endStart = Math.max(size - guess, 0);
  const end = yield { start: endStart, end: size };
  const tail = end.subarray(Math.max(size - TAIL_BYTES - endStart, 0));
  const magic = tail.toString("latin1", 4);
  if (magic === ENCRYPTED_MAGIC) throw unreadable(path, "it is encrypted. Write a decrypted copy first");
  if (magic !== MAGIC) {
    throw unreadable(path, "it does not end as a Parquet file does. It is truncated, or in another format");
  }
  const length = tail.readUInt32LE(0);
  const start = size - TAIL_BYTES - length;
  if (start < MAGIC.length) throw damaged(path, "its footer is longer than the file");
  if (length > MAX_FOOTER_BYTES) {
    throw unreadable(
      path,
      `its footer is over ${formatBytes(MAX_FOOTER_BYTES)}. Write it with larger row groups`,
    );
  }
  const bytes = new Uint8Array(length);
  if (start < endStart) bytes.set((yield { start, end: endStart }).subarray(0, length));
  bytes.set(end.subarray(Math.max(start - endStart, 0), -TAIL_BYTES), Math.max(endStart - start, 0));
  return { bytes, pagesEnd: start };
}
