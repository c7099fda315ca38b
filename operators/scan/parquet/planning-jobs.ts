// Reads the footers of local files while a query is planned, and so without the pool. One job reads many.

import { decodeFrom } from "../../../formats/file-bytes.ts";
import type { StoredFooter } from "../../../formats/parquet/file-footer.ts";
import { readFooter } from "../../../formats/parquet/file-footer.ts";
import type { FileVersion } from "../../../io/local/file-version.ts";
import { haveSameStamps } from "../../../io/local/file-version.ts";
import type { FileName } from "../../../io/task-file.ts";
import { bytesOfFile, holdingFiles, versionAt } from "../../../io/task-file.ts";
import { KiB, MiB } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";

interface FooterRequest extends FileName {
  /** Set if the query has found the file before. */
  readonly version: FileVersion | undefined;
  /** That of a footer which need not be read again. */
  readonly known: FileVersion | undefined;
}

/** The footer of a small file comes with the first read. */
const FIRST_READ_BYTES = 8 * KiB;
/** A job ends once it has read this much. */
const JOB_BYTES = MiB;

/** Answers the first of the requests, and at least one. There is no answer for a footer that is known. */
export const readFooters = defineJob("readFooters", (machine, requests: readonly FooterRequest[]) =>
  holdingFiles(() => {
    const found: ((StoredFooter & { readonly version: FileVersion }) | undefined)[] = [];
    let bytes = 0;
    for (const { path, descriptor, known, version = versionAt({ path, descriptor }) } of requests) {
      const file = bytesOfFile(machine, { path, descriptor, version });
      const isKnown = known && haveSameStamps(known, version);
      const stored = isKnown ? undefined : decodeFrom(file, readFooter(path, version.size, FIRST_READ_BYTES));
      found.push(stored && { ...stored, version });
      bytes += stored?.bytes.length ?? 0;
      if (bytes >= JOB_BYTES) break;
    }
    return found;
  }),
);
