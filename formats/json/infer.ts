// Finds the shape of rows of JSON, and tells from an input's first rows which layout it has: an object on each line,
// objects over several lines, or one array.

import { MAX_NESTING } from "../../columns/types.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { JSON_ARRAY, JSON_LINES, JSON_OBJECTS } from "../../kernels/layout/text.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { ScannedChunk } from "../text/chunk.ts";
import { errorInJson, excerpt, syntaxProblem, TOO_DEEP_PROBLEM } from "./problems.ts";
import {
  addNumber,
  BOOL,
  countKey,
  hasLongNumber,
  LIST,
  LONG_NUMBER,
  NUMBER,
  newShape,
  RowShape,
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
const TELLING_LINES = 16;
/** A first line that is followed by a key, or by the elements of an array that it opens. */
const OPEN_LINE = /^.*(?:[\r\n]\s*"|\[\s*[\r\n].*\},\s*[\r\n])/;

class Stop {
  readonly problem: string;

  constructor(problem: string) {
    this.problem = problem;
  }
}

/** Where some rows come from, and what is wanted of them. */
interface JsonText extends Pick<ScannedChunk, "label" | "line" | "position" | "isFirst" | "isLast"> {
  readonly layout: number;
  /** The columns that get no more than a name. */
  readonly given?: ReadonlySet<string>;
  readonly maxRows?: number;
}

export interface Inferred {
  readonly rows: number;
  readonly bytes: number;
  /** What is wrong with the row after those bytes. */
  readonly error?: SpillwayError;
  /** Only that the text ends in it, and the input goes on. */
  readonly isCut?: boolean;
}

/**
 * Finds the shape of rows of JSON. It is not a kernel because sampling runs before a query has any memory.
 * A scan whose sample is contradicted runs it too, as a job, on every row. It checks only as much as it
 * needs to find its way, since the scan checks everything.
 */
export class ShapeReader {
  readonly #bytes: Buffer;
  readonly #text: string;
  readonly #source: JsonText;
  readonly #shape: RowShape | undefined;
  readonly #keys = new Map<string, string>();
  #at = 0;
  #rows = 0;
  #rowStart = 0;
  #lineEnd = -1;
  /** As far as the row may go. */
  #rowLimit: number;
  /** Lines are counted only as far as a cell needs its number. */
  #counted = { bytes: 0, lines: 0 };

  constructor(bytes: Buffer, source: JsonText, shape?: RowShape) {
    this.#bytes = bytes;
    this.#text = bytes.toString("latin1");
    this.#source = source;
    this.#shape = shape;
    this.#rowLimit = bytes.length;
  }

  /** Goes on up to the first row that is not JSON, or that begins after `enoughBytes`. */
  read(enoughBytes = Infinity): Inferred {
    const { label, layout, position, maxRows, isLast } = this.#source;
    for (; ; this.#rows++) {
      if (layout !== JSON_ARRAY) this.#match(TO_ROW);
      const [rows, bytes] = [this.#rows, this.#at];
      if (bytes === this.#text.length || bytes > enoughBytes || rows === maxRows) return { rows, bytes };
      this.#rowStart = bytes;
      try {
        if (layout === JSON_ARRAY && !this.#hasElement()) return { rows, bytes: this.#at };
        this.#row();
      } catch (thrown) {
        if (!(thrown instanceof Stop)) throw thrown;
        const place = { label, layout, line: this.#line(), position: position + this.#at };
        const isCut = !isLast && this.#at === this.#text.length;
        return { rows, bytes, error: errorInJson(place, thrown.problem), isCut };
      }
    }
  }

  /** As `skipToElement` in the kernel. */
  #hasElement(): boolean {
    const isFirst = this.#source.isFirst && this.#rows === 0;
    this.#match(TO_ROW);
    if (isFirst ? this.#open("[", "]") : this.#goesOn("]")) return true;
    this.#match(TO_ROW);
    return this.#at === this.#text.length ? false : this.#stop();
  }

  #row(): void {
    const { layout, given, isLast } = this.#source;
    if (layout === JSON_LINES) this.#rowLimit = this.#findLineEnd();
    for (let place = 0, hasMore = this.#open("{", "}"); hasMore; place++, hasMore = this.#goesOn("}")) {
      const name = this.#key();
      if (this.#shape) countKey(this.#shape, place === 0);
      const column = this.#shape?.column(name);
      this.#value(column, given?.has(name) ? undefined : column, 0);
    }
    if (layout === JSON_LINES && this.#next() !== undefined) this.#stop();
    if (layout === JSON_ARRAY && isLast && this.#at === this.#text.length) this.#stop();
  }

  #findLineEnd(): number {
    if (this.#at > this.#lineEnd) {
      LINE_END.lastIndex = this.#at;
      this.#lineEnd = LINE_END.exec(this.#text)?.index ?? this.#text.length;
    }
    return this.#lineEnd;
  }

  #line(): number {
    const { bytes, lines } = this.#counted;
    this.#counted = { bytes: this.#at, lines: lines + countLineEnds(this.#text.slice(bytes, this.#at)) };
    return this.#source.line + this.#counted.lines;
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
    const text = CONTAINERS.get(kind) ?? excerpt(this.#bytes.subarray(0, this.#at), start);
    shape.firsts.set(kind, { label: this.#source.label, line: this.#line(), text });
  }

  #object(column: Shape | undefined, shape: Shape | undefined, depth: number): number {
    for (let place = 0, hasMore = this.#open("{", "}"); hasMore; place++, hasMore = this.#goesOn("}")) {
      const name = this.#key();
      if (shape) countKey(shape, place === 0);
      this.#value(column, column && shape && this.#shape?.member(column, shape, name), depth);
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
    const lineEnd = this.#findLineEnd();
    for (let isEscaped = true; isEscaped; ) {
      const quote = text.indexOf('"', this.#at + 1);
      this.#at = quote < 0 ? lineEnd : Math.min(quote, lineEnd);
      if (this.#at === lineEnd) this.#stop();
      let backslashes = 0;
      while (text[quote - backslashes - 1] === "\\") backslashes++;
      isEscaped = backslashes % 2 === 1;
    }
    this.#at++;
  }

  /** The row's next character that is not blank, which is not taken. */
  #next(): string | undefined {
    for (; this.#at < this.#rowLimit; this.#at++) {
      const character = this.#text[this.#at];
      if (character > " " || !" \t\r\n".includes(character)) return character;
    }
    return undefined;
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
    const row = this.#bytes.subarray(this.#rowStart, this.#rowLimit);
    throw new Stop(syntaxProblem(row, this.#at - this.#rowStart, this.#source.layout));
  }
}

export function countLineEnds(text: string): number {
  return text.match(LINE_ENDS)?.length ?? 0;
}

/** The start of an input up to its last comma or brace, so that it ends in no word or number. */
export function wholeWords(head: Buffer): Buffer {
  return head.subarray(0, Math.max(head.lastIndexOf(","), head.lastIndexOf("}")) + 1);
}

function skim(head: Buffer, layout: number, maxRows: number): Inferred {
  const source = { label: "", line: 1, position: 0, isFirst: true, isLast: false, layout, maxRows };
  return new ShapeReader(head, source).read();
}

/** As far as the first two rows go, whatever the layout. */
export function skimFirstRows(head: Buffer): Inferred {
  return skim(wholeWords(head), isArray(head) ? JSON_ARRAY : JSON_OBJECTS, 2);
}

function isArray(head: Buffer): boolean {
  return (
    head[head.findIndex((byte) => !" \t\r\n\xef\xbb\xbf".includes(String.fromCharCode(byte)))] ===
    "[".charCodeAt(0)
  );
}

/** Objects are one to a line unless the first lines show otherwise, so a line of NDJSON that is cut is refused as that. */
export function layoutOf(head: Buffer): number {
  if (isArray(head)) return JSON_ARRAY;
  const text = wholeWords(head);
  const lines = skim(text, JSON_LINES, TELLING_LINES);
  if (lines.error === undefined || lines.isCut) return JSON_LINES;
  const rest = text.subarray(lines.bytes);
  const first = skim(rest, JSON_OBJECTS, 1);
  const start = rest.toString("latin1", 0, first.rows > 0 ? first.bytes + 1 : KiB);
  const spansLines = first.rows > 0 && /[\r\n]/.test(start.slice(0, first.bytes).trimEnd());
  if (spansLines || lines.rows > 0) return spansLines ? JSON_OBJECTS : JSON_LINES;
  // The first object has another beside it, or is malformed or longer than the head.
  const isFree =
    first.rows > 0 ? start.endsWith("{") : OPEN_LINE.test(start) || (first.isCut && rest.length > MiB);
  return isFree ? JSON_OBJECTS : JSON_LINES;
}

export const inferJsonJob = defineJob(
  "inferJson",
  (machine, { chunk, ...reading }: { chunk: ScannedChunk; layout: number; given: ReadonlySet<string> }) => {
    const { address, size } = chunk.text;
    const shape = new RowShape();
    const text = Buffer.from(machine.view.buffer, address, size);
    const { rows, bytes, error } = new ShapeReader(text, { ...chunk, ...reading }, shape).read();
    if (error) throw error;
    const { columns, hasTooManyColumns, keys, objects } = shape;
    return { rows, bytes, columns, hasTooManyColumns, keys, objects };
  },
);
