// A statement's text, cut into tokens one at a time. No pattern here repeats a group, which could exhaust the stack of
// V8's regular expressions on a long text.

import { isUtf8 } from "node:buffer";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { hideSecrets, masked } from "../../../io/addresses.ts";

/** A longer line is shown only around the place. */
const SHOWN_CHARACTERS = 72;
/** Enough UTF-16 units for more characters than are shown. */
const SHOWN_UNITS = 2 * SHOWN_CHARACTERS + 2;

/** No reader takes these, but the refusal quotes them. */
const HEADERS = /(\bheaders\s*(?:=>|:?=)\s*(?:map\s*)?\{)([^}]*)/gi;

/** A statement as the user wrote it. Places in it are offsets in the string. */
export class SqlText {
  readonly text: string;
  #shown: string | undefined;

  constructor(text: string) {
    this.text = text;
  }

  /** What errors, plans and names quote: the text, with stars for what may be secret. */
  get shown(): string {
    this.#shown ??= hideSecrets(this.text).replaceAll(HEADERS, (_, name, value) => name + masked(value));
    return this.#shown;
  }

  /** The line with the place in it, and a caret under that. */
  show(at: number): string {
    const text = this.shown;
    let line = 1;
    let lineStart = 0;
    for (let index = 0; index < at; index++) {
      if (text[index] !== "\n" && text[index] !== "\r") continue;
      if (text[index] === "\r" || text[index - 1] !== "\r") line++;
      lineStart = index + 1;
    }
    const [rest] = text.slice(at, at + SHOWN_UNITS).split(/[\r\n]/, 1);
    const [before, after] = [text.slice(Math.max(lineStart, at - SHOWN_UNITS), at), rest].map((part) => [
      ...part.replaceAll(/[\p{Cc}\ufeff]/gu, " "),
    ]);
    const head = `line ${line}: ${before.length > SHOWN_CHARACTERS ? "…" : ""}${before.slice(-SHOWN_CHARACTERS).join("")}`;
    const tail = after.slice(0, SHOWN_CHARACTERS).join("") + (after.length > SHOWN_CHARACTERS ? "…" : "");
    return `${head}${tail}\n${" ".repeat([...head].length)}^`;
  }

  error(at: number, problem: string): SpillwayError {
    return new SpillwayError("INVALID_QUERY", `${hideSecrets(problem)}\n${this.show(at)}`);
  }

  unsupported(at: number, feature: string, remedy = ""): SpillwayError {
    return this.error(at, `${feature} is not supported.${remedy && ` ${remedy}`}`);
  }
}

export interface Token {
  readonly kind: "word" | "quoted name" | "string" | "number" | "parameter" | "sign" | "end";
  /** In lower case, for a word or a sign. Empty for the rest, so that `'from'` is never taken for one. */
  readonly word: string;
  /** What it stands for: without quotes, escapes, underscores or a parameter's sign. */
  readonly value: string;
  readonly start: number;
  readonly end: number;
}

const MOST_BYTES = 16 * 2 ** 20;
/** More than the exact value of any double has. Turning hexadecimal into decimal is not linear. */
const MOST_DIGITS = 2000;

const SPACES = /[\t-\r \xa0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]+/y;
/** All beyond ASCII but the spaces. */
const LETTERS = String.raw`A-Za-z_\x80-\x9f\xa1-\u1fff\u2010-\u202e\u2030-\u205e\u2061-\u2fff\u3001-\ufefe\uff00-\uffff`;
const WORD = new RegExp(`[${LETTERS}][${LETTERS}\\d$]*`, "y");
const DOLLAR_QUOTE = new RegExp(`\\$(?:[${LETTERS}][${LETTERS}\\d]*)?\\$`, "y");
const PARAMETER = new RegExp(`\\?\\d*|\\$\\d+|\\$[${LETTERS}][${LETTERS}\\d]*`, "y");
const NUMBER =
  /0x[\da-f][\da-f_]*|0b[01][01_]*|(?:\d[\d_]*(?:\.(?:\d[\d_]*)?)?|\.\d[\d_]*)(?:e[-+]?\d[\d_]*)?/iy;
/** The longest first. Any other character is a sign of its own. */
const LONG_SIGN =
  /->>?|::|:=|=[=>]|<[-=]>|<<=?|>>=?|<[=>@]|>=|!=|\|\||&&|\*\*|\/\/(?!\*)|\^@|@>|~~~|!?~~?\*?/y;
const REST_OF_LINE = /[^\r\n]*/y;
const COMMENT_MARK = /\/\*|\*\//g;

const BACKSLASH = 0x5c;
const BYTE_ESCAPE = /x[\da-fA-F]{1,2}|[0-7]{1,3}/y;
const CONTROLS: Readonly<Record<string, number>> = { b: 8, t: 9, n: 10, f: 12, r: 13 };

/** What is between two quotes, as bytes, since that is what the escapes of `E'…'` stand for. */
function unquoted(body: string, quote: string, hasEscapes: boolean): Buffer {
  const bytes = Buffer.from(body);
  const written = bytes.toString("latin1");
  let length = 0;
  for (let place = 0; place < written.length; place++) {
    let byte = bytes[place];
    if (written[place] === quote) place++;
    else if (hasEscapes && byte === BACKSLASH) {
      BYTE_ESCAPE.lastIndex = ++place;
      const digits = BYTE_ESCAPE.exec(written)?.[0];
      byte = digits
        ? Number(digits[0] === "x" ? `0${digits}` : `0o${digits}`)
        : (CONTROLS[written[place]] ?? bytes[place]);
      if (digits) place += digits.length - 1;
    }
    bytes[length++] = byte;
  }
  return bytes.subarray(0, length);
}

function isDigit(character: string | undefined): boolean {
  return character !== undefined && character >= "0" && character <= "9";
}

export class Tokenizer {
  /** The names of those that have been passed. */
  readonly parameters = new Set<string>();
  readonly #sql: SqlText;
  readonly #text: string;
  #place = 0;
  #highestParameter = 0;

  constructor(sql: SqlText) {
    if (sql.text.length > MOST_BYTES || Buffer.byteLength(sql.text) > MOST_BYTES)
      throw sql.error(0, "The query is longer than 16 MiB. Pass long lists and values as parameters.");
    this.#sql = sql;
    this.#text = sql.text;
  }

  /** At the end of the text, this gives "end" again and again. */
  next(): Token {
    const token = this.#tokenAt(this.#afterSpace(this.#place));
    this.#place = token.end;
    return token;
  }

  /** Where a match at the place ends, or 0 if there is none. */
  #endOf(pattern: RegExp, place: number): number {
    pattern.lastIndex = place;
    return pattern.test(this.#text) ? pattern.lastIndex : 0;
  }

  #afterSpace(start: number): number {
    const text = this.#text;
    for (let place = start; ; ) {
      const character = text[place];
      if (character === " ") place++;
      else if (character === "-" && text[place + 1] === "-") place = this.#endOf(REST_OF_LINE, place);
      else if (character === "/" && text[place + 1] === "*") place = this.#afterComment(place);
      else if ((character < " " || character > "~") && this.#endOf(SPACES, place)) place = SPACES.lastIndex;
      else return place;
    }
  }

  /** Comments nest. */
  #afterComment(start: number): number {
    let place = start + 2;
    for (let open = 1; open > 0; ) {
      place = this.#endOf(COMMENT_MARK, place);
      if (place === 0) throw this.#sql.error(start, "Unterminated /* comment.");
      open += this.#text[place - 1] === "*" ? 1 : -1;
    }
    return place;
  }

  #tokenAt(start: number): Token {
    const text = this.#text;
    if (start >= text.length) return { kind: "end", word: "", value: "", start, end: start };
    const first = text[start];
    if (first === "," || first === "(" || first === ")")
      return { kind: "sign", word: first, value: first, start, end: start + 1 };
    if (isDigit(first) || (first === "." && isDigit(text[start + 1]))) return this.#number(start);
    if (first === "'") return this.#string(start, false);
    if ((first === "e" || first === "E") && text[start + 1] === "'") return this.#string(start, true);
    if (first === '"' || first === "`") return this.#quotedName(start);
    if (first === "$" && this.#endOf(DOLLAR_QUOTE, start))
      return this.#dollarString(start, DOLLAR_QUOTE.lastIndex);
    if ((first === "$" || first === "?") && this.#endOf(PARAMETER, start))
      return this.#parameter(start, PARAMETER.lastIndex);
    const wordEnd = this.#endOf(WORD, start);
    const end = wordEnd || this.#endOf(LONG_SIGN, start) || start + 1;
    const value = text.slice(start, end);
    return { kind: wordEnd ? "word" : "sign", word: value.toLowerCase(), value, start, end };
  }

  #number(start: number): Token {
    const end = this.#endOf(NUMBER, start);
    if (end - start > MOST_DIGITS)
      throw this.#sql.error(start, `A number has more than ${MOST_DIGITS} digits.`);
    let value = this.#text.slice(start, end);
    const hasRadix = value[0] === "0" && /^0[xb]/i.test(value);
    if (value.includes("_")) {
      if ((hasRadix ? /__|_$/ : /_(?!\d)/).test(value))
        throw this.#sql.error(start, "An underscore in a number must stand between two digits.");
      value = value.replaceAll("_", "");
    }
    return { kind: "number", word: "", value: hasRadix ? String(BigInt(value)) : value, start, end };
  }

  /** The place of the quote that closes the one at `open`. Two of them together are part of the text. */
  #closingQuote(open: number, hasEscapes: boolean): number {
    const text = this.#text;
    const quote = text[open];
    for (let place = open + 1; place < text.length; place++) {
      if (text[place] === quote && text[++place] !== quote) return place - 1;
      if (hasEscapes && text[place] === "\\") place++;
    }
    throw this.#sql.error(open, `Unterminated quoted ${quote === "'" ? "string" : "identifier"}.`);
  }

  /** Strings with a line break and nothing else between them are one. */
  #string(start: number, hasEscapes: boolean): Token {
    const text = this.#text;
    let body = "";
    let open = hasEscapes ? start + 1 : start;
    let end: number;
    do {
      end = this.#closingQuote(open, hasEscapes) + 1;
      body += text.slice(open + 1, end - 1);
      open = this.#afterSpace(end);
    } while (text[open] === "'" && /[\r\n]/.test(text.slice(end, open)));
    if (!hasEscapes && !body.includes("'")) return { kind: "string", word: "", value: body, start, end };
    const bytes = unquoted(body, "'", hasEscapes);
    if (!isUtf8(bytes)) throw this.#sql.error(start, "The escapes in this string are not UTF-8.");
    return { kind: "string", word: "", value: bytes.toString(), start, end };
  }

  #dollarString(start: number, bodyStart: number): Token {
    const quote = this.#text.slice(start, bodyStart);
    // Sign by sign, since a search for a long tag that nearly matches everywhere need not be linear.
    for (
      let close = this.#text.indexOf("$", bodyStart);
      close >= 0;
      close = this.#text.indexOf("$", close + 1)
    )
      if (this.#text.startsWith(quote, close)) {
        const value = this.#text.slice(bodyStart, close);
        return { kind: "string", word: "", value, start, end: close + quote.length };
      }
    throw this.#sql.error(start, "Unterminated dollar-quoted string.");
  }

  #quotedName(start: number): Token {
    const quote = this.#text[start];
    const close = this.#closingQuote(start, false);
    if (close === start + 1) throw this.#sql.error(start, "A name in quotes cannot be empty.");
    const body = this.#text.slice(start + 1, close);
    const value = body.includes(quote) ? unquoted(body, quote, false).toString() : body;
    return { kind: "quoted name", word: "", value, start, end: close + 1 };
  }

  #parameter(start: number, end: number): Token {
    const value = this.#text.slice(start + 1, end) || String(this.#highestParameter + 1);
    if (isDigit(value[0])) this.#highestParameter = Math.max(this.#highestParameter, Number(value));
    this.parameters.add(value);
    return { kind: "parameter", word: "", value, start, end };
  }
}

// Keywords, as far as they cannot be names. Any word is a name after AS or a dot. DuckDB reserves a few more, such as
// `at` and `show`, which are common names of columns.

export function words(spaced: string): ReadonlySet<string> {
  return new Set(spaced.split(/\s+/));
}

export const RESERVED =
  words(`all analyse analyze and any array as asc asymmetric both case cast check collate
  column constraint create default deferrable desc distinct do else end except false fetch for foreign
  from group having in initially intersect into lateral leading limit not null offset on only or order
  placing primary qualify references returning select some symmetric table then to trailing true union
  unique using variadic when where window with`);

/** These may name a function or a type, but not a column or a table. */
export const FUNCTIONS_ONLY = words(`authorization binary collation concurrently cross freeze full ilike inner
  is isnull join left like natural notnull outer overlaps right similar tablesample verbose`);

/** These are names, but after a table or an expression they go on with it, unless AS comes first. */
export const CONTINUATIONS = words("anti asof glob pivot pivot_longer pivot_wider positional semi unpivot");

/** Each spelling of an interval's unit, and its singular. */
export const UNITS: ReadonlyMap<string, string> = new Map([
  ...[...words("decade year quarter month week day hour minute second millisecond microsecond")].flatMap(
    (unit): [string, string][] => [
      [unit, unit],
      [`${unit}s`, unit],
    ],
  ),
  ["century", "century"],
  ["centuries", "century"],
  ["millennium", "millennium"],
  ["millennia", "millennium"],
]);

/** As an alias these need AS, like the units, since they could belong to the expression before them. */
export const NEEDS_AS = words(
  "escape exclude export_state filter ignore over precision rename replace respect varying within without",
);
