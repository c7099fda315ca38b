// What the grammar is written with: a place among the tokens, ways to combine rules, and makers of nodes.

import type { Pace } from "../../../runtime/waiting.ts";
import {
  CONTINUATIONS,
  FUNCTIONS_ONLY,
  RESERVED,
  type SqlText,
  type Token,
  Tokenizer,
  words,
} from "./tokens.ts";
import type { CallSyntax, Name, QuerySyntax, StarSyntax, Syntax } from "./tree.ts";

/** Later steps walk the tree by recursion. */
const MOST_LEVELS = 1000;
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

/** `first` is the first part of the query, if that has been read. */
type QueryRule = (parser: Parser, first?: QuerySyntax) => Parsing<QuerySyntax>;

/** The parser's place among the tokens. It looks a few ahead and never goes back, so time is linear. */
export class Parser {
  readonly sql: SqlText;
  /** Queries are made of expressions, and this lets an expression have a query in it. */
  readonly query: QueryRule;
  readonly parameters: ReadonlySet<string>;
  /** The first that has not been taken. */
  token: Token;
  /** Where the last that was taken ends. */
  end = 0;
  /** Of the tallest tree that the innermost `nested` rule has read so far. */
  height = 0;
  readonly #tokenizer: Tokenizer;
  readonly #ahead: Token[] = [];

  constructor(sql: SqlText, query: QueryRule) {
    this.sql = sql;
    this.query = query;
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

// The grammar's rules are generators that call each other with `yield*`. That lets a long text give the event loop
// its turns, and keeps the descent into a deep one on the heap.

/** A rule at work. It yields a rule whose result it needs, or nothing where it could pause. */
export type Parsing<Result> = Generator<Parsing<unknown> | undefined, Result, unknown>;

/** Brackets add no level to the tree, so they need a bound too. No level takes this many rules. */
const MOST_OPEN_RULES = 5 * MOST_LEVELS;
/** Asking reads the clock. */
const STEPS_BETWEEN_ASKING = 256;

const LIST_ENDS = words(`) ] } ; : except fetch for from group having in intersect into limit offset on order
  qualify select union using where window`);

export const NONE: readonly never[] = Object.freeze([]);

/** Every cycle in the grammar goes through this. */
export function* nested<Result>(rule: Parsing<Result>): Parsing<Result> {
  return (yield rule) as Result;
}

export async function descend<Result>(parser: Parser, first: Parsing<Result>, pace: Pace): Promise<Result> {
  const waiting: { readonly rule: Parsing<unknown>; readonly height: number }[] = [];
  let rule: Parsing<unknown> = first;
  let result: unknown;
  for (let steps = 1; ; steps++) {
    if (steps % STEPS_BETWEEN_ASKING === 0 && pace.owesTurn()) await pace.giveTurnIfOwed();
    const step = rule.next(result);
    if (step.done) {
      const caller = waiting.pop();
      if (caller === undefined) return step.value as Result;
      parser.height = Math.max(parser.height, caller.height);
      rule = caller.rule;
      result = step.value;
    } else if (step.value) {
      if (waiting.push({ rule, height: parser.height }) > MOST_OPEN_RULES) throw parser.tooDeep(parser.at);
      parser.height = 0;
      rule = step.value;
    }
  }
}

/** Takes a comma, and tells whether an item follows. Any list may end in one. */
export function hasMore(parser: Parser): boolean {
  return parser.take(",") && parser.token.kind !== "end" && !LIST_ENDS.has(parser.token.word);
}

/** One or more, with commas between them. */
export function* list<Item>(parser: Parser, item: (parser: Parser) => Parsing<Item>): Parsing<Item[]> {
  const items = [yield* item(parser)];
  while (hasMore(parser)) items.push(yield* item(parser));
  return items;
}

export function* inBrackets<Result>(
  parser: Parser,
  rule: (parser: Parser) => Parsing<Result>,
): Parsing<Result> {
  parser.expect("(");
  const result = yield* rule(parser);
  parser.expect(")");
  return result;
}

export function bracketedList<Item>(
  parser: Parser,
  item: (parser: Parser) => Parsing<Item>,
): Parsing<Item[]> {
  return inBrackets(parser, () => list(parser, item));
}

/** Unlike a list, this is one item unless it is in brackets. */
export function* oneOrBracketed<Item>(
  parser: Parser,
  item: (parser: Parser) => Parsing<Item>,
): Parsing<Item[]> {
  return parser.sees("(") ? yield* bracketedList(parser, item) : [yield* item(parser)];
}

/** A name as an item of a list, which may be long enough to need a pause. */
export function* listedName(parser: Parser): Parsing<Name> {
  yield;
  return parser.name(isNameOrString);
}

// Makes the nodes of expressions. Each ends with the last token that was taken.

export type CallNode = Syntax & CallSyntax;

/** Where a node's text starts, and where its caret goes. */
export interface Place {
  readonly start: number;
  readonly at: number;
}

type Unplaced<Node> = Node extends unknown ? Omit<Node, "at" | "start" | "end"> : never;

/** Of a node that starts with the next token. */
export function here({ at }: Parser): Place {
  return { start: at, at };
}

/** A node with others below it. */
export function branch(parser: Parser, { start, at }: Place, fields: Unplaced<Syntax>): Syntax {
  parser.addLevel(at);
  return { at, start, end: parser.end, ...fields };
}

export function call(
  parser: Parser,
  place: Place,
  name: string,
  inputs: readonly Syntax[],
  isOperator = false,
): CallNode {
  parser.addLevel(place.at);
  return { kind: "call", name, isOperator, inputs, at: place.at, start: place.start, end: parser.end };
}

export function operator(parser: Parser, place: Place, name: string, inputs: readonly Syntax[]): CallNode {
  return call(parser, place, name, inputs, true);
}

export function literal({ end }: Parser, at: number, value: null | boolean | string): Syntax {
  return { kind: "literal", value, at, start: at, end };
}

export function number({ end }: Parser, at: number, text: string): Syntax {
  return { kind: "number", text, at, start: at, end };
}

export function named({ end }: Parser, path: readonly Name[]): Syntax {
  return { kind: "name", path, at: path[0].at, start: path[0].at, end };
}

export function bareStar({ end }: Parser, at: number): Syntax & StarSyntax {
  return { kind: "star", exclude: NONE, replace: NONE, rename: NONE, at, start: at, end };
}

/** The members of `(a, b)`, or else the expression alone. */
export function membersOf(syntax: Syntax): readonly Syntax[] {
  return isRow(syntax) ? syntax.inputs : [syntax];
}

export function isRow(syntax: Syntax): syntax is CallNode & { readonly name: "row" } {
  return syntax.kind === "call" && syntax.name === "row";
}
