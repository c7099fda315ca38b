import type { ScanToken } from "libpg-query";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { inSqlWords } from "./wording.ts";

export interface Token extends Pick<ScanToken, "start" | "end" | "text"> {
  readonly kind: "word" | "quoted name" | "string" | "number" | "parameter" | "sign";
  /** In lower case, for a word or a sign. Empty for a value, so that `'from'` is never taken for one. */
  readonly word: string;
}

/** A longer line is shown only around the place. */
const SHOWN_CHARACTERS = 72;
/** The parser cuts a name to 63 bytes, or up to three fewer to keep a character whole. */
const SHORTEST_CUT_NAME = 60;

const KINDS: Readonly<Record<string, Token["kind"]>> = {
  SCONST: "string",
  ICONST: "number",
  FCONST: "number",
  PARAM: "parameter",
};

function tokenOf({ start, end, text, tokenName, keywordKind }: ScanToken): Token {
  const isName = tokenName === "IDENT" || keywordKind !== 0;
  const kind = KINDS[tokenName] ?? (isName ? (text.endsWith('"') ? "quoted name" : "word") : "sign");
  return { start, end, text, kind, word: kind === "word" || kind === "sign" ? text.toLowerCase() : "" };
}

/** A name as it was written. The parser would fold its case, and cut it off at 63 bytes. */
export function spellingOf({ kind, text }: Token): string {
  if (kind !== "quoted name" && kind !== "string") return text;
  const quote = text[text.length - 1];
  return text.slice(text.indexOf(quote) + 1, -1).replaceAll(quote + quote, quote);
}

/** A statement as the user wrote it. Places in it are offsets in its UTF-8, as the parser gives them. */
export class SqlText {
  readonly bytes: Buffer;
  readonly tokens: readonly Token[];

  constructor(text: string, scanned: readonly ScanToken[] = []) {
    this.bytes = Buffer.from(text);
    this.tokens = scanned.filter(({ tokenName }) => !tokenName.endsWith("_COMMENT")).map(tokenOf);
  }

  /** The index of the first token that ends after the place. */
  indexAt(place: number): number {
    let [low, high] = [0, this.tokens.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.tokens[middle].end <= place) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  tokenAt(place: number): Token {
    return this.tokens[this.indexAt(place)];
  }

  /** The index of the last such word before the place, or -1. */
  indexBefore(place: number, word: string): number {
    let index = this.indexAt(place) - 1;
    while (index >= 0 && this.tokens[index].word !== word) index--;
    return index;
  }

  /** The written form of a name that the parser gives no place for, but that comes after `place`. */
  spelling(parsed: string, place: number): string {
    const isSame = (token: Token): boolean => {
      const spelt =
        token.kind === "word"
          ? token.text.replaceAll(/[A-Z]+/g, (run) => run.toLowerCase())
          : spellingOf(token);
      return (
        token.kind !== "string" &&
        (spelt === parsed || (Buffer.byteLength(parsed) >= SHORTEST_CUT_NAME && spelt.startsWith(parsed)))
      );
    };
    for (let index = this.indexAt(place); index < this.tokens.length; index++)
      if (isSame(this.tokens[index])) return spellingOf(this.tokens[index]);
    return parsed;
  }

  /** The line with the place in it, and a caret under that. */
  show(place: number): string {
    const lines = this.bytes.toString("utf8", 0, place).split(/\r\n?|\n/);
    const [rest] = this.bytes.toString("utf8", place).split(/[\r\n]/, 1);
    const [before, after] = [lines[lines.length - 1], rest].map((part) => [
      ...part.replaceAll(/\p{Cc}/gu, " "),
    ]);
    const head = `line ${lines.length}: ${before.length > SHOWN_CHARACTERS ? "…" : ""}${before.slice(-SHOWN_CHARACTERS).join("")}`;
    const tail = after.slice(0, SHOWN_CHARACTERS).join("") + (after.length > SHOWN_CHARACTERS ? "…" : "");
    return `${head}${tail}\n${" ".repeat([...head].length)}^`;
  }

  error(place: number, problem: string): SpillwayError {
    return new SpillwayError("INVALID_QUERY", `${problem}\n${this.show(place)}`);
  }

  /** For a node of the plan, whose types are checked later. */
  locator(place: number): (problem: string) => string {
    return (problem) => `${inSqlWords(problem)}\n${this.show(place)}`;
  }

  unsupported(place: number, feature: string, remedy = ""): SpillwayError {
    return this.error(place, `${feature} is not supported.${remedy && ` ${remedy}`}`);
  }
}
