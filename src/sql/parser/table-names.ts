// Goes by the tokens alone, so that it has an answer even for a statement that does not parse.
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { Cursor, isNameOrString } from "./cursor.ts";
import { words } from "./keywords.ts";
import type { SqlText } from "./sql-text.ts";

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
