// What FROM names: tables, joins and samples.
import { tableCall } from "./calls.ts";
import { type Cursor, isBareAlias, isFunctionName, isName, isNameOrString } from "./cursor.ts";
import { bracketedList, hasMore, listedName, nested, type Parsing } from "./descent.ts";
import { expression } from "./expressions.ts";
import { words } from "./keywords.ts";
import { constant } from "./operands.ts";
import { pivotClause, unpivotClause } from "./pivots.ts";
import { beginsQuery, continuesQuery, queryOf, subquery, values } from "./queries.ts";
import type { JoinSyntax, Sample, Syntax, TableSyntax } from "./tree.ts";

const JOIN_WORDS = words("join inner left right full semi anti cross positional natural asof");

/** A comma binds less tightly than JOIN. */
export function* fromList(cursor: Cursor): Parsing<TableSyntax> {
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
export function table(cursor: Cursor): Parsing<TableSyntax> {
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

export function* tableSource(cursor: Cursor): Parsing<TableSyntax> {
  const { at } = cursor;
  if (cursor.sees("(")) return yield* bracketedTable(cursor);
  if (cursor.sees("values", "(")) return { kind: "subquery", query: queryOf(yield* values(cursor)), at };
  if (!isFunctionName(cursor.token) || cursor.peek().word !== "(") return storedTable(cursor);
  const call = yield* tableCall(cursor);
  return { kind: "function", call, withOrdinality: cursor.take("with", "ordinality"), at };
}

/** A name, a path or a parameter. */
export function storedTable(cursor: Cursor): TableSyntax {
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
export function sample(cursor: Cursor, at: number): Sample {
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
