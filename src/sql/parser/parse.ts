// A parser for DuckDB's dialect of SELECT, by recursive descent. The grammar starts in queries.ts.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import { Cursor, descend, isNameOrString, type Pace, type Parsing } from "./cursor.ts";
import { beginsQuery, inspection, query, refuseStatement } from "./queries.ts";
import type { SqlText } from "./tokens.ts";
import { words } from "./tokens.ts";
import type { Query, Statement } from "./tree.ts";

// Goes by the tokens alone, so that it has an answer even for a statement that does not parse.

const CLAUSES = words(
  "with select values from where group having window qualify order limit offset union except intersect",
);
const LIKE_FROM = words("table pivot pivot_wider unpivot pivot_longer");
const INSPECTIONS = words("describe desc summarize explain");
const BEFORE_TABLE = words("from join , ( :");
/** These have a FROM of their own. */
const SPECIAL_FORMS = words("extract substring trim overlay");

/** The text between a pair of brackets. */
interface Level {
  clause: string;
  /** The name that WITH is giving. It hides a table only once its query has ended. */
  naming?: string;
}

/** The names that stand where a table does, in lower case, other than those that WITH has given by then. */
export function tableNamesIn(sql: SqlText): Set<string> {
  try {
    return namesIn(new Cursor(sql));
  } catch (thrown) {
    // Without tokens, as when a quote is left open, nothing tells which tables were meant.
    if (thrown instanceof SpillwayError) return new Set();
    throw thrown;
  }
}

function namesIn(cursor: Cursor): Set<string> {
  const names = new Set<string>();
  const hidden = new Set<string>();
  const outer: Level[] = [];
  let level: Level = { clause: "" };
  for (let before = ""; cursor.token.kind !== "end"; ) {
    const token = cursor.advance();
    const isPlace = level.clause === "from" && BEFORE_TABLE.has(before);
    // After these a keyword is a name.
    let word = token.kind === "word" && (before === "as" || before === ".") ? "" : token.word;
    if (word === "(" || word === "[" || word === "{") {
      outer.push(level);
      level = { clause: isPlace ? "from" : SPECIAL_FORMS.has(before) ? "special form" : "" };
    } else if (word === ")" || word === "]" || word === "}") {
      level = outer.pop() ?? level;
      if (level.naming !== undefined && !cursor.sees("as")) hidden.add(level.naming);
    } else if ((word === "is" || word === "not") && cursor.take("distinct", "from")) continue;
    else if (CLAUSES.has(word)) {
      if (level.clause !== "special form" && !cursor.sees("ordinality")) level.clause = word;
    } else if (
      (LIKE_FROM.has(word) && (isPlace || level.clause !== "from")) ||
      (INSPECTIONS.has(word) && (isPlace || level.clause === "") && isNameOrString(cursor.token)) ||
      (word === "analyze" && level.clause === "")
    ) {
      level.clause = word = "from";
    } else if (isNameOrString(token)) {
      const name = token.value.toLowerCase();
      if (level.clause === "with" && ["with", "recursive", ","].includes(before)) level.naming = name;
      else if (isPlace && !hidden.has(name) && !cursor.sees("(") && !cursor.sees(":")) names.add(name);
    }
    before = word;
  }
  return names;
}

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
