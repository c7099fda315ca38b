import {
  bareStar,
  branch,
  type Call,
  type Cursor,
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
  type Parsing,
  type Place,
} from "./cursor.ts";
import { beginsQuery, continuesQuery, orderBy, subquery } from "./queries.ts";
import { NEEDS_AS, UNITS, words } from "./tokens.ts";
import type { Aliased, CallSyntax, FrameBound, Name, Query, StarSyntax, Syntax, Window } from "./tree.ts";
import { beginsTypedLiteral, typeName } from "./types.ts";

// Calls of functions: their arguments, the forms that have words for commas, and their windows.

/** What a call's brackets hold. */
type Arguments = Pick<CallSyntax, "inputs" | "names" | "distinct" | "order" | "ignoresNulls">;

/** Each reads what is in the brackets, and gives the function that it stands for. */
const SPECIAL_FORMS: ReadonlyMap<string, (cursor: Cursor) => Parsing<[name: string, inputs: Syntax[]]>> =
  new Map([
    ["extract", extract],
    ["position", position],
    ["substring", substring],
    ["overlay", overlay],
    ["trim", trim],
  ]);

function* functionCall(cursor: Cursor): Parsing<Call> {
  const place = here(cursor);
  const { word, value } = cursor.advance();
  const special = SPECIAL_FORMS.get(word);
  if (special) return call(cursor, place, ...(yield* inBrackets(cursor, special)));
  return yield* finishCall(cursor, place, value, yield* inBrackets(cursor, callArguments));
}

/** One in FROM, which takes plain arguments and nothing after them. */
export function* tableCall(cursor: Cursor): Parsing<Call> {
  const place = here(cursor);
  const name = cursor.advance().value.toLowerCase();
  const { inputs, names, distinct, order, ignoresNulls } = yield* inBrackets(cursor, callArguments);
  if (distinct || order || ignoresNulls) throw cursor.sql.error(place.at, `${name}() is not an aggregate.`);
  return { ...call(cursor, place, name, inputs), names };
}

/** From the bracket of `input.name(…)`. */
function* methodCall(cursor: Cursor, place: Place, name: Name, input: Syntax): Parsing<Call> {
  const given = yield* inBrackets(cursor, callArguments);
  const inputs = [input].concat(given.inputs);
  const names = given.names && [undefined, ...given.names];
  return { ...(yield* finishCall(cursor, place, name.text, { ...given, inputs, names })), isMethod: true };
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

function* callArguments(cursor: Cursor): Parsing<Arguments> {
  const distinct = cursor.takeOneOf("distinct", "all") === "distinct";
  const inputs: Syntax[] = [];
  const names: (Name | undefined)[] = [];
  for (let more = !cursor.sees(")") && !cursor.sees("order"); more; more = hasMore(cursor)) {
    const isNamed = isLabel(cursor.token) && (cursor.peek().word === ":=" || cursor.peek().word === "=>");
    names.push(isNamed ? cursor.name(isFunctionName) : undefined);
    if (isNamed) cursor.advance();
    inputs.push(asLambda(yield* expression(cursor)));
  }
  if (distinct && inputs.length === 0) cursor.fail();
  const order = yield* orderBy(cursor);
  const ignoresNulls = cursor.take("ignore", "nulls");
  if (!ignoresNulls) cursor.take("respect", "nulls");
  return {
    inputs: inputs.slice(),
    ...(names.some(Boolean) && { names }),
    ...(distinct && { distinct }),
    ...(order.length > 0 && { order }),
    ...(ignoresNulls && { ignoresNulls }),
  };
}

/** Reads what may follow the brackets. */
function* finishCall(cursor: Cursor, place: Place, name: string, given: Arguments): Parsing<Call> {
  if (given.order && cursor.sees("within"))
    throw cursor.sql.error(cursor.at, "A call cannot have both ORDER BY and WITHIN GROUP.");
  const order = cursor.takeClause("within", "group")
    ? yield* inBrackets(cursor, () => (cursor.sees("order") ? orderBy(cursor) : cursor.fail()))
    : undefined;
  const filter = cursor.take("filter") ? yield* inBrackets(cursor, condition) : undefined;
  if (cursor.sees("export_state")) cursor.refuse("EXPORT_STATE");
  const over = cursor.take("over") ? yield* windowOrName(cursor) : undefined;
  return Object.assign(
    call(cursor, place, name.toLowerCase(), given.inputs),
    given,
    order && { order, isWithinGroup: true },
    filter && { filter },
    over && { over },
  );
}

function condition(cursor: Cursor): Parsing<Syntax> {
  cursor.take("where");
  return expression(cursor);
}

function* extract(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const { text, at, isQuoted } = cursor.name(isLabelOrString);
  const part = literal(cursor, at, isQuoted ? text : text.toLowerCase());
  cursor.expect("from");
  return ["date_part", [part, yield* expression(cursor)]];
}

function* position(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const sought = yield* expression(cursor, LEVEL.other);
  cursor.expect("in");
  return ["position", [yield* expression(cursor), sought]];
}

function* substring(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const inputs = yield* expressions(cursor);
  if (inputs.length > 1) return ["substring", inputs];
  const { at } = cursor;
  const from = cursor.take("from") ? yield* expression(cursor) : undefined;
  if (cursor.take("for")) inputs.push(from ?? number(cursor, at, "1"), yield* expression(cursor));
  else if (from) inputs.push(from);
  return ["substring", inputs];
}

function* overlay(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const inputs = yield* expressions(cursor);
  if (inputs.length === 1 && cursor.take("placing")) {
    inputs.push(yield* expression(cursor));
    cursor.expect("from");
    inputs.push(yield* expression(cursor));
    if (cursor.take("for")) inputs.push(yield* expression(cursor));
  }
  return ["overlay", inputs];
}

function* trim(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const side = cursor.takeOneOf("both", "leading", "trailing");
  const name = side === "leading" ? "ltrim" : side === "trailing" ? "rtrim" : "trim";
  const first = cursor.sees("from") ? [] : yield* expressions(cursor);
  return [
    name,
    first.length <= 1 && cursor.take("from") ? (yield* expressions(cursor)).concat(first) : first,
  ];
}

function* windowOrName(cursor: Cursor): Parsing<Window> {
  if (cursor.sees("(")) return yield* window(cursor);
  return { at: cursor.at, base: cursor.name(), partition: NONE, order: NONE };
}

export function* window(cursor: Cursor): Parsing<Window> {
  const { at } = cursor;
  cursor.expect("(");
  const isClause =
    ["partition", "rows", "range", "groups"].includes(cursor.token.word) && cursor.peek().word !== ")";
  const base = isName(cursor.token) && !isClause ? cursor.name() : undefined;
  const partition = cursor.takeClause("partition", "by") ? yield* expressions(cursor) : NONE;
  const order = yield* orderBy(cursor);
  const frame = yield* windowFrame(cursor);
  cursor.expect(")");
  return { at, base, partition, order, frame };
}

function* windowFrame(cursor: Cursor): Parsing<Window["frame"]> {
  const unit = cursor.takeOneOf("rows", "range", "groups");
  if (unit === undefined) return undefined;
  const hasEnd = cursor.take("between");
  const from = yield* frameBound(cursor, "preceding");
  if (hasEnd) cursor.expect("and");
  const to: FrameBound = hasEnd ? yield* frameBound(cursor, "following") : { kind: "current row" };
  if (!cursor.take("exclude") || cursor.take("no", "others")) return { unit, from, to };
  const exclude = cursor.take("current", "row")
    ? "current row"
    : (cursor.takeOneOf("group", "ties") ?? cursor.fail());
  return { unit, from, to, exclude };
}

/** `open` is the side on which this bound may be UNBOUNDED. */
function* frameBound(cursor: Cursor, open: "preceding" | "following"): Parsing<FrameBound> {
  if (cursor.take("current", "row")) return { kind: "current row" };
  if (cursor.takeClause("unbounded", open)) return { kind: open };
  const offset = yield* expression(cursor);
  return { kind: cursor.takeOneOf("preceding", "following") ?? cursor.fail(), offset };
}

// What operators stand between: constants, names, brackets, CASE, stars, and literals of lists and structs.

/** Takes a literal or a parameter, if one comes next. */
export function constant(cursor: Cursor): Syntax | undefined {
  const { kind, word, value, start, end } = cursor.token;
  const isKeyword = word === "null" || word === "true" || word === "false";
  if (kind !== "number" && kind !== "string" && kind !== "parameter" && !isKeyword) return undefined;
  cursor.advance();
  if (kind === "number") return number(cursor, start, value);
  if (kind === "parameter") return { kind, name: value, at: start, start, end };
  return literal(cursor, start, kind === "string" ? value : word === "null" ? null : word === "true");
}

function negativeNumber(cursor: Cursor): Syntax {
  const { start } = cursor.advance();
  return number(cursor, start, `-${cursor.advance().value}`);
}

/** Any operand but a constant. */
function* operand(cursor: Cursor): Parsing<Syntax> {
  if (cursor.sees("#")) return columnByPosition(cursor);
  const rule = compound(cursor);
  return rule ? yield* rule : named(cursor, cursor.path());
}

/** The rule for what comes next, unless that is a name. */
function compound(cursor: Cursor): Parsing<Syntax> | undefined {
  switch (cursor.token.word) {
    case "(":
      return bracketed(cursor);
    case "[":
      return listLiteral(cursor, here(cursor));
    case "{":
      return structLiteral(cursor);
    case "*":
      return cursor.sees("*", "columns", "(") ? columns(cursor) : star(cursor, cursor.at);
    case "case":
      return caseExpression(cursor);
    case "array":
      return arrayLiteral(cursor);
    case "cast":
      return cast(cursor);
  }
  if (cursor.sees("try_cast", "(")) return cast(cursor);
  if (cursor.sees("columns", "(")) return columns(cursor);
  if (cursor.sees("exists", "(")) return testedSubquery(cursor, "exists");
  if (cursor.sees("map", "{")) return mapLiteral(cursor);
  if (beginsLambda(cursor)) return lambda(cursor);
  if (beginsInterval(cursor)) return interval(cursor);
  if (!isFunctionName(cursor.token)) cursor.fail();
  if (beginsTypedLiteral(cursor)) return typedLiteral(cursor);
  return cursor.peek().word === "(" ? functionCall(cursor) : undefined;
}

/**
 * A query or a list. Which of them `((SELECT 1) …` begins shows only after the inner bracket, so that is read as an
 * expression, and becomes the start of a query if one goes on.
 */
function* bracketContents(
  cursor: Cursor,
): Parsing<Query | { readonly members: readonly Syntax[]; readonly hasComma: boolean }> {
  cursor.expect("(");
  if (cursor.take(")")) return { members: NONE, hasComma: false };
  let contents: Query | { members: Syntax[]; hasComma: boolean };
  if (beginsQuery(cursor)) contents = yield* subquery(cursor);
  else {
    const first = yield* expression(cursor);
    const hasComma = cursor.sees(",");
    if (first.kind === "subquery" && first.test === "value" && !hasComma)
      contents = continuesQuery(cursor) ? yield* subquery(cursor, first.query) : first.query;
    else contents = { members: hasMore(cursor) ? yield* expressions(cursor, [first]) : [first], hasComma };
  }
  cursor.expect(")");
  return contents;
}

function* bracketed(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const contents = yield* bracketContents(cursor);
  // The query has counted the level.
  if (!("members" in contents))
    return { kind: "subquery", test: "value", query: contents, ...place, end: cursor.end };
  const { members, hasComma } = contents;
  return members.length === 1 && !hasComma ? members[0] : call(cursor, place, "row", members);
}

function* testedSubquery(cursor: Cursor, test: "exists" | "array"): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const query = yield* inBrackets(cursor, subquery);
  return { kind: "subquery", test, query, ...place, end: cursor.end };
}

function columnByPosition(cursor: Cursor): Syntax {
  const place = here(cursor);
  cursor.advance();
  if (cursor.token.kind !== "number" || !/^0*[1-9]\d{0,8}$/.test(cursor.token.value)) cursor.fail();
  return { kind: "position", position: Number(cursor.advance().value), ...place, end: cursor.end };
}

function* caseExpression(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const hasSubject = !cursor.sees("when");
  const inputs = hasSubject ? [yield* expression(cursor)] : [];
  do {
    cursor.expect("when");
    inputs.push(yield* expression(cursor));
    cursor.expect("then");
    inputs.push(yield* expression(cursor));
  } while (cursor.sees("when"));
  if (cursor.take("else")) inputs.push(yield* expression(cursor));
  cursor.expect("end");
  return operator(cursor, place, hasSubject ? "case of" : "case", inputs);
}

function* cast(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const orNull = cursor.advance().word === "try_cast";
  cursor.expect("(");
  const input = yield* expression(cursor);
  cursor.expect("as");
  const type = yield* typeName(cursor);
  cursor.expect(")");
  return branch(cursor, place, { kind: "cast", input, type, orNull });
}

/** `DATE '2026-01-31'`, and strings with a letter before them: `N'text'`, `B'101'` and `X'1f'`. */
function* typedLiteral(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const written = yield* typeName(cursor);
  const prefix = cursor.end === cursor.at ? written.name : "";
  const input = (cursor.token.kind === "string" && constant(cursor)) || cursor.fail();
  if (prefix === "x") return call(cursor, place, "from_hex", [input]);
  const name = prefix === "n" ? "varchar" : prefix === "b" ? "bit" : written.name;
  return branch(cursor, place, { kind: "cast", input, type: { ...written, name }, orNull: false });
}

/** A column may be named `interval`. */
function beginsInterval(cursor: Cursor): boolean {
  if (!cursor.sees("interval")) return false;
  const { kind, word } = cursor.peek();
  if (word === "-") return cursor.peek(2).kind === "number" && UNITS.has(cursor.peek(3).word);
  return word === "(" || kind === "string" || kind === "number" || kind === "parameter";
}

function* interval(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const count = cursor.sees("-") ? negativeNumber(cursor) : (constant(cursor) ?? (yield* bracketed(cursor)));
  const unit = UNITS.get(cursor.token.word);
  if (unit && cursor.peek().word === "to") cursor.refuse("An interval with a range of units");
  if (unit) cursor.advance();
  return branch(cursor, place, { kind: "interval", count, unit });
}

/** A column may be named `lambda`. */
function beginsLambda(cursor: Cursor): boolean {
  return cursor.sees("lambda") && isNameOrString(cursor.peek()) && [":", ","].includes(cursor.peek(2).word);
}

function* lambda(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const parameters = yield* list(cursor, listedName);
  cursor.expect(":");
  return branch(cursor, place, { kind: "lambda", parameters, body: yield* expression(cursor) });
}

function arrayLiteral(cursor: Cursor): Parsing<Syntax> {
  if (cursor.sees("array", "(")) return testedSubquery(cursor, "array");
  const place = here(cursor);
  cursor.advance();
  return listLiteral(cursor, place);
}

function* listLiteral(cursor: Cursor, place: Place): Parsing<Syntax> {
  cursor.expect("[");
  const members = cursor.sees("]") ? NONE : yield* expressions(cursor);
  if (members.length === 1 && cursor.take("for")) return yield* comprehension(cursor, place, members[0]);
  cursor.expect("]");
  return call(cursor, place, "list_value", members);
}

/** After the FOR of `[result FOR x IN source IF condition]`. */
function* comprehension(cursor: Cursor, place: Place, result: Syntax): Parsing<Syntax> {
  const parameters = yield* list(cursor, listedName);
  cursor.expect("in");
  const source = yield* expression(cursor);
  const condition = cursor.take("if") ? yield* expression(cursor) : undefined;
  cursor.expect("]");
  const apply = (name: string, input: Syntax, parameters: readonly Name[], body: Syntax): Syntax =>
    call(cursor, place, name, [input, branch(cursor, place, { kind: "lambda", parameters, body })]);
  if (condition === undefined) return apply("list_transform", source, parameters, result);
  if (parameters.length === 1)
    return apply("list_transform", apply("list_filter", source, parameters, condition), parameters, result);

  // The second parameter is the index in the source, which filtering first would change.
  const [pair, keep, value] = ["pair", "keep", "value"].map((text) => ({
    text,
    isQuoted: false,
    at: place.at,
  }));
  const packed = { ...call(cursor, place, "struct_pack", [condition, result]), names: [keep, value] };
  const pairs = apply("list_transform", source, parameters, packed);
  const kept = apply("list_filter", pairs, [pair], named(cursor, [pair, keep]));
  return apply("list_transform", kept, [pair], named(cursor, [pair, value]));
}

/** `{key: value, …}`. */
function* entries<Key>(cursor: Cursor, key: (cursor: Cursor) => Parsing<Key>): Parsing<[Key[], Syntax[]]> {
  const keys: Key[] = [];
  const values: Syntax[] = [];
  cursor.expect("{");
  for (let more = !cursor.sees("}"); more; more = hasMore(cursor)) {
    keys.push(yield* key(cursor));
    cursor.expect(":");
    values.push(yield* expression(cursor));
  }
  cursor.expect("}");
  return [keys, values];
}

function* structLiteral(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const [names, values] = yield* entries(cursor, listedName);
  return { ...call(cursor, place, "struct_pack", values), names };
}

function* mapLiteral(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const lists = (yield* entries(cursor, expression)).map((members) =>
    call(cursor, place, "list_value", members),
  );
  return call(cursor, place, "map", lists);
}

function* columns(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const spreads = cursor.take("*");
  cursor.advance();
  const selector = asLambda(yield* inBrackets(cursor, expression));
  return branch(cursor, place, { kind: "columns", selector, spreads });
}

/** `*`, or the star of `t.*`, with what it leaves out and changes. */
function* star(cursor: Cursor, start: number, of?: Syntax): Parsing<Syntax> {
  cursor.advance();
  // EXCEPT before a query is the set operation.
  const distance = cursor.sees("except", "(") ? 2 : 1;
  const excludes =
    cursor.sees("exclude") ||
    (cursor.sees("except") && isNameOrString(cursor.peek(distance)) && !beginsQuery(cursor, distance));
  if (excludes) cursor.advance();
  const exclude = excludes ? yield* oneOrBracketed(cursor, columnPath) : NONE;
  const replace = cursor.take("replace") ? yield* oneOrBracketed(cursor, replacement) : NONE;
  const rename = cursor.take("rename") ? yield* oneOrBracketed(cursor, renaming) : NONE;
  if (of || replace.length > 0) cursor.addLevel(start);
  return { ...bareStar(cursor, start), of, exclude, replace, rename };
}

function* columnPath(cursor: Cursor): Parsing<Name[]> {
  yield;
  return cursor.path(isNameOrString);
}

function* replacement(cursor: Cursor): Parsing<Required<Aliased>> {
  const value = yield* expression(cursor);
  cursor.expect("as");
  return { expression: value, alias: cursor.name(isLabelOrString) };
}

function* renaming(cursor: Cursor): Parsing<StarSyntax["rename"][number]> {
  const path = yield* columnPath(cursor);
  cursor.expect("as");
  return { path, alias: cursor.name(isLabelOrString) };
}

// Operators, by precedence climbing. What they stand between is in operands.ts.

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
