// Queries: WITH, set operations, SELECT and its clauses, ORDER BY and LIMIT.

import {
  aliased,
  beginsQuery,
  constant,
  continuesQuery,
  expression,
  expressions,
  LEVEL,
  operatorsAfter,
  orderBy,
  subquery,
  tableCall,
  window,
} from "./expressions.ts";
import {
  bareStar,
  bracketedList,
  hasMore,
  inBrackets,
  isBareAlias,
  isFunctionName,
  isName,
  isNameOrString,
  isRow,
  list,
  listedName,
  membersOf,
  NONE,
  nested,
  number,
  oneOrBracketed,
  type Parser,
  type Parsing,
} from "./parser.ts";
import { words } from "./tokens.ts";
import type {
  GroupingSyntax,
  Inspection,
  JoinSyntax,
  NamedQuery,
  PivotOn,
  PivotSyntax,
  QueryBody,
  QuerySyntax,
  SampleSyntax,
  Select,
  SetStep,
  Syntax,
  TableSyntax,
} from "./tree.ts";

/** Those that can stand inside a statement. At its start, any word is taken for the name of one. */
const OTHER_STATEMENTS = words("insert update delete merge show");

export function refuseStatement(parser: Parser): never {
  return parser.refuse(parser.written().toUpperCase(), "Spillway runs only SELECT.");
}

function queryOf(body: QueryBody): QuerySyntax {
  return { at: body.at, body, order: NONE };
}

export function* query(parser: Parser, first?: QuerySyntax): Parsing<QuerySyntax> {
  const at = first?.at ?? parser.at;
  const named = first ? undefined : yield* withClause(parser);
  const inner = yield* unions(parser, first ?? (yield* simpleQuery(parser)));
  const order = yield* orderBy(parser);
  const bounds = yield* limitAndOffset(parser);
  if (parser.sees("for", "update") || parser.sees("for", "share"))
    parser.refuse(`FOR ${parser.peek().word.toUpperCase()}`);
  if (!named && order.length === 0 && !bounds.limit && !bounds.offset) return inner;
  const hasOwn = inner.with || inner.order.length > 0 || inner.limit || inner.offset;
  const body: QueryBody = hasOwn ? { kind: "nested", query: inner, at: inner.at } : inner.body;
  return { at, with: named, body, order, ...bounds };
}

function* withClause(parser: Parser): Parsing<QuerySyntax["with"]> {
  if (!parser.sees("with")) return undefined;
  const { start } = parser.advance();
  // A query may be named `recursive`.
  const isRecursive = parser.sees("recursive") && isNameOrString(parser.peek());
  const at = isRecursive ? parser.advance().start : start;
  return { at, isRecursive, queries: yield* list(parser, namedQuery) };
}

function* namedQuery(parser: Parser): Parsing<NamedQuery> {
  const name = parser.name(isNameOrString);
  const columnAliases = parser.sees("(") ? yield* bracketedList(parser, listedName) : NONE;
  if (parser.sees("using", "key")) parser.refuse("USING KEY");
  parser.expect("as");
  if (!parser.takeClause("not", "materialized")) parser.take("materialized");
  return { name, columnAliases, query: yield* inBrackets(parser, subquery) };
}

function* unions(parser: Parser, first: QuerySyntax): Parsing<QuerySyntax> {
  const left = yield* intersections(parser, first);
  const steps: SetStep[] = [];
  for (let step = setOperator(parser, "union", "except"); step; step = setOperator(parser, "union", "except"))
    steps.push({ ...step, query: yield* intersections(parser, yield* simpleQuery(parser)) });
  return combined(left, steps);
}

function* intersections(parser: Parser, first: QuerySyntax): Parsing<QuerySyntax> {
  const steps: SetStep[] = [];
  for (let step = setOperator(parser, "intersect"); step; step = setOperator(parser, "intersect"))
    steps.push({ ...step, query: yield* simpleQuery(parser) });
  return combined(first, steps);
}

function setOperator(
  parser: Parser,
  ...operators: SetStep["operator"][]
): Omit<SetStep, "query"> | undefined {
  const { at } = parser;
  const operator = parser.takeOneOf(...operators);
  if (operator === undefined) return undefined;
  const all = parser.takeOneOf("all", "distinct") === "all";
  if (operator !== "union" && parser.sees("by", "name")) parser.refuse(`${operator.toUpperCase()} BY NAME`);
  return { at, operator, all, byName: parser.takeClause("by", "name") };
}

function combined(first: QuerySyntax, steps: readonly SetStep[]): QuerySyntax {
  return steps.length === 0 ? first : queryOf({ kind: "set operation", first, steps, at: first.at });
}

/** One side of a set operation. */
function* simpleQuery(parser: Parser): Parsing<QuerySyntax> {
  yield;
  switch (parser.token.word) {
    case "(":
      return yield* inBrackets(parser, subquery);
    case "select":
    case "from":
      return queryOf(yield* select(parser));
    case "values":
      return queryOf(yield* values(parser));
    case "table":
      return wholeTable(parser, parser.advance().start, storedTable(parser));
    case "describe":
    case "desc":
      return yield* inspection(parser, parser.advance().start, "describe");
    case "summarize":
      return yield* inspection(parser, parser.advance().start, "summarize");
    case "pivot":
    case "pivot_wider":
      return queryOf(yield* pivotStatement(parser));
    case "unpivot":
    case "pivot_longer":
      return queryOf(yield* unpivotStatement(parser));
    default:
      return OTHER_STATEMENTS.has(parser.token.word) ? refuseStatement(parser) : parser.fail();
  }
}

function* values(parser: Parser): Parsing<QueryBody> {
  const at = parser.advance().start;
  const rows: Syntax[][] = [];
  // In FROM, a comma may lead to the next table instead.
  do rows.push(yield* inBrackets(parser, expressions));
  while (parser.sees(",") && !isNameOrString(parser.peek()) && hasMore(parser));
  return { kind: "values", rows, at };
}

function wholeTable(parser: Parser, at: number, from: TableSyntax): QuerySyntax {
  const items = [{ expression: bareStar(parser, at) }];
  return queryOf({ kind: "select", distinct: false, items, from, windows: NONE, at });
}

/** After its first words: a query, or else a table. */
export function* inspection(parser: Parser, at: number, kind: Inspection["kind"]): Parsing<QuerySyntax> {
  if (beginsQuery(parser) || parser.sees("(")) return queryOf({ kind, query: yield* subquery(parser), at });
  const subject = wholeTable(parser, parser.at, yield* tableSource(parser));
  if (continuesQuery(parser))
    parser.refuse(
      `${parser.written().toUpperCase()} after ${kind.toUpperCase()} of a table`,
      "Use a subquery.",
    );
  return queryOf({ kind, query: subject, at });
}

function* select(parser: Parser): Parsing<Select> {
  const { at } = parser;
  let from: Select["from"];
  let distinct: Select["distinct"] = false;
  let items: Select["items"] = NONE;
  if (parser.take("from")) {
    items = [{ expression: bareStar(parser, at) }];
    from = yield* fromList(parser);
  }
  if (parser.take("select")) {
    if (parser.take("distinct", "on")) distinct = yield* inBrackets(parser, expressions);
    else distinct = parser.takeOneOf("distinct", "all") === "distinct";
    items = yield* list(parser, aliased);
    if (parser.take("into")) parser.refuse("SELECT INTO");
    if (!from && parser.take("from")) from = yield* fromList(parser);
  }
  return {
    kind: "select",
    at,
    distinct,
    items,
    from,
    where: parser.take("where") ? yield* expression(parser) : undefined,
    groups: parser.takeClause("group", "by") ? yield* groups(parser) : undefined,
    having: parser.take("having") ? yield* expression(parser) : undefined,
    windows: parser.take("window") ? yield* list(parser, namedWindow) : NONE,
    qualify: parser.take("qualify") ? yield* expression(parser) : undefined,
    sample: usingSample(parser),
  };
}

function usingSample(parser: Parser): Select["sample"] {
  const { at } = parser;
  return parser.takeClause("using", "sample") ? sample(parser, at) : undefined;
}

function* namedWindow(parser: Parser): Parsing<Select["windows"][number]> {
  const name = yield* listedName(parser);
  parser.expect("as");
  return { name, window: yield* window(parser) };
}

function* groups(parser: Parser): Parsing<Select["groups"]> {
  return parser.take("all") ? "all" : yield* list(parser, () => nested(grouping(parser)));
}

function* grouping(parser: Parser): Parsing<GroupingSyntax> {
  const { at } = parser;
  if (parser.take("grouping", "sets")) {
    const items = yield* bracketedList(parser, () => nested(grouping(parser)));
    parser.addLevel(at);
    return { kind: "grouping sets", items, at };
  }
  const kind = parser.peek().word === "(" ? parser.takeOneOf("rollup", "cube") : undefined;
  if (kind) return { kind, items: (yield* inBrackets(parser, expressions)).map(groupingOf), at };
  return groupingOf(yield* expression(parser));
}

function groupingOf(key: Syntax): GroupingSyntax {
  const { at } = key;
  return isRow(key)
    ? { kind: "list", items: key.inputs.map(groupingOf), at }
    : { kind: "key", expression: key, at };
}

/** They may come in either order. */
function* limitAndOffset(parser: Parser): Parsing<Pick<QuerySyntax, "limit" | "offset">> {
  const early = yield* offsetClause(parser);
  const limit = parser.take("fetch") ? yield* fetchClause(parser) : yield* limitClause(parser);
  return { limit, offset: early ?? (yield* offsetClause(parser)) };
}

function* offsetClause(parser: Parser): Parsing<QuerySyntax["offset"]> {
  if (!parser.take("offset")) return undefined;
  const offset = yield* expression(parser);
  parser.takeOneOf("row", "rows");
  return offset;
}

function* limitClause(parser: Parser): Parsing<QuerySyntax["limit"]> {
  if (!parser.take("limit") || parser.take("all")) return undefined;
  const count = yield* expression(parser);
  return { count, kind: parser.takeOneOf("%", "percent") ? "percent" : "rows" };
}

/** After the FETCH of `FETCH FIRST 3 ROWS ONLY`. */
function* fetchClause(parser: Parser): Parsing<QuerySyntax["limit"]> {
  const { at } = parser;
  if (!parser.takeOneOf("first", "next")) parser.fail();
  const hasCount = !(parser.sees("row") || parser.sees("rows"));
  const count = hasCount ? yield* expression(parser) : number(parser, at, "1");
  if (!parser.takeOneOf("row", "rows")) parser.fail();
  if (parser.takeClause("with", "ties")) return { count, kind: "with ties" };
  parser.expect("only");
  return { count, kind: "rows" };
}

// What FROM names: tables, joins and samples.

const JOIN_WORDS = words("join inner left right full semi anti cross positional natural asof");

/** A comma binds less tightly than JOIN. */
function* fromList(parser: Parser): Parsing<TableSyntax> {
  let left = yield* table(parser);
  for (let { at } = parser; hasMore(parser); at = parser.at)
    left = {
      kind: "join",
      how: "cross",
      isNatural: false,
      isAsOf: false,
      left,
      right: yield* table(parser),
      at,
    };
  return left;
}

/** One table, with all that is joined to it. */
function table(parser: Parser): Parsing<TableSyntax> {
  return nested(joinChain(parser));
}

function* joinChain(parser: Parser): Parsing<TableSyntax> {
  const first = yield* singleTable(parser);
  let left = first;
  for (;;) {
    if (JOIN_WORDS.has(parser.token.word)) left = yield* join(parser, left);
    else if (parser.sees("pivot")) left = yield* withAlias(parser, yield* pivotClause(parser, left));
    else if (parser.sees("unpivot")) left = yield* withAlias(parser, yield* unpivotClause(parser, left));
    else break;
  }
  // A chain of any length is one level.
  if (left !== first) parser.addLevel(left.at);
  return left;
}

function* join(parser: Parser, left: TableSyntax): Parsing<JoinSyntax> {
  const { at } = parser;
  const prefix = parser.takeOneOf("natural", "asof");
  const unconditional = prefix ? undefined : parser.takeOneOf("cross", "positional");
  const how = unconditional ?? parser.takeOneOf("inner", "left", "right", "full", "semi", "anti") ?? "inner";
  if (how === "left" || how === "right" || how === "full") parser.take("outer");
  parser.expect("join");
  if (parser.sees("by", "(")) parser.refuse("JOIN BY");
  const head = {
    kind: "join",
    how,
    isNatural: prefix === "natural",
    isAsOf: prefix === "asof",
    left,
    at,
  } as const;
  if (unconditional || head.isNatural) return { ...head, right: yield* nested(singleTable(parser)) };

  // Joins that come before the condition belong to the right side, as in `a JOIN b JOIN c ON x ON y`.
  const right = yield* table(parser);
  if (parser.take("using")) return { ...head, right, using: yield* bracketedList(parser, listedName) };
  if (["nearest", "approx", "exact"].includes(parser.token.word)) parser.refuse("A NEAREST join");
  parser.expect("on");
  return { ...head, right, on: yield* expression(parser) };
}

function* singleTable(parser: Parser): Parsing<TableSyntax> {
  const alias =
    isNameOrString(parser.token) && parser.peek().word === ":" ? parser.name(isNameOrString) : undefined;
  if (alias) parser.advance();
  parser.take("lateral");
  const source = yield* tableSource(parser);
  const aliased = alias ? { ...source, alias } : yield* withAlias(parser, source);
  if (parser.sees("at", "(")) parser.refuse("A table AT a version or a time");
  const { at } = parser;
  if (aliased.sample && parser.sees("tablesample")) parser.refuse("A sample of a sample");
  return parser.take("tablesample") ? { ...aliased, sample: sample(parser, at) } : aliased;
}

function* withAlias(parser: Parser, source: TableSyntax): Parsing<TableSyntax> {
  if (!parser.take("as") && (!isBareAlias(parser.token) || parser.sees("at", "("))) return source;
  const alias = parser.name(isNameOrString);
  if (!parser.sees("(")) return { ...source, alias };
  return { ...source, alias, columnAliases: yield* bracketedList(parser, listedName) };
}

function* tableSource(parser: Parser): Parsing<TableSyntax> {
  const { at } = parser;
  if (parser.sees("(")) return yield* bracketedTable(parser);
  if (parser.sees("values", "(")) return { kind: "subquery", query: queryOf(yield* values(parser)), at };
  if (!isFunctionName(parser.token) || parser.peek().word !== "(") return storedTable(parser);
  const call = yield* tableCall(parser);
  return { kind: "function", call, withOrdinality: parser.take("with", "ordinality"), at };
}

/** A name, a path or a parameter. */
function storedTable(parser: Parser): TableSyntax {
  const { kind, start: at } = parser.token;
  if (kind === "string") return { kind: "file", path: parser.advance().value, at };
  if (kind === "parameter") return { kind, name: parser.advance().value, at };
  const path = parser.path();
  if (parser.sees(".") && parser.peek(2).word === "(")
    throw parser.sql.unsupported(at, "A table function in a schema");
  return { kind: "name", path, at };
}

/** As in an expression, a query in brackets may turn out to be the start of a longer one. */
function* bracketedTable(parser: Parser): Parsing<TableSyntax> {
  const { at } = parser;
  parser.advance();
  let inner: TableSyntax = beginsQuery(parser)
    ? { kind: "subquery", query: yield* subquery(parser), at }
    : yield* table(parser);
  if (inner.kind === "subquery" && inner.at !== at && !inner.alias && !inner.sample && continuesQuery(parser))
    inner = { kind: "subquery", query: yield* subquery(parser, inner.query), at };
  parser.expect(")");
  return inner;
}

/** After TABLESAMPLE or USING SAMPLE: `10%`, `10 ROWS (reservoir, 42)`, or `reservoir(10) REPEATABLE (42)`. */
function sample(parser: Parser, at: number): SampleSyntax {
  let method = isName(parser.token) ? parser.name() : undefined;
  let seed: Syntax | undefined;
  const isInBrackets = parser.take("(");
  if (method && !isInBrackets) parser.fail();
  const size = sampleNumber(parser);
  const isPercent = (parser.takeOneOf("%", "percent", "rows") ?? "rows") !== "rows";
  if (isInBrackets) {
    parser.expect(")");
    if (parser.takeClause("repeatable", "(")) {
      seed = sampleNumber(parser);
      parser.expect(")");
    }
  } else if (parser.take("(")) {
    method = parser.name();
    if (parser.take(",")) seed = sampleNumber(parser);
    parser.expect(")");
  }
  return { at, size, isPercent, method, seed };
}

function sampleNumber(parser: Parser): Syntax {
  const { kind } = parser.token;
  return ((kind === "number" || kind === "parameter") && constant(parser)) || parser.fail();
}

// PIVOT and UNPIVOT. Each has two spellings: DuckDB's statement, and the standard's clause after a table.

/** `PIVOT t ON year USING sum(x) GROUP BY city`. */
function* pivotStatement(parser: Parser): Parsing<PivotSyntax> {
  const at = parser.advance().start;
  const source = yield* table(parser);
  const on = parser.take("on") ? yield* list(parser, () => nested(pivotOn(parser))) : NONE;
  const using = parser.take("using") ? yield* list(parser, aliased) : NONE;
  return { kind: "pivot", source, on, using, groups: yield* pivotGroups(parser), at };
}

/** `t PIVOT (sum(x) FOR year IN (2025, 2026) GROUP BY city)`. */
function* pivotClause(parser: Parser, source: TableSyntax): Parsing<PivotSyntax> {
  const at = parser.advance().start;
  parser.expect("(");
  const using = yield* list(parser, aliased);
  parser.expect("for");
  const on: PivotOn[] = [];
  do on.push(yield* pivotValues(parser, yield* expression(parser, LEVEL.other)));
  while (!parser.sees(")") && !parser.sees("group"));
  const groups = yield* pivotGroups(parser);
  parser.expect(")");
  parser.addLevel(at);
  return { kind: "pivot", source, on, using, groups, at };
}

/** Here IN lists the values to spread, and is no operator. */
function* pivotOn(parser: Parser): Parsing<PivotOn> {
  const start = parser.at;
  const first = yield* expression(parser, LEVEL.other);
  if (parser.sees("in")) return yield* pivotValues(parser, first);
  return { expressions: membersOf(yield* operatorsAfter(parser, start, first, LEVEL.arrow)) };
}

function* pivotValues(parser: Parser, header: Syntax): Parsing<PivotOn> {
  parser.expect("in");
  if (isName(parser.token)) parser.refuse("A pivot over an ENUM");
  const values = beginsQuery(parser, 1)
    ? yield* inBrackets(parser, subquery)
    : yield* bracketedList(parser, aliased);
  return { expressions: membersOf(header), values };
}

function* pivotGroups(parser: Parser): Parsing<Syntax[] | undefined> {
  return parser.takeClause("group", "by") ? (yield* expressions(parser)).flatMap(membersOf) : undefined;
}

/** `UNPIVOT t ON jan, feb INTO NAME month VALUE sales`. */
function* unpivotStatement(parser: Parser): Parsing<PivotSyntax> {
  const at = parser.advance().start;
  const source = yield* table(parser);
  parser.expect("on");
  const head = {
    kind: "unpivot",
    source,
    on: yield* list(parser, aliased),
    includesNulls: false,
    at,
  } as const;
  if (!parser.takeClause("into", "name")) return { ...head, values: NONE };
  const name = parser.name(isNameOrString);
  if (!parser.takeOneOf("value", "values")) parser.fail();
  return { ...head, name, values: yield* (parser.sees("(") ? bracketedList : list)(parser, listedName) };
}

/** `t UNPIVOT (sales FOR month IN (jan, feb))`. */
function* unpivotClause(parser: Parser, source: TableSyntax): Parsing<PivotSyntax> {
  const at = parser.advance().start;
  const includesNulls = parser.take("include", "nulls");
  if (!includesNulls) parser.take("exclude", "nulls");
  parser.expect("(");
  const values = yield* oneOrBracketed(parser, listedName);
  parser.expect("for");
  const [name, second] = yield* oneOrBracketed(parser, listedName);
  if (second) throw parser.sql.error(second.at, "UNPIVOT puts the names in one column.");
  parser.expect("in");
  const on = yield* bracketedList(parser, aliased);
  parser.expect(")");
  parser.addLevel(at);
  return { kind: "unpivot", source, on, name, values, includesNulls, at };
}
