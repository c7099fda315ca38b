import { CONTINUATIONS, FUNCTIONS_ONLY, RESERVED } from "./keywords.ts";
import type { SqlText } from "./sql-text.ts";
import { type Token, Tokenizer } from "./tokens.ts";
import type { Name } from "./tree.ts";

/** Later steps walk the tree by recursion. */
export const MOST_LEVELS = 1000;
const MOST_QUOTED_CHARACTERS = 40;

/** Any word, reserved or not, or a name in quotes. */
export function isLabel({ kind }: Token): boolean {
  return kind === "word" || kind === "quoted name";
}

/** Whether it may name a function or a type. */
export function isFunctionName(token: Token): boolean {
  return isLabel(token) && !RESERVED.has(token.word);
}

/** Whether it may name a column or a table. */
export function isName(token: Token): boolean {
  return isFunctionName(token) && !FUNCTIONS_ONLY.has(token.word);
}

/** Whether it may be an alias with no AS before it. */
export function isBareAlias(token: Token): boolean {
  return isName(token) && !CONTINUATIONS.has(token.word);
}

export function isNameOrString(token: Token): boolean {
  return isName(token) || token.kind === "string";
}

export function isLabelOrString(token: Token): boolean {
  return isLabel(token) || token.kind === "string";
}

/** The parser's place among the tokens. It looks a few ahead and never goes back, so time is linear. */
export class Cursor {
  readonly sql: SqlText;
  readonly parameters: ReadonlySet<string>;
  /** The first that has not been taken. */
  token: Token;
  /** Where the last that was taken ends. */
  end = 0;
  /** Of the tallest tree that the innermost `nested` rule has read so far. */
  height = 0;
  readonly #tokenizer: Tokenizer;
  readonly #ahead: Token[] = [];

  constructor(sql: SqlText) {
    this.sql = sql;
    this.#tokenizer = new Tokenizer(sql);
    this.parameters = this.#tokenizer.parameters;
    this.token = this.#tokenizer.next();
  }

  get at(): number {
    return this.token.start;
  }

  peek(distance = 1): Token {
    while (this.#ahead.length < distance) this.#ahead.push(this.#tokenizer.next());
    return distance === 0 ? this.token : this.#ahead[distance - 1];
  }

  advance(): Token {
    const taken = this.token;
    this.end = taken.end;
    this.token = this.#ahead.shift() ?? this.#tokenizer.next();
    return taken;
  }

  /** Whether these words or signs come next. */
  sees(first: string, second?: string, third?: string): boolean {
    return (
      this.token.word === first &&
      (second === undefined || this.peek(1).word === second) &&
      (third === undefined || this.peek(2).word === third)
    );
  }

  /** Takes them if they all come next. */
  take(first: string, second?: string, third?: string): boolean {
    if (!this.sees(first, second, third)) return false;
    this.advance();
    if (second) this.advance();
    if (third) this.advance();
    return true;
  }

  takeOneOf<Word extends string>(...choices: Word[]): Word | undefined {
    return choices.find((word) => this.take(word));
  }

  expect(word: string): void {
    if (!this.take(word)) this.fail();
  }

  /** Takes the first word if it comes next, and then the others must follow. */
  takeClause(first: string, ...others: string[]): boolean {
    if (!this.take(first)) return false;
    for (const word of others) this.expect(word);
    return true;
  }

  name(isAllowed: (token: Token) => boolean = isName): Name {
    if (!isAllowed(this.token)) this.fail();
    const { kind, value, start } = this.advance();
    return { text: value, isQuoted: kind !== "word", at: start };
  }

  /** `a.b.c`. It stops before a call, as in `a.b.f()`. */
  path(isAllowed: (token: Token) => boolean = isName): Name[] {
    const path = [this.name(isAllowed)];
    while (this.sees(".") && isLabel(this.peek()) && this.peek(2).word !== "(") {
      if (path.length > MOST_LEVELS) throw this.tooDeep(this.at);
      this.advance();
      path.push(this.name(isLabel));
    }
    return path;
  }

  /** Counts a node that stands over all that the current rule has read. */
  addLevel(at: number): void {
    if (++this.height > MOST_LEVELS) throw this.tooDeep(at);
  }

  tooDeep(at: number): Error {
    return this.sql.error(at, `The query is nested more than ${MOST_LEVELS} deep.`);
  }

  /** The next token as it was written, cut to fit in a message. */
  written(): string {
    const { start, end } = this.token;
    const [line] = this.sql.shown
      .slice(start, Math.min(end, start + MOST_QUOTED_CHARACTERS))
      .split(/[\r\n]/, 1);
    return line.toWellFormed();
  }

  fail(): never {
    const where = this.token.kind === "end" ? "end of input" : `or near "${this.written()}"`;
    throw this.sql.error(this.at, `Syntax error at ${where}.`);
  }

  /** For what DuckDB has and the tree cannot hold. */
  refuse(feature: string, remedy?: string): never {
    throw this.sql.unsupported(this.at, feature, remedy);
  }
}
