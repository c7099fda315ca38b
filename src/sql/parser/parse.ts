// A parser for DuckDB's dialect of SELECT, by recursive descent. The grammar starts in queries.ts.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import { Cursor } from "./cursor.ts";
import { descend, type Pace, type Parsing } from "./descent.ts";
import { words } from "./keywords.ts";
import { beginsQuery, inspection, query, refuseStatement } from "./queries.ts";
import type { SqlText } from "./sql-text.ts";
import type { Query, Statement } from "./tree.ts";

export { tableNamesIn } from "./table-names.ts";

/** Inside a statement these might be names. */
const STATEMENTS = words("values describe desc summarize explain");

/** Any text gives a tree or `INVALID_QUERY` with a caret. What the pace throws is let through. */
export async function parseStatement(sql: SqlText, pace: Pace): Promise<Statement> {
  const cursor = new Cursor(sql);
  return descend(cursor, statement(cursor), pace);
}

/** In lower case, and empty if the text does not begin with a word. */
export function firstWordOf(sql: SqlText): string {
  try {
    return new Cursor(sql).token.word;
  } catch (thrown) {
    if (thrown instanceof SpillwayError) return "";
    throw thrown;
  }
}

function* statement(cursor: Cursor): Parsing<Statement> {
  if (yield* isOnlySemicolons(cursor)) throw cursor.sql.error(0, "There is no query.");
  const { kind, word } = cursor.token;
  if (kind === "word" && !beginsQuery(cursor) && !STATEMENTS.has(word)) refuseStatement(cursor);
  const parsed = yield* word === "explain" ? explanation(cursor) : query(cursor);
  const isEnded = cursor.sees(";");
  if (yield* isOnlySemicolons(cursor)) return { query: parsed, parameters: cursor.parameters };
  return isEnded ? cursor.refuse("More than one statement") : cursor.fail();
}

function explanation(cursor: Cursor): Parsing<Query> {
  const at = cursor.advance().start;
  const analyzes = cursor.takeOneOf("analyze", "analyse") || cursor.take("(", "analyze", ")");
  if (cursor.sees("(", "format") || cursor.sees("(", "analyze")) cursor.refuse("An option of EXPLAIN");
  return inspection(cursor, at, analyzes ? "explain analyze" : "explain");
}

/** Takes any semicolons, and tells whether the text ends with them. */
function* isOnlySemicolons(cursor: Cursor): Parsing<boolean> {
  while (cursor.take(";")) yield;
  return cursor.token.kind === "end";
}
