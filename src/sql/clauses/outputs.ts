import type { Node, ResTarget } from "libpg-query";
import { beginsClause, closingIndex } from "../syntax/dialect.ts";
import { type SqlText, spellingOf, type Token } from "../syntax/sql-text.ts";
import { placeOf } from "../syntax/tree.ts";
import { positionIn } from "../terms/constants.ts";
import { isStar, pathOf, termOf } from "../terms/expressions.ts";
import { matching, type Names } from "../terms/names.ts";
import type { Term } from "../terms/term.ts";

/** A column of a SELECT's result. */
export interface Output {
  readonly name: string;
  readonly term: Term;
  readonly isFromStar?: boolean;
}

/** The tokens of the item of a select list that begins at a place. */
function itemTokens({ tokens }: SqlText, first: number): readonly Token[] {
  let end = first;
  for (; end < tokens.length; end++) {
    const { word } = tokens[end];
    if (beginsClause(tokens, end) || word === "," || word === ")" || word === ";") break;
    if (word === "(" || word === "[") end = closingIndex(tokens, end);
  }
  return tokens.slice(first, end);
}

/** A column keeps its table's spelling. Any other expression is named as it was written. */
function nameOf(names: Names, { name, val, location = 0 }: ResTarget): string {
  const { sql } = names.context;
  const tokens = itemTokens(sql, sql.indexAt(location));
  if (name !== undefined) return spellingOf(tokens[tokens.length - 1]);
  const found = val && "ColumnRef" in val ? names.find(location, pathOf(sql, val.ColumnRef)) : undefined;
  if (found) return found.fields.at(-1) ?? found.column.name;
  const text = tokens
    .map((token, index) => (token.start > tokens[index - 1]?.end ? ` ${token.text}` : token.text))
    .join("");
  return /^count ?\( ?\* ?\)$/i.test(text) ? "count_star()" : text;
}

/** Whether the list is `*` and nothing else. */
export function isLoneStar(targets: readonly Node[]): boolean {
  const value = targets.length === 1 && "ResTarget" in targets[0] ? targets[0].ResTarget.val : undefined;
  return (
    value !== undefined &&
    "ColumnRef" in value &&
    value.ColumnRef.fields?.length === 1 &&
    isStar(value.ColumnRef)
  );
}

export async function outputsOf(names: Names, targets: readonly Node[]): Promise<Output[]> {
  const outputs: Output[] = [];
  for (const node of targets) {
    const target: ResTarget = "ResTarget" in node ? node.ResTarget : {};
    const { val = node, location = 0 } = target;
    if ("ColumnRef" in val && isStar(val.ColumnRef)) {
      const path = pathOf(names.context.sql, val.ColumnRef);
      if (target.name !== undefined) throw names.context.sql.unsupported(location, "An alias for *");
      for (const { name, term } of names.star(location, path.length > 0 ? path.join(".") : undefined))
        outputs.push({ name, term: { ...term, place: location }, isFromStar: true });
    } else {
      const output = { term: await termOf(names, val), name: nameOf(names, target) };
      outputs.push(output);
      if (target.name !== undefined) names.aliases.push({ ...output, table: undefined });
    }
  }
  return outputs;
}

/** For a bare name: the last alias that has it, or else the only column of the result that does. */
function outputNamedBy(names: Names, outputs: readonly Output[], node: Node): Term | undefined {
  if (!("ColumnRef" in node) || isStar(node.ColumnRef)) return undefined;
  const path = pathOf(names.context.sql, node.ColumnRef);
  if (path.length !== 1) return undefined;
  const named = matching(outputs, path[0], ({ name }) => name);
  return (names.alias(path[0]) ?? (named.length === 1 ? named[0] : undefined))?.term;
}

/** A key of GROUP BY, ORDER BY or DISTINCT ON: a position in the result, or an expression. */
export async function keyOf(
  names: Names,
  outputs: readonly Output[],
  node: Node,
  prefers: "outputs" | "inputs",
): Promise<Term> {
  const { sql } = names.context;
  const position = positionIn(node);
  if (position !== undefined) {
    if (position >= 1 && position <= outputs.length) return outputs[position - 1].term;
    if (outputs.some(({ isFromStar }) => isFromStar)) await names.confirm();
    throw sql.error(placeOf(node), `There is no column ${position}: the result has ${outputs.length}.`);
  }
  if (prefers === "outputs" && "A_Const" in node)
    throw sql.error(
      placeOf(node),
      "A constant orders nothing. A column's name goes in double quotes, or in none.",
    );
  const output = prefers === "outputs" ? outputNamedBy(names, outputs, node) : undefined;
  return output ?? termOf(names, node);
}
