// Compiles a pattern's tree to Thompson's automaton, and that to a DFA whose links lead back to a match's groups.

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
  INSTRUCTION_SIZE,
  LINK_SLOTS,
  LINKS_SHIFT,
  PATTERN_INSTRUCTIONS,
  SAVE,
  SIDE_EDGE,
  SIDE_LINE_FEED,
  SIDE_OTHER,
  SIDE_WORD,
  SIDES,
  STOPS,
  TAKE,
} from "../../../kernels/families/patterns/layout.ts";
import {
  ANYWHERE,
  type CharacterSet,
  EVERYTHING,
  LINE_FEED,
  MOST_PARTS,
  mayBeEmpty,
  type PatternNode,
  TEXT_START,
  tooLarge,
  WORD,
} from "./syntax.ts";

/** See the kernels' layout. Here the argument of `TAKE` is the index of its set. */
interface Instruction {
  readonly kind: number;
  next: number;
  argument: number;
}

/** Thompson's automaton of a pattern. */
interface Program {
  readonly instructions: readonly Instruction[];
  readonly sets: readonly CharacterSet[];
  readonly entry: number;
  /** How many it keeps, with the whole match. */
  readonly groups: number;
  readonly isAnchored: boolean;
}

function isAnchored(node: PatternNode): boolean {
  if ("parts" in node)
    return node.kind === "choice" ? node.parts.every(isAnchored) : isAnchored(node.parts[0]);
  return node.kind === "group" ? isAnchored(node.body) : node === TEXT_START;
}

/** Works from the pattern's end: each method is given the instruction that follows its part, and gives the part's first. */
class Compiler {
  readonly instructions: Instruction[] = [];
  readonly sets: CharacterSet[] = [];
  readonly #indexes = new Map<CharacterSet | string, number>();
  readonly #groups: number;

  constructor(groups: number) {
    this.#groups = groups;
  }

  add(kind: number, next: number, argument: number): number {
    if (this.instructions.length > MOST_PARTS) throw tooLarge();
    return this.instructions.push({ kind, next, argument }) - 1;
  }

  compile(node: PatternNode, next: number): number {
    switch (node.kind) {
      case "set":
        return this.add(TAKE, next, this.#indexOf(node.set));
      case "place":
        return this.add(ASSERT, next, node.sides);
      case "sequence":
        return node.parts.reduceRight((after, part) => this.compile(part, after), next);
      case "choice":
        return node.parts
          .map((part) => this.compile(part, next))
          .reduceRight((other, first) => this.add(FORK, first, other));
      case "group":
        if (node.number >= this.#groups) return this.compile(node.body, next);
        return this.add(
          SAVE,
          this.compile(node.body, this.add(SAVE, next, 2 * node.number + 1)),
          2 * node.number,
        );
      default:
        return this.#repeat(node, next);
    }
  }

  #indexOf(set: CharacterSet): number {
    let index = this.#indexes.get(set);
    if (index === undefined) {
      index = this.#indexes.get(set.join()) ?? this.sets.push(set) - 1;
      this.#indexes.set(set, index).set(set.join(), index);
    }
    return index;
  }

  #repeat({ least, most, isGreedy, body }: PatternNode & { kind: "repeat" }, next: number): number {
    if (most === 0) return this.compile(ANYWHERE, next);
    const optional = (taken: number): number =>
      isGreedy ? this.add(FORK, taken, next) : this.add(FORK, next, taken);
    let first = next;
    if (most === Infinity) {
      const loop = optional(0);
      first = this.compile(body, loop);
      this.instructions[loop][isGreedy ? "next" : "argument"] = first;
      // As (x+)?, an empty turn can leave the loop with the preference that it had.
      if (least === 0) return mayBeEmpty(body) ? optional(first) : loop;
    } else for (let turn = least; turn < most; turn++) first = optional(this.compile(body, first));
    for (let turn = most === Infinity ? 1 : 0; turn < least; turn++) first = this.compile(body, first);
    return first;
  }
}

/** @param groups how many to keep, from the whole match on */
export function programOf(root: PatternNode, groups: number): Program {
  const compiler = new Compiler(groups);
  const match: PatternNode = { kind: "group", number: 0, body: root };
  const before: PatternNode = {
    kind: "repeat",
    least: 0,
    most: Infinity,
    isGreedy: false,
    body: { kind: "set", set: EVERYTHING },
  };
  const parts = isAnchored(root) ? [match] : [before, match];
  const entry = compiler.compile({ kind: "sequence", parts }, compiler.add(ACCEPT, 0, 0));
  return {
    instructions: compiler.instructions,
    sets: compiler.sets,
    entry,
    groups,
    isAnchored: parts.length === 1,
  };
}

/** As kernels read it. */
export function programBytes(
  { instructions, sets, entry, groups, isAnchored }: Program,
  dfa?: Uint8Array,
): Uint8Array {
  let end = PATTERN_INSTRUCTIONS + instructions.length * INSTRUCTION_SIZE;
  const positions = sets.map(({ length }) => {
    const position = end;
    end += 4 * (1 + length);
    return position;
  });
  const threads = instructions.filter(({ kind }) => kind === TAKE).length;
  const words = [groups, instructions.length, threads, entry, Number(isAnchored), dfa ? end : 0];
  for (const { kind, next, argument } of instructions)
    words.push(kind, next, kind === TAKE ? positions[argument] : argument);
  const all = Uint32Array.from(words.concat(sets.flatMap((set) => [set.length, ...set])));
  return Buffer.concat([new Uint8Array(all.buffer), dfa ?? new Uint8Array()]);
}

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
  /** Where each range of code points starts that no set divides, and its class. Each ASCII character is one. */
  readonly starts: readonly number[];
  readonly ofRange: readonly number[];
  /** For each class, whether each set has it. */
  readonly members: readonly (readonly boolean[])[];
}

function classesOf(sets: readonly CharacterSet[]): Classes {
  const starts = [...new Set([...Array(ASCII + 1).keys(), ...sets.flat()])].sort((a, b) => a - b);
  const passed = sets.map(() => 0);
  const members = [sets.map(() => false)];
  const known = new Map<string, number>();
  const ofRange = starts.map((start) => {
    let key = "";
    for (let index = 0; index < sets.length; index++) {
      if (sets[index][passed[index]] === start) passed[index]++;
      key += passed[index] % 2;
    }
    if (!known.has(key)) known.set(key, members.push(passed.map((count) => count % 2 === 1)) - 1);
    return known.get(key) ?? 0;
  });
  return { starts, ofRange, members };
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
  const { starts, ofRange, members } = classesOf([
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
    Uint8Array.from(ofRange.slice(ASCII)),
  ]);
  dfa.set(ofRange.slice(0, ASCII), DFA_CLASSES);
  for (const [range, read] of ofRange.entries()) {
    if (firstStates.every((state) => (transitions[state / 4 + read] & (STOPS | ENDS_MATCH)) === STOPS))
      continue;
    if (range < ASCII) dfa[DFA_FIRST_CHARACTERS + (range % 16)] |= 1 << (range >> 4);
    else dfa.writeInt32LE(-1, DFA_FIRST_OTHERS);
  }
  for (const [side, state] of firstStates.entries()) dfa.writeUInt32LE(state, DFA_STARTS + 4 * side);
  dfa.writeUInt32LE(DFA_TRANSITIONS + 4 * transitions.length, DFA_LINKS);
  dfa.writeUInt32LE(DFA_TRANSITIONS + 4 * (transitions.length + links.length), DFA_BOUNDS);
  return dfa;
}
