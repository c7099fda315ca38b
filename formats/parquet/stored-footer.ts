import { formatBytes } from "../../errors/messages.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { type InputFile, readRange } from "../input-file.ts";
import { damaged, unreadable } from "./file.ts";

const MAGIC = "PAR1";
const ENCRYPTED_MAGIC = "PARE";
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
/** The footer of a small file comes with the first read. */
const FIRST_READ_BYTES = 8 * KiB;
const MAX_FOOTER_BYTES = 256 * MiB;

export interface StoredFooter {
  readonly path: string;
  readonly bytes: Uint8Array;
  /** Where the footer starts in the file. */
  readonly pagesEnd: number;
}

export async function readFooter({ path, handle, size }: InputFile): Promise<StoredFooter> {
  const endStart = Math.max(size - FIRST_READ_BYTES, 0);
  const end = await readRange(handle, endStart, size - endStart);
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
  // A copy, since the footer is kept for as long as its query.
  const bytes =
    start >= endStart
      ? new Uint8Array(end.subarray(start - endStart, -TAIL_BYTES))
      : await readRange(handle, start, length);
  return { path, bytes, pagesEnd: start };
}
