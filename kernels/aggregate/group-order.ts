// Puts a table's groups in the order of a run.
import { ENTRY_SIZE } from "../layout/sort";
import { compareRefs, GroupTable, item, NUMBER_BITS, setItem } from "../lib/aggregate/group-table";
import { endOfEqual, sortEntries, startOfEqual } from "../lib/radix-sort";
import { rowsOf } from "../lib/refs";

const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;

/** Without a list of first refs, each row is a group. */
// @inline
function firstRefOfEntry(table: GroupTable, entry: u64): u32 {
  const group = <u32>entry & NUMBER_MASK;
  return table.firstRefs === 0 ? group : item(table.firstRefs, group);
}

/** An insertion sort, since groups with one hash are rarely more than two. */
function sortByKeys(table: GroupTable, start: usize, end: usize): void {
  for (let next = start + ENTRY_SIZE; next < end; next += ENTRY_SIZE) {
    const entry = load<u64>(next);
    let at = next;
    for (; at > start; at -= ENTRY_SIZE) {
      const before = load<u64>(at - ENTRY_SIZE);
      if (compareRefs(table, firstRefOfEntry(table, before), firstRefOfEntry(table, entry)) < 0) break;
      store<u64>(at, before);
    }
    store<u64>(at, entry);
  }
}

/**
 * Orders the groups by hash and then by keys, and writes their hashes and first refs in that order. With
 * `renumber`, the rows' group numbers follow. The slots are used up as working space.
 */
export function orderGroups(
  address: usize,
  counts: usize,
  toHashes: usize,
  toRefs: usize,
  renumber: bool,
): void {
  const table = changetype<GroupTable>(address);
  const entries = table.entries;
  const groupCount = table.groupCount;
  const end = entries + groupCount * ENTRY_SIZE;
  sortEntries(entries, table.slots, groupCount, NUMBER_BITS, counts);
  for (let start = startOfEqual(entries, end, NUMBER_BITS); start < end; ) {
    const stop = endOfEqual(start, end, NUMBER_BITS);
    sortByKeys(table, start, stop);
    start = startOfEqual(stop, end, NUMBER_BITS);
  }

  const places = table.slots;
  for (let place: u32 = 0; place < groupCount; place++) {
    const entry = load<u64>(entries + place * ENTRY_SIZE);
    setItem(toHashes, place, <u32>(entry >> NUMBER_BITS));
    setItem(toRefs, place, firstRefOfEntry(table, entry));
    if (renumber) setItem(places, <u32>entry & NUMBER_MASK, place);
  }
  if (!renumber) return;
  for (let at = table.groups, stop = at + (table.rows << 2); at < stop; at += 4) {
    store<u32>(at, item(places, load<u32>(at)));
  }
}

/** The same for the rows of one slice, which all differ. `hashes` is ordered in place, and has room for `toRefs`. */
export function orderDistinctRows(
  address: usize,
  counts: usize,
  slice: usize,
  keys: usize,
  entries: usize,
  hashes: usize,
  toRefs: usize,
): void {
  const table = changetype<GroupTable>(address);
  const rows = rowsOf(slice);
  for (let row: u32 = 0; row < rows; row++)
    store<u64>(entries + row * ENTRY_SIZE, ((<u64>item(hashes, row)) << NUMBER_BITS) | <u64>row);
  table.slices = slice;
  table.rowBits = NUMBER_BITS;
  table.keys = keys;
  table.firstRefs = 0;
  table.entries = entries;
  table.groupCount = rows;
  table.slots = hashes;
  orderGroups(address, counts, hashes, toRefs, false);
}
