// Shreds a nested value into the sinks of its leaves. `repetition` is the level that its first leaf values
// get, `definition` counts the levels known to be there, and `depth` the lists and maps that it lies in.
import { ABSENT, COUNT_SIZE, KIND_LIST, KIND_STRUCT, NODE_SIZE } from "../../layout/nested";
import {
  FAULT_NULL_IN_VARIANT,
  FAULT_NULL_KEY,
  SINK_FAULT,
  SINK_IS_REQUIRED,
  SINK_SIZE,
} from "../../layout/parquet-write";
import { WIDTH_MASK } from "../../layout/storage";
import { firstChild, kindOf, nextSibling, storageOf } from "../type-tree";
import { addLevels, addValue } from "./sink";

/** The sink of `later`, given that of `node`. */
// @inline
function sinkOf(later: usize, node: usize, sink: usize): usize {
  return sink + ((later - node) / NODE_SIZE) * SINK_SIZE;
}

/** A null, or an empty list, leaves a mark in every leaf below it. */
export function shredNothing(node: usize, sink: usize, repetition: u32, definition: u32): void {
  for (const end = nextSibling(node); node < end; node += NODE_SIZE) {
    if (kindOf(node) < <u32>KIND_LIST) addLevels(sink, repetition, definition);
    sink += SINK_SIZE;
  }
}

function shredElement(
  node: usize,
  sink: usize,
  at: usize,
  repetition: u32,
  definition: u32,
  depth: u32,
): usize {
  const required = load<u32>(sink, SINK_IS_REQUIRED);
  if (load<u8>(at) !== ABSENT)
    return shredValue(node, sink, at + 1, repetition, definition + 1 - required, depth);
  // A required group is written as one of nulls, which means the same in a variant.
  if (required !== 0 && kindOf(node) < <u32>KIND_LIST) store<u32>(sink, FAULT_NULL_IN_VARIANT, SINK_FAULT);
  shredNothing(node, sink, repetition, definition);
  return at + 1;
}

/** Neither an entry nor its key is optional, so they add no level. */
function shredEntry(
  entry: usize,
  sink: usize,
  at: usize,
  repetition: u32,
  definition: u32,
  depth: u32,
): usize {
  const key = firstChild(entry);
  if (load<u8>(at, 1) === ABSENT) {
    let leaf = key;
    while (kindOf(leaf) >= <u32>KIND_LIST) leaf = firstChild(leaf);
    store<u32>(sinkOf(leaf, entry, sink), FAULT_NULL_KEY, SINK_FAULT);
    at += 2;
  } else {
    at = shredValue(key, sink + SINK_SIZE, at + 2, repetition, definition, depth);
  }
  const value = nextSibling(key);
  return shredElement(value, sinkOf(value, entry, sink), at, repetition, definition, depth);
}

/** Returns the address after the value. */
export function shredValue(
  node: usize,
  sink: usize,
  at: usize,
  repetition: u32,
  definition: u32,
  depth: u32,
): usize {
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST) {
    let length = storageOf(node) & WIDTH_MASK;
    if (length === 0) {
      length = load<u32>(at);
      at += COUNT_SIZE;
    }
    addLevels(sink, repetition, definition);
    addValue(sink, at, length, storageOf(node));
    return at + length;
  }
  if (kind === KIND_STRUCT) {
    for (let child = firstChild(node); child < nextSibling(node); child = nextSibling(child)) {
      at = shredElement(child, sinkOf(child, node, sink), at, repetition, definition, depth);
    }
    return at;
  }
  let left = load<u32>(at);
  at += COUNT_SIZE;
  if (left === 0) shredNothing(node, sink, repetition, definition);
  for (; left > 0; left--) {
    at =
      kind === KIND_LIST
        ? shredElement(firstChild(node), sink + SINK_SIZE, at, repetition, definition + 1, depth + 1)
        : shredEntry(firstChild(node), sink + SINK_SIZE, at, repetition, definition + 1, depth + 1);
    repetition = depth + 1;
  }
  return at;
}
