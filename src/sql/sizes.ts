// What is named once and used twice is written out twice, so a short query can stand for an enormous plan.
import { MOST_LEVELS } from "../builder/size.ts";
import { inputsOf, type PlanNode } from "../plan/nodes.ts";
import { each, type Recursion, recurse } from "../plan/recursion.ts";
import type { SqlText } from "./syntax/sql-text.ts";
import { placeOf } from "./syntax/tree.ts";
import type { Term } from "./terms/term.ts";

/** How many more there may be than the text has tokens. */
const SPARE_PARTS = 200_000;
const SPARE_READS = 10_000;

const termSizes = new WeakMap<Term, { readonly parts: number; readonly depth: number }>();
const readCounts = new WeakMap<PlanNode, number>();

/** Literals are not counted, since a parameter may bring any number of them. */
function sizeOf(term: Term): { parts: number; depth: number } {
  if (term.kind === "literal") return { parts: 0, depth: 0 };
  const size =
    termSizes.get(term) ??
    term.inputs
      .map(sizeOf)
      .reduce(
        (own, { parts, depth }) => ({ parts: own.parts + parts, depth: Math.max(own.depth, depth + 1) }),
        { parts: 1, depth: 0 },
      );
  termSizes.set(term, size);
  return size;
}

export function tooDeep(sql: SqlText, place: number): Error {
  return sql.error(place, `An expression is nested more than ${MOST_LEVELS} deep.`);
}

export function checkTermSize(sql: SqlText, term: Term): void {
  const { parts, depth } = sizeOf(term);
  if (depth > MOST_LEVELS) throw tooDeep(sql, term.place);
  if (parts > sql.tokens.length + SPARE_PARTS)
    throw sql.error(
      term.place,
      "This is too large once the parts that it repeats are written out. Compute them in a subquery.",
    );
}

function* readsIn(node: PlanNode): Recursion<number> {
  const known = readCounts.get(node);
  if (known !== undefined) return known;
  const count = (yield* each(inputsOf(node), readsIn)).reduce((sum, reads) => sum + reads, 0) || 1;
  readCounts.set(node, count);
  return count;
}

export function checkPlanSize(sql: SqlText, select: object, node: PlanNode): void {
  const reads = recurse(readsIn(node));
  if (reads > sql.tokens.length + SPARE_READS)
    throw sql.error(
      placeOf(select),
      `This would read ${reads} tables, since a query runs once for each use. Write a part of it to a file first.`,
    );
}
