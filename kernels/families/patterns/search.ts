// Runs a compiled pattern (see layout.ts) over vectors of strings: to test, extract, split and replace.

import { ABSENT, COUNT_SIZE, PRESENT } from "../../layout/batch";
import {
  FAULT_MALFORMED,
  FAULT_REFUSED,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../../layout/vectors";
import { copyWithSlack } from "../../lib/bytes";
import {
  BACKSLASH,
  byteAt,
  codePointAt,
  digitAt,
  LINE_FEED,
  LOWER_CASE,
  nextCodePoint,
  previousCodePoint,
  SMALL_A,
  UNDERSCORE,
  ZERO,
} from "../../lib/text/characters";
import {
  append,
  heapRoom,
  isValidRow,
  markFault,
  setSpan,
  spanEnd,
  spanLength,
  spanStart,
} from "../../lib/vectors";
import {
  ACCEPT,
  DFA_BOUNDS,
  DFA_CLASSES,
  DFA_FIRST_CHARACTERS,
  DFA_FIRST_OTHERS,
  DFA_LINKS,
  DFA_STARTS,
  DFA_TRANSITIONS,
  ENDS_MATCH,
  FORK,
  INSTRUCTION_ARGUMENT,
  INSTRUCTION_NEXT,
  INSTRUCTION_SIZE,
  LINK_SLOTS,
  LINKS_SHIFT,
  PATTERN_DFA,
  PATTERN_ENTRY,
  PATTERN_GROUPS,
  PATTERN_INSTRUCTION_COUNT,
  PATTERN_INSTRUCTIONS,
  PATTERN_IS_ANCHORED,
  PATTERN_THREADS,
  SAVE,
  SIDE_EDGE,
  SIDE_LINE_FEED,
  SIDE_OTHER,
  SIDE_WORD,
  SIDES,
  STATE_MASK,
  STOPS,
  TAKE,
} from "./layout";

// Finds the leftmost match, and of those the one that the pattern prefers. The DFA notes its transitions, and their links
// lead back from the match's end to its groups. With no DFA, or no room for that trace, Pike's machine runs the threads.

/** Marks an entry of the stack that restores a slot. Any other is an instruction to try. */
const RESTORES: u32 = 1 << 31;
/** About how many of the DFA's steps one of the machine's costs. */
const MACHINE_STEP: u64 = 16;

let pattern: usize = 0;
let dfa: usize = 0;
let slotBytes: u32 = 0;
/** The addresses at which the last match's groups start and end; 0 for one that took no part. */
let slots: usize = 0;
/** For each instruction, the last step of the machine that came to it. */
let marks: usize = 0;
let step: u64 = 0;
let stack: usize = 0;
/** Two lists of threads, each of which is an instruction's index and slots. */
let threads: usize = 0;
let listBytes: u32 = 0;
let trace: usize = 0;
let traceLength: u32 = 0;
/** Steps taken beyond the ends of matches, which the next search takes again. */
let wasted: u64 = 0;

/** Takes working memory from the heap's end, which the caller moves back. Says whether there was room. */
function prepareSearch(state: usize, compiled: usize): bool {
  pattern = compiled;
  dfa = load<u32>(pattern, PATTERN_DFA) === 0 ? 0 : pattern + load<u32>(pattern, PATTERN_DFA);
  slotBytes = 8 * groupCount();
  listBytes = (load<u32>(pattern, PATTERN_THREADS) + 1) * (4 + slotBytes);
  const markBytes = 8 * load<u32>(pattern, PATTERN_INSTRUCTION_COUNT);
  const end = load<u32>(state, STATE_HEAP_END);
  traceLength = slotBytes === 0 ? 0 : (end - load<u32>(state, STATE_HEAP_NEXT)) / 8;
  // The last code point may start at the trace's end, and the text's end has an entry too.
  const bytes = 2 * markBytes + slotBytes + 2 * listBytes + 2 * (traceLength + 8);
  if (heapRoom(state, bytes) === 0) return false;
  marks = end - bytes;
  stack = marks + markBytes;
  slots = stack + markBytes;
  threads = slots + slotBytes;
  trace = threads + 2 * listBytes;
  store<u32>(state, marks, STATE_HEAP_END);
  memory.fill(marks, 0, markBytes);
  return true;
}

// @inline
function groupCount(): u32 {
  return load<u32>(pattern, PATTERN_GROUPS);
}

// @inline
function groupStart(group: u32): usize {
  return load<u32>(slots + (group << 3));
}

// @inline
function groupEnd(group: u32): usize {
  return load<u32>(slots + (group << 3), 4);
}

// @inline
function forgetWaste(): void {
  wasted = 0;
}

// @inline
function wastedSteps(): u64 {
  return wasted;
}

// @inline
function sideOf(byte: u32): u32 {
  if ((byte | LOWER_CASE) - SMALL_A < 26 || byte - ZERO < 10 || byte === UNDERSCORE) return SIDE_WORD;
  return byte === LINE_FEED ? SIDE_LINE_FEED : SIDE_OTHER;
}

// @inline
function sideBefore(text: usize, at: usize): u32 {
  return at === text ? SIDE_EDGE : sideOf(byteAt(at - 1));
}

/** How many of the bounds are at or below the code point. */
// @inline
function rankAmong(bounds: usize, codePoint: u32): u32 {
  let low: u32 = 0;
  for (let high = load<u32>(bounds); low < high; ) {
    const middle = (low + high) >> 1;
    if (load<u32>(bounds + (middle << 2), 4) <= codePoint) low = middle + 1;
    else high = middle;
  }
  return low;
}

// @inline
function copySlots(to: usize, from: usize): void {
  for (let done: u32 = 0; done < slotBytes; done += 8) store<u64>(to + done, load<u64>(from + done));
}

// @inline
function clearSlots(to: usize): void {
  for (let done: u32 = 0; done < slotBytes; done += 8) store<u64>(to + done, 0);
}

function runMachine(text: usize, at: usize, end: usize): bool {
  const threadBytes = 4 + slotBytes;
  let list = threads;
  let listEnd = list + threadBytes;
  let matchEnd: usize = 0;
  store<u32>(list, load<u32>(pattern, PATTERN_ENTRY));
  clearSlots(list + 4);
  while (listEnd > list) {
    const next = at < end ? nextCodePoint(at, end) : end;
    const codePoint = at < end ? codePointAt(at, next) : 0;
    const sides = SIDES * sideBefore(text, at) + (at < end ? sideOf(byteAt(at)) : SIDE_EDGE);
    const nextList = list === threads ? threads + listBytes : threads;
    let added = nextList;
    step++;
    for (let thread = list; thread < listEnd; thread += threadBytes) {
      store<u32>(stack, load<u32>(thread));
      for (let top = stack + 8; top > stack; ) {
        top -= 8;
        let index = load<u32>(top);
        if (index >= RESTORES) {
          store<u32>(thread + ((index - RESTORES) << 2), load<u32>(top, 4), 4);
          continue;
        }
        while (load<u64>(marks + (index << 3)) !== step) {
          store<u64>(marks + (index << 3), step);
          const instruction = pattern + PATTERN_INSTRUCTIONS + index * INSTRUCTION_SIZE;
          const kind = load<u32>(instruction);
          const argument = load<u32>(instruction, INSTRUCTION_ARGUMENT);
          index = load<u32>(instruction, INSTRUCTION_NEXT);
          if (kind === TAKE) {
            if (at < end && (rankAmong(pattern + argument, codePoint) & 1) !== 0) {
              store<u32>(added, index);
              copySlots(added + 4, thread + 4);
              added += threadBytes;
            }
            break;
          }
          if (kind === FORK) {
            store<u32>(top, argument);
            top += 8;
          } else if (kind === SAVE) {
            store<u32>(top, RESTORES + argument);
            store<u32>(top, load<u32>(thread + (argument << 2), 4), 4);
            store<u32>(thread + (argument << 2), at, 4);
            top += 8;
          } else if (kind === ACCEPT) {
            if (slotBytes === 0) return true;
            copySlots(slots, thread + 4);
            matchEnd = at;
            // All that is left to try is preferred less.
            top = stack;
            listEnd = thread;
            break;
          } else if (((argument >> sides) & 1) === 0) break;
        }
      }
    }
    list = nextList;
    listEnd = added;
    at = next;
  }
  if (matchEnd !== 0) wasted += MACHINE_STEP * (at - matchEnd);
  return matchEnd !== 0;
}

/** The first place at which a match may start. */
// @inline
function skipToFirst(at: usize, end: usize): usize {
  const firsts = v128.load(dfa, DFA_FIRST_CHARACTERS);
  const others = load<i32>(dfa, DFA_FIRST_OTHERS);
  for (; at < end; at += 16) {
    const bytes = v128.load(at);
    const column = i8x16.swizzle(firsts, v128.and(bytes, i8x16.splat(15)));
    const bit = i8x16.swizzle(i64x2(0x8040201008040201, 0), i8x16.shr_u(bytes, 4));
    const found =
      i8x16.bitmask(i8x16.ne(v128.and(column, bit), i8x16.splat(0))) | (i8x16.bitmask(bytes) & others);
    if (found !== 0) return min<usize>(at + ctz(found), end);
  }
  return end;
}

function classBeyondAscii(at: usize, next: usize): u32 {
  const bounds = dfa + load<u32>(dfa, DFA_BOUNDS);
  return byteAt(bounds + 4 + (load<u32>(bounds) << 2) + rankAmong(bounds, codePointAt(at, next)));
}

/** From the end of a match back to its start. A group that is repeated keeps its last turn, which is met first. */
function followLinks(start: usize, at: usize): void {
  const links = dfa + load<u32>(dfa, DFA_LINKS);
  let unseen: u32 = (1 << LINK_SLOTS) - 1;
  clearSlots(slots);
  for (let thread: u32 = 0; ; at = previousCodePoint(start, at)) {
    const link = load<u32>(links + ((<u32>load<u16>(trace + ((at - start) << 1)) + thread) << 2));
    for (let saved = link & unseen; saved !== 0; saved &= saved - 1)
      store<u32>(slots + (ctz(saved) << 2), at);
    if ((link & 1) !== 0) return;
    unseen &= ~link;
    thread = link >> LINK_SLOTS;
  }
}

// @inline
function runDfa(text: usize, at: usize, end: usize, keepsGroups: bool): bool {
  const tables = dfa;
  const isAnchored = load<u32>(pattern, PATTERN_IS_ANCHORED) !== 0;
  let matchEnd: usize = 0;
  let start = at;
  let isOver = false;
  while (!isOver) {
    if (!isAnchored) at = skipToFirst(at, end);
    start = at;
    const stop = keepsGroups ? at + min<usize>(end - at, traceLength) : end;
    const noted = trace - (start << 1);
    let state = load<u32>(tables + (sideBefore(text, at) << 2), DFA_STARTS);
    for (;;) {
      let next = at + 1;
      let read: u32 = 0;
      if (at < stop) {
        const byte = byteAt(at);
        if (byte < 0x80) read = load<u8>(tables + byte, DFA_CLASSES);
        else {
          next = nextCodePoint(at, end);
          read = classBeyondAscii(at, next);
        }
      } else if (at < end) return runMachine(text, start, end);
      const transition = load<u32>(tables + (read << 2) + state, DFA_TRANSITIONS);
      if (keepsGroups) store<u16>(noted + (at << 1), transition >> LINKS_SHIFT);
      if ((transition & ENDS_MATCH) !== 0) {
        if (!keepsGroups) return true;
        matchEnd = at;
      }
      at = next;
      if ((transition & STOPS) !== 0) break;
      state = transition & STATE_MASK;
    }
    isOver = matchEnd !== 0 || isAnchored || at > end;
  }
  if (matchEnd === 0) return false;
  wasted += at - matchEnd;
  followLinks(start, matchEnd);
  return true;
}

/** For a pattern that keeps no groups. */
// @inline
function hasMatch(text: usize, end: usize): bool {
  return dfa === 0 ? runMachine(text, text, end) : runDfa(text, text, end, false);
}

/** The first match from `at` on. What lies before that still counts for `^` and `\b`. */
function findMatch(text: usize, at: usize, end: usize): bool {
  return dfa === 0 ? runMachine(text, at, end) : runDfa(text, at, end, true);
}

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
