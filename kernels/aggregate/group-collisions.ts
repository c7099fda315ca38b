// Checks the keys of rows that were matched by hash, a column at a time. The few rows whose hashes merely
// collided are then matched again, by their keys.
import { SLOT_GROUP, SLOT_HASH, SLOTS_PER_GROUP } from "../layout/groups";
import {
  addGroup,
  compareRefs,
  fillSlot,
  GroupTable,
  hashOfGroup,
  homeSlot,
  item,
  nextSlot,
  resize,
  setItem,
} from "../lib/aggregate/group-table";
import { lengthAt } from "../lib/batch";
import { areSameBytes } from "../lib/bytes";
import { bytesOfRef, isValidRef, offsetOfRef, valueOfRef } from "../lib/refs";

/** Marks a row in the list of matches whose keys differ from those of its group. */
const COLLIDED: u32 = 1 << 31;

// @inline
function sameValues(sources: usize, rowBits: u32, width: u32, a: u32, b: u32): bool {
  if (width === 0) {
    const offsetA = offsetOfRef(sources, rowBits, a);
    const offsetB = offsetOfRef(sources, rowBits, b);
    const length = lengthAt(offsetA);
    if (length !== lengthAt(offsetB)) return false;
    const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
    return areSameBytes(bytesA, bytesOfRef(sources, rowBits, b, offsetB), length);
  }
  const valueA = valueOfRef(sources, rowBits, a, width);
  const valueB = valueOfRef(sources, rowBits, b, width);
  if (width === 16) return !v128.any_true(v128.xor(v128.load(valueA), v128.load(valueB)));
  return (load<u64>(valueA) ^ load<u64>(valueB)) << (<u64>(64 - (width << 3))) === 0;
}

function checkValues(table: GroupTable, sources: usize, width: u32, mayHoldNulls: bool): void {
  const rowBits = table.rowBits;
  const refs = table.refs;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    const row = load<u32>(match) & ~COLLIDED;
    const ref = item(refs, row);
    const first = item(firstRefs, item(groups, row));
    const nullsDiffer =
      mayHoldNulls && isValidRef(sources, rowBits, ref) !== isValidRef(sources, rowBits, first);
    if (nullsDiffer || !sameValues(sources, rowBits, width, ref, first)) store<u32>(match, row | COLLIDED);
  }
}

/** As `checkValues`, for the commonest keys: words without nulls. */
function checkWords<T>(table: GroupTable, sources: usize): void {
  const rowBits = table.rowBits;
  const refs = table.refs;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    const row = load<u32>(match) & ~COLLIDED;
    const own = load<T>(valueOfRef(sources, rowBits, item(refs, row), sizeof<T>()));
    const first = load<T>(valueOfRef(sources, rowBits, item(firstRefs, item(groups, row)), sizeof<T>()));
    if (own !== first) store<u32>(match, row | COLLIDED);
  }
}

/** Marks the matches that differ from their group's first row in the visited column. */
export function checkMatches(address: usize, sources: usize, width: u32, mayHoldNulls: bool): void {
  const table = changetype<GroupTable>(address);
  if (mayHoldNulls || width === 0 || width === 2 || width === 16)
    checkValues(table, sources, width, mayHoldNulls);
  else if (width === 8) checkWords<u64>(table, sources);
  else if (width === 4) checkWords<u32>(table, sources);
  else checkWords<u8>(table, sources);
}

/** Gives the marked rows their true groups, and returns the number of groups. */
export function settleCollisions(address: usize): u32 {
  const table = changetype<GroupTable>(address);
  const slots = table.slots;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    if ((load<u32>(match) & COLLIDED) === 0) continue;
    if (table.groupCount * SLOTS_PER_GROUP >= table.slotCount) resize(table, 2 * <u64>table.slotCount);
    const row = load<u32>(match) & ~COLLIDED;
    const ref = item(table.refs, row);
    const hash = hashOfGroup(table.entries, item(table.groups, row));
    let slot = homeSlot(slots, table.slotCount, hash);
    for (; load<u32>(slot, SLOT_GROUP) !== 0; slot = nextSlot(slots, table.slotCount, slot)) {
      const sameHash = load<u32>(slot, SLOT_HASH) === hash;
      if (sameHash && compareRefs(table, ref, item(table.firstRefs, load<u32>(slot, SLOT_GROUP) - 1)) === 0)
        break;
    }
    if (load<u32>(slot, SLOT_GROUP) === 0) {
      fillSlot(slot, hash, table.groupCount);
      addGroup(table.entries, table.firstRefs, table.groupCount++, hash, ref);
    }
    setItem(table.groups, row, load<u32>(slot, SLOT_GROUP) - 1);
  }
  return table.groupCount;
}
