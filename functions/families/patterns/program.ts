import {
  ACCEPT,
  ASSERT,
  FORK,
  INSTRUCTION_SIZE,
  PATTERN_INSTRUCTIONS,
  SAVE,
  TAKE,
} from "../../../kernels/families/patterns/layout.ts";
import { type CharacterSet, EVERYTHING } from "./character-sets.ts";
import { ANYWHERE, MOST_PARTS, type Node, TEXT_START, tooLarge } from "./syntax.ts";

/** See the kernels' layout. Here the argument of `TAKE` is the index of its set. */
export interface Instruction {
  readonly kind: number;
  next: number;
  argument: number;
}

/** Thompson's automaton of a pattern. */
export interface Program {
  readonly instructions: readonly Instruction[];
  readonly sets: readonly CharacterSet[];
  readonly entry: number;
  /** How many it keeps, with the whole match. */
  readonly groups: number;
  readonly isAnchored: boolean;
}

function mayBeEmpty(node: Node): boolean {
  if ("parts" in node)
    return node.kind === "choice" ? node.parts.some(mayBeEmpty) : node.parts.every(mayBeEmpty);
  if ("body" in node) return (node.kind === "repeat" && node.least === 0) || mayBeEmpty(node.body);
  return node.kind === "place";
}

function isAnchored(node: Node): boolean {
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

  compile(node: Node, next: number): number {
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

  #repeat({ least, most, isGreedy, body }: Node & { kind: "repeat" }, next: number): number {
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
export function programOf(root: Node, groups: number): Program {
  const compiler = new Compiler(groups);
  const match: Node = { kind: "group", number: 0, body: root };
  const before: Node = {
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
