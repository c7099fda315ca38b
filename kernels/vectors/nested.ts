// Looking into nested values. See layout/nested.ts and layout/vectors.ts.
import { ABSENT, COUNT_SIZE, KIND_LIST } from "../layout/nested";
import { BYTES, F32, I128, U8, WIDTH_MASK } from "../layout/storage";
import { firstChild, kindOf, storageOf } from "../lib/type-tree";
import { isValidRow } from "../lib/vectors/bools";
import { memberOf, skipElement, skipMembers } from "../lib/vectors/nested";
import { setSpan, spanLength, spanStart } from "../lib/vectors/state";
import { storeWide, WIDE_SIZE } from "../lib/wide";
import { extend } from "../lib/words";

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

/** The item at a place from 1, or from -1 at the end; or 0. */
function findInList(tree: usize, list: usize, place: i64): usize {
  const count = <i64>load<u32>(list);
  let left = place < 0 ? count + place : place - 1;
  if (left < 0 || left >= count) return 0;
  let at = list + COUNT_SIZE;
  for (; left > 0; left--) at = skipElement(tree, firstChild(tree), at);
  return at;
}

/** Takes one item out of each list. `tree` is their type. */
export function itemsOfLists(
  to: usize,
  toValidity: usize,
  form: u32,
  lists: usize,
  tree: usize,
  places: usize,
  rows: u32,
): void {
  memory.fill(to, 0, form === BYTES ? 0 : rows * (form & WIDTH_MASK));
  for (let row: u32 = 0; row < rows; row++) {
    const place = load<i64>(places + (row << 3));
    const element = spanLength(lists, row) > 0 ? findInList(tree, spanStart(lists, row), place) : 0;
    storeElement(to, toValidity, row, form, tree, firstChild(tree), element);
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
