// Parses a pattern, in RE2's syntax or as a glob, into a tree whose leaves are sets of code points.

import { SIDE_EDGE, SIDE_LINE_FEED, SIDE_WORD, SIDES } from "../../../kernels/families/patterns/layout.ts";

/** The code points at which its ranges start and, in turn, those before which they end. */
export type CharacterSet = readonly number[];

const CODE_POINTS = 0x110000;
export const EVERYTHING: CharacterSet = [0, CODE_POINTS];

function unionOf(sets: readonly CharacterSet[]): CharacterSet {
  const ranges: [start: number, end: number][] = [];
  for (const set of sets)
    for (let place = 0; place < set.length; place += 2) ranges.push([set[place], set[place + 1]]);
  const union: number[] = [];
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
    const last = union.at(-1) ?? -1;
    if (start > last) union.push(start, end);
    else union[union.length - 1] = Math.max(last, end);
  }
  return union;
}

function complementOf(set: CharacterSet): CharacterSet {
  const bounds = set[0] === 0 ? set.slice(1) : [0, ...set];
  return bounds.at(-1) === CODE_POINTS ? bounds.slice(0, -1) : [...bounds, CODE_POINTS];
}

/** From the first and last character of each range. */
function asciiSet(ends: string): CharacterSet {
  return [...ends].map((character, place) => character.charCodeAt(0) + (place % 2));
}

export const LINE_FEED = asciiSet("\n\n");
export const WORD = asciiSet("09AZ__az");
const PERL_CLASSES = new Map(Object.entries({ d: asciiSet("09"), s: asciiSet("\t\n\f\r  "), w: WORD }));
const POSIX_CLASSES = new Map(
  Object.entries({
    alnum: "09AZaz",
    alpha: "AZaz",
    ascii: "\0\x7f",
    blank: "\t\t  ",
    cntrl: "\0\x1f\x7f\x7f",
    digit: "09",
    graph: "!~",
    lower: "az",
    print: " ~",
    punct: "!/:@[`{~",
    space: "\t\r  ",
    upper: "AZ",
    word: "09AZ__az",
    xdigit: "09AFaf",
  }).map(([name, ends]) => [name, asciiSet(ends)]),
);

/** Surrogates start and end at multiples of this, so no block has a pair of them. */
const BLOCK = 0x400;
/** No letter from here on has a case. */
const END_OF_CASES = 0x20000;

/** What a class of the runtime's own expressions matches. */
function scan(members: string, end = CODE_POINTS): CharacterSet {
  const runs = new RegExp(`[${members}]+`, "gu");
  const block = Array<number>(BLOCK);
  const found: CharacterSet[] = [];
  for (let first = 0; first < end; first += BLOCK) {
    const units = first > 0xffff ? 2 : 1;
    for (let place = 0; place < BLOCK; place++) block[place] = first + place;
    for (const { index, 0: run } of String.fromCodePoint(...block).matchAll(runs))
      found.push([first + index / units, first + (index + run.length) / units]);
  }
  return unionOf(found);
}

const unicodeClasses = new Map<string, CharacterSet>([["Any", EVERYTHING]]);

/** A general category or a script. As in RE2, "C" leaves out what is not assigned. */
function unicodeClass(name: string): CharacterSet | undefined {
  if (!unicodeClasses.has(name) && /^\w+$/.test(name)) {
    const property = /^[CLMNPSZ][a-z]?$/.test(name) ? name : `Script=${name}`;
    try {
      unicodeClasses.set(name, scan(name === "C" ? "\\p{Cc}\\p{Cf}\\p{Co}\\p{Cs}" : `\\p{${property}}`));
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  return unicodeClasses.get(name);
}

/** For each letter that has a case, all that simple case folding takes for the same. */
function findCases(): Map<number, CharacterSet> {
  const cased = scan("\\p{Changes_When_Casemapped}", END_OF_CASES);
  const keyOf = (letter: number): string => String.fromCodePoint(letter).toLowerCase().toUpperCase();
  const alike = new Map<string, number[]>();
  for (let place = 0; place < cased.length; place += 2)
    for (let letter = cased[place]; letter < cased[place + 1]; letter++)
      alike.set(keyOf(letter), [...(alike.get(keyOf(letter)) ?? []), letter]);
  const cases = new Map<number, CharacterSet>();
  for (const letters of alike.values())
    for (const letter of letters) {
      const same = letters.filter((other) => /^(.)\1$/iu.test(String.fromCodePoint(letter, other)));
      cases.set(
        letter,
        same.flatMap((other) => [other, other + 1]),
      );
    }
  return cases;
}

let cases: Map<number, CharacterSet> | undefined;

function inAnyCase(set: CharacterSet): CharacterSet {
  cases ??= findCases();
  const sets = [set];
  for (let place = 0; place < set.length; place += 2) {
    const [start, end] = [set[place], set[place + 1]];
    if (end - start > cases.size) {
      for (const [letter, same] of cases) if (letter >= start && letter < end) sets.push(same);
    } else for (let letter = start; letter < end; letter++) sets.push(cases.get(letter) ?? []);
  }
  return unionOf(sets);
}

// The tree of a pattern, and its parsers.

export type PatternNode =
  | { readonly kind: "set"; readonly set: CharacterSet }
  /** Takes nothing. See `ASSERT` in the kernels' layout. */
  | { readonly kind: "place"; readonly sides: number }
  | { readonly kind: "sequence" | "choice"; readonly parts: readonly PatternNode[] }
  | { readonly kind: "group"; readonly number: number; readonly body: PatternNode }
  | {
      readonly kind: "repeat";
      readonly least: number;
      readonly most: number;
      readonly isGreedy: boolean;
      readonly body: PatternNode;
    };

export interface Tree {
  readonly root: PatternNode;
  readonly groups: number;
}

export function nodesIn(node: PatternNode): readonly PatternNode[] {
  return "parts" in node ? node.parts : "body" in node ? [node.body] : [];
}

export function mayBeEmpty(node: PatternNode): boolean {
  if (node.kind === "choice") return node.parts.some(mayBeEmpty);
  return (
    node.kind !== "set" && ((node.kind === "repeat" && node.least === 0) || nodesIn(node).every(mayBeEmpty))
  );
}

/** Its message completes "The pattern …". */
export class BadPattern extends Error {}

/** Of a pattern's text, and of its instructions. */
export const MOST_PARTS = 20_000;
/** Of all its sets together. A Unicode class has up to 1,500. */
const MOST_BOUNDS = 200_000;
const MOST_LEVELS = 250;
const MOST_REPEATS = 1000;

export function tooLarge(): BadPattern {
  return new BadPattern(`is too large: with its repetitions written out, it may have ${MOST_PARTS} parts`);
}

function placeWhere(holds: (before: number, after: number) => boolean): PatternNode {
  let sides = 0;
  for (let bit = 0; bit < SIDES * SIDES; bit++)
    if (holds(Math.floor(bit / SIDES), bit % SIDES)) sides |= 1 << bit;
  return { kind: "place", sides };
}

export const ANYWHERE = placeWhere(() => true);
export const TEXT_START = placeWhere((before) => before === SIDE_EDGE);
export const TEXT_END = placeWhere((_, after) => after === SIDE_EDGE);
const LINE_START = placeWhere((before) => before === SIDE_EDGE || before === SIDE_LINE_FEED);
const LINE_END = placeWhere((_, after) => after === SIDE_EDGE || after === SIDE_LINE_FEED);
const ESCAPED_PLACES = new Map([
  ["A", TEXT_START],
  ["z", TEXT_END],
  ["b", placeWhere((before, after) => (before === SIDE_WORD) !== (after === SIDE_WORD))],
  ["B", placeWhere((before, after) => (before === SIDE_WORD) === (after === SIDE_WORD))],
]);
const CONTROLS = new Map(Object.entries({ a: 7, f: 12, n: 10, r: 13, t: 9, v: 11 }));
const ANY: PatternNode = { kind: "set", set: EVERYTHING };

function codePointOf(character: string): number {
  return character.codePointAt(0) ?? 0;
}

function rangeOf(first: number, last = first): CharacterSet {
  return first > last ? [] : [first, last + 1];
}

function sequenceOf(parts: readonly PatternNode[]): PatternNode {
  return parts.length > 1 ? { kind: "sequence", parts } : (parts[0] ?? ANYWHERE);
}

/**
 * Of RE2's syntax. It lacks only `\C`. Unicode's classes and cases are the runtime's. Of the leftmost matches a search
 * finds the one that Perl would, as RE2 does but for some repeated groups that can be empty.
 */
class Parser {
  groups = 0;
  readonly #text: string;
  #at = 0;
  /** The letters of those that are set. */
  #flags: string;
  #bounds = 0;

  constructor(text: string, flags: string) {
    this.#text = text;
    this.#flags = flags;
  }

  /** Up to the end of the group that is open, or at level 0 of the pattern. */
  choice(level: number): PatternNode {
    if (level > MOST_LEVELS) throw new BadPattern(`has groups more than ${MOST_LEVELS} deep`);
    const parts = [this.#sequence(level)];
    while (this.#take(/\|/y)) parts.push(this.#sequence(level));
    if (Boolean(this.#take(/\)/y)) !== level > 0)
      throw new BadPattern(level > 0 ? 'lacks a ")"' : 'has a ")" that closes nothing');
    return parts.length > 1 ? { kind: "choice", parts } : parts[0];
  }

  literals(text: string): PatternNode[] {
    return [...text].map((character) => ({ kind: "set", set: this.#set(rangeOf(codePointOf(character))) }));
  }

  #take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.#at;
    const found = token.exec(this.#text);
    if (found) this.#at = token.lastIndex;
    return found;
  }

  #unknown(what: string, start: number, length: number): BadPattern {
    return new BadPattern(
      `has ${what} that RE2's syntax lacks, at "${this.#text.slice(start, start + length)}"`,
    );
  }

  #set(members: CharacterSet, isNegated = false): CharacterSet {
    const set = this.#flags.includes("i") ? inAnyCase(members) : members;
    this.#bounds += set.length;
    if (this.#bounds > MOST_BOUNDS) throw new BadPattern("has too many Unicode classes");
    return isNegated ? complementOf(set) : set;
  }

  #sequence(level: number): PatternNode {
    const parts: PatternNode[] = [];
    for (let wasRepeat = false; !this.#take(/(?=[|)]|$)/y); ) {
      const repeat = this.#take(/(?:([*+?])|\{(0|[1-9]\d{0,7})(,(0|[1-9]\d{0,7})?)?\})(\?)?/y);
      if (repeat) parts.push(this.#repeat(repeat, wasRepeat ? undefined : parts.pop()));
      else parts.push(...this.#atoms(level));
      wasRepeat = repeat !== null;
    }
    return sequenceOf(parts);
  }

  #repeat(
    [written, sign, from, comma, to, lazy]: RegExpExecArray,
    body: PatternNode | undefined,
  ): PatternNode {
    if (body === undefined) throw new BadPattern(`has nothing for "${written}" to repeat`);
    const least = Number(from ?? sign === "+");
    const most = sign === "?" ? 1 : sign || comma ? Number(to ?? Infinity) : least;
    if (most < least || Number(to ?? least) > MOST_REPEATS)
      throw new BadPattern(`has the counts ${written}, which must be in order and at most ${MOST_REPEATS}`);
    return { kind: "repeat", least, most, isGreedy: Boolean(lazy) === this.#flags.includes("U"), body };
  }

  #atoms(level: number): PatternNode[] {
    if (this.#take(/\(/y)) return this.#group(level);
    if (this.#take(/\[/y)) return [{ kind: "set", set: this.#bracket() }];
    if (this.#take(/\^/y)) return [this.#flags.includes("m") ? LINE_START : TEXT_START];
    if (this.#take(/\$/y)) return [this.#flags.includes("m") ? LINE_END : TEXT_END];
    if (this.#take(/\./y))
      return [this.#flags.includes("s") ? ANY : { kind: "set", set: complementOf(LINE_FEED) }];
    const quoted = this.#take(/\\Q(.*?)(?:\\E|$)/sy);
    if (quoted) return this.literals(quoted[1]);
    const place = ESCAPED_PLACES.get(this.#take(/\\([AzbB])/y)?.[1] ?? "");
    return [place ?? { kind: "set", set: this.#escapedClass() ?? this.#set(rangeOf(this.#character())) }];
  }

  #group(level: number): PatternNode[] {
    const outer = this.#flags;
    const flags = this.#take(/\?([imsU]*)(?:-([imsU]+))?([:)])/y);
    if (flags) {
      this.#flags = [..."imsU"]
        .filter((flag) => (outer + flags[1]).includes(flag) && !flags[2]?.includes(flag))
        .join("");
      if (flags[3] === ")") return [];
    } else if (!this.#take(/\?P?<[\p{L}\p{M}\p{N}\p{Pc}]+>|(?!\?)/uy))
      throw this.#unknown("a kind of group", this.#at - 1, 4);
    const number = flags ? 0 : ++this.groups;
    const body = this.choice(level + 1);
    this.#flags = outer;
    return [flags ? body : { kind: "group", number, body }];
  }

  #bracket(): CharacterSet {
    const isNegated = this.#take(/\^/y);
    const sets: CharacterSet[] = [];
    do {
      if (this.#at === this.#text.length) throw new BadPattern('lacks a "]"');
      sets.push(this.#posixClass() ?? this.#escapedClass() ?? this.#range());
    } while (!this.#take(/\]/y));
    return isNegated ? complementOf(unionOf(sets)) : unionOf(sets);
  }

  #range(): CharacterSet {
    const start = this.#at;
    const first = this.#character();
    const last = this.#take(/-(?=[^\]])/y) ? this.#character() : first;
    if (last < first)
      throw new BadPattern(`has the range ${this.#text.slice(start, this.#at)}, which runs backwards`);
    return this.#set(rangeOf(first, last));
  }

  #posixClass(): CharacterSet | undefined {
    const found = this.#take(/\[:(\^?)(\w*):\]/y);
    if (!found) return undefined;
    const set = POSIX_CLASSES.get(found[2]);
    if (set === undefined) throw this.#unknown("a class", found.index, found[0].length);
    return this.#set(set, found[1] === "^");
  }

  #escapedClass(): CharacterSet | undefined {
    const found = this.#take(/\\([dDsSwW])|\\([pP])(?:\{(\^?)([^}]*)\}|(.))/y);
    if (!found) return undefined;
    const [written, perl, unicode, caret, name, initial] = found;
    const set = perl ? PERL_CLASSES.get(perl.toLowerCase()) : unicodeClass(name ?? initial);
    if (set === undefined) throw this.#unknown("a class", found.index, written.length);
    return this.#set(set, /[A-Z]/.test(perl ?? unicode) !== (caret === "^"));
  }

  #character(): number {
    const start = this.#at;
    const plain = this.#take(/([^\\])|\\((?![A-Za-z\d])\p{ASCII})/uy);
    if (plain) return codePointOf(plain[1] ?? plain[2]);
    const [, octal, short, long, letter] =
      this.#take(/\\(?:(0[0-7]{0,2}|[1-7][0-7]{1,2})|x([\da-fA-F]{2})|x\{([\da-fA-F]+)\}|([a-z]))/y) ?? [];
    const codePoint = CONTROLS.get(letter) ?? Number.parseInt(octal ?? short ?? long, octal ? 8 : 16);
    if (codePoint < EVERYTHING[1]) return codePoint;
    throw this.#unknown("an escape", start, 2);
  }
}

/** One whose bracket is not closed, or that ends in a backslash, matches nothing. */
function parseGlob(text: string): PatternNode {
  const tokens = text.matchAll(/\[(!?)(?<!\[(?=!))(.[^\]]*)\]|\\(.)|(\*+)|(\?)|(\[.*|\\)|(.)/gsu);
  return sequenceOf(
    Array.from(tokens, ([, negation, members, escaped, stars, any, unfinished, plain]): PatternNode => {
      if (stars) return { kind: "repeat", least: 0, most: Infinity, isGreedy: true, body: ANY };
      if (any) return ANY;
      if (!members) return { kind: "set", set: unfinished ? [] : rangeOf(codePointOf(escaped ?? plain)) };
      const ranges = Array.from(members.matchAll(/(.)(?:-(.))?/gsu), ([, first, last = first]) =>
        rangeOf(codePointOf(first), codePointOf(last)),
      );
      return { kind: "set", set: negation ? complementOf(unionOf(ranges)) : unionOf(ranges) };
    }),
  );
}

export type PatternDialect = "regular" | "literal" | "glob";

/** @param flags as in `(?is)` */
export function parsePattern(text: string, dialect: PatternDialect, flags: string): Tree {
  if (text.length > MOST_PARTS) throw tooLarge();
  if (dialect === "glob") return { root: parseGlob(text), groups: 0 };
  const parser = new Parser(text, flags);
  const root = dialect === "literal" ? sequenceOf(parser.literals(text)) : parser.choice(0);
  return { root, groups: parser.groups };
}
