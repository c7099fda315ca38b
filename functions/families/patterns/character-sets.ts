/** The code points at which its ranges start and, in turn, those before which they end. */
export type CharacterSet = readonly number[];

const CODE_POINTS = 0x110000;
export const EVERYTHING: CharacterSet = [0, CODE_POINTS];

export function unionOf(sets: readonly CharacterSet[]): CharacterSet {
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

export function complementOf(set: CharacterSet): CharacterSet {
  const bounds = set[0] === 0 ? set.slice(1) : [0, ...set];
  return bounds.at(-1) === CODE_POINTS ? bounds.slice(0, -1) : [...bounds, CODE_POINTS];
}

/** From the first and last character of each range. */
function asciiSet(ends: string): CharacterSet {
  return [...ends].map((character, place) => character.charCodeAt(0) + (place % 2));
}

export const LINE_FEED = asciiSet("\n\n");
export const WORD = asciiSet("09AZ__az");
export const PERL_CLASSES = new Map(
  Object.entries({ d: asciiSet("09"), s: asciiSet("\t\n\f\r  "), w: WORD }),
);
export const POSIX_CLASSES = new Map(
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
export function unicodeClass(name: string): CharacterSet | undefined {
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

export function inAnyCase(set: CharacterSet): CharacterSet {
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
