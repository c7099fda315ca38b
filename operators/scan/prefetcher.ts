// Fetches what a scan's morsels need of remote files, ahead of its tasks. A task asks for its morsel, waits until
// all of that has been staged, and then decodes it as it would a local file.

import pLimit from "p-limit";
import { changedWhileRead } from "../../errors/messages.ts";
import type { ByteRange } from "../../formats/file-bytes.ts";
import type { Staged } from "../../io/remote/staging.ts";
import { Staging } from "../../io/remote/staging.ts";
import type { InputFile } from "../../io/store.ts";
import { REQUESTS_AT_ONCE } from "../../io/store.ts";
import type { StagedFile, StagedPage } from "../../io/task-file.ts";
import { onAbort } from "../../memory/on-abort.ts";
import { KiB, MiB, total } from "../../memory/sizes.ts";
import type { Part, Target, TaskHandle } from "../../runtime/pipeline.ts";
import type { OperatorContext } from "../operator.ts";

/** As much as is under way on a fast network while a first byte is awaited, with as much again for the tasks. */
const AHEAD = { bytes: 32 * MiB, morsels: 256 };
/** A longer range is cut up, since several connections are faster than one. */
const MOST_REQUEST_BYTES = 4 * MiB;
/** Two ranges are joined across a gap of this size, and across longer ones while those add at most this part. */
const GAPS = { alwaysBytes: KiB, mostPart: 1 / 8 };

const SPENT = Symbol("these bytes are no longer wanted");

/** What a morsel reads of one file. */
export interface Wanted {
  readonly file: InputFile;
  /** Its number among the scan's inputs. */
  readonly input: number;
  readonly ranges: readonly ByteRange[];
}

interface Morsels {
  readonly count: number;
  wantedBy(morsel: number): readonly Wanted[];
  /** Whether it is cut from the same bytes as the one before. */
  continues(morsel: number): boolean;
}

interface RangeRequest extends Omit<Wanted, "ranges"> {
  readonly range: ByteRange;
  readonly staged: Staged;
}

/** The bytes of one morsel, or of all that are cut from them. */
interface Fetch {
  readonly end: number;
  readonly bytes: number;
  readonly requests: readonly RangeRequest[];
  readonly control: AbortController;
  readonly arrival: Promise<unknown>;
  /** Its morsels that no task has asked for yet. */
  unasked: number;
}

/** The fewest requests that get the ranges with few bytes beside them. */
export function joinRanges(ranges: readonly ByteRange[]): ByteRange[] {
  const sorted = ranges.toSorted((a, b) => a.start - b.start);
  let reached = 0;
  const gaps = sorted.slice(1).map(({ start }, at) => {
    reached = Math.max(reached, sorted[at].end);
    return start - reached;
  });
  let spare = GAPS.mostPart * total(sorted, ({ start, end }) => end - start);
  const bridged = new Set<number>();
  for (const at of [...gaps.keys()].sort((a, b) => gaps[a] - gaps[b])) {
    spare -= Math.max(gaps[at], 0);
    if (spare >= 0 || gaps[at] <= GAPS.alwaysBytes) bridged.add(at + 1);
  }
  const joined: { start: number; end: number }[] = [];
  for (const [at, { start, end }] of sorted.entries()) {
    const last = joined.at(-1);
    if (last && bridged.has(at)) last.end = Math.max(last.end, end);
    else joined.push({ start, end });
  }
  return joined.flatMap(({ start, end }) => {
    const length = Math.ceil((end - start) / MOST_REQUEST_BYTES);
    const cutAt = (cut: number): number => start + Math.floor(((end - start) * cut) / length);
    return Array.from({ length }, (_, cut) => ({ start: cutAt(cut), end: cutAt(cut + 1) }));
  });
}

export class Prefetcher {
  readonly #morsels: Morsels;
  readonly #source: Part;
  /** Only a few rows may be wanted, so it reads no further ahead than it has come. */
  readonly #isPeeking: boolean;
  readonly #staging: Staging;
  readonly #inTurn = pLimit(REQUESTS_AT_ONCE);
  readonly #stopListening: () => void;
  /** By their first morsels. */
  readonly #fetches = new Map<number, Fetch>();
  /** By the task that reads it. */
  readonly #inUse = new Map<number, Fetch>();
  /** The first morsel after all that have been fetched. */
  #next = 0;

  /** @param source its tasks are sent the spill file once their pages have moved there from the pool */
  constructor(context: OperatorContext, source: Part, { steps, sink }: Target, morsels: Morsels) {
    this.#isPeeking = [...steps, sink].some(({ isPeeking }) => isPeeking);
    this.#morsels = morsels;
    this.#source = source;
    this.#staging = new Staging(context, (spill) => source.pipeline?.notify(source, spill));
    this.#stopListening = onAbort(context.scope.signal, () => this.#cancel());
  }

  /** By their inputs' numbers, the files of a task's morsel. They are good until it asks for another. */
  async take(morsel: number, { number }: TaskHandle): Promise<Map<number, StagedFile>> {
    let first = morsel;
    while (first > 0 && this.#morsels.continues(first)) first--;
    this.#inUse.delete(number);
    this.#releaseSpent();
    // Tasks may ask out of turn.
    while (this.#next < first) this.#begin(this.#next, true);
    const fetch = this.#fetches.get(first) ?? (this.#begin(first, true) as Fetch);
    fetch.unasked--;
    this.#inUse.set(number, fetch);
    this.#readAhead(morsel);
    await fetch.arrival;
    const files = new Map<number, StagedFile & { pages: StagedPage[] }>();
    for (const { file, input, staged } of fetch.requests) {
      const known = files.get(input) ?? { path: file.path, pages: [], spill: this.#staging.spill };
      known.pages.push(...this.#staging.pagesOf(staged));
      files.set(input, known);
    }
    return files;
  }

  close(): void {
    this.#stopListening();
    this.#cancel();
    this.#staging.close();
  }

  #cancel(): void {
    for (const { control } of this.#fetches.values()) control.abort();
  }

  #releaseSpent(): void {
    const [inUse, done] = [new Set(this.#inUse.values()), this.#source.pipeline?.firstMorsel ?? 0];
    for (const [first, fetch] of this.#fetches) {
      if (inUse.has(fetch) || (fetch.end > done && fetch.unasked > 0)) continue;
      this.#fetches.delete(first);
      fetch.control.abort(SPENT);
      for (const { staged } of fetch.requests) this.#staging.release(staged);
    }
  }

  #readAhead(morsel: number): void {
    const { count } = this.#morsels;
    const end = Math.min(count, morsel + 1 + Math.min(this.#isPeeking ? morsel : Infinity, AHEAD.morsels));
    let bytes = total(this.#fetches.values(), (fetch) => (fetch.end > morsel + 1 ? fetch.bytes : 0));
    while (this.#next < end && bytes < AHEAD.bytes)
      bytes += this.#begin(this.#next, false)?.bytes ?? Infinity;
  }

  /** Gives nothing if it is not needed yet, and there is no room for it. */
  #begin(first: number, isNeeded: boolean): Fetch | undefined {
    const [morsels, staging] = [this.#morsels, this.#staging];
    const requests: RangeRequest[] = [];
    for (const { file, input, ranges } of morsels.wantedBy(first)) {
      for (const range of joinRanges(ranges)) {
        const staged = isNeeded ? staging.take(range) : staging.tryTake(range);
        if (staged === undefined) {
          for (const request of requests) staging.release(request.staged);
          return undefined;
        }
        requests.push({ file, input, range, staged });
      }
    }
    let end = first + 1;
    while (end < morsels.count && morsels.continues(end)) end++;
    const control = new AbortController();
    const arrival = Promise.all(
      requests.map((request) => this.#inTurn(() => this.#download(request, control.signal))),
    );
    // A failure is that of the task that asks for it, and none may.
    arrival.catch(() => {});
    const bytes = total(requests, ({ range }) => range.end - range.start);
    const fetch = { end, bytes, requests, control, arrival, unasked: end - first };
    this.#fetches.set(first, fetch);
    this.#next = Math.max(this.#next, end);
    return fetch;
  }

  async #download({ file, range, staged }: RangeRequest, signal: AbortSignal): Promise<void> {
    let position = range.start;
    signal.throwIfAborted();
    for await (const piece of file.read(range, signal)) {
      // Its room may be another's by now.
      signal.throwIfAborted();
      this.#staging.write(staged, piece, position);
      position += piece.length;
    }
    if (position < range.end) throw changedWhileRead(file.path);
  }
}
