// A parser for DuckDB's dialect of SELECT, by recursive descent. It knows more of the dialect than can be run, so that
// the binder can refuse the rest by name. The grammar starts in queries.ts.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Pace } from "../../../runtime/waiting.ts";
import { beginsQuery } from "./expressions.ts";
import { descend, isNameOrString, Parser, type Parsing } from "./parser.ts";
import { inspection, query, refuseStatement } from "./queries.ts";
import { type SqlText, words } from "./tokens.ts";
import type { QuerySyntax, Statement, TypeName } from "./tree.ts";
import { typeName } from "./types.ts";

/** Inside a statement these might be names. */
const STATEMENTS = words("values describe desc summarize explain");

/** Any text gives a tree or `INVALID_QUERY` with a caret. What the pace throws is let through. */
export async function parseStatement(sql: SqlText, pace: Pace): Promise<Statement> {
  const parser = new Parser(sql, query);
  return descend(parser, statement(parser), pace);
}

export async function parseTypeName(sql: SqlText, pace: Pace): Promise<TypeName> {
  const parser = new Parser(sql, query);
  const type = await descend(parser, typeName(parser), pace);
  return parser.token.kind === "end" ? type : parser.fail();
}

/** In lower case, and empty if the text does not begin with a word. */
export function firstWordOf(sql: SqlText): string {
  try {
    return new Parser(sql, query).token.word;
  } catch (thrown) {
    if (thrown instanceof SpillwayError) return "";
    throw thrown;
  }
}

function* statement(parser: Parser): Parsing<Statement> {
  if (yield* isOnlySemicolons(parser)) throw parser.sql.error(0, "There is no query.");
  const { kind, word } = parser.token;
  if (kind === "word" && !beginsQuery(parser) && !STATEMENTS.has(word)) refuseStatement(parser);
  const parsed = yield* word === "explain" ? explanation(parser) : query(parser);
  const isEnded = parser.sees(";");
  if (yield* isOnlySemicolons(parser)) return { query: parsed, parameters: parser.parameters };
  return isEnded ? parser.refuse("More than one statement") : parser.fail();
}

function explanation(parser: Parser): Parsing<QuerySyntax> {
  const at = parser.advance().start;
  const analyzes = parser.takeOneOf("analyze", "analyse") || parser.take("(", "analyze", ")");
  if (parser.sees("(", "format") || parser.sees("(", "analyze")) parser.refuse("An option of EXPLAIN");
  return inspection(parser, at, analyzes ? "explain analyze" : "explain");
}

/** Takes any semicolons, and tells whether the text ends with them. */
function* isOnlySemicolons(parser: Parser): Parsing<boolean> {
  while (parser.take(";")) yield;
  return parser.token.kind === "end";
}

// Finding the names of tables. This goes by the tokens alone, so that it has an answer even for a statement that does not parse.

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
    return namesIn(new Parser(sql, query));
  } catch (thrown) {
    // Without tokens, as when a quote is left open, nothing tells which tables were meant.
    if (thrown instanceof SpillwayError) return new Set();
    throw thrown;
  }
}

function namesIn(parser: Parser): Set<string> {
  const names = new Set<string>();
  const hidden = new Set<string>();
  const outer: Level[] = [];
  let level: Level = { clause: "" };
  for (let before = ""; parser.token.kind !== "end"; ) {
    const token = parser.advance();
    const isPlace = level.clause === "from" && BEFORE_TABLE.has(before);
    // After these a keyword is a name.
    let word = token.kind === "word" && (before === "as" || before === ".") ? "" : token.word;
    if (word === "(" || word === "[" || word === "{") {
      outer.push(level);
      level = { clause: isPlace ? "from" : SPECIAL_FORMS.has(before) ? "special form" : "" };
    } else if (word === ")" || word === "]" || word === "}") {
      level = outer.pop() ?? level;
      if (level.naming !== undefined && !parser.sees("as")) hidden.add(level.naming);
    } else if ((word === "is" || word === "not") && parser.take("distinct", "from")) continue;
    else if (CLAUSES.has(word)) {
      if (level.clause !== "special form" && !parser.sees("ordinality")) level.clause = word;
    } else if (
      (LIKE_FROM.has(word) && (isPlace || level.clause !== "from")) ||
      (INSPECTIONS.has(word) && (isPlace || level.clause === "") && isNameOrString(parser.token)) ||
      (word === "analyze" && level.clause === "")
    ) {
      level.clause = word = "from";
    } else if (isNameOrString(token)) {
      const name = token.value.toLowerCase();
      if (level.clause === "with" && ["with", "recursive", ","].includes(before)) level.naming = name;
      else if (isPlace && !hidden.has(name) && !parser.sees("(") && !parser.sees(":")) names.add(name);
    }
    before = word;
  }
  return names;
}
