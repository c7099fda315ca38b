// Writes rows in the encoding of layout/batch.ts. Each step is given the position to write at, and returns
// the next, or a negative outcome. What lies beyond `room` is counted but not written.

import { ABSENT, COUNT_SIZE, PRESENT } from "../layout/batch";
import {
  LEAF_PART,
  LEAVES_DISAGREE,
  LIST_PART,
  PART_DEFINED,
  PART_END,
  PART_KIND,
  PART_LEAST,
  PART_QUEUE,
  PART_REPETITION,
  PART_SIZE,
  QUEUE_DEFINITIONS,
  QUEUE_HAS_ENDED,
  QUEUE_LEAF,
  QUEUE_OFFSETS,
  QUEUE_RAN_OUT,
  QUEUE_REPETITIONS,
  QUEUE_SLOT,
  QUEUE_SLOT_COUNT,
  QUEUE_TRIAL_SLOT,
  QUEUE_TRIAL_VALUE,
  QUEUE_VALUE,
  QUEUE_VALUE_COUNT,
  QUEUE_VALUES,
  QUEUE_WIDTH,
  ROW_TOO_LONG,
} from "../layout/parquet";
import { lengthAt } from "../lib/batch";
import { clearBit, copyWithSlack } from "../lib/bytes";

/** Stops positions before they turn negative. */
const LAST_POSITION = 1 << 30;

// @inline
function ranOut(queue: usize): i32 {
  return QUEUE_RAN_OUT - load<i32>(queue, QUEUE_LEAF);
}

// @inline
function hasSlot(queue: usize): bool {
  return load<u32>(queue, QUEUE_TRIAL_SLOT) < load<u32>(queue, QUEUE_SLOT_COUNT);
}

// @inline
function nextRepetition(queue: usize): u32 {
  return load<u8>(load<u32>(queue, QUEUE_REPETITIONS) + load<u32>(queue, QUEUE_TRIAL_SLOT));
}

// @inline
function nextDefinition(queue: usize): u32 {
  return load<u8>(load<u32>(queue, QUEUE_DEFINITIONS) + load<u32>(queue, QUEUE_TRIAL_SLOT));
}

// @inline
function passSlot(queue: usize): void {
  store<u32>(queue, load<u32>(queue, QUEUE_TRIAL_SLOT) + 1, QUEUE_TRIAL_SLOT);
}

/**
 * A null or an empty list takes one slot in every leaf inside it, which is defined no further. DuckDB gives a null
 * array of a fixed size a slot for each item that it would have, and those repeat a list inside the null.
 */
function passLeaves(part: usize, repetition: u32, definition: u32, at: i32): i32 {
  let repeatedInside: u32 = 0;
  for (let inner = part; inner < load<u32>(part, PART_END); inner += PART_SIZE) {
    if (repeatedInside === 0 && load<u32>(inner, PART_KIND) === LIST_PART)
      repeatedInside = load<u32>(inner, PART_REPETITION);
    if (load<u32>(inner, PART_KIND) !== LEAF_PART) continue;
    const queue = <usize>load<u32>(inner, PART_QUEUE);
    if (!hasSlot(queue)) return ranOut(queue);
    if (nextRepetition(queue) !== repetition || nextDefinition(queue) > definition) return LEAVES_DISAGREE;
    passSlot(queue);
    if (repeatedInside === 0) continue;
    for (; hasSlot(queue) && nextRepetition(queue) >= repeatedInside; passSlot(queue))
      if (nextDefinition(queue) > definition) return LEAVES_DISAGREE;
    if (!hasSlot(queue) && load<u32>(queue, QUEUE_HAS_ENDED) === 0) return ranOut(queue);
  }
  return at;
}

// @inline
function writeLeaf(queue: usize, repetition: u32, to: usize, room: i32, at: i32): i32 {
  const value = load<u32>(queue, QUEUE_TRIAL_VALUE);
  if (value >= load<u32>(queue, QUEUE_VALUE_COUNT)) return ranOut(queue);
  if (nextRepetition(queue) !== repetition) return LEAVES_DISAGREE;
  passSlot(queue);
  store<u32>(queue, value + 1, QUEUE_TRIAL_VALUE);
  const values = <usize>load<u32>(queue, QUEUE_VALUES);
  const width = load<i32>(queue, QUEUE_WIDTH);
  if (width !== 0) {
    if (at <= room) v128.store(to + at, v128.load(values + value * width));
    return at + width;
  }
  const offset = <usize>load<u32>(queue, QUEUE_OFFSETS) + (value << 2);
  const end = at + COUNT_SIZE + <i32>lengthAt(offset);
  if (end <= room) {
    store<u32>(to + at, lengthAt(offset));
    copyWithSlack(to + at + COUNT_SIZE, values + load<u32>(offset), lengthAt(offset));
  }
  return end;
}

/** Writes the items of a list of leaves in one loop, and leaves to `writeElement` any that is amiss or does not fit. */
// @inline
function writeLeaves(leaf: usize, repetition: u32, repeated: u32, to: usize, room: i32, at: i32): i32 {
  const queue = <usize>load<u32>(leaf, PART_QUEUE);
  const repetitions = <usize>load<u32>(queue, QUEUE_REPETITIONS);
  const definitions = <usize>load<u32>(queue, QUEUE_DEFINITIONS);
  const values = <usize>load<u32>(queue, QUEUE_VALUES);
  const width = load<i32>(queue, QUEUE_WIDTH);
  const slots = load<u32>(queue, QUEUE_SLOT_COUNT);
  let slot = load<u32>(queue, QUEUE_TRIAL_SLOT);
  let value = load<u32>(queue, QUEUE_TRIAL_VALUE);
  for (; slot < slots && <u32>load<u8>(repetitions + slot) === repetition && at < room; slot++, value++) {
    if (
      <u32>load<u8>(definitions + slot) < load<u32>(leaf, PART_DEFINED) ||
      value >= load<u32>(queue, QUEUE_VALUE_COUNT)
    )
      break;
    store<u8>(to + at, PRESENT);
    if (width !== 0) {
      v128.store(to + at, v128.load(values + value * width), 1);
      at += 1 + width;
    } else {
      const offset = <usize>load<u32>(queue, QUEUE_OFFSETS) + (value << 2);
      if (lengthAt(offset) + 1 + COUNT_SIZE > <u32>(room - at)) break;
      store<u32>(to + at, lengthAt(offset), 1);
      copyWithSlack(to + at + 1 + COUNT_SIZE, values + load<u32>(offset), lengthAt(offset));
      at += 1 + COUNT_SIZE + lengthAt(offset);
    }
    repetition = repeated;
  }
  store<u32>(queue, slot, QUEUE_TRIAL_SLOT);
  store<u32>(queue, value, QUEUE_TRIAL_VALUE);
  return at;
}

function writeList(part: usize, repetition: u32, to: usize, room: i32, at: i32): i32 {
  const queue = <usize>load<u32>(part, PART_QUEUE);
  const repeated = load<u32>(part, PART_REPETITION);
  const defined = load<u32>(part, PART_DEFINED);
  let end = at + COUNT_SIZE;
  let count: u32 = 0;
  if (nextDefinition(queue) === defined) {
    end = passLeaves(part, repetition, defined, end);
  } else {
    do {
      const item = part + PART_SIZE;
      const first = load<u32>(queue, QUEUE_TRIAL_SLOT);
      if (load<u32>(item, PART_KIND) === LEAF_PART)
        end = writeLeaves(item, repetition, repeated, to, room, end);
      const written = load<u32>(queue, QUEUE_TRIAL_SLOT) - first;
      if (written === 0) end = writeElement(item, repetition, to, room, end, 1);
      count += max<u32>(written, 1);
      repetition = repeated;
      if (end < 0) return end;
      // Only the next slot tells whether the list goes on.
      if (!hasSlot(queue) && load<u32>(queue, QUEUE_HAS_ENDED) === 0) return ranOut(queue);
    } while (hasSlot(queue) && nextRepetition(queue) === repeated);
  }
  if (at <= room) store<u32>(to + at, count);
  return end;
}

/** `marks` is 1, or 0 for a whole row, which has no byte to say whether it is null. */
function writeElement(part: usize, repetition: u32, to: usize, room: i32, at: i32, marks: i32): i32 {
  const queue = <usize>load<u32>(part, PART_QUEUE);
  if (at > LAST_POSITION) return ROW_TOO_LONG;
  if (!hasSlot(queue)) return ranOut(queue);
  const definition = nextDefinition(queue);
  if (definition < load<u32>(part, PART_LEAST)) return LEAVES_DISAGREE;
  const isNull = definition < load<u32>(part, PART_DEFINED);
  if (at <= room) store<u8>(to + at, isNull ? ABSENT : PRESENT);
  let end = at + marks;
  if (isNull) return passLeaves(part, repetition, definition, end);

  const kind = load<u32>(part, PART_KIND);
  if (kind === LEAF_PART) return writeLeaf(queue, repetition, to, room, end);
  if (kind === LIST_PART) return writeList(part, repetition, to, room, end);
  const partEnd = <usize>load<u32>(part, PART_END);
  for (let member = part + PART_SIZE; member < partEnd && end >= 0; member = load<u32>(member, PART_END)) {
    end = writeElement(member, repetition, to, room, end, 1);
  }
  return end;
}

/** A slot that is left over would be lost. */
function writeRow(root: usize, to: usize, room: i32, at: i32): i32 {
  const end = writeElement(root, 0, to, room, at, 0);
  for (let part = root; part < load<u32>(root, PART_END) && end >= 0; part += PART_SIZE) {
    const queue = <usize>load<u32>(part, PART_QUEUE);
    if (hasSlot(queue) && nextRepetition(queue) !== 0) return LEAVES_DISAGREE;
  }
  return end;
}

/**
 * Appends up to `count` rows to a column whose last offset is that of `firstRow`, and leaves the queues where
 * they are. Says how many; if that is fewer, the 32 bits at `outcome` say why.
 */
export function assembleRows(
  root: usize,
  outcome: usize,
  validity: usize,
  offsets: usize,
  values: usize,
  room: i32,
  firstRow: u32,
  count: u32,
): u32 {
  for (let part = root; part < load<u32>(root, PART_END); part += PART_SIZE) {
    const queue = <usize>load<u32>(part, PART_QUEUE);
    store<u32>(queue, load<u32>(queue, QUEUE_SLOT), QUEUE_TRIAL_SLOT);
    store<u32>(queue, load<u32>(queue, QUEUE_VALUE), QUEUE_TRIAL_VALUE);
  }
  for (let row = firstRow; row < firstRow + count; row++) {
    const start = load<i32>(offsets + (row << 2));
    const end = writeRow(root, values, room, start);
    if (end < 0 || end > room) {
      store<i32>(outcome, end < 0 ? end : end - start);
      return row - firstRow;
    }
    store<i32>(offsets + (row << 2), end, 4);
    if (end === start && validity !== 0) clearBit(validity, row);
  }
  return count;
}
