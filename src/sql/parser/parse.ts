// A parser for DuckDB's dialect of SELECT, by recursive descent. The grammar starts in queries.ts.
import { Cursor } from "./cursor.ts";
import { descend, type Pace, type Parsing } from "./descent.ts";
import { beginsQuery, query, refuseStatement } from "./queries.ts";
import type { SqlText } from "./sql-text.ts";
import type { Statement } from "./tree.ts";

export { tableNamesIn } from "./table-names.ts";

/** Any text gives a tree or `INVALID_QUERY` with a caret. What the pace throws is let through. */
export async function parseStatement(sql: SqlText, pace: Pace): Promise<Statement> {
  const cursor = new Cursor(sql);
  return descend(cursor, statement(cursor), pace);
}

function* statement(cursor: Cursor): Parsing<Statement> {
  if (yield* isOnlySemicolons(cursor)) throw cursor.sql.error(0, "There is no query.");
  if (cursor.token.kind === "word" && !beginsQuery(cursor) && !cursor.sees("values")) refuseStatement(cursor);
  const parsed = yield* query(cursor);
  const isEnded = cursor.sees(";");
  if (yield* isOnlySemicolons(cursor)) return { query: parsed, parameters: cursor.parameters };
  return isEnded ? cursor.refuse("More than one statement") : cursor.fail();
}

/** Takes any semicolons, and tells whether the text ends with them. */
function* isOnlySemicolons(cursor: Cursor): Parsing<boolean> {
  while (cursor.take(";")) yield;
  return cursor.token.kind === "end";
}
