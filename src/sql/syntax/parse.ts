import type { ParseResult, SelectStmt, SqlError } from "libpg-query";
import { messageOf } from "../../../errors/messages.ts";
import { loadModule, parseSync, scanSync } from "../../../generated/sql-parser.js";
import { explainLoadFailure } from "../../../memory/address-space.ts";
import { Pace } from "../../../runtime/turns.ts";
import { inPostgresGrammar } from "./dialect.ts";
import { foreignSyntaxAt } from "./foreign.ts";
import { SqlText } from "./sql-text.ts";
import { placeOf } from "./tree.ts";

export interface Statement {
  readonly sql: SqlText;
  readonly select: SelectStmt;
}

const ONLY_SELECT = "Spillway runs only SELECT.";
const FIRST_WORDS = new Set(["select", "with", "values", "table", "(", ";"]);

function syntaxError(sql: SqlText, parsedText: string, thrown: unknown): Error {
  // The parser counts characters here, and bytes everywhere else.
  const characters = (thrown as SqlError).sqlDetails?.cursorPosition ?? 0;
  const place = Buffer.byteLength([...parsedText].slice(0, characters).join(""));
  const index = sql.indexAt(place);
  const foreign = foreignSyntaxAt(sql, index);
  if (foreign) return foreign;
  const written = sql.tokens.at(index)?.text;
  const problem = messageOf(thrown).replace(/(?<=at or near ").*(?="$)/s, (near) =>
    (written ?? near).slice(0, 40),
  );
  return sql.error(place, `${problem[0].toUpperCase()}${problem.slice(1)}.`);
}

function scan(text: string): SqlText {
  try {
    return new SqlText(text, scanSync(text).tokens);
  } catch (unplaced) {
    // The scanner alone does not say where.
    parse(new SqlText(text), text);
    throw syntaxError(new SqlText(text), text, unplaced);
  }
}

function parse(sql: SqlText, text: string): ParseResult {
  try {
    return parseSync(text);
  } catch (thrown) {
    throw syntaxError(sql, text, thrown);
  }
}

export async function scanStatement(text: string, pace = new Pace()): Promise<SqlText> {
  await loadModule().catch((thrown: unknown) => {
    throw explainLoadFailure("the SQL parser", thrown);
  });
  await pace.giveTurnIfOwed();
  return scan(text);
}

export async function parseStatement(text: string): Promise<Statement> {
  // The first statement waits for the scanner, and then the parser, to be compiled.
  const pace = new Pace();
  const sql = await scanStatement(text, pace);
  await pace.giveTurnIfOwed();
  const [first] = sql.tokens;
  if (first?.word === "from")
    throw sql.unsupported(first.start, "A query that begins with FROM", "Put SELECT * before it.");
  if (first && !FIRST_WORDS.has(first.word))
    throw sql.unsupported(first.start, first.text.toUpperCase(), ONLY_SELECT);
  const [statement, second] = (first && parse(sql, inPostgresGrammar(sql).toString()).stmts) || [];
  if (statement?.stmt === undefined) throw sql.error(0, "There is no query.");
  if (second) throw sql.unsupported(sql.tokenAt(second.stmt_location ?? 0).start, "More than one statement");
  if ("SelectStmt" in statement.stmt) return { sql, select: statement.stmt.SelectStmt };
  throw notASelect(sql, statement.stmt);
}

export function notASelect(sql: SqlText, statement: object): Error {
  const name = Object.keys(statement)[0].replace(/Stmt$/, "").toLowerCase();
  const place = sql.tokens.find(({ word }) => word === name)?.start ?? placeOf(statement);
  return sql.unsupported(place, name.toUpperCase(), ONLY_SELECT);
}
