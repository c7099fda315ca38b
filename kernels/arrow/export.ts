// Shreds columns into Arrow's arrays. See layout/arrow.ts.

import {
  SHRED_BYTES,
  SHRED_NULLS,
  SHRED_OFFSETS,
  SHRED_ROWS,
  SHRED_VALIDITY,
  SHRED_VALUES,
  SHRED_WIDTH,
} from "../layout/arrow";
import {
  ABSENT,
  COUNT_SIZE,
  KIND_BOOL,
  KIND_LIST,
  KIND_NULL,
  KIND_STRUCT,
  KIND_UNION,
  WIDTH_MASK,
} from "../layout/batch";
import {
  childAt,
  childCountOf,
  firstChild,
  kindOf,
  lengthAt,
  nextSibling,
  offsetsOf,
  storageOf,
  validityOf,
  valuesOf,
} from "../lib/batch";
import { isValid, setBit } from "../lib/bytes";

// Nested values are walked twice, to count and then to write. A type parameter says which, so that one source
// compiles to both and neither tests for it as it runs.
type Counting = u8;
type Writing = u16;

// @inline
function isWriting<Pass>(): bool {
  return sizeof<Pass>() === sizeof<Writing>();
}

// `shift` leads from a node to its array.

// @inline
function addRow(array: usize): u32 {
  const row = load<u32>(array, SHRED_ROWS);
  store<u32>(array, row + 1, SHRED_ROWS);
  return row;
}

// @inline
function addValidRow<Pass>(array: usize): u32 {
  const row = addRow(array);
  const validity = load<u32>(array, SHRED_VALIDITY);
  if (isWriting<Pass>() && validity !== 0) setBit(validity, row);
  return row;
}

// @inline
function endRow<Pass>(array: usize, row: u32, end: u32): void {
  if (isWriting<Pass>()) store<u32>(load<u32>(array, SHRED_OFFSETS) + (row << 2), end, 4);
}

/** A row of a union points at the next row of its member. */
function addChoice<Pass>(node: usize, shift: usize, index: u32): usize {
  const array = node + shift;
  const member = childAt(node, index);
  const row = addRow(array);
  if (isWriting<Pass>()) {
    store<u8>(load<u32>(array, SHRED_VALUES) + row, index);
    store<u32>(load<u32>(array, SHRED_OFFSETS) + (row << 2), load<u32>(member + shift, SHRED_ROWS));
  }
  return member;
}

function addNull<Pass>(node: usize, shift: usize): void {
  const kind = kindOf(node);
  if (kind === KIND_UNION) {
    // Arrow's unions have no nulls of their own.
    addNull<Pass>(addChoice<Pass>(node, shift, 0), shift);
    return;
  }
  const array = node + shift;
  const row = addRow(array);
  store<u32>(array, load<u32>(array, SHRED_NULLS) + 1, SHRED_NULLS);
  if (kind === KIND_STRUCT) {
    for (let child = firstChild(node); child < nextSibling(node); child = nextSibling(child)) {
      addNull<Pass>(child, shift);
    }
  } else if (isWriting<Pass>() && load<u32>(array, SHRED_OFFSETS) !== 0) {
    endRow<Pass>(array, row, load<u32>(load<u32>(array, SHRED_OFFSETS) + (row << 2)));
  }
}

/** A decimal is widened with its sign, or cut to the bytes that its digits need. */
// @inline
function copyValue(to: usize, width: u32, from: usize, length: u32): void {
  if (length === 8) {
    store<i64>(to, load<i64>(from));
    if (width > 8) store<i64>(to, load<i64>(from) >> 63, 8);
  } else if (length === 4) {
    store<u32>(to, load<u32>(from));
  } else {
    memory.copy(to, from, width);
  }
}

// @inline
function addLeaf<Pass>(node: usize, shift: usize, value: usize, length: u32): void {
  const array = node + shift;
  const row = addValidRow<Pass>(array);
  const width = load<u32>(array, SHRED_WIDTH);
  const values = load<u32>(array, SHRED_VALUES);
  if (kindOf(node) === KIND_BOOL) {
    if (isWriting<Pass>() && load<u8>(value) !== 0) setBit(values, row);
  } else if (width === 0) {
    const start = load<u32>(array, SHRED_BYTES);
    store<u32>(array, start + length, SHRED_BYTES);
    endRow<Pass>(array, row, start + length);
    if (isWriting<Pass>()) memory.copy(values + start, value, length);
  } else if (isWriting<Pass>()) {
    copyValue(values + row * width, width, value, length);
  }
}

/** Returns the end of the element at `at`. */
function addElement<Pass>(node: usize, shift: usize, at: usize): usize {
  if (load<u8>(at++) === ABSENT) {
    addNull<Pass>(node, shift);
    return at;
  }
  if (kindOf(node) >= <u32>KIND_LIST) return addNested<Pass>(node, shift, at);
  let length = storageOf(node) & WIDTH_MASK;
  if (length === 0) {
    length = load<u32>(at);
    at += COUNT_SIZE;
  }
  if (kindOf(node) === KIND_NULL) addNull<Pass>(node, shift);
  else addLeaf<Pass>(node, shift, at, length);
  return at + length;
}

function addNested<Pass>(node: usize, shift: usize, at: usize): usize {
  if (kindOf(node) === KIND_UNION)
    return addElement<Pass>(addChoice<Pass>(node, shift, load<u8>(at)), shift, at + 1);
  const row = addValidRow<Pass>(node + shift);
  let child = firstChild(node);
  if (kindOf(node) === KIND_STRUCT) {
    for (let left = childCountOf(node); left > 0; left--, child = nextSibling(child)) {
      at = addElement<Pass>(child, shift, at);
    }
    return at;
  }
  let left = load<u32>(at);
  for (at += COUNT_SIZE; left > 0; left--) at = addElement<Pass>(child, shift, at);
  endRow<Pass>(node + shift, row, load<u32>(child + shift, SHRED_ROWS));
  return at;
}

function shredColumn<Pass>(tree: usize, shift: usize, batch: usize, column: u32, rows: u32): void {
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  let offset = offsetsOf(batch, column);
  for (let row: u32 = 0; row < rows; row++, offset += 4) {
    const value = values + load<u32>(offset);
    if (!isValid(validity, row)) addNull<Pass>(tree, shift);
    else if (kindOf(tree) >= <u32>KIND_LIST) addNested<Pass>(tree, shift, value);
    else addLeaf<Pass>(tree, shift, value, lengthAt(offset));
  }
}

/** Turns bytes of 0 or 1 into bits. Writes whole pairs of bytes. */
export function packBools(to: usize, bools: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row += 16) {
    store<u16>(to + (row >> 3), i8x16.bitmask(i8x16.shl(v128.load(bools + row), 7)));
  }
}

export function widenInt64sTo128(to: usize, from: usize, count: u32): void {
  for (const end = from + (count << 3); from < end; from += 8, to += 16) {
    const value = load<i64>(from);
    store<i64>(to, value);
    store<i64>(to, value >> 63, 8);
  }
}

/** Counts the rows, nulls and bytes of each array that a column of bytes becomes. The counts start at 0. */
export function measureShredded(tree: usize, arrays: usize, batch: usize, column: u32, rows: u32): void {
  shredColumn<Counting>(tree, arrays - tree, batch, column, rows);
}

/** Fills the buffers that were measured. They and the counts start at 0. */
export function writeShredded(tree: usize, arrays: usize, batch: usize, column: u32, rows: u32): void {
  shredColumn<Writing>(tree, arrays - tree, batch, column, rows);
}
