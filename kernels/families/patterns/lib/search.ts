import { STATE_HEAP_END, STATE_HEAP_NEXT } from "../../../layout/vectors";
import { LINE_FEED, LOWER_CASE, SMALL_A, UNDERSCORE, ZERO } from "../../../lib/ascii";
import { byteAt } from "../../../lib/text/characters";
import { codePointAt, nextCodePoint, previousCodePoint } from "../../../lib/text/code-points";
import { heapRoom } from "../../../lib/vectors/state";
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
} from "../layout";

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
export function prepareSearch(state: usize, compiled: usize): bool {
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
export function groupCount(): u32 {
  return load<u32>(pattern, PATTERN_GROUPS);
}

// @inline
export function groupStart(group: u32): usize {
  return load<u32>(slots + (group << 3));
}

// @inline
export function groupEnd(group: u32): usize {
  return load<u32>(slots + (group << 3), 4);
}

// @inline
export function forgetWaste(): void {
  wasted = 0;
}

// @inline
export function wastedSteps(): u64 {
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
export function hasMatch(text: usize, end: usize): bool {
  return dfa === 0 ? runMachine(text, text, end) : runDfa(text, text, end, false);
}

/** The first match from `at` on. What lies before that still counts for `^` and `\b`. */
export function findMatch(text: usize, at: usize, end: usize): bool {
  return dfa === 0 ? runMachine(text, at, end) : runDfa(text, at, end, true);
}
