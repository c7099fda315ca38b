// Goes by the tokens alone, so that it has an answer even for a statement that does not parse.
import { closingIndex, tablePlaces } from "./dialect.ts";
import { type SqlText, spellingOf, type Token } from "./sql-text.ts";

/** If the token is the name of a query of WITH, the index of the bracket that ends that query. */
function endOfNamedQuery(tokens: readonly Token[], index: number): number | undefined {
  if (!["with", "recursive", ","].includes(tokens[index - 1]?.word)) return undefined;
  let next = tokens[index + 1]?.word === "(" ? closingIndex(tokens, index + 1) + 1 : index + 1;
  if (tokens[next++]?.word !== "as") return undefined;
  while (["not", "materialized"].includes(tokens[next]?.word)) next++;
  return tokens[next]?.word === "(" ? closingIndex(tokens, next) : undefined;
}

/** The names that stand where a table does, in lower case, other than those that WITH has given by then. */
export function tableNamesIn({ tokens }: SqlText): Set<string> {
  const places = tablePlaces(tokens);
  const hiddenAfter = new Map<string, number>();
  const names = new Set<string>();
  for (const [index, token] of tokens.entries()) {
    const name = spellingOf(token).toLowerCase();
    const end = endOfNamedQuery(tokens, index);
    if (end !== undefined && !hiddenAfter.has(name)) hiddenAfter.set(name, end);
    const isTable = places.has(index) || tokens[index - 1]?.word === "table";
    if (isTable && index < (hiddenAfter.get(name) ?? Infinity)) names.add(name);
  }
  return names;
}
