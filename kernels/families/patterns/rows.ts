import { ABSENT, COUNT_SIZE, PRESENT } from "../../layout/nested";
import { FAULT_MALFORMED, FAULT_REFUSED, STATE_HEAP_IS_FULL, STATE_HEAP_NEXT } from "../../layout/vectors";
import { BACKSLASH } from "../../lib/ascii";
import { copyWithSlack } from "../../lib/bytes";
import { byteAt, digitAt } from "../../lib/text/characters";
import { nextCodePoint } from "../../lib/text/code-points";
import { isValidRow } from "../../lib/vectors/bools";
import {
  append,
  heapRoom,
  markFault,
  setSpan,
  spanEnd,
  spanLength,
  spanStart,
} from "../../lib/vectors/state";
import {
  findMatch,
  forgetWaste,
  groupCount,
  groupEnd,
  groupStart,
  hasMatch,
  prepareSearch,
  wastedSteps,
} from "./lib/search";

// These work on the rows from `row` up to `rows`, with the pattern that `usePattern` was last given.

/** Each search is linear, but `a*b|a` reads to the end for every `a` that it finds. So much of that is let pass. */
const FREE_STEPS: u64 = 1 << 27;
const STEPS_PER_BYTE: u64 = 256;

export function usePattern(state: usize, pattern: usize): bool {
  return prepareSearch(state, pattern);
}

/** The bytes of a null need not be UTF-8, so it is searched as an empty string. */
// @inline
function textEnd(texts: usize, validity: usize, row: u32): usize {
  return isValidRow(validity, row) ? spanEnd(texts, row) : spanStart(texts, row);
}

// @inline
function isFull(state: usize): bool {
  return load<u32>(state, STATE_HEAP_IS_FULL) !== 0;
}

/** Gives the address of a row's value, which all that is added to the heap goes into. */
// @inline
function startValue(state: usize): usize {
  forgetWaste();
  return load<u32>(state, STATE_HEAP_NEXT);
}

// @inline
function endValue(state: usize, to: usize, row: u32, value: usize): void {
  setSpan(to, row, value, load<u32>(state, STATE_HEAP_NEXT) - value);
}

function addBytes(state: usize, from: usize, end: usize): void {
  const to = heapRoom(state, end - from);
  if (to === 0) return;
  copyWithSlack(to, from, end - from);
  store<u32>(state, to + (end - from), STATE_HEAP_NEXT);
}

function addString(state: usize, from: usize, end: usize): void {
  append(state, ((<u64>(end - from)) << 8) | PRESENT, 1 + COUNT_SIZE);
  addBytes(state, from, end);
}

function addGroup(state: usize, group: u32): void {
  if (groupStart(group) === 0) append(state, ABSENT, 1);
  else addString(state, groupStart(group), groupEnd(group));
}

/** For a row that is searched many times. */
function findNext(state: usize, row: u32, text: usize, at: usize, end: usize): bool {
  if (at > end || isFull(state)) return false;
  if (wastedSteps() <= FREE_STEPS + STEPS_PER_BYTE * (end - text)) return findMatch(text, at, end);
  markFault(state, row, FAULT_REFUSED);
  return false;
}

/** Where to search after a match, so as not to find an empty one again. */
// @inline
function afterMatch(end: usize): usize {
  return groupEnd(0) > groupStart(0) ? groupEnd(0) : nextCodePoint(groupEnd(0), end);
}

export function testRows(to: usize, texts: usize, validity: usize, row: u32, rows: u32): void {
  for (; row < rows; row++)
    store<bool>(to + row, hasMatch(spanStart(texts, row), textEnd(texts, validity, row)));
}

export function extractGroup(
  to: usize,
  texts: usize,
  validity: usize,
  group: u32,
  keepsText: bool,
  row: u32,
  rows: u32,
): void {
  for (; row < rows; row++) {
    const text = spanStart(texts, row);
    const end = textEnd(texts, validity, row);
    if (group >= groupCount() || !findMatch(text, text, end))
      setSpan(to, row, text, keepsText ? end - text : 0);
    else setSpan(to, row, max(groupStart(group), text), groupEnd(group) - groupStart(group));
  }
}

/** A struct of the groups that the pattern keeps. */
export function extractStruct(
  state: usize,
  to: usize,
  texts: usize,
  validity: usize,
  row: u32,
  rows: u32,
): void {
  for (; row < rows && !isFull(state); row++) {
    const text = spanStart(texts, row);
    const value = startValue(state);
    const isFound = findMatch(text, text, textEnd(texts, validity, row));
    for (let group: u32 = 1; group < groupCount(); group++) {
      if (isFound && groupStart(group) !== 0) addGroup(state, group);
      else addString(state, text, text);
    }
    endValue(state, to, row, value);
  }
}

/** A list of each row's group in every match. If `groups` is 0, of structs of the groups that the pattern keeps. */
export function extractAll(
  state: usize,
  to: usize,
  texts: usize,
  validity: usize,
  groups: usize,
  row: u32,
  rows: u32,
): void {
  for (; row < rows; row++) {
    const text = spanStart(texts, row);
    const end = textEnd(texts, validity, row);
    const group = groups === 0 ? 0 : load<i64>(groups + (row << 3));
    const value = startValue(state);
    if (append(state, 0, COUNT_SIZE) === 0) return;
    for (let at = text; group >= 0 && findNext(state, row, text, at, end); at = afterMatch(end)) {
      if (group >= <i64>groupCount()) {
        markFault(state, row, FAULT_MALFORMED);
        break;
      }
      store<u32>(value, load<u32>(value) + 1);
      if (groups !== 0) addGroup(state, <u32>group);
      else {
        append(state, PRESENT, 1);
        for (let member: u32 = 1; member < groupCount(); member++) addGroup(state, member);
      }
    }
    endValue(state, to, row, value);
  }
}

export function splitRows(state: usize, to: usize, texts: usize, validity: usize, row: u32, rows: u32): void {
  for (; row < rows; row++) {
    const text = spanStart(texts, row);
    const end = textEnd(texts, validity, row);
    const value = startValue(state);
    if (append(state, 1, COUNT_SIZE) === 0) return;
    let at = text;
    while (at < end && findNext(state, row, text, at, end)) {
      // An empty match where a part starts cuts off one code point.
      const isEmpty = groupEnd(0) === at;
      const next = isEmpty ? nextCodePoint(at, end) : groupEnd(0);
      if (isEmpty && next === end) break;
      addString(state, at, isEmpty ? next : groupStart(0));
      store<u32>(value, load<u32>(value) + 1);
      at = next;
    }
    addString(state, at, end);
    endValue(state, to, row, value);
  }
}

/** Whether each backslash has another after it, or the digit of a group. */
function isReplacement(at: usize, end: usize): bool {
  for (; at < end; at++) {
    if (byteAt(at) !== BACKSLASH) continue;
    if (++at === end || (byteAt(at) !== BACKSLASH && digitAt(at) >= min<u32>(groupCount(), 10))) return false;
  }
  return true;
}

function addReplacement(state: usize, at: usize, end: usize): void {
  for (; at < end; at++) {
    if (byteAt(at) !== BACKSLASH || byteAt(++at) === BACKSLASH) append(state, byteAt(at), 1);
    else addBytes(state, groupStart(digitAt(at)), groupEnd(digitAt(at)));
  }
}

export function replaceRows(
  state: usize,
  to: usize,
  texts: usize,
  validity: usize,
  replacements: usize,
  isGlobal: bool,
  row: u32,
  rows: u32,
): void {
  for (; row < rows && !isFull(state); row++) {
    const text = spanStart(texts, row);
    const end = textEnd(texts, validity, row);
    const replacement = spanStart(replacements, row);
    const replacementEnd = replacement + spanLength(replacements, row);
    const value = startValue(state);
    setSpan(to, row, text, end - text);
    if (!isReplacement(replacement, replacementEnd)) {
      markFault(state, row, FAULT_MALFORMED);
      continue;
    }
    let lastEnd: usize = 0;
    for (let at = text; findNext(state, row, text, at, end); at = afterMatch(end)) {
      // An empty match at the end of another does not count.
      if (groupEnd(0) === lastEnd) continue;
      addBytes(state, max(lastEnd, text), groupStart(0));
      addReplacement(state, replacement, replacementEnd);
      lastEnd = groupEnd(0);
      if (!isGlobal) break;
    }
    if (lastEnd === 0) continue;
    addBytes(state, lastEnd, end);
    endValue(state, to, row, value);
  }
}
