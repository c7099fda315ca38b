import {
  ACCEPT,
  ASSERT,
  DFA_BOUNDS,
  DFA_CLASSES,
  DFA_FIRST_CHARACTERS,
  DFA_FIRST_OTHERS,
  DFA_LINKS,
  DFA_STARTS,
  DFA_TRANSITIONS,
  ENDS_MATCH,
  FORK,
  LINK_SLOTS,
  LINKS_SHIFT,
  SAVE,
  SIDE_EDGE,
  SIDE_LINE_FEED,
  SIDE_OTHER,
  SIDE_WORD,
  SIDES,
  STOPS,
  TAKE,
} from "../../../kernels/families/patterns/layout.ts";
import { type CharacterSet, LINE_FEED, WORD } from "./character-sets.ts";
import type { Program } from "./program.ts";

// The whole DFA is built ahead, so that workers share it and only read it. See the kernels' layout.

/** The table is part of its operator's minimum. */
const MOST_TRANSITIONS = 32_768;
const MOST_LINKS = 2 ** (32 - LINKS_SHIFT);
/** Classes, and the threads that links name, are numbered in a byte. */
const MOST_NUMBERED = 255;
/** Some tens of milliseconds. */
const MOST_WORK = 2_000_000;
const ASCII = 128;

interface Classes {
  /** Where each stretch of code points starts that no set divides, and its class. Each ASCII character is one. */
  readonly starts: readonly number[];
  readonly ofStretch: readonly number[];
  /** For each class, whether each set has it. */
  readonly members: readonly (readonly boolean[])[];
}

function classesOf(sets: readonly CharacterSet[]): Classes {
  const starts = [...new Set([...Array(ASCII + 1).keys(), ...sets.flat()])].sort((a, b) => a - b);
  const passed = sets.map(() => 0);
  const members = [sets.map(() => false)];
  const known = new Map<string, number>();
  const ofStretch = starts.map((start) => {
    let key = "";
    for (let index = 0; index < sets.length; index++) {
      if (sets[index][passed[index]] === start) passed[index]++;
      key += passed[index] % 2;
    }
    if (!known.has(key)) known.set(key, members.push(passed.map((count) => count % 2 === 1)) - 1);
    return known.get(key) ?? 0;
  });
  return { starts, ofStretch, members };
}

interface State {
  /** The instruction that each is about to run. */
  readonly threads: readonly number[];
  readonly before: number;
}

/** What a state's threads come to before they take a code point. */
interface Closure {
  readonly takers: readonly { readonly set: number; readonly next: number; readonly link: number }[];
  /** The link of the thread that accepts, if one does. */
  readonly match?: number;
}

class Builder {
  readonly transitions: number[] = [];
  readonly links: number[] = [];
  readonly #program: Program;
  readonly #members: Classes["members"];
  /** Of each class. */
  readonly #sides: readonly number[];
  readonly #states: State[] = [];
  readonly #offsets = new Map<string, number>();
  readonly #linkIndexes = new Map<string, number>();
  readonly #marks: Uint32Array;
  #mark = 0;
  #work = 0;

  constructor(program: Program, members: Classes["members"], sides: readonly number[]) {
    this.#program = program;
    this.#members = members;
    this.#sides = sides;
    this.#marks = new Uint32Array(program.instructions.length);
  }

  offsetOf(threads: readonly number[], before: number): number {
    const key = `${before} ${threads}`;
    const offset =
      this.#offsets.get(key) ?? 4 * this.#members.length * (this.#states.push({ threads, before }) - 1);
    this.#offsets.set(key, offset);
    return offset;
  }

  /** Says whether all the states fit. */
  fill(): boolean {
    for (const state of this.#states) {
      const closures: Closure[] = [];
      for (const [read, side] of this.#sides.entries()) {
        closures[side] ??= this.#close(state, side);
        this.transitions.push(this.#transition(closures[side], read));
      }
      const isTooLarge =
        this.#states.length * this.#members.length > MOST_TRANSITIONS || this.links.length > MOST_LINKS;
      if (
        isTooLarge ||
        this.#work > MOST_WORK ||
        (this.#program.groups > 0 && state.threads.length > MOST_NUMBERED)
      )
        return false;
    }
    return true;
  }

  #close({ threads, before }: State, after: number): Closure {
    const takers = [];
    const stack = threads.map((index, place) => [index, (place + 1) << LINK_SLOTS]).reverse();
    this.#mark++;
    for (let top = stack.pop(); top; top = stack.pop()) {
      const [index, link] = top;
      if (this.#marks[index] === this.#mark) continue;
      this.#marks[index] = this.#mark;
      this.#work++;
      const { kind, next, argument } = this.#program.instructions[index];
      if (kind === ACCEPT) return { takers, match: link };
      if (kind === TAKE) takers.push({ set: argument, next, link });
      else if (kind === FORK) stack.push([argument, link], [next, link]);
      else if (kind === SAVE) stack.push([next, link | (1 << argument)]);
      else if ((argument >> (SIDES * before + after)) & 1) stack.push([next, link]);
    }
    return { takers };
  }

  #transition({ takers, match }: Closure, read: number): number {
    const { groups, entry, isAnchored } = this.#program;
    if (groups === 0 && match !== undefined) return ENDS_MATCH | STOPS;
    const threads: number[] = [];
    const links = [match ?? 0];
    this.#mark++;
    for (const { set, next, link } of takers) {
      if (!this.#members[read][set] || this.#marks[next] === this.#mark) continue;
      this.#marks[next] = this.#mark;
      threads.push(next);
      links.push(link);
    }
    this.#work += takers.length / 8 + threads.length;
    const stops = threads.length === 0 || (!isAnchored && threads.length === 1 && threads[0] === entry);
    // With no groups to find, no thread is preferred.
    if (groups === 0) threads.sort((a, b) => a - b);
    const target = stops ? STOPS : this.offsetOf(threads, this.#sides[read]);
    return (
      target |
      (match === undefined ? 0 : ENDS_MATCH) |
      (groups === 0 ? 0 : this.#indexOf(links) << LINKS_SHIFT)
    );
  }

  #indexOf(links: readonly number[]): number {
    const key = links.join();
    const index = this.#linkIndexes.get(key) ?? this.links.push(...links) - links.length;
    this.#linkIndexes.set(key, index);
    return index;
  }
}

/** Unset if it would be too large. */
export function dfaOf(program: Program): Uint8Array | undefined {
  if (program.sets.length > MOST_NUMBERED || 2 * program.groups > LINK_SLOTS) return undefined;
  // Sides that no assertion tells from SIDE_OTHER would only multiply the states.
  const isTold = (side: number): boolean =>
    program.instructions.some(({ kind, argument }) => {
      const holds = (before: number, after: number): number => (argument >> (SIDES * before + after)) & 1;
      return (
        kind === ASSERT &&
        (holds(side, SIDE_OTHER) !== holds(SIDE_OTHER, SIDE_OTHER) ||
          holds(SIDE_OTHER, side) !== holds(SIDE_OTHER, SIDE_OTHER))
      );
    });
  const { starts, ofStretch, members } = classesOf([
    ...program.sets,
    isTold(SIDE_WORD) ? WORD : [],
    isTold(SIDE_LINE_FEED) ? LINE_FEED : [],
  ]);
  if (members.length > MOST_NUMBERED) return undefined;
  const sides = members.map((has, read) =>
    read === 0 ? SIDE_EDGE : has.at(-1) ? SIDE_LINE_FEED : has.at(-2) ? SIDE_WORD : SIDE_OTHER,
  );
  const builder = new Builder(program, members, sides);
  const firstStates = Array.from({ length: SIDES }, (_, side) =>
    builder.offsetOf([program.entry], isTold(side) ? side : SIDE_OTHER),
  );
  if (!builder.fill()) return undefined;

  const { transitions, links } = builder;
  const bounds = starts.slice(ASCII + 1);
  const words = Uint32Array.from([...transitions, ...links, bounds.length, ...bounds]);
  const dfa = Buffer.concat([
    Buffer.alloc(DFA_TRANSITIONS),
    new Uint8Array(words.buffer),
    Uint8Array.from(ofStretch.slice(ASCII)),
  ]);
  dfa.set(ofStretch.slice(0, ASCII), DFA_CLASSES);
  for (const [stretch, read] of ofStretch.entries()) {
    if (firstStates.every((state) => (transitions[state / 4 + read] & (STOPS | ENDS_MATCH)) === STOPS))
      continue;
    if (stretch < ASCII) dfa[DFA_FIRST_CHARACTERS + (stretch % 16)] |= 1 << (stretch >> 4);
    else dfa.writeInt32LE(-1, DFA_FIRST_OTHERS);
  }
  for (const [side, state] of firstStates.entries()) dfa.writeUInt32LE(state, DFA_STARTS + 4 * side);
  dfa.writeUInt32LE(DFA_TRANSITIONS + 4 * transitions.length, DFA_LINKS);
  dfa.writeUInt32LE(DFA_TRANSITIONS + 4 * (transitions.length + links.length), DFA_BOUNDS);
  return dfa;
}
