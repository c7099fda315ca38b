// PIVOT and UNPIVOT. Each has two spellings: DuckDB's statement, and the standard's clause after a table.
import { type Cursor, isName, isNameOrString } from "./cursor.ts";
import {
  bracketedList,
  inBrackets,
  list,
  listedName,
  NONE,
  nested,
  oneOrBracketed,
  type Parsing,
} from "./descent.ts";
import { aliased, expression, expressions, LEVEL, operatorsAfter } from "./expressions.ts";
import { membersOf } from "./nodes.ts";
import { beginsQuery, subquery } from "./queries.ts";
import { table } from "./tables.ts";
import type { PivotOn, PivotSyntax, Syntax, TableSyntax } from "./tree.ts";

/** `PIVOT t ON year USING sum(x) GROUP BY city`. */
export function* pivotStatement(cursor: Cursor): Parsing<PivotSyntax> {
  const at = cursor.advance().start;
  const source = yield* table(cursor);
  const on = cursor.take("on") ? yield* list(cursor, () => nested(pivotOn(cursor))) : NONE;
  const using = cursor.take("using") ? yield* list(cursor, aliased) : NONE;
  return { kind: "pivot", source, on, using, groups: yield* pivotGroups(cursor), at };
}

/** `t PIVOT (sum(x) FOR year IN (2025, 2026) GROUP BY city)`. */
export function* pivotClause(cursor: Cursor, source: TableSyntax): Parsing<PivotSyntax> {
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
export function* unpivotStatement(cursor: Cursor): Parsing<PivotSyntax> {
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
export function* unpivotClause(cursor: Cursor, source: TableSyntax): Parsing<PivotSyntax> {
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
