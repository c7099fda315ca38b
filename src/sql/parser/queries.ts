// Queries: WITH, set operations, SELECT and its clauses, ORDER BY and LIMIT.

import {
  bareStar,
  bracketedList,
  type Cursor,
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
  type Parsing,
} from "./cursor.ts";
import {
  aliased,
  constant,
  expression,
  expressions,
  LEVEL,
  operatorsAfter,
  tableCall,
  window,
} from "./expressions.ts";
import { words } from "./tokens.ts";
import type {
  Grouping,
  Inspection,
  JoinSyntax,
  NamedQuery,
  OrderKey,
  PivotOn,
  PivotSyntax,
  Query,
  QueryBody,
  Sample,
  Select,
  SetStep,
  Syntax,
  TableSyntax,
} from "./tree.ts";

// PIVOT and UNPIVOT. Each has two spellings: DuckDB's statement, and the standard's clause after a table.

/** `PIVOT t ON year USING sum(x) GROUP BY city`. */
function* pivotStatement(cursor: Cursor): Parsing<PivotSyntax> {
  const at = cursor.advance().start;
  const source = yield* table(cursor);
  const on = cursor.take("on") ? yield* list(cursor, () => nested(pivotOn(cursor))) : NONE;
  const using = cursor.take("using") ? yield* list(cursor, aliased) : NONE;
  return { kind: "pivot", source, on, using, groups: yield* pivotGroups(cursor), at };
}

/** `t PIVOT (sum(x) FOR year IN (2025, 2026) GROUP BY city)`. */
function* pivotClause(cursor: Cursor, source: TableSyntax): Parsing<PivotSyntax> {
  const at = cursor.advance().start;
  cursor.expect("(");
  const using = yield* list(cursor, aliased);
  cursor.expect("for");
  const on: PivotOn[] = [];
  do on.push(yield* pivotValues(cursor, yield* expression(cursor, LEVEL.other)));
  while (!cursor.sees(")") && !cursor.sees("group"));
  const groups = yield* pivotGroups(cursor);
  cursor.expect(")");
  cursor.addLevel(at);
  return { kind: "pivot", source, on, using, groups, at };
}

/** Here IN lists the values to spread, and is no operator. */
function* pivotOn(cursor: Cursor): Parsing<PivotOn> {
  const start = cursor.at;
  const first = yield* expression(cursor, LEVEL.other);
  if (cursor.sees("in")) return yield* pivotValues(cursor, first);
  return { expressions: membersOf(yield* operatorsAfter(cursor, start, first, LEVEL.arrow)) };
}

function* pivotValues(cursor: Cursor, header: Syntax): Parsing<PivotOn> {
  cursor.expect("in");
  if (isName(cursor.token)) cursor.refuse("A pivot over an ENUM");
  const values = beginsQuery(cursor, 1)
    ? yield* inBrackets(cursor, subquery)
    : yield* bracketedList(cursor, aliased);
  return { expressions: membersOf(header), values };
}

function* pivotGroups(cursor: Cursor): Parsing<Syntax[] | undefined> {
  return cursor.takeClause("group", "by") ? (yield* expressions(cursor)).flatMap(membersOf) : undefined;
}

/** `UNPIVOT t ON jan, feb INTO NAME month VALUE sales`. */
function* unpivotStatement(cursor: Cursor): Parsing<PivotSyntax> {
  const at = cursor.advance().start;
  const source = yield* table(cursor);
  cursor.expect("on");
  const head = {
    kind: "unpivot",
    source,
    on: yield* list(cursor, aliased),
    includesNulls: false,
    at,
  } as const;
  if (!cursor.takeClause("into", "name")) return { ...head, values: NONE };
  const name = cursor.name(isNameOrString);
  if (!cursor.takeOneOf("value", "values")) cursor.fail();
  return { ...head, name, values: yield* (cursor.sees("(") ? bracketedList : list)(cursor, listedName) };
}

/** `t UNPIVOT (sales FOR month IN (jan, feb))`. */
function* unpivotClause(cursor: Cursor, source: TableSyntax): Parsing<PivotSyntax> {
  const at = cursor.advance().start;
  const includesNulls = cursor.take("include", "nulls");
  if (!includesNulls) cursor.take("exclude", "nulls");
  cursor.expect("(");
  const values = yield* oneOrBracketed(cursor, listedName);
  cursor.expect("for");
  const [name, second] = yield* oneOrBracketed(cursor, listedName);
  if (second) throw cursor.sql.error(second.at, "UNPIVOT puts the names in one column.");
  cursor.expect("in");
  const on = yield* bracketedList(cursor, aliased);
  cursor.expect(")");
  cursor.addLevel(at);
  return { kind: "unpivot", source, on, name, values, includesNulls, at };
}

// What FROM names: tables, joins and samples.

const JOIN_WORDS = words("join inner left right full semi anti cross positional natural asof");

/** A comma binds less tightly than JOIN. */
function* fromList(cursor: Cursor): Parsing<TableSyntax> {
  let left = yield* table(cursor);
  for (let { at } = cursor; hasMore(cursor); at = cursor.at)
    left = {
      kind: "join",
      how: "cross",
      isNatural: false,
      isAsOf: false,
      left,
      right: yield* table(cursor),
      at,
    };
  return left;
}

/** One table, with all that is joined to it. */
function table(cursor: Cursor): Parsing<TableSyntax> {
  return nested(joinChain(cursor));
}

function* joinChain(cursor: Cursor): Parsing<TableSyntax> {
  const first = yield* singleTable(cursor);
  let left = first;
  for (;;) {
    if (JOIN_WORDS.has(cursor.token.word)) left = yield* join(cursor, left);
    else if (cursor.sees("pivot")) left = yield* withAlias(cursor, yield* pivotClause(cursor, left));
    else if (cursor.sees("unpivot")) left = yield* withAlias(cursor, yield* unpivotClause(cursor, left));
    else break;
  }
  // A chain of any length is one level.
  if (left !== first) cursor.addLevel(left.at);
  return left;
}

function* join(cursor: Cursor, left: TableSyntax): Parsing<JoinSyntax> {
  const { at } = cursor;
  const prefix = cursor.takeOneOf("natural", "asof");
  const unconditional = prefix ? undefined : cursor.takeOneOf("cross", "positional");
  const how = unconditional ?? cursor.takeOneOf("inner", "left", "right", "full", "semi", "anti") ?? "inner";
  if (how === "left" || how === "right" || how === "full") cursor.take("outer");
  cursor.expect("join");
  if (cursor.sees("by", "(")) cursor.refuse("JOIN BY");
  const head = {
    kind: "join",
    how,
    isNatural: prefix === "natural",
    isAsOf: prefix === "asof",
    left,
    at,
  } as const;
  if (unconditional || head.isNatural) return { ...head, right: yield* nested(singleTable(cursor)) };

  // Joins that come before the condition belong to the right side, as in `a JOIN b JOIN c ON x ON y`.
  const right = yield* table(cursor);
  if (cursor.take("using")) return { ...head, right, using: yield* bracketedList(cursor, listedName) };
  if (["nearest", "approx", "exact"].includes(cursor.token.word)) cursor.refuse("A NEAREST join");
  cursor.expect("on");
  return { ...head, right, on: yield* expression(cursor) };
}

function* singleTable(cursor: Cursor): Parsing<TableSyntax> {
  const alias =
    isNameOrString(cursor.token) && cursor.peek().word === ":" ? cursor.name(isNameOrString) : undefined;
  if (alias) cursor.advance();
  cursor.take("lateral");
  const source = yield* tableSource(cursor);
  const aliased = alias ? { ...source, alias } : yield* withAlias(cursor, source);
  if (cursor.sees("at", "(")) cursor.refuse("A table AT a version or a time");
  const { at } = cursor;
  if (aliased.sample && cursor.sees("tablesample")) cursor.refuse("A sample of a sample");
  return cursor.take("tablesample") ? { ...aliased, sample: sample(cursor, at) } : aliased;
}

function* withAlias(cursor: Cursor, source: TableSyntax): Parsing<TableSyntax> {
  if (!cursor.take("as") && (!isBareAlias(cursor.token) || cursor.sees("at", "("))) return source;
  const alias = cursor.name(isNameOrString);
  if (!cursor.sees("(")) return { ...source, alias };
  return { ...source, alias, columnAliases: yield* bracketedList(cursor, listedName) };
}

function* tableSource(cursor: Cursor): Parsing<TableSyntax> {
  const { at } = cursor;
  if (cursor.sees("(")) return yield* bracketedTable(cursor);
  if (cursor.sees("values", "(")) return { kind: "subquery", query: queryOf(yield* values(cursor)), at };
  if (!isFunctionName(cursor.token) || cursor.peek().word !== "(") return storedTable(cursor);
  const call = yield* tableCall(cursor);
  return { kind: "function", call, withOrdinality: cursor.take("with", "ordinality"), at };
}

/** A name, a path or a parameter. */
function storedTable(cursor: Cursor): TableSyntax {
  const { kind, start: at } = cursor.token;
  if (kind === "string") return { kind: "file", path: cursor.advance().value, at };
  if (kind === "parameter") return { kind, name: cursor.advance().value, at };
  const path = cursor.path();
  if (cursor.sees(".") && cursor.peek(2).word === "(")
    throw cursor.sql.unsupported(at, "A table function in a schema");
  return { kind: "name", path, at };
}

/** As in an expression, a query in brackets may turn out to be the start of a longer one. */
function* bracketedTable(cursor: Cursor): Parsing<TableSyntax> {
  const { at } = cursor;
  cursor.advance();
  let inner: TableSyntax = beginsQuery(cursor)
    ? { kind: "subquery", query: yield* subquery(cursor), at }
    : yield* table(cursor);
  if (inner.kind === "subquery" && inner.at !== at && !inner.alias && !inner.sample && continuesQuery(cursor))
    inner = { kind: "subquery", query: yield* subquery(cursor, inner.query), at };
  cursor.expect(")");
  return inner;
}

/** After TABLESAMPLE or USING SAMPLE: `10%`, `10 ROWS (reservoir, 42)`, or `reservoir(10) REPEATABLE (42)`. */
function sample(cursor: Cursor, at: number): Sample {
  let method = isName(cursor.token) ? cursor.name() : undefined;
  let seed: Syntax | undefined;
  const isInBrackets = cursor.take("(");
  if (method && !isInBrackets) cursor.fail();
  const size = sampleNumber(cursor);
  const isPercent = (cursor.takeOneOf("%", "percent", "rows") ?? "rows") !== "rows";
  if (isInBrackets) {
    cursor.expect(")");
    if (cursor.takeClause("repeatable", "(")) {
      seed = sampleNumber(cursor);
      cursor.expect(")");
    }
  } else if (cursor.take("(")) {
    method = cursor.name();
    if (cursor.take(",")) seed = sampleNumber(cursor);
    cursor.expect(")");
  }
  return { at, size, isPercent, method, seed };
}

function sampleNumber(cursor: Cursor): Syntax {
  const { kind } = cursor.token;
  return ((kind === "number" || kind === "parameter") && constant(cursor)) || cursor.fail();
}

const FIRST_WORDS = words("select from with table");
/** These begin a query only before a table or another query, since a column may have such a name. */
const WORDS_BEFORE_TABLE = words("pivot pivot_wider unpivot pivot_longer describe show summarize");
const LATER_WORDS = words("union except intersect order limit offset fetch");
/** Those that can stand inside a statement. At its start, any word is taken for the name of one. */
const OTHER_STATEMENTS = words("insert update delete merge show");

export function beginsQuery(cursor: Cursor, distance = 0): boolean {
  const { word } = cursor.peek(distance);
  if (word !== "values" && !WORDS_BEFORE_TABLE.has(word)) return FIRST_WORDS.has(word);
  const next = cursor.peek(distance + 1);
  if (next.word === "(") return true;
  return (
    word !== "values" && (isNameOrString(next) || next.kind === "parameter" || FIRST_WORDS.has(next.word))
  );
}

/** Whether what comes next can only follow a query. */
export function continuesQuery(cursor: Cursor): boolean {
  return LATER_WORDS.has(cursor.token.word);
}

export function refuseStatement(cursor: Cursor): never {
  return cursor.refuse(cursor.written().toUpperCase(), "Spillway runs only SELECT.");
}

function queryOf(body: QueryBody): Query {
  return { at: body.at, body, order: NONE };
}

/** What is inside a subquery's brackets. `first` is its first part, if that has been read. */
export function subquery(cursor: Cursor, first?: Query): Parsing<Query> {
  return nested(innerQuery(cursor, first, first ? cursor.height : 0));
}

function* innerQuery(cursor: Cursor, first: Query | undefined, firstHeight: number): Parsing<Query> {
  cursor.height = firstHeight;
  const inner = yield* query(cursor, first);
  cursor.addLevel(inner.at);
  return inner;
}

export function* query(cursor: Cursor, first?: Query): Parsing<Query> {
  const at = first?.at ?? cursor.at;
  const named = first ? undefined : yield* withClause(cursor);
  const inner = yield* unions(cursor, first ?? (yield* simpleQuery(cursor)));
  const order = yield* orderBy(cursor);
  const bounds = yield* limitAndOffset(cursor);
  if (cursor.sees("for", "update") || cursor.sees("for", "share"))
    cursor.refuse(`FOR ${cursor.peek().word.toUpperCase()}`);
  if (!named && order.length === 0 && !bounds.limit && !bounds.offset) return inner;
  const hasOwn = inner.with || inner.order.length > 0 || inner.limit || inner.offset;
  const body: QueryBody = hasOwn ? { kind: "nested", query: inner, at: inner.at } : inner.body;
  return { at, with: named, body, order, ...bounds };
}

function* withClause(cursor: Cursor): Parsing<Query["with"]> {
  if (!cursor.sees("with")) return undefined;
  const { start } = cursor.advance();
  // A query may be named `recursive`.
  const isRecursive = cursor.sees("recursive") && isNameOrString(cursor.peek());
  const at = isRecursive ? cursor.advance().start : start;
  return { at, isRecursive, queries: yield* list(cursor, namedQuery) };
}

function* namedQuery(cursor: Cursor): Parsing<NamedQuery> {
  const name = cursor.name(isNameOrString);
  const columnAliases = cursor.sees("(") ? yield* bracketedList(cursor, listedName) : NONE;
  if (cursor.sees("using", "key")) cursor.refuse("USING KEY");
  cursor.expect("as");
  if (!cursor.takeClause("not", "materialized")) cursor.take("materialized");
  return { name, columnAliases, query: yield* inBrackets(cursor, subquery) };
}

function* unions(cursor: Cursor, first: Query): Parsing<Query> {
  const left = yield* intersections(cursor, first);
  const steps: SetStep[] = [];
  for (let step = setOperator(cursor, "union", "except"); step; step = setOperator(cursor, "union", "except"))
    steps.push({ ...step, query: yield* intersections(cursor, yield* simpleQuery(cursor)) });
  return combined(left, steps);
}

function* intersections(cursor: Cursor, first: Query): Parsing<Query> {
  const steps: SetStep[] = [];
  for (let step = setOperator(cursor, "intersect"); step; step = setOperator(cursor, "intersect"))
    steps.push({ ...step, query: yield* simpleQuery(cursor) });
  return combined(first, steps);
}

function setOperator(
  cursor: Cursor,
  ...operators: SetStep["operator"][]
): Omit<SetStep, "query"> | undefined {
  const { at } = cursor;
  const operator = cursor.takeOneOf(...operators);
  if (operator === undefined) return undefined;
  const all = cursor.takeOneOf("all", "distinct") === "all";
  if (operator !== "union" && cursor.sees("by", "name")) cursor.refuse(`${operator.toUpperCase()} BY NAME`);
  return { at, operator, all, byName: cursor.takeClause("by", "name") };
}

function combined(first: Query, steps: readonly SetStep[]): Query {
  return steps.length === 0 ? first : queryOf({ kind: "set operation", first, steps, at: first.at });
}

/** One side of a set operation. */
function* simpleQuery(cursor: Cursor): Parsing<Query> {
  yield;
  switch (cursor.token.word) {
    case "(":
      return yield* inBrackets(cursor, subquery);
    case "select":
    case "from":
      return queryOf(yield* select(cursor));
    case "values":
      return queryOf(yield* values(cursor));
    case "table":
      return wholeTable(cursor, cursor.advance().start, storedTable(cursor));
    case "describe":
    case "desc":
      return yield* inspection(cursor, cursor.advance().start, "describe");
    case "summarize":
      return yield* inspection(cursor, cursor.advance().start, "summarize");
    case "pivot":
    case "pivot_wider":
      return queryOf(yield* pivotStatement(cursor));
    case "unpivot":
    case "pivot_longer":
      return queryOf(yield* unpivotStatement(cursor));
    default:
      return OTHER_STATEMENTS.has(cursor.token.word) ? refuseStatement(cursor) : cursor.fail();
  }
}

function* values(cursor: Cursor): Parsing<QueryBody> {
  const at = cursor.advance().start;
  const rows: Syntax[][] = [];
  // In FROM, a comma may lead to the next table instead.
  do rows.push(yield* inBrackets(cursor, expressions));
  while (cursor.sees(",") && !isNameOrString(cursor.peek()) && hasMore(cursor));
  return { kind: "values", rows, at };
}

function wholeTable(cursor: Cursor, at: number, from: TableSyntax): Query {
  const items = [{ expression: bareStar(cursor, at) }];
  return queryOf({ kind: "select", distinct: false, items, from, windows: NONE, at });
}

/** After its first words: a query, or else a table. */
export function* inspection(cursor: Cursor, at: number, kind: Inspection["kind"]): Parsing<Query> {
  if (beginsQuery(cursor) || cursor.sees("(")) return queryOf({ kind, query: yield* subquery(cursor), at });
  const subject = wholeTable(cursor, cursor.at, yield* tableSource(cursor));
  if (continuesQuery(cursor))
    cursor.refuse(
      `${cursor.written().toUpperCase()} after ${kind.toUpperCase()} of a table`,
      "Use a subquery.",
    );
  return queryOf({ kind, query: subject, at });
}

function* select(cursor: Cursor): Parsing<Select> {
  const { at } = cursor;
  let from: Select["from"];
  let distinct: Select["distinct"] = false;
  let items: Select["items"] = NONE;
  if (cursor.take("from")) {
    items = [{ expression: bareStar(cursor, at) }];
    from = yield* fromList(cursor);
  }
  if (cursor.take("select")) {
    if (cursor.take("distinct", "on")) distinct = yield* inBrackets(cursor, expressions);
    else distinct = cursor.takeOneOf("distinct", "all") === "distinct";
    items = yield* list(cursor, aliased);
    if (cursor.take("into")) cursor.refuse("SELECT INTO");
    if (!from && cursor.take("from")) from = yield* fromList(cursor);
  }
  return {
    kind: "select",
    at,
    distinct,
    items,
    from,
    where: cursor.take("where") ? yield* expression(cursor) : undefined,
    groups: cursor.takeClause("group", "by") ? yield* groups(cursor) : undefined,
    having: cursor.take("having") ? yield* expression(cursor) : undefined,
    windows: cursor.take("window") ? yield* list(cursor, namedWindow) : NONE,
    qualify: cursor.take("qualify") ? yield* expression(cursor) : undefined,
    sample: usingSample(cursor),
  };
}

function usingSample(cursor: Cursor): Select["sample"] {
  const { at } = cursor;
  return cursor.takeClause("using", "sample") ? sample(cursor, at) : undefined;
}

function* namedWindow(cursor: Cursor): Parsing<Select["windows"][number]> {
  const name = yield* listedName(cursor);
  cursor.expect("as");
  return { name, window: yield* window(cursor) };
}

function* groups(cursor: Cursor): Parsing<Select["groups"]> {
  return cursor.take("all") ? "all" : yield* list(cursor, () => nested(grouping(cursor)));
}

function* grouping(cursor: Cursor): Parsing<Grouping> {
  const { at } = cursor;
  if (cursor.take("grouping", "sets")) {
    const items = yield* bracketedList(cursor, () => nested(grouping(cursor)));
    cursor.addLevel(at);
    return { kind: "grouping sets", items, at };
  }
  const kind = cursor.peek().word === "(" ? cursor.takeOneOf("rollup", "cube") : undefined;
  if (kind) return { kind, items: (yield* inBrackets(cursor, expressions)).map(groupingOf), at };
  return groupingOf(yield* expression(cursor));
}

function groupingOf(key: Syntax): Grouping {
  const { at } = key;
  return isRow(key)
    ? { kind: "list", items: key.inputs.map(groupingOf), at }
    : { kind: "key", expression: key, at };
}

/** The keys of ORDER BY, or none if it does not come next. */
export function* orderBy(cursor: Cursor): Parsing<readonly OrderKey[]> {
  if (!cursor.takeClause("order", "by")) return NONE;
  const { at } = cursor;
  if (cursor.take("all")) return [directed(cursor, bareStar(cursor, at))];
  return yield* list(cursor, function* () {
    return directed(cursor, yield* expression(cursor));
  });
}

function directed(cursor: Cursor, key: Syntax): OrderKey {
  const direction = cursor.takeOneOf("asc", "ascending", "desc", "descending");
  const nulls = cursor.take("nulls") ? (cursor.takeOneOf("first", "last") ?? cursor.fail()) : "last";
  return {
    expression: key,
    descending: direction?.startsWith("desc") ?? false,
    nullsFirst: nulls === "first",
  };
}

/** They may come in either order. */
function* limitAndOffset(cursor: Cursor): Parsing<Pick<Query, "limit" | "offset">> {
  const early = yield* offsetClause(cursor);
  const limit = cursor.take("fetch") ? yield* fetchClause(cursor) : yield* limitClause(cursor);
  return { limit, offset: early ?? (yield* offsetClause(cursor)) };
}

function* offsetClause(cursor: Cursor): Parsing<Query["offset"]> {
  if (!cursor.take("offset")) return undefined;
  const offset = yield* expression(cursor);
  cursor.takeOneOf("row", "rows");
  return offset;
}

function* limitClause(cursor: Cursor): Parsing<Query["limit"]> {
  if (!cursor.take("limit") || cursor.take("all")) return undefined;
  const count = yield* expression(cursor);
  return { count, kind: cursor.takeOneOf("%", "percent") ? "percent" : "rows" };
}

/** After the FETCH of `FETCH FIRST 3 ROWS ONLY`. */
function* fetchClause(cursor: Cursor): Parsing<Query["limit"]> {
  const { at } = cursor;
  if (!cursor.takeOneOf("first", "next")) cursor.fail();
  const hasCount = !(cursor.sees("row") || cursor.sees("rows"));
  const count = hasCount ? yield* expression(cursor) : number(cursor, at, "1");
  if (!cursor.takeOneOf("row", "rows")) cursor.fail();
  if (cursor.takeClause("with", "ties")) return { count, kind: "with ties" };
  cursor.expect("only");
  return { count, kind: "rows" };
}
