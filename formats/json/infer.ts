import { MAX_NESTING } from "../../columns/limits.ts";
import { addNumber, hasLongNumber } from "./numbers.ts";
import { excerpt, syntaxProblem, TOO_DEEP_PROBLEM } from "./problems.ts";
import {
  BOOL,
  LIST,
  LONG_NUMBER,
  NUMBER,
  newShape,
  type RowShape,
  type Shape,
  STRING,
  STRUCT,
} from "./shape.ts";

// The text is looked at as Latin-1, so that a character's position is its byte's.
const TO_ROW = /(?:[ \t\r\n]+|\xef\xbb\xbf)*/y;
const LINE_END = /[\r\n]/g;
const NUMBER_TEXT = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity/y;
/** As writers spell them that keep to JSON, which has no such numbers. */
const QUOTED_NON_FINITE = /"(?:NaN|-?Infinity)"/y;
const LINE_ENDS = /\r\n?|\n/g;
const WORDS = { n: ["null", 0], t: ["true", BOOL], f: ["false", BOOL] } as const;
const CONTAINERS = new Map([
  [STRUCT, "an object"],
  [LIST, "an array"],
]);
const REMEMBERED_KEYS = 4096;

class Stop {
  readonly problem: string;

  constructor(problem: string) {
    this.problem = problem;
  }
}

/** Where some lines come from, and what is wanted of them. */
export interface Lines {
  readonly label: string;
  /** The number of the first. */
  readonly line: number;
  /** The columns that get no more than a name. */
  readonly given: ReadonlySet<string>;
  readonly maxRows?: number;
}

export interface Inferred {
  readonly rows: number;
  readonly bytes: number;
  /** What is wrong with the line after those bytes. */
  readonly problem?: string;
}

/**
 * Finds the shape of lines of JSON. It is not a kernel because sampling runs before a query has any memory.
 * A scan whose sample is contradicted runs it too, as a job, on every line. It checks only as much as it
 * needs to find its way, since the scan checks everything.
 */
class ShapeReader {
  readonly #bytes: Buffer;
  readonly #text: string;
  readonly #shape: RowShape;
  readonly #lines: Lines;
  readonly #keys = new Map<string, string>();
  #at = 0;
  #lineStart = 0;
  #lineEnd = 0;
  /** Lines are counted only as far as a cell needs its number. */
  #counted = { bytes: 0, lines: 0 };

  constructor(bytes: Buffer, shape: RowShape, lines: Lines) {
    this.#bytes = bytes;
    this.#text = bytes.toString("latin1");
    this.#shape = shape;
    this.#lines = lines;
  }

  read(): Inferred {
    for (let rows = 0; ; rows++) {
      this.#match(TO_ROW);
      const bytes = this.#at;
      if (bytes === this.#text.length || rows === this.#lines.maxRows) return { rows, bytes };
      try {
        this.#row();
      } catch (thrown) {
        if (thrown instanceof Stop) return { rows, bytes, problem: thrown.problem };
        throw thrown;
      }
    }
  }

  #row(): void {
    this.#lineStart = this.#at;
    LINE_END.lastIndex = this.#at;
    this.#lineEnd = LINE_END.exec(this.#text)?.index ?? this.#text.length;
    for (let hasMore = this.#open("{", "}"); hasMore; hasMore = this.#goesOn("}")) {
      const name = this.#key();
      const column = this.#shape.column(name);
      this.#value(column, this.#lines.given.has(name) ? undefined : column, 0);
    }
    this.#next();
    if (this.#at !== this.#lineEnd) this.#stop();
  }

  /** Without a shape, the value is only passed over. */
  #value(column: Shape | undefined, shape: Shape | undefined, depth: number): void {
    const first = this.#next();
    const start = this.#at;
    let kind: number;
    if (first === '"' && this.#match(QUOTED_NON_FINITE)) {
      if (shape) addNumber(shape.numbers, "NaN");
      kind = NUMBER;
    } else if (first === '"') {
      this.#skipString();
      kind = STRING;
    } else if (first === "{" || first === "[") {
      if (depth === MAX_NESTING) throw new Stop(TOO_DEEP_PROBLEM);
      kind = first === "{" ? this.#object(column, shape, depth + 1) : this.#array(column, shape, depth + 1);
    } else if (first === "n" || first === "t" || first === "f") {
      const [word, wordKind] = WORDS[first];
      if (!this.#text.startsWith(word, this.#at)) this.#stop();
      this.#at += word.length;
      kind = wordKind;
    } else {
      if (!this.#match(NUMBER_TEXT)) this.#stop();
      if (shape) addNumber(shape.numbers, this.#text.slice(start, this.#at));
      kind = NUMBER;
    }
    if (shape === undefined) return;
    if (kind & ~shape.kinds) this.#noteFirst(shape, kind, start);
    if (kind === NUMBER && hasLongNumber(shape.numbers)) this.#noteFirst(shape, LONG_NUMBER, start);
    shape.kinds |= kind;
  }

  #noteFirst(shape: Shape, kind: number, start: number): void {
    shape.firsts ??= new Map();
    if (shape.firsts.has(kind)) return;
    const { label, line } = this.#lines;
    const { bytes, lines } = this.#counted;
    this.#counted = { bytes: this.#at, lines: lines + countLineEnds(this.#text.slice(bytes, this.#at)) };
    const text = CONTAINERS.get(kind) ?? excerpt(this.#bytes.subarray(0, this.#at), start);
    shape.firsts.set(kind, { label, line: line + this.#counted.lines, text });
  }

  #object(column: Shape | undefined, shape: Shape | undefined, depth: number): number {
    for (let hasMore = this.#open("{", "}"); hasMore; hasMore = this.#goesOn("}")) {
      const name = this.#key();
      this.#value(column, column && shape && this.#shape.member(column, shape, name), depth);
    }
    return STRUCT;
  }

  #array(column: Shape | undefined, shape: Shape | undefined, depth: number): number {
    if (shape) shape.item ??= newShape();
    for (let hasMore = this.#open("[", "]"); hasMore; hasMore = this.#goesOn("]"))
      this.#value(column, shape?.item, depth);
    return LIST;
  }

  /** Whether the container has anything in it. */
  #open(opening: string, closing: string): boolean {
    this.#expect(opening);
    if (this.#next() !== closing) return true;
    this.#at++;
    return false;
  }

  #goesOn(closing: string): boolean {
    const hasMore = this.#next() === ",";
    this.#expect(hasMore ? "," : closing);
    return hasMore;
  }

  /** Takes the colon too. */
  #key(): string {
    if (this.#next() !== '"') this.#stop();
    const start = this.#at;
    this.#skipString();
    const written = this.#text.slice(start, this.#at);
    let name = this.#keys.get(written);
    if (name === undefined) {
      name = this.#decode(start);
      if (this.#keys.size < REMEMBERED_KEYS) this.#keys.set(written, name);
    }
    this.#expect(":");
    return name;
  }

  #decode(start: number): string {
    try {
      return JSON.parse(this.#bytes.toString("utf8", start, this.#at));
    } catch {
      this.#at = start;
      return this.#stop();
    }
  }

  #skipString(): void {
    const text = this.#text;
    for (let isEscaped = true; isEscaped; ) {
      const quote = text.indexOf('"', this.#at + 1);
      this.#at = quote < 0 ? this.#lineEnd : Math.min(quote, this.#lineEnd);
      if (this.#at === this.#lineEnd) this.#stop();
      let backslashes = 0;
      while (text[quote - backslashes - 1] === "\\") backslashes++;
      isEscaped = backslashes % 2 === 1;
    }
    this.#at++;
  }

  /** The next character that is not blank, which is not taken. */
  #next(): string {
    let character = this.#text[this.#at];
    while (character === " " || character === "\t") character = this.#text[++this.#at];
    return character;
  }

  #expect(character: string): void {
    if (this.#next() !== character) this.#stop();
    this.#at++;
  }

  #match(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    const matches = pattern.test(this.#text);
    if (matches) this.#at = pattern.lastIndex;
    return matches;
  }

  #stop(): never {
    throw new Stop(
      syntaxProblem(this.#bytes.subarray(this.#lineStart, this.#lineEnd), this.#at - this.#lineStart),
    );
  }
}

export function countLineEnds(text: string): number {
  return text.match(LINE_ENDS)?.length ?? 0;
}

/** Adds whole lines to a shape, up to the first that is not JSON. */
export function inferLines(text: Buffer, shape: RowShape, lines: Lines): Inferred {
  return new ShapeReader(text, shape, lines).read();
}
