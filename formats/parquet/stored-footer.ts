import { formatBytes } from "../../errors/messages.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { FileVersion } from "../file-version.ts";
import { haveSameStamps } from "../file-version.ts";
import { type FileName, holdingFiles, versionAt } from "../held-file.ts";
import type { ParquetFile } from "./file.ts";
import { damaged, readAt, unreadable } from "./file.ts";

const MAGIC = "PAR1";
const ENCRYPTED_MAGIC = "PARE";
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
/** The footer of a small file comes with the first read. */
const FIRST_READ_BYTES = 8 * KiB;
const MAX_FOOTER_BYTES = 256 * MiB;
/** A job ends once it has read this much. */
const JOB_BYTES = MiB;

export interface StoredFooter {
  readonly bytes: Uint8Array;
  /** Where the footer starts in the file. */
  readonly pagesEnd: number;
}

interface FooterRequest extends FileName {
  /** Set if the query has found the file before. */
  readonly version: FileVersion | undefined;
  /** That of a footer which need not be read again. */
  readonly known: FileVersion | undefined;
}

function readFooter(file: ParquetFile, size: number): StoredFooter {
  const { path } = file;
  const endStart = Math.max(size - FIRST_READ_BYTES, 0);
  const end = Buffer.allocUnsafe(size - endStart);
  readAt(file, end, endStart);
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
  if (start >= endStart) bytes.set(end.subarray(start - endStart, -TAIL_BYTES));
  else readAt(file, bytes, start);
  return { bytes, pagesEnd: start };
}

/** Answers the first of the requests, and at least one. There is no answer for a footer that is known. */
export const readFooters = defineJob("readFooters", (_, requests: readonly FooterRequest[]) =>
  holdingFiles(() => {
    const found: ((StoredFooter & { readonly version: FileVersion }) | undefined)[] = [];
    let bytes = 0;
    for (const { path, descriptor, known, version = versionAt({ path, descriptor }) } of requests) {
      const file = { path, descriptor, version };
      const stored = known && haveSameStamps(known, version) ? undefined : readFooter(file, version.size);
      found.push(stored && { ...stored, version });
      bytes += stored?.bytes.length ?? 0;
      if (bytes >= JOB_BYTES) break;
    }
    return found;
  }),
);
