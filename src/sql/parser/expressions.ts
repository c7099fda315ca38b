// The grammar of expressions. Operators come first, and are parsed by precedence climbing.

import {
  bareStar,
  branch,
  type CallNode,
  call,
  hasMore,
  here,
  inBrackets,
  isBareAlias,
  isFunctionName,
  isLabel,
  isLabelOrString,
  isName,
  isNameOrString,
  list,
  listedName,
  literal,
  membersOf,
  NONE,
  named,
  nested,
  number,
  oneOrBracketed,
  operator,
  type Parser,
  type Parsing,
  type Place,
} from "./parser.ts";
import { NEEDS_AS, UNITS, words } from "./tokens.ts";
import type {
  Aliased,
  CallSyntax,
  FrameBoundSyntax,
  Name,
  OrderKeySyntax,
  QuerySyntax,
  StarSyntax,
  Syntax,
  WindowSyntax,
} from "./tree.ts";
import { beginsTypedLiteral, typeName } from "./types.ts";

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

export function expression(parser: Parser, loosest: number = LEVEL.arrow): Parsing<Syntax> {
  return nested(climb(parser, loosest));
}

/** One or more. Lists of constants can be very long, so those skip the descent. */
export function* expressions(parser: Parser, items: Syntax[] = []): Parsing<Syntax[]> {
  do {
    items.push(listedConstant(parser) ?? (yield* expression(parser)));
    if (items.length % CONSTANTS_IN_A_STEP === 1) yield;
  } while (hasMore(parser));
  // A copy has no spare room, which in a short row is most of the array.
  return items.slice();
}

/** Takes a constant that is the whole of an item. */
function listedConstant(parser: Parser): Syntax | undefined {
  const isNegative = parser.sees("-") && parser.peek().kind === "number";
  const { word } = parser.peek(isNegative ? 2 : 1);
  if (word !== "," && word !== ")") return undefined;
  return isNegative ? negativeNumber(parser) : constant(parser);
}

/** `x AS name`, `x name`, `name: x`, or `x` alone. */
export function* aliased(parser: Parser): Parsing<Aliased> {
  if (isLabelOrString(parser.token) && parser.peek().word === ":") {
    const alias = parser.name(isLabelOrString);
    parser.advance();
    return { expression: yield* expression(parser), alias };
  }
  const value = yield* expression(parser);
  if (parser.take("as")) return { expression: value, alias: parser.name(isLabelOrString) };
  const { token } = parser;
  const isAlias = isBareAlias(token) && !NEEDS_AS.has(token.word) && !UNITS.has(token.word);
  return isAlias ? { expression: value, alias: parser.name() } : { expression: value };
}

function* climb(parser: Parser, loosest: number): Parsing<Syntax> {
  const start = parser.at;
  const first =
    constant(parser) ?? (yield* PREFIXES.has(parser.token.word) ? prefixed(parser) : operand(parser));
  return nextLevel(parser) < loosest ? first : yield* operatorsAfter(parser, start, first, loosest);
}

function* prefixed(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  const { word } = parser.advance();
  const isBeforeNumber = parser.token.kind === "number";
  const input = yield* expression(parser, PREFIXES.get(word));
  if (word === "-" && isBeforeNumber && input.kind === "number")
    return number(parser, place.at, `-${input.text}`);
  return operator(parser, place, word, [input]);
}

function isQuantified(parser: Parser): boolean {
  return parser.token.kind === "sign" && QUANTIFIERS.has(parser.peek().word);
}

/** Of the operator that comes next. */
function nextLevel(parser: Parser): number {
  const { word } = parser.token;
  switch (word) {
    case "not":
      if (parser.peek().word === "null") return LEVEL.is;
      return LEVELS.get(parser.peek().word) === LEVEL.predicate ? LEVEL.predicate : LEVEL.none;
    case "at":
      return parser.sees("at", "time") ? LEVEL.timeZone : LEVEL.none;
    case "operator":
      return parser.sees("operator", "(") ? LEVEL.other : LEVEL.none;
    case "%":
      // As in `LIMIT 10%`.
      return parser.peek().kind === "end" || AFTER_PERCENTAGE.has(parser.peek().word)
        ? LEVEL.none
        : LEVEL.product;
    default: {
      const level = LEVELS.get(word) ?? LEVEL.none;
      return (level === LEVEL.comparison || level === LEVEL.predicate) && isQuantified(parser)
        ? LEVEL.other
        : level;
    }
  }
}

/** The rest of an expression, of which `first` has been read. */
export function* operatorsAfter(
  parser: Parser,
  start: number,
  first: Syntax,
  loosest: number,
): Parsing<Syntax> {
  let left = first;
  for (
    let last: number = LEVEL.none, level = nextLevel(parser);
    level >= loosest;
    level = nextLevel(parser)
  ) {
    if (level === LEVEL.comparison && last === level)
      throw parser.sql.error(
        parser.at,
        "Comparisons cannot be chained. Join them with AND, or use brackets.",
      );
    left = yield* ruleFor(parser, level)(parser, { start, at: parser.at }, left, level);
    last = level;
  }
  return left;
}

/** Reads an operator and what follows it. */
type OperatorRule = (parser: Parser, place: Place, left: Syntax, level: number) => Parsing<Syntax>;

function ruleFor(parser: Parser, level: number): OperatorRule {
  switch (level) {
    case LEVEL.or:
    case LEVEL.and:
      return chain;
    case LEVEL.is:
      return isTest;
    case LEVEL.predicate:
      return predicate;
    case LEVEL.other:
      return isQuantified(parser) ? quantified : binary;
    case LEVEL.suffix:
      return suffix;
    default:
      return binary;
  }
}

function* binary(parser: Parser, place: Place, left: Syntax, level: number): Parsing<Syntax> {
  if (parser.take("collate")) {
    const { at } = parser;
    const collation = parser.path(isLabelOrString).map(({ text }) => text);
    return operator(parser, place, "collate", [left, literal(parser, at, collation.join("."))]);
  }
  const name = parser.takeClause("at", "time", "zone") ? "at time zone" : sign(parser);
  return operator(parser, place, name, [left, yield* expression(parser, level + 1)]);
}

/** `+`, or `OPERATOR(pg_catalog.+)`. */
function sign(parser: Parser): string {
  const isWrapped = parser.take("operator", "(");
  if (isWrapped) parser.take("pg_catalog", ".");
  if (parser.token.kind !== "sign" || !LEVELS.has(parser.token.word)) parser.fail();
  const { word } = parser.advance();
  if (isWrapped) parser.expect(")");
  return LEVELS.get(word) === LEVEL.comparison || word === "~" ? (SYNONYMS.get(word) ?? word) : word;
}

function* chain(parser: Parser, place: Place, left: Syntax, level: number): Parsing<Syntax> {
  const { word } = parser.token;
  const inputs = [left];
  while (parser.take(word)) inputs.push(yield* expression(parser, level + 1));
  return operator(parser, place, word, inputs);
}

function negatedIf(isNegated: boolean, parser: Parser, place: Place, test: Syntax): Syntax {
  return isNegated ? operator(parser, place, "not", [test]) : test;
}

function* isTest(parser: Parser, place: Place, left: Syntax): Parsing<Syntax> {
  if (parser.take("isnull")) return operator(parser, place, "is null", [left]);
  if (parser.take("notnull") || parser.take("not", "null"))
    return negatedIf(true, parser, place, operator(parser, place, "is null", [left]));
  parser.expect("is");
  const hasNot = parser.take("not");
  if (parser.takeClause("distinct", "from")) {
    const inputs = [left, yield* expression(parser, LEVEL.comparison)];
    return negatedIf(!hasNot, parser, place, operator(parser, place, "is not distinct from", inputs));
  }
  const value = parser.takeOneOf("null", "true", "false", "unknown") ?? parser.fail();
  return negatedIf(hasNot, parser, place, operator(parser, place, `is ${value}`, [left]));
}

function* predicate(parser: Parser, place: Place, left: Syntax): Parsing<Syntax> {
  const hasNot = parser.take("not");
  const { word } = parser.advance();
  if (word === "in") return negatedIf(hasNot, parser, place, yield* membership(parser, place, left));
  if (word === "similar") parser.expect("to");
  if (word === "between" && !parser.take("asymmetric") && parser.sees("symmetric"))
    parser.refuse("BETWEEN SYMMETRIC");
  const inputs = [left, yield* expression(parser, LEVEL.other)];
  if (word === "between") parser.expect("and");
  if (word === "between" || parser.take("escape")) inputs.push(yield* expression(parser, LEVEL.other));
  const name = word === "similar" ? "similar to" : (SYNONYMS.get(word) ?? word);
  return negatedIf(hasNot !== word.startsWith("!~~"), parser, place, operator(parser, place, name, inputs));
}

/** What follows IN. */
function* membership(parser: Parser, place: Place, left: Syntax): Parsing<Syntax> {
  if (!parser.sees("(")) {
    const list = yield* expression(parser, LEVEL.other);
    return branch(parser, place, { kind: "quantified", list, test: "any", operator: "=", left, isIn: true });
  }
  const contents = yield* bracketContents(parser);
  if ("members" in contents) return operator(parser, place, "in", [left].concat(contents.members));
  return branch(parser, place, { kind: "subquery", query: contents, test: "any", operator: "=", left });
}

function* quantified(parser: Parser, place: Place, left: Syntax): Parsing<Syntax> {
  const name = sign(parser);
  const test = parser.advance().word === "all" ? "all" : "any";
  return compareWithEach(parser, place, left, name, test, yield* expression(parser, LEVEL.bitwise));
}

function compareWithEach(
  parser: Parser,
  place: Place,
  left: Syntax,
  operator: string,
  test: "any" | "all",
  right: Syntax,
): Syntax {
  return right.kind === "subquery" && right.test === "value"
    ? branch(parser, place, { kind: "subquery", query: right.query, test, operator, left })
    : branch(parser, place, { kind: "quantified", list: right, test, operator, left });
}

function* suffix(parser: Parser, place: Place, input: Syntax): Parsing<Syntax> {
  const { word } = parser.advance();
  if (word === "!") return call(parser, place, "factorial", [input]);
  if (word === "[") return yield* subscript(parser, place, input);
  if (word === "::")
    return branch(parser, place, { kind: "cast", input, type: yield* typeName(parser), orNull: false });
  if (parser.sees("*")) return yield* star(parser, place.start, input);
  const name = parser.name(isLabel);
  const atName = { start: place.start, at: name.at };
  if (parser.sees("(")) return yield* methodCall(parser, atName, name, input);
  return branch(parser, atName, { kind: "field", input, name });
}

/** After the bracket of `x[i]` or `x[from:to:step]`. */
function* subscript(parser: Parser, place: Place, input: Syntax): Parsing<Syntax> {
  const from = parser.sees(":") ? undefined : yield* expression(parser);
  if (from && parser.take("]")) return operator(parser, place, "subscript", [input, from]);
  parser.expect(":");
  // Two colons together would be a cast, so a minus stands for no end.
  if (parser.sees("-", ":")) parser.advance();
  const to = parser.sees(":") || parser.sees("]") ? undefined : yield* expression(parser);
  const step = parser.take(":") && !parser.sees("]") ? yield* expression(parser) : undefined;
  parser.expect("]");
  return branch(parser, place, { kind: "slice", input, from, to, step });
}

// What operators stand between: constants, names, brackets, CASE, stars, and literals of lists and structs.

/** Takes a literal or a parameter, if one comes next. */
export function constant(parser: Parser): Syntax | undefined {
  const { kind, word, value, start, end } = parser.token;
  const isKeyword = word === "null" || word === "true" || word === "false";
  if (kind !== "number" && kind !== "string" && kind !== "parameter" && !isKeyword) return undefined;
  parser.advance();
  if (kind === "number") return number(parser, start, value);
  if (kind === "parameter") return { kind, name: value, at: start, start, end };
  return literal(parser, start, kind === "string" ? value : word === "null" ? null : word === "true");
}

function negativeNumber(parser: Parser): Syntax {
  const { start } = parser.advance();
  return number(parser, start, `-${parser.advance().value}`);
}

/** Any operand but a constant. */
function* operand(parser: Parser): Parsing<Syntax> {
  if (parser.sees("#")) return columnByPosition(parser);
  const rule = compound(parser);
  return rule ? yield* rule : named(parser, parser.path());
}

/** The rule for what comes next, unless that is a name. */
function compound(parser: Parser): Parsing<Syntax> | undefined {
  switch (parser.token.word) {
    case "(":
      return bracketed(parser);
    case "[":
      return listLiteral(parser, here(parser));
    case "{":
      return structLiteral(parser);
    case "*":
      return parser.sees("*", "columns", "(") ? columns(parser) : star(parser, parser.at);
    case "case":
      return caseExpression(parser);
    case "array":
      return arrayLiteral(parser);
    case "cast":
      return cast(parser);
  }
  if (parser.sees("try_cast", "(")) return cast(parser);
  if (parser.sees("columns", "(")) return columns(parser);
  if (parser.sees("exists", "(")) return testedSubquery(parser, "exists");
  if (parser.sees("map", "{")) return mapLiteral(parser);
  if (beginsLambda(parser)) return lambda(parser);
  if (beginsInterval(parser)) return interval(parser);
  if (!isFunctionName(parser.token)) parser.fail();
  if (beginsTypedLiteral(parser)) return typedLiteral(parser);
  return parser.peek().word === "(" ? functionCall(parser) : undefined;
}

/**
 * A query or a list. Which of them `((SELECT 1) …` begins shows only after the inner bracket, so that is read as an
 * expression, and becomes the start of a query if one goes on.
 */
function* bracketContents(
  parser: Parser,
): Parsing<QuerySyntax | { readonly members: readonly Syntax[]; readonly hasComma: boolean }> {
  parser.expect("(");
  if (parser.take(")")) return { members: NONE, hasComma: false };
  let contents: QuerySyntax | { members: Syntax[]; hasComma: boolean };
  if (beginsQuery(parser)) contents = yield* subquery(parser);
  else {
    const first = yield* expression(parser);
    const hasComma = parser.sees(",");
    if (first.kind === "subquery" && first.test === "value" && !hasComma)
      contents = continuesQuery(parser) ? yield* subquery(parser, first.query) : first.query;
    else contents = { members: hasMore(parser) ? yield* expressions(parser, [first]) : [first], hasComma };
  }
  parser.expect(")");
  return contents;
}

function* bracketed(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  const contents = yield* bracketContents(parser);
  // The query has counted the level.
  if (!("members" in contents))
    return { kind: "subquery", test: "value", query: contents, ...place, end: parser.end };
  const { members, hasComma } = contents;
  return members.length === 1 && !hasComma ? members[0] : call(parser, place, "row", members);
}

function* testedSubquery(parser: Parser, test: "exists" | "array"): Parsing<Syntax> {
  const place = here(parser);
  parser.advance();
  const query = yield* inBrackets(parser, subquery);
  return { kind: "subquery", test, query, ...place, end: parser.end };
}

function columnByPosition(parser: Parser): Syntax {
  const place = here(parser);
  parser.advance();
  if (parser.token.kind !== "number" || !/^0*[1-9]\d{0,8}$/.test(parser.token.value)) parser.fail();
  return { kind: "position", position: Number(parser.advance().value), ...place, end: parser.end };
}

function* caseExpression(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  parser.advance();
  const hasSubject = !parser.sees("when");
  const inputs = hasSubject ? [yield* expression(parser)] : [];
  do {
    parser.expect("when");
    inputs.push(yield* expression(parser));
    parser.expect("then");
    inputs.push(yield* expression(parser));
  } while (parser.sees("when"));
  if (parser.take("else")) inputs.push(yield* expression(parser));
  parser.expect("end");
  return operator(parser, place, hasSubject ? "case of" : "case", inputs);
}

function* cast(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  const orNull = parser.advance().word === "try_cast";
  parser.expect("(");
  const input = yield* expression(parser);
  parser.expect("as");
  const type = yield* typeName(parser);
  parser.expect(")");
  return branch(parser, place, { kind: "cast", input, type, orNull });
}

/** `DATE '2026-01-31'`, and strings with a letter before them: `N'text'`, `B'101'` and `X'1f'`. */
function* typedLiteral(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  const written = yield* typeName(parser);
  const prefix = parser.end === parser.at ? written.name : "";
  const input = (parser.token.kind === "string" && constant(parser)) || parser.fail();
  if (prefix === "x") return call(parser, place, "from_hex", [input]);
  const name = prefix === "n" ? "varchar" : prefix === "b" ? "bit" : written.name;
  return branch(parser, place, { kind: "cast", input, type: { ...written, name }, orNull: false });
}

/** A column may be named `interval`. */
function beginsInterval(parser: Parser): boolean {
  if (!parser.sees("interval")) return false;
  const { kind, word } = parser.peek();
  if (word === "-") return parser.peek(2).kind === "number" && UNITS.has(parser.peek(3).word);
  return word === "(" || kind === "string" || kind === "number" || kind === "parameter";
}

function* interval(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  parser.advance();
  const count = parser.sees("-") ? negativeNumber(parser) : (constant(parser) ?? (yield* bracketed(parser)));
  const unit = UNITS.get(parser.token.word);
  if (unit && parser.peek().word === "to") parser.refuse("An interval with a range of units");
  if (unit) parser.advance();
  return branch(parser, place, { kind: "interval", count, unit });
}

/** A column may be named `lambda`. */
function beginsLambda(parser: Parser): boolean {
  return parser.sees("lambda") && isNameOrString(parser.peek()) && [":", ","].includes(parser.peek(2).word);
}

function* lambda(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  parser.advance();
  const parameters = yield* list(parser, listedName);
  parser.expect(":");
  return branch(parser, place, { kind: "lambda", parameters, body: yield* expression(parser) });
}

function arrayLiteral(parser: Parser): Parsing<Syntax> {
  if (parser.sees("array", "(")) return testedSubquery(parser, "array");
  const place = here(parser);
  parser.advance();
  return listLiteral(parser, place);
}

function* listLiteral(parser: Parser, place: Place): Parsing<Syntax> {
  parser.expect("[");
  const members = parser.sees("]") ? NONE : yield* expressions(parser);
  if (members.length === 1 && parser.take("for")) return yield* comprehension(parser, place, members[0]);
  parser.expect("]");
  return call(parser, place, "list_value", members);
}

/** After the FOR of `[result FOR x IN source IF condition]`. */
function* comprehension(parser: Parser, place: Place, result: Syntax): Parsing<Syntax> {
  const parameters = yield* list(parser, listedName);
  parser.expect("in");
  const source = yield* expression(parser);
  const condition = parser.take("if") ? yield* expression(parser) : undefined;
  parser.expect("]");
  const apply = (name: string, input: Syntax, parameters: readonly Name[], body: Syntax): Syntax =>
    call(parser, place, name, [input, branch(parser, place, { kind: "lambda", parameters, body })]);
  if (condition === undefined) return apply("list_transform", source, parameters, result);
  if (parameters.length === 1)
    return apply("list_transform", apply("list_filter", source, parameters, condition), parameters, result);

  // The second parameter is the index in the source, which filtering first would change.
  const [pair, keep, value] = ["pair", "keep", "value"].map((text) => ({
    text,
    isQuoted: false,
    at: place.at,
  }));
  const packed = { ...call(parser, place, "struct_pack", [condition, result]), names: [keep, value] };
  const pairs = apply("list_transform", source, parameters, packed);
  const kept = apply("list_filter", pairs, [pair], named(parser, [pair, keep]));
  return apply("list_transform", kept, [pair], named(parser, [pair, value]));
}

/** `{key: value, …}`. */
function* entries<Key>(parser: Parser, key: (parser: Parser) => Parsing<Key>): Parsing<[Key[], Syntax[]]> {
  const keys: Key[] = [];
  const values: Syntax[] = [];
  parser.expect("{");
  for (let more = !parser.sees("}"); more; more = hasMore(parser)) {
    keys.push(yield* key(parser));
    parser.expect(":");
    values.push(yield* expression(parser));
  }
  parser.expect("}");
  return [keys, values];
}

function* structLiteral(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  const [names, values] = yield* entries(parser, listedName);
  return { ...call(parser, place, "struct_pack", values), names };
}

function* mapLiteral(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  parser.advance();
  const lists = (yield* entries(parser, expression)).map((members) =>
    call(parser, place, "list_value", members),
  );
  return call(parser, place, "map", lists);
}

function* columns(parser: Parser): Parsing<Syntax> {
  const place = here(parser);
  const spreads = parser.take("*");
  parser.advance();
  const selector = asLambda(yield* inBrackets(parser, expression));
  return branch(parser, place, { kind: "columns", selector, spreads });
}

/** `*`, or the star of `t.*`, with what it leaves out and changes. */
function* star(parser: Parser, start: number, of?: Syntax): Parsing<Syntax> {
  parser.advance();
  // EXCEPT before a query is the set operation.
  const distance = parser.sees("except", "(") ? 2 : 1;
  const excludes =
    parser.sees("exclude") ||
    (parser.sees("except") && isNameOrString(parser.peek(distance)) && !beginsQuery(parser, distance));
  if (excludes) parser.advance();
  const exclude = excludes ? yield* oneOrBracketed(parser, columnPath) : NONE;
  const replace = parser.take("replace") ? yield* oneOrBracketed(parser, replacement) : NONE;
  const rename = parser.take("rename") ? yield* oneOrBracketed(parser, renaming) : NONE;
  if (of || replace.length > 0) parser.addLevel(start);
  return { ...bareStar(parser, start), of, exclude, replace, rename };
}

function* columnPath(parser: Parser): Parsing<Name[]> {
  yield;
  return parser.path(isNameOrString);
}

function* replacement(parser: Parser): Parsing<Required<Aliased>> {
  const value = yield* expression(parser);
  parser.expect("as");
  return { expression: value, alias: parser.name(isLabelOrString) };
}

function* renaming(parser: Parser): Parsing<StarSyntax["rename"][number]> {
  const path = yield* columnPath(parser);
  parser.expect("as");
  return { path, alias: parser.name(isLabelOrString) };
}

// Calls of functions: their arguments, the forms that have words for commas, and their windows.

/** What a call's brackets hold. */
type Arguments = Pick<CallSyntax, "inputs" | "names" | "distinct" | "order" | "ignoresNulls">;

/** Each reads what is in the brackets, and gives the function that it stands for. */
const SPECIAL_FORMS: ReadonlyMap<string, (parser: Parser) => Parsing<[name: string, inputs: Syntax[]]>> =
  new Map([
    ["extract", extract],
    ["position", position],
    ["substring", substring],
    ["overlay", overlay],
    ["trim", trim],
  ]);

function* functionCall(parser: Parser): Parsing<CallNode> {
  const place = here(parser);
  const { word, value } = parser.advance();
  const special = SPECIAL_FORMS.get(word);
  if (special) return call(parser, place, ...(yield* inBrackets(parser, special)));
  return yield* finishCall(parser, place, value, yield* inBrackets(parser, callArguments));
}

/** One in FROM, which takes plain arguments and nothing after them. */
export function* tableCall(parser: Parser): Parsing<CallNode> {
  const place = here(parser);
  const name = parser.advance().value.toLowerCase();
  const { inputs, names, distinct, order, ignoresNulls } = yield* inBrackets(parser, callArguments);
  if (distinct || order || ignoresNulls) throw parser.sql.error(place.at, `${name}() is not an aggregate.`);
  return { ...call(parser, place, name, inputs), names };
}

/** From the bracket of `input.name(…)`. */
function* methodCall(parser: Parser, place: Place, name: Name, input: Syntax): Parsing<CallNode> {
  const given = yield* inBrackets(parser, callArguments);
  const inputs = [input].concat(given.inputs);
  const names = given.names && [undefined, ...given.names];
  return { ...(yield* finishCall(parser, place, name.text, { ...given, inputs, names })), isMethod: true };
}

/** An argument `x -> …` or `(x, y) -> …` is a lambda. Elsewhere the arrow is JSON's. */
function asLambda(syntax: Syntax): Syntax {
  if (syntax.kind !== "call" || !syntax.isOperator || syntax.name !== "->") return syntax;
  const { at, start, end, inputs } = syntax;
  const members = membersOf(inputs[0]);
  const parameters = members.flatMap((member) =>
    member.kind === "name" && member.path.length === 1 ? member.path : [],
  );
  if (parameters.length === 0 || parameters.length < members.length) return syntax;
  return { kind: "lambda", parameters, body: inputs[1], at, start, end };
}

function* callArguments(parser: Parser): Parsing<Arguments> {
  const distinct = parser.takeOneOf("distinct", "all") === "distinct";
  const inputs: Syntax[] = [];
  const names: (Name | undefined)[] = [];
  for (let more = !parser.sees(")") && !parser.sees("order"); more; more = hasMore(parser)) {
    const isNamed = isLabel(parser.token) && (parser.peek().word === ":=" || parser.peek().word === "=>");
    names.push(isNamed ? parser.name(isFunctionName) : undefined);
    if (isNamed) parser.advance();
    inputs.push(asLambda(yield* expression(parser)));
  }
  if (distinct && inputs.length === 0) parser.fail();
  const order = yield* orderBy(parser);
  const ignoresNulls = parser.take("ignore", "nulls");
  if (!ignoresNulls) parser.take("respect", "nulls");
  return {
    inputs: inputs.slice(),
    ...(names.some(Boolean) && { names }),
    ...(distinct && { distinct }),
    ...(order.length > 0 && { order }),
    ...(ignoresNulls && { ignoresNulls }),
  };
}

/** Reads what may follow the brackets. */
function* finishCall(parser: Parser, place: Place, name: string, given: Arguments): Parsing<CallNode> {
  if (given.order && parser.sees("within"))
    throw parser.sql.error(parser.at, "A call cannot have both ORDER BY and WITHIN GROUP.");
  const order = parser.takeClause("within", "group")
    ? yield* inBrackets(parser, () => (parser.sees("order") ? orderBy(parser) : parser.fail()))
    : undefined;
  const filter = parser.take("filter") ? yield* inBrackets(parser, condition) : undefined;
  if (parser.sees("export_state")) parser.refuse("EXPORT_STATE");
  const over = parser.take("over") ? yield* windowOrName(parser) : undefined;
  return Object.assign(
    call(parser, place, name.toLowerCase(), given.inputs),
    given,
    order && { order, isWithinGroup: true },
    filter && { filter },
    over && { over },
  );
}

function condition(parser: Parser): Parsing<Syntax> {
  parser.take("where");
  return expression(parser);
}

function* extract(parser: Parser): Parsing<[string, Syntax[]]> {
  const { text, at, isQuoted } = parser.name(isLabelOrString);
  const part = literal(parser, at, isQuoted ? text : text.toLowerCase());
  parser.expect("from");
  return ["date_part", [part, yield* expression(parser)]];
}

function* position(parser: Parser): Parsing<[string, Syntax[]]> {
  const sought = yield* expression(parser, LEVEL.other);
  parser.expect("in");
  return ["position", [yield* expression(parser), sought]];
}

function* substring(parser: Parser): Parsing<[string, Syntax[]]> {
  const inputs = yield* expressions(parser);
  if (inputs.length > 1) return ["substring", inputs];
  const { at } = parser;
  const from = parser.take("from") ? yield* expression(parser) : undefined;
  if (parser.take("for")) inputs.push(from ?? number(parser, at, "1"), yield* expression(parser));
  else if (from) inputs.push(from);
  return ["substring", inputs];
}

function* overlay(parser: Parser): Parsing<[string, Syntax[]]> {
  const inputs = yield* expressions(parser);
  if (inputs.length === 1 && parser.take("placing")) {
    inputs.push(yield* expression(parser));
    parser.expect("from");
    inputs.push(yield* expression(parser));
    if (parser.take("for")) inputs.push(yield* expression(parser));
  }
  return ["overlay", inputs];
}

function* trim(parser: Parser): Parsing<[string, Syntax[]]> {
  const side = parser.takeOneOf("both", "leading", "trailing");
  const name = side === "leading" ? "ltrim" : side === "trailing" ? "rtrim" : "trim";
  const first = parser.sees("from") ? [] : yield* expressions(parser);
  return [
    name,
    first.length <= 1 && parser.take("from") ? (yield* expressions(parser)).concat(first) : first,
  ];
}

function* windowOrName(parser: Parser): Parsing<WindowSyntax> {
  if (parser.sees("(")) return yield* window(parser);
  return { at: parser.at, base: parser.name(), partition: NONE, order: NONE };
}

export function* window(parser: Parser): Parsing<WindowSyntax> {
  const { at } = parser;
  parser.expect("(");
  const isClause =
    ["partition", "rows", "range", "groups"].includes(parser.token.word) && parser.peek().word !== ")";
  const base = isName(parser.token) && !isClause ? parser.name() : undefined;
  const partition = parser.takeClause("partition", "by") ? yield* expressions(parser) : NONE;
  const order = yield* orderBy(parser);
  const frame = yield* windowFrame(parser);
  parser.expect(")");
  return { at, base, partition, order, frame };
}

function* windowFrame(parser: Parser): Parsing<WindowSyntax["frame"]> {
  const unit = parser.takeOneOf("rows", "range", "groups");
  if (unit === undefined) return undefined;
  const hasEnd = parser.take("between");
  const from = yield* frameBound(parser, "preceding");
  if (hasEnd) parser.expect("and");
  const to: FrameBoundSyntax = hasEnd ? yield* frameBound(parser, "following") : { kind: "current row" };
  if (!parser.take("exclude") || parser.take("no", "others")) return { unit, from, to };
  const exclude = parser.take("current", "row")
    ? "current row"
    : (parser.takeOneOf("group", "ties") ?? parser.fail());
  return { unit, from, to, exclude };
}

/** `open` is the side on which this bound may be UNBOUNDED. */
function* frameBound(parser: Parser, open: "preceding" | "following"): Parsing<FrameBoundSyntax> {
  if (parser.take("current", "row")) return { kind: "current row" };
  if (parser.takeClause("unbounded", open)) return { kind: open };
  const offset = yield* expression(parser);
  return { kind: parser.takeOneOf("preceding", "following") ?? parser.fail(), offset };
}

/** The keys of ORDER BY, or none if it does not come next. */
export function* orderBy(parser: Parser): Parsing<readonly OrderKeySyntax[]> {
  if (!parser.takeClause("order", "by")) return NONE;
  const { at } = parser;
  if (parser.take("all")) return [directed(parser, bareStar(parser, at))];
  return yield* list(parser, function* () {
    return directed(parser, yield* expression(parser));
  });
}

function directed(parser: Parser, key: Syntax): OrderKeySyntax {
  const direction = parser.takeOneOf("asc", "ascending", "desc", "descending");
  const nulls = parser.take("nulls") ? (parser.takeOneOf("first", "last") ?? parser.fail()) : "last";
  return {
    expression: key,
    descending: direction?.startsWith("desc") ?? false,
    nullsFirst: nulls === "first",
  };
}

// Subqueries.

const FIRST_WORDS = words("select from with table");
/** These begin a query only before a table or another query, since a column may have such a name. */
const WORDS_BEFORE_TABLE = words("pivot pivot_wider unpivot pivot_longer describe show summarize");
const LATER_WORDS = words("union except intersect order limit offset fetch");
export function beginsQuery(parser: Parser, distance = 0): boolean {
  const { word } = parser.peek(distance);
  if (word !== "values" && !WORDS_BEFORE_TABLE.has(word)) return FIRST_WORDS.has(word);
  const next = parser.peek(distance + 1);
  if (next.word === "(") return true;
  return (
    word !== "values" && (isNameOrString(next) || next.kind === "parameter" || FIRST_WORDS.has(next.word))
  );
}

/** Whether what comes next can only follow a query. */
export function continuesQuery(parser: Parser): boolean {
  return LATER_WORDS.has(parser.token.word);
}

/** What is inside a subquery's brackets. `first` is its first part, if that has been read. */
export function subquery(parser: Parser, first?: QuerySyntax): Parsing<QuerySyntax> {
  return nested(innerQuery(parser, first, first ? parser.height : 0));
}

function* innerQuery(
  parser: Parser,
  first: QuerySyntax | undefined,
  firstHeight: number,
): Parsing<QuerySyntax> {
  parser.height = firstHeight;
  const inner = yield* parser.query(parser, first);
  parser.addLevel(inner.at);
  return inner;
}
