import { columnsIn, type Expression, referenceTo } from "../../../functions/expression.ts";
import { readsOnly, staysSmall, substitute, treatsEqualKeysAlike } from "../expression-tools.ts";
import { each, type Recursion, recurse } from "../recursion.ts";
import { filter, type Relation, type StandIn } from "../relations.ts";
import { placeInJoin } from "./filter-joins.ts";
import { divide } from "./movable.ts";

type Step = Exclude<Extract<Relation, { input: Relation }>, { kind: "filter" }>;

/** Tells the conditions that give the same result below the step as above it. */
function passing(step: Step, conditions: readonly Expression[]): (condition: Expression) => boolean {
  switch (step.kind) {
    case "project":
      // A condition on a stand-in would fold to a constant, and rule out the scan that could show it to be wrong.
      if (conditions.every((condition) => staysSmall(condition, step.computed)))
        return (condition) => !columnsIn(condition).some((column: StandIn) => column.isStandIn);
      // They stop together, or a long chain of verbs would be left with a filter at each step.
      return (condition) => readsOnly(condition, { has: (column) => !step.computed.has(column) });
    case "call":
      return (condition) => readsOnly(condition, { has: (column) => column !== step.result });
    case "sort":
      return () => step.count === Infinity;
    case "limit":
      return () => false;
    default: {
      // Without keys an aggregate has a row even for no input, and a head of 0 shows a condition no key at all.
      if (step.kind === "head" ? step.count === 0 : step.keys.length === 0) return () => false;
      const keys = new Set(step.keys);
      return (condition) => readsOnly(condition, keys) && treatsEqualKeysAlike(condition);
    }
  }
}

/** Gives the rows of the relation that meet the conditions. */
function* push(relation: Relation, conditions: readonly Expression[]): Recursion<Relation> {
  switch (relation.kind) {
    case "scan":
      return filter(relation, conditions);
    case "filter":
      return yield push(relation.input, [...relation.conditions, ...conditions]);
    case "union": {
      const inputs = yield* each(relation.inputs, (input) => {
        const own = new Map(
          relation.columns.map((column, index) => [column, referenceTo(input.columns[index])]),
        );
        return push(
          input,
          conditions.map((condition) => substitute(condition, own)),
        );
      });
      return { ...relation, inputs };
    }
    case "join": {
      const { join, below, above } = placeInJoin(relation, conditions);
      const left = yield push(join.left, below.left);
      const right = yield push(join.right, below.right);
      return filter({ ...join, left, right }, above);
    }
    default: {
      const { moved, kept } = divide(conditions, passing(relation, conditions));
      const below =
        relation.kind === "project" ? moved.map((part) => substitute(part, relation.computed)) : moved;
      return filter({ ...relation, input: yield push(relation.input, below) }, kept);
    }
  }
}

/** Moves each condition as far towards the scans as it can go. */
export function pushFilters(root: Relation): Relation {
  return recurse(push(root, []));
}
