// The parser has PostgreSQL's grammar. What DuckDB adds to that is respelt here in the same number of bytes,
// so every place stays where it was, and the compiler looks at the tokens to see what was really written.
import { intervalUnitOf } from "../terms/interval-units.ts";
import type { SqlText, Token } from "./sql-text.ts";

/** `INTERVAL 3 DAYS` becomes a call of this. */
export const INTERVAL_FUNCTION = "~";

/** The words that end a list of columns or of tables. */
const CLAUSE_WORDS: ReadonlySet<string> = new Set(
  "from into where group having window order limit offset fetch for union intersect except".split(" "),
);

/** Their first word would be taken for an alias of the table before it. */
const FOREIGN_JOINS = new Set(["asof", "positional"]);

/** The index of the bracket that closes the one at `index`. */
export function closingIndex(tokens: readonly Token[], index: number): number {
  let depth = 0;
  for (let at = index; at < tokens.length; at++) {
    if (tokens[at].word === "(" || tokens[at].word === "[") depth++;
    if ((tokens[at].word === ")" || tokens[at].word === "]") && --depth === 0) return at;
  }
  return tokens.length;
}

/** After these, even a keyword is a name. */
function isName(tokens: readonly Token[], index: number): boolean {
  return [".", "$", "as"].includes(tokens[index - 1]?.word);
}

export function beginsClause(tokens: readonly Token[], index: number): boolean {
  const isComparison = tokens[index - 1]?.word === "distinct" && !isName(tokens, index - 1);
  return CLAUSE_WORDS.has(tokens[index].word) && !isName(tokens, index) && !isComparison;
}

/** `$name` is two tokens to the scanner. */
function isNamedParameter(tokens: readonly Token[], index: number): boolean {
  const name = tokens.at(index + 1);
  return tokens[index].word === "$" && name?.kind === "word" && name.start === tokens[index].end;
}

/** The index of the unit in `INTERVAL count unit`. */
export function intervalUnitIndex(tokens: readonly Token[], index: number): number | undefined {
  const count = tokens.at(index + 1);
  if (tokens[index].word !== "interval" || count === undefined) return undefined;
  let last = index + 1;
  if (count.word === "(") last = closingIndex(tokens, last);
  else if (isNamedParameter(tokens, last) || count.word === "-") last++;
  else if (count.kind !== "number" && count.kind !== "string" && count.kind !== "parameter") return undefined;
  return intervalUnitOf(tokens.at(last + 1)?.word ?? "") ? last + 1 : undefined;
}

/** The indexes of the tokens that stand where a table's name does. */
export function tablePlaces(tokens: readonly Token[]): Set<number> {
  const places = new Set<number>();
  // One for each open bracket. `extract(year from '…')` has a FROM too, but no SELECT.
  const levels = [{ hasSelect: false, isInFrom: false }];
  for (const [index, { word }] of tokens.entries()) {
    const level = levels[levels.length - 1];
    if (word === "(" || word === "[") levels.push({ hasSelect: false, isInFrom: places.has(index) });
    else if ((word === ")" || word === "]") && levels.length > 1) levels.pop();
    else if (isName(tokens, index) || (word === "from" && !beginsClause(tokens, index))) continue;
    else if (word === "select" || word === "values" || word === "with" || CLAUSE_WORDS.has(word)) {
      level.hasSelect ||= word === "select";
      level.isInFrom = word === "from" && level.hasSelect;
    }
    if (levels[levels.length - 1].isInFrom && ["from", "join", ",", "("].includes(word))
      places.add(index + 1);
  }
  return places;
}

function respelling(sql: SqlText, index: number, isTable: boolean): string | undefined {
  const { tokens } = sql;
  const { word, kind, start, text } = tokens[index];
  const [twoBefore, before, after] = [-2, -1, 1].map((step) => tokens[index + step]?.word);
  const isPath = kind === "string" && text.startsWith("'");
  if (isTable && (isPath || kind === "parameter" || isNamedParameter(tokens, index))) return "_";
  if (word === "," && (after === undefined || after === ";" || CLAUSE_WORDS.has(after))) return " ";
  if (isNamedParameter(tokens, index)) return "$1";
  if (word === "all" && before === "by") return twoBefore === "group" ? "()" : "$1";
  if (word === "//" || word === "==") return word[0];
  if (word === "try_cast" && after === "(") return "cast";
  if (before === "as" || isTable || !["join", "left", "right", "full", "inner"].includes(after))
    return undefined;
  if (FOREIGN_JOINS.has(word)) throw sql.unsupported(start, `${text.toUpperCase()} JOIN`);
  return (word === "semi" || word === "anti") && after === "join" ? "left" : undefined;
}

export function inPostgresGrammar(sql: SqlText): Buffer {
  const { tokens } = sql;
  const bytes = Buffer.from(sql.bytes);
  const replace = (first: number, last: number, text: string): void => {
    bytes.fill(" ", tokens[first].start, tokens[last].end).write(text, tokens[first].start);
  };
  const tables = tablePlaces(tokens);
  for (let index = 0; index < tokens.length; index++) {
    const unit = intervalUnitIndex(tokens, index);
    const text = unit ? `"${INTERVAL_FUNCTION}"(` : respelling(sql, index, tables.has(index));
    if (text === undefined) continue;
    if (unit) replace(unit, unit, ")");
    replace(index, isNamedParameter(tokens, index) ? ++index : index, text);
  }
  return bytes;
}
