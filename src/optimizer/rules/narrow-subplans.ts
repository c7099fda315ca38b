import { allOf, anyOf } from "../../../functions/branching.ts";
import {
  type Expression,
  mayFail,
  readsOnly,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import {
  filter,
  type LogicalPlan,
  limit,
  type Reference,
  type Relation,
  type Subplan,
} from "../../logical/relation.ts";
import { childrenOf, descend, type Recursion, sharedInOrder } from "../../logical/walk.ts";

/** Keeps no row of a shared subplan that all of its readers would filter out, or stop short of. */
export function* narrowSubplans(plan: LogicalPlan): Recursion<LogicalPlan> {
  const ordered = sharedInOrder(plan);
  if (ordered.length === 0) return plan;
  const uses = new Map<number, Use[]>();
  for (const { relation } of [plan.main, ...ordered.map(([, subplan]) => subplan)])
    yield* descend(findUses(relation, { rows: Infinity, conditions: [] }, uses));
  const narrowed = ordered.map(([id, subplan]): [number, Subplan] => {
    const readers = uses.get(id) ?? [];
    const wanted = readers.map((use) => conditionsOf(use, subplan));
    const relation = wanted.every((conditions) => conditions.length > 0)
      ? filter(subplan.relation, [anyOf(wanted.map(allOf))])
      : limit(
          subplan.relation,
          readers.reduce((most, { rows }) => Math.max(most, rows), 0),
        );
    return [id, { ...subplan, relation }];
  });
  return { main: plan.main, shared: new Map(narrowed) };
}

/** What one reader takes of a subplan: its first rows, or those that meet some conditions. */
interface Use {
  readonly reference: Reference;
  readonly rows: number;
  readonly conditions: readonly Expression[];
}

function* findUses(
  relation: Relation,
  above: Omit<Use, "reference">,
  uses: Map<number, Use[]>,
): Recursion<void> {
  if (relation.kind === "reference") {
    const known = uses.get(relation.subplan) ?? [];
    uses.set(relation.subplan, known);
    known.push({ reference: relation, ...above });
  }
  const own = {
    rows:
      relation.kind === "limit"
        ? relation.offset + relation.count
        : relation.kind === "compute"
          ? above.rows
          : Infinity,
    conditions: relation.kind === "filter" ? relation.conditions : [],
  };
  for (const child of childrenOf(relation)) yield* descend(findUses(child, own, uses));
}

/** On the subplan's own columns. The reader keeps its filter, which is where any of them may fail. */
function conditionsOf({ reference, conditions }: Use, { outputs }: Subplan): Expression[] {
  const substitute = substituter({
    get(column) {
      const output = outputs.get(reference.columns.get(column) ?? -1);
      return output && referenceTo(output);
    },
  });
  return conditions.filter((part) => !mayFail(part) && readsOnly(part, reference.columns)).map(substitute);
}
