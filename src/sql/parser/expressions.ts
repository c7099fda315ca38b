// Operators, by precedence climbing. What they stand between is in operands.ts.
import { methodCall } from "./calls.ts";
import { type Cursor, isBareAlias, isLabel, isLabelOrString } from "./cursor.ts";
import { hasMore, nested, type Parsing } from "./descent.ts";
import { NEEDS_AS, UNITS, words } from "./keywords.ts";
import { branch, call, here, literal, number, operator, type Place } from "./nodes.ts";
import { bracketContents, constant, negativeNumber, operand, star } from "./operands.ts";
import type { Aliased, Syntax } from "./tree.ts";
import { typeName } from "./types.ts";

/** How tightly operators bind. Those of one level group from the left. */
export const LEVEL = {
  none: 0,
  arrow: 1,
  or: 2,
  and: 3,
  not: 4,
  is: 5,
  comparison: 6,
  predicate: 7,
  other: 8,
  bitwise: 9,
  sum: 10,
  product: 11,
  power: 12,
  collate: 13,
  timeZone: 14,
  suffix: 15,
} as const;

const LEVELS: ReadonlyMap<string, number> = new Map(
  Object.entries({
    "->": LEVEL.arrow,
    or: LEVEL.or,
    and: LEVEL.and,
    "is isnull notnull": LEVEL.is,
    "= == <> != < <= > >=": LEVEL.comparison,
    "between in like ilike glob similar ~~ ~~* ~~~ !~~ !~~* ~ ~* !~ !~*": LEVEL.predicate,
    "|| ->> ^@ && @> <@ <-> <=> <<= >>= @": LEVEL.other,
    "& | << >>": LEVEL.bitwise,
    "+ -": LEVEL.sum,
    "* / // %": LEVEL.product,
    "^ **": LEVEL.power,
    collate: LEVEL.collate,
    ":: . [ !": LEVEL.suffix,
  }).flatMap(([signs, level]) => signs.split(" ").map((sign): [string, number] => [sign, level])),
);

/** The loosest operators that each takes into its input: `~a + b` is `~(a + b)`. */
const PREFIXES: ReadonlyMap<string, number> = new Map([
  ["not", LEVEL.not],
  ["@", LEVEL.other],
  ["~", LEVEL.sum],
  ["-", LEVEL.suffix],
  ["+", LEVEL.suffix],
]);

const SYNONYMS: ReadonlyMap<string, string> = new Map([
  ["==", "="],
  ["!=", "<>"],
  ["~~", "like"],
  ["!~~", "like"],
  ["~~*", "ilike"],
  ["!~~*", "ilike"],
  ["~~~", "glob"],
  ["~", "regexp_matches"],
]);

const CONSTANTS_IN_A_STEP = 16;
const QUANTIFIERS = words("any some all");
const AFTER_PERCENTAGE = words(") ; offset");

export function expression(cursor: Cursor, loosest: number = LEVEL.arrow): Parsing<Syntax> {
  return nested(climb(cursor, loosest));
}

/** One or more. Lists of constants can be very long, so those skip the descent. */
export function* expressions(cursor: Cursor, items: Syntax[] = []): Parsing<Syntax[]> {
  do {
    items.push(listedConstant(cursor) ?? (yield* expression(cursor)));
    if (items.length % CONSTANTS_IN_A_STEP === 1) yield;
  } while (hasMore(cursor));
  // A copy has no spare room, which in a short row is most of the array.
  return items.slice();
}

/** Takes a constant that is the whole of an item. */
function listedConstant(cursor: Cursor): Syntax | undefined {
  const isNegative = cursor.sees("-") && cursor.peek().kind === "number";
  const { word } = cursor.peek(isNegative ? 2 : 1);
  if (word !== "," && word !== ")") return undefined;
  return isNegative ? negativeNumber(cursor) : constant(cursor);
}

/** `x AS name`, `x name`, `name: x`, or `x` alone. */
export function* aliased(cursor: Cursor): Parsing<Aliased> {
  if (isLabelOrString(cursor.token) && cursor.peek().word === ":") {
    const alias = cursor.name(isLabelOrString);
    cursor.advance();
    return { expression: yield* expression(cursor), alias };
  }
  const value = yield* expression(cursor);
  if (cursor.take("as")) return { expression: value, alias: cursor.name(isLabelOrString) };
  const { token } = cursor;
  const isAlias = isBareAlias(token) && !NEEDS_AS.has(token.word) && !UNITS.has(token.word);
  return isAlias ? { expression: value, alias: cursor.name() } : { expression: value };
}

function* climb(cursor: Cursor, loosest: number): Parsing<Syntax> {
  const start = cursor.at;
  const first =
    constant(cursor) ?? (yield* PREFIXES.has(cursor.token.word) ? prefixed(cursor) : operand(cursor));
  return nextLevel(cursor) < loosest ? first : yield* operatorsAfter(cursor, start, first, loosest);
}

function* prefixed(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const { word } = cursor.advance();
  const isBeforeNumber = cursor.token.kind === "number";
  const input = yield* expression(cursor, PREFIXES.get(word));
  if (word === "-" && isBeforeNumber && input.kind === "number")
    return number(cursor, place.at, `-${input.text}`);
  return operator(cursor, place, word, [input]);
}

function isQuantified(cursor: Cursor): boolean {
  return cursor.token.kind === "sign" && QUANTIFIERS.has(cursor.peek().word);
}

/** Of the operator that comes next. */
function nextLevel(cursor: Cursor): number {
  const { word } = cursor.token;
  switch (word) {
    case "not":
      if (cursor.peek().word === "null") return LEVEL.is;
      return LEVELS.get(cursor.peek().word) === LEVEL.predicate ? LEVEL.predicate : LEVEL.none;
    case "at":
      return cursor.sees("at", "time") ? LEVEL.timeZone : LEVEL.none;
    case "operator":
      return cursor.sees("operator", "(") ? LEVEL.other : LEVEL.none;
    case "%":
      // As in `LIMIT 10%`.
      return cursor.peek().kind === "end" || AFTER_PERCENTAGE.has(cursor.peek().word)
        ? LEVEL.none
        : LEVEL.product;
    default: {
      const level = LEVELS.get(word) ?? LEVEL.none;
      return (level === LEVEL.comparison || level === LEVEL.predicate) && isQuantified(cursor)
        ? LEVEL.other
        : level;
    }
  }
}

/** The rest of an expression, of which `first` has been read. */
export function* operatorsAfter(
  cursor: Cursor,
  start: number,
  first: Syntax,
  loosest: number,
): Parsing<Syntax> {
  let left = first;
  for (
    let last: number = LEVEL.none, level = nextLevel(cursor);
    level >= loosest;
    level = nextLevel(cursor)
  ) {
    if (level === LEVEL.comparison && last === level)
      throw cursor.sql.error(
        cursor.at,
        "Comparisons cannot be chained. Join them with AND, or use brackets.",
      );
    left = yield* ruleFor(cursor, level)(cursor, { start, at: cursor.at }, left, level);
    last = level;
  }
  return left;
}

/** Reads an operator and what follows it. */
type OperatorRule = (cursor: Cursor, place: Place, left: Syntax, level: number) => Parsing<Syntax>;

function ruleFor(cursor: Cursor, level: number): OperatorRule {
  switch (level) {
    case LEVEL.or:
    case LEVEL.and:
      return chain;
    case LEVEL.is:
      return isTest;
    case LEVEL.predicate:
      return predicate;
    case LEVEL.other:
      return isQuantified(cursor) ? quantified : binary;
    case LEVEL.suffix:
      return suffix;
    default:
      return binary;
  }
}

function* binary(cursor: Cursor, place: Place, left: Syntax, level: number): Parsing<Syntax> {
  if (cursor.take("collate")) {
    const { at } = cursor;
    const collation = cursor.path(isLabelOrString).map(({ text }) => text);
    return operator(cursor, place, "collate", [left, literal(cursor, at, collation.join("."))]);
  }
  const name = cursor.takeClause("at", "time", "zone") ? "at time zone" : sign(cursor);
  return operator(cursor, place, name, [left, yield* expression(cursor, level + 1)]);
}

/** `+`, or `OPERATOR(pg_catalog.+)`. */
function sign(cursor: Cursor): string {
  const isWrapped = cursor.take("operator", "(");
  if (isWrapped) cursor.take("pg_catalog", ".");
  if (cursor.token.kind !== "sign" || !LEVELS.has(cursor.token.word)) cursor.fail();
  const { word } = cursor.advance();
  if (isWrapped) cursor.expect(")");
  return LEVELS.get(word) === LEVEL.comparison || word === "~" ? (SYNONYMS.get(word) ?? word) : word;
}

function* chain(cursor: Cursor, place: Place, left: Syntax, level: number): Parsing<Syntax> {
  const { word } = cursor.token;
  const inputs = [left];
  while (cursor.take(word)) inputs.push(yield* expression(cursor, level + 1));
  return operator(cursor, place, word, inputs);
}

function negatedIf(isNegated: boolean, cursor: Cursor, place: Place, test: Syntax): Syntax {
  return isNegated ? operator(cursor, place, "not", [test]) : test;
}

function* isTest(cursor: Cursor, place: Place, left: Syntax): Parsing<Syntax> {
  if (cursor.take("isnull")) return operator(cursor, place, "is null", [left]);
  if (cursor.take("notnull") || cursor.take("not", "null"))
    return negatedIf(true, cursor, place, operator(cursor, place, "is null", [left]));
  cursor.expect("is");
  const hasNot = cursor.take("not");
  if (cursor.takeClause("distinct", "from")) {
    const inputs = [left, yield* expression(cursor, LEVEL.comparison)];
    return negatedIf(!hasNot, cursor, place, operator(cursor, place, "is not distinct from", inputs));
  }
  const value = cursor.takeOneOf("null", "true", "false", "unknown") ?? cursor.fail();
  return negatedIf(hasNot, cursor, place, operator(cursor, place, `is ${value}`, [left]));
}

function* predicate(cursor: Cursor, place: Place, left: Syntax): Parsing<Syntax> {
  const hasNot = cursor.take("not");
  const { word } = cursor.advance();
  if (word === "in") return negatedIf(hasNot, cursor, place, yield* membership(cursor, place, left));
  if (word === "similar") cursor.expect("to");
  if (word === "between" && !cursor.take("asymmetric") && cursor.sees("symmetric"))
    cursor.refuse("BETWEEN SYMMETRIC");
  const inputs = [left, yield* expression(cursor, LEVEL.other)];
  if (word === "between") cursor.expect("and");
  if (word === "between" || cursor.take("escape")) inputs.push(yield* expression(cursor, LEVEL.other));
  const name = word === "similar" ? "similar to" : (SYNONYMS.get(word) ?? word);
  return negatedIf(hasNot !== word.startsWith("!~~"), cursor, place, operator(cursor, place, name, inputs));
}

/** What follows IN. */
function* membership(cursor: Cursor, place: Place, left: Syntax): Parsing<Syntax> {
  if (!cursor.sees("(")) {
    const list = yield* expression(cursor, LEVEL.other);
    return branch(cursor, place, { kind: "quantified", list, test: "any", operator: "=", left, isIn: true });
  }
  const contents = yield* bracketContents(cursor);
  if ("members" in contents) return operator(cursor, place, "in", [left].concat(contents.members));
  return branch(cursor, place, { kind: "subquery", query: contents, test: "any", operator: "=", left });
}

function* quantified(cursor: Cursor, place: Place, left: Syntax): Parsing<Syntax> {
  const name = sign(cursor);
  const test = cursor.advance().word === "all" ? "all" : "any";
  return compareWithEach(cursor, place, left, name, test, yield* expression(cursor, LEVEL.bitwise));
}

function compareWithEach(
  cursor: Cursor,
  place: Place,
  left: Syntax,
  operator: string,
  test: "any" | "all",
  right: Syntax,
): Syntax {
  return right.kind === "subquery" && right.test === "value"
    ? branch(cursor, place, { kind: "subquery", query: right.query, test, operator, left })
    : branch(cursor, place, { kind: "quantified", list: right, test, operator, left });
}

function* suffix(cursor: Cursor, place: Place, input: Syntax): Parsing<Syntax> {
  const { word } = cursor.advance();
  if (word === "!") return call(cursor, place, "factorial", [input]);
  if (word === "[") return yield* subscript(cursor, place, input);
  if (word === "::")
    return branch(cursor, place, { kind: "cast", input, type: yield* typeName(cursor), orNull: false });
  if (cursor.sees("*")) return yield* star(cursor, place.start, input);
  const name = cursor.name(isLabel);
  const atName = { start: place.start, at: name.at };
  if (cursor.sees("(")) return yield* methodCall(cursor, atName, name, input);
  return branch(cursor, atName, { kind: "field", input, name });
}

/** After the bracket of `x[i]` or `x[from:to:step]`. */
function* subscript(cursor: Cursor, place: Place, input: Syntax): Parsing<Syntax> {
  const from = cursor.sees(":") ? undefined : yield* expression(cursor);
  if (from && cursor.take("]")) return operator(cursor, place, "subscript", [input, from]);
  cursor.expect(":");
  // Two colons together would be a cast, so a minus stands for no end.
  if (cursor.sees("-", ":")) cursor.advance();
  const to = cursor.sees(":") || cursor.sees("]") ? undefined : yield* expression(cursor);
  const step = cursor.take(":") && !cursor.sees("]") ? yield* expression(cursor) : undefined;
  cursor.expect("]");
  return branch(cursor, place, { kind: "slice", input, from, to, step });
}
