import type { FileBytes } from "../../formats/file-bytes.ts";
import type { StagedFile } from "../../io/task-file.ts";
import { readPages } from "../../io/task-file.ts";
import type { Listener, MaybeWork, Work } from "../../runtime/task.ts";
import { NO_WORK, type PartContext } from "../../runtime/task.ts";

export interface FetchRequest {
  readonly fetch: number;
}

/** A task's half of prefetcher.ts: what has been fetched for its morsel. */
export class FetchedFiles implements Listener {
  readonly #context: PartContext;
  /** By the numbers of their inputs. */
  #files = new Map<number, StagedFile>();
  /** Set once a shrink has moved all that was in the pool to this file. */
  #evictedTo: StagedFile["spill"];

  constructor(context: PartContext) {
    this.#context = context;
  }

  /** Gives up the bytes of the morsel before. */
  *fetch(morsel: number): Work {
    this.#files = yield* this.#context.wait<Map<number, StagedFile>>({
      fetch: morsel,
    } satisfies FetchRequest);
    // The notice may have overtaken the answer.
    this.receive(this.#evictedTo);
  }

  receive(spill: StagedFile["spill"]): MaybeWork {
    this.#evictedTo = spill;
    for (const [input, { path, pages }] of spill ? this.#files : [])
      this.#files.set(input, { path, spill, pages: pages.map((page) => ({ ...page, address: undefined })) });
    return NO_WORK;
  }

  bytesOf(input: number): FileBytes {
    // A count of rows has fetched nothing, and reads nothing.
    const path = this.#files.get(input)?.path ?? "";
    return {
      path,
      read: (to, position) =>
        readPages(this.#context.machine, this.#files.get(input) as StagedFile, to, position),
    };
  }
}
