// Reads a batch's header, type trees and nested values. See layout/batch.ts.

import {
  ABSENT,
  BATCH_COLUMNS,
  BYTES,
  COLUMN_OFFSETS,
  COLUMN_SIZE,
  COLUMN_VALIDITY,
  COLUMN_VALUES,
  COUNT_SIZE,
  KIND_LIST,
  KIND_STRUCT,
  KIND_UNION,
  NODE_CHILD_COUNT,
  NODE_END,
  NODE_KIND,
  NODE_SIZE,
  NODE_STORAGE,
  WIDTH_MASK,
} from "../layout/batch";
import { bitmapBytes } from "./bytes";

// @inline
export function entryOf(batch: usize, column: u32): usize {
  return batch + BATCH_COLUMNS + column * COLUMN_SIZE;
}

// @inline
export function validityOf(batch: usize, column: u32): usize {
  const position = load<u32>(entryOf(batch, column), COLUMN_VALIDITY);
  return position === 0 ? 0 : batch + position;
}

// @inline
export function offsetsOf(batch: usize, column: u32): usize {
  return batch + load<u32>(entryOf(batch, column), COLUMN_OFFSETS);
}

// @inline
export function valuesOf(batch: usize, column: u32): usize {
  return batch + load<u32>(entryOf(batch, column), COLUMN_VALUES);
}

/** The length of the value whose offset lies at `offset`. */
// @inline
export function lengthAt(offset: usize): u32 {
  return load<u32>(offset, 4) - load<u32>(offset);
}

// Lays out a batch's columns as `BatchBuilder` does.

// @inline
export function pieceSize(bytes: u32): u32 {
  return (bytes + 15) & ~15;
}

/** Enters a column whose buffers start at `at`. Its `width` is 0 for strings. */
export function placeColumn(
  batch: usize,
  column: u32,
  at: usize,
  rows: u32,
  width: u32,
  hasNulls: bool,
): void {
  const entry = entryOf(batch, column);
  const validity = <u32>(at - batch);
  const offsets = validity + (hasNulls ? pieceSize(bitmapBytes(rows)) : 0);
  store<u32>(entry, hasNulls ? validity : 0, COLUMN_VALIDITY);
  store<u32>(entry, width === 0 ? offsets : 0, COLUMN_OFFSETS);
  store<u32>(entry, offsets + (width === 0 ? pieceSize((rows + 1) << 2) : 0), COLUMN_VALUES);
}

/** Where the next column starts. A column of strings must have its offsets. */
export function endOfColumn(batch: usize, column: u32, rows: u32, width: u32): usize {
  const bytes = width === 0 ? load<u32>(offsetsOf(batch, column) + (rows << 2)) : rows * width;
  return valuesOf(batch, column) + pieceSize(bytes);
}

// @inline
export function kindOf(node: usize): u32 {
  return load<u32>(node, NODE_KIND);
}

// @inline
export function storageOf(node: usize): u32 {
  return load<u32>(node, NODE_STORAGE);
}

// @inline
export function childCountOf(node: usize): u32 {
  return load<u32>(node, NODE_CHILD_COUNT);
}

// @inline
export function firstChild(node: usize): usize {
  return node + NODE_SIZE;
}

// @inline
export function nextSibling(node: usize): usize {
  return load<u32>(node, NODE_END);
}

export function childAt(node: usize, index: u32): usize {
  let child = firstChild(node);
  for (; index > 0; index--) child = nextSibling(child);
  return child;
}

// A tree here was laid out for the address 0, before it had one, so its links count from `tree`.

export function memberOf(tree: usize, node: usize, index: u32): usize {
  let member = firstChild(node);
  for (; index > 0; index--) member = tree + nextSibling(member);
  return member;
}

export function skipElement(tree: usize, node: usize, at: usize): usize {
  if (load<u8>(at++) === ABSENT) return at;
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST)
    return at + (storageOf(node) === BYTES ? COUNT_SIZE + load<u32>(at) : storageOf(node) & WIDTH_MASK);
  if (kind === KIND_UNION) return skipElement(tree, memberOf(tree, node, load<u8>(at)), at + 1);
  if (kind === KIND_STRUCT) return skipMembers(tree, node, childCountOf(node), at);
  let left = load<u32>(at);
  for (at += COUNT_SIZE; left > 0; left--) at = skipElement(tree, firstChild(node), at);
  return at;
}

export function skipMembers(tree: usize, struct: usize, count: u32, at: usize): usize {
  for (let member = firstChild(struct); count > 0; count--, member = tree + nextSibling(member))
    at = skipElement(tree, member, at);
  return at;
}
