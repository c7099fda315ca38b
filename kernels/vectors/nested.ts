// Takes nested values apart, and makes them. See layout/batch.ts and layout/vectors.ts.

import { ABSENT, BYTES, COUNT_SIZE, F32, I128, KIND_LIST, PRESENT, U8, WIDTH_MASK } from "../layout/batch";
import { firstChild, kindOf, memberOf, skipElement, skipMembers, storageOf } from "../lib/batch";
import { copyWithSlack, extend } from "../lib/bytes";
import { isValidRow, setSpan, spanEnd, spanLength, spanStart } from "../lib/vectors";
import { storeWide, WIDE_SIZE } from "../lib/wide";

// Looking into nested values.

/** Stores a value of a fixed width in a vector's form. */
// @inline
function storeInForm(to: usize, row: u32, form: u32, from: usize, storage: u32): void {
  if (form === U8) store<u8>(to + row, load<u8>(from));
  else if (storage === I128) v128.store(to + row * WIDE_SIZE, v128.load(from));
  else if (form === I128) storeWide(to + row * WIDE_SIZE, load<u64>(from), 0);
  else if (storage === F32) store<f64>(to + (row << 3), <f64>load<f32>(from));
  else store<i64>(to + (row << 3), extend(load<u64>(from), storage));
}

/** Stores the element at `element`, whose type is `node`, as a row of a vector. At 0 there is none. */
// @inline
function storeElement(
  to: usize,
  toValidity: usize,
  row: u32,
  form: u32,
  tree: usize,
  node: usize,
  element: usize,
): void {
  const isPresent = element !== 0 && load<u8>(element) !== ABSENT;
  const value = element + 1;
  store<bool>(toValidity + row, isPresent);
  if (form !== BYTES) {
    if (isPresent) storeInForm(to, row, form, value, storageOf(node));
  } else if (!isPresent) setSpan(to, row, tree, 0);
  else if (kindOf(node) < <u32>KIND_LIST) setSpan(to, row, value + COUNT_SIZE, load<u32>(value));
  else setSpan(to, row, value, skipElement(tree, node, element) - value);
}

/** Takes one member out of each struct. `tree` is their type. */
export function membersOfStructs(
  to: usize,
  toValidity: usize,
  form: u32,
  structs: usize,
  validity: usize,
  tree: usize,
  index: u32,
  rows: u32,
): void {
  const member = memberOf(tree, tree, index);
  memory.fill(to, 0, form === BYTES ? 0 : rows * (form & WIDTH_MASK));
  for (let row: u32 = 0; row < rows; row++) {
    const isStruct = isValidRow(validity, row) && spanLength(structs, row) > 0;
    const element = isStruct ? skipMembers(tree, tree, index, spanStart(structs, row)) : 0;
    storeElement(to, toValidity, row, form, tree, member, element);
  }
}

/**
 * Takes the item at a place from 1, or from -1 at the end, out of each list. `tree` is their type. A row that has the
 * list of the row before goes on from that one's item, so a lambda can walk a long list by its index.
 */
export function itemsOfLists(
  to: usize,
  toValidity: usize,
  form: u32,
  lists: usize,
  tree: usize,
  places: usize,
  rows: u32,
): void {
  const node = firstChild(tree);
  const fullSize: u32 = storageOf(node) === BYTES ? 0 : 1 + (storageOf(node) & WIDTH_MASK);
  let lastList: usize = 0;
  let reached: i64 = 0;
  let at: usize = 0;
  memory.fill(to, 0, form === BYTES ? 0 : rows * (form & WIDTH_MASK));
  for (let row: u32 = 0; row < rows; row++) {
    const list = spanStart(lists, row);
    const count = spanLength(lists, row) > 0 ? <i64>load<u32>(list) : 0;
    const place = load<i64>(places + (row << 3));
    const index = place < 0 ? count + place : place - 1;
    let element: usize = 0;
    if (index >= 0 && index < count) {
      const isEven = COUNT_SIZE + count * fullSize === <i64>spanLength(lists, row);
      if (isEven || list !== lastList || index < reached) {
        lastList = list;
        reached = isEven ? index : 0;
        at = list + COUNT_SIZE + <u32>reached * fullSize;
      }
      for (; reached < index; reached++) at = skipElement(tree, node, at);
      element = at;
    }
    storeElement(to, toValidity, row, form, tree, node, element);
  }
}

/** For each list, the span of its elements. A null has none. */
export function startItems(rests: usize, lists: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = isValidRow(validity, row) ? spanLength(lists, row) : 0;
    setSpan(rests, row, spanStart(lists, row) + COUNT_SIZE, max<u32>(length, COUNT_SIZE) - COUNT_SIZE);
  }
}

/**
 * Takes the next item of each list that `owners` names, or a null after its last, and says whether any is null.
 * `rests` is from `startItems`, and `tree` is the type of the lists.
 */
export function nextItems(
  to: usize,
  toValidity: usize,
  form: u32,
  rests: usize,
  tree: usize,
  owners: usize,
  count: u32,
): bool {
  const node = firstChild(tree);
  const storage = storageOf(node);
  const isLeaf = kindOf(node) < <u32>KIND_LIST;
  let hasNulls = false;
  for (let item: u32 = 0; item < count; item++) {
    const row = load<u32>(owners + (item << 2));
    const at = spanStart(rests, row);
    const left = spanLength(rests, row);
    const isPresent = left > 0 && load<u8>(at) !== ABSENT;
    let size = min<u32>(left, 1);
    store<bool>(toValidity + item, isPresent);
    if (!isPresent) {
      hasNulls = true;
      if (form === U8) store<u8>(to + item, 0);
      else if (form === I128) storeWide(to + item * WIDE_SIZE, 0, 0);
      else store<u64>(to + (item << 3), 0);
    } else if (storage !== BYTES) {
      storeInForm(to, item, form, at + 1, storage);
      size += storage & WIDTH_MASK;
    } else if (isLeaf) {
      setSpan(to, item, at + 1 + COUNT_SIZE, load<u32>(at + 1));
      size += COUNT_SIZE + load<u32>(at + 1);
    } else {
      size = skipElement(tree, node, at) - at;
      setSpan(to, item, at + 1, size - 1);
    }
    setSpan(rests, row, at + size, left - size);
  }
  return hasNulls;
}

/**
 * Makes of spans, where they lie, the offsets of a column whose bytes start at the address 0. Its even rows are the
 * values, and `refs` lists those; the others are the gaps between them.
 */
export function spansToOffsets(spans: usize, bitmap: usize, refs: usize, validity: usize, rows: u32): void {
  let bits: u32 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    setSpan(spans, row, spanStart(spans, row), spanEnd(spans, row));
    store<u32>(refs + (row << 2), row << 1);
    bits = (row & 3 ? bits : 0) | ((<u32>load<u8>(validity + row)) << ((row & 3) << 1));
    store<u8>(bitmap + (row >> 2), bits);
  }
}

/** The value of the first entry whose key is these bytes, or 0. */
function findInMap(tree: usize, map: usize, key: usize, keyBytes: u32): usize {
  const entry = firstChild(tree);
  let at = map + COUNT_SIZE;
  for (let left = load<u32>(map); left > 0; left--, at = skipElement(tree, entry, at)) {
    const value = skipElement(tree, firstChild(entry), at + 1);
    if (value - (at + 2) === keyBytes && memory.compare(at + 2, key, keyBytes) === 0) return value;
  }
  return 0;
}

/** Looks up one key, encoded as a nested value is, in each map. `tree` is their type. */
export function valuesOfMaps(
  to: usize,
  toValidity: usize,
  form: u32,
  maps: usize,
  validity: usize,
  tree: usize,
  key: usize,
  keyBytes: u32,
  rows: u32,
): void {
  const node = memberOf(tree, firstChild(tree), 1);
  memory.fill(to, 0, form === BYTES ? 0 : rows * (form & WIDTH_MASK));
  for (let row: u32 = 0; row < rows; row++) {
    const isMap = isValidRow(validity, row) && spanLength(maps, row) > 0;
    const element = isMap ? findInMap(tree, spanStart(maps, row), key, keyBytes) : 0;
    storeElement(to, toValidity, row, form, tree, node, element);
  }
}

/** Of lists or maps. */
export function itemCounts(to: usize, lists: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++)
    store<u64>(to + (row << 3), spanLength(lists, row) === 0 ? 0 : load<u32>(spanStart(lists, row)));
}

// Making lists and structs of vectors, an element at a time. See layout/batch.ts, and `makeRoomForSums`.

/** `sums` has 64 bits a row. A string or a binary `hasLength` before its bytes, and a nested value does not. */
export function sumElementSizes(
  sums: usize,
  values: usize,
  validity: usize,
  storage: u32,
  hasLength: bool,
  rows: u32,
): void {
  const fixed: u32 = hasLength ? COUNT_SIZE : storage & WIDTH_MASK;
  for (let row: u32 = 0; row < rows; row++, sums += 8) {
    const bytes = isValidRow(validity, row) ? fixed + (storage === BYTES ? spanLength(values, row) : 0) : 0;
    store<u64>(sums, load<u64>(sums) + 1 + bytes);
  }
}

/** Begins each empty span with a count. */
export function startLists(to: usize, count: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    store<u32>(spanStart(to, row), count);
    setSpan(to, row, spanStart(to, row), COUNT_SIZE);
  }
}

/** Adds a row of the vector, whose values have `width` bytes, to each span. */
export function appendElements(
  to: usize,
  values: usize,
  validity: usize,
  width: u32,
  storage: u32,
  hasLength: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = spanEnd(to, row);
    const isPresent = isValidRow(validity, row);
    store<u8>(next++, isPresent ? PRESENT : ABSENT);
    if (isPresent && storage === BYTES) {
      store<u32>(next, spanLength(values, row));
      if (hasLength) next += COUNT_SIZE;
      copyWithSlack(next, spanStart(values, row), spanLength(values, row));
      next += spanLength(values, row);
    } else if (isPresent) {
      // A narrow integer is the low bytes of a wide one.
      if (storage === F32) store<f32>(next, <f32>load<f64>(values + row * width));
      else v128.store(next, v128.load(values + row * width));
      next += storage & WIDTH_MASK;
    }
    setSpan(to, row, spanStart(to, row), next - spanStart(to, row));
  }
}
