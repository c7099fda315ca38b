// What is read of local files while a query is planned, and so without the pool. One job reads many.

import { decodeFrom } from "../../../formats/file-bytes.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import type { StoredFooter } from "../../../formats/parquet/file-footer.ts";
import { readFooter } from "../../../formats/parquet/file-footer.ts";
import { readSmallDictionary } from "../../../formats/parquet/small-dictionaries.ts";
import type { FileVersion } from "../../../io/local/file-version.ts";
import { haveSameStamps } from "../../../io/local/file-version.ts";
import type { FileName, TaskFile } from "../../../io/task-file.ts";
import { bytesOfFile, holdingFiles, versionAt } from "../../../io/task-file.ts";
import { KiB, MiB } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";

interface FooterRequest extends FileName {
  /** Set if the query has found the file before. */
  readonly version: FileVersion | undefined;
  /** That of a footer which need not be read again. */
  readonly known: FileVersion | undefined;
}

interface DictionaryRequest {
  /** Its file, or its own bytes if they were fetched. */
  readonly from: TaskFile | Uint8Array;
  readonly chunk: Chunk;
  readonly isText: boolean;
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

/** Ends with the first that is not small. */
export const readSmallDictionaries = defineJob(
  "readSmallDictionaries",
  (machine, requests: readonly DictionaryRequest[]) =>
    holdingFiles(() => {
      const dictionaries: (string | false)[] = [];
      for (const { from, chunk, isText } of requests) {
        const file =
          from instanceof Uint8Array
            ? { path: "a dictionary", read: (to: Uint8Array) => to.set(from) }
            : bytesOfFile(machine, from);
        dictionaries.push(decodeFrom(file, readSmallDictionary(machine, chunk, isText)));
        if (dictionaries.at(-1) === false) break;
      }
      return dictionaries;
    }),
);
