import type { FileHandle } from "node:fs/promises";
import { formatBytes } from "../../errors/messages.ts";
import { MiB } from "../../memory/sizes.ts";
import { readRange } from "../input-file.ts";
import { damaged, unreadable } from "./file.ts";

const MAGIC = "PAR1";
const ENCRYPTED_MAGIC = "PARE";
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
const MAX_FOOTER_BYTES = 256 * MiB;

export interface StoredFooter {
  readonly path: string;
  readonly bytes: Uint8Array;
  /** Where the footer starts in the file. */
  readonly pagesEnd: number;
}

export async function readFooter(path: string, handle: FileHandle): Promise<StoredFooter> {
  const { size } = await handle.stat();
  const tail = await readRange(handle, Math.max(size - TAIL_BYTES, 0), TAIL_BYTES);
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
  return { path, bytes: await readRange(handle, start, length), pagesEnd: start };
}
