import { ENTRY_SIZE } from "../layout/sort";

/** A tie is the addresses of the first entry in a stretch of equal ones and of the entry after it. */
export const TIE_START = 0;
export const TIE_END = 4;
export const TIE_SIZE = 8;

/**
 * A sort in progress. It goes key by key: each step sorts the stretches that all earlier steps left tied,
 * and lists those that are tied still. At first, all the rows are one tie.
 */
@unmanaged
export class SortState {
  /** The range of the key that was last measured. Packing subtracts the least. */
  least: u64 = 0;
  greatest: u64 = 0;
  slices: usize = 0;
  sliceCount: u32 = 0;
  /** No step has ended, so the entries are still in the order of the slices' rows. */
  isUnsorted: bool = false;
  entries: usize = 0;
  temp: usize = 0;
  counts: usize = 0;
  sources: usize = 0;
  rowBits: u32 = 0;
  refBits: u32 = 0;
  ties: usize = 0;
  tiesEnd: usize = 0;
  nextTies: usize = 0;
  nextTiesEnd: usize = 0;

  @inline
  get refMask(): u64 {
    return ((<u64>1) << (<u64>this.refBits)) - 1;
  }

  @inline
  include(word: u64): void {
    this.least = min(this.least, word);
    this.greatest = max(this.greatest, word);
  }

  /** Lists a stretch for the next step, and clears its key bits for that step's use. */
  keepTie(start: usize, end: usize): void {
    const refMask = this.refMask;
    for (let at = start; at < end; at += ENTRY_SIZE) store<u64>(at, load<u64>(at) & refMask);
    store<u32>(this.nextTiesEnd, start, TIE_START);
    store<u32>(this.nextTiesEnd, end, TIE_END);
    this.nextTiesEnd += TIE_SIZE;
  }

  /** Says whether anything is tied still. */
  endStep(): bool {
    const done = this.ties;
    this.isUnsorted = false;
    this.ties = this.nextTies;
    this.tiesEnd = this.nextTiesEnd;
    this.nextTies = done;
    this.nextTiesEnd = done;
    return this.tiesEnd > this.ties;
  }
}
