import { describe } from "../../../functions/describe.ts";
import {
  type Expression,
  hasMapping,
  inputsOf,
  newColumn,
  operationOf,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { AddedColumns } from "../../logical/added-columns.ts";
import { compute, filter, type Relation } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Makes a value null for the rows that do not reach it. */
type Guard = (value: Expression) => Expression;

/** The inputs of a `when` that gives `value` for the rows that the `earlier` inputs of an operation leave open. */
function choices(
  operation: string | undefined,
  earlier: readonly Expression[],
  value: Expression,
): Expression[] {
  const unless = (conditions: readonly Expression[]): Expression[] =>
    conditions.flatMap((condition) => [condition, { kind: "constant", type: value.type, value: null }]);
  switch (operation) {
    case "or":
      return unless(earlier);
    case "and":
      return unless(earlier.map((input) => bindCall("not", [input])));
    case "coalesce":
      return unless(earlier.map((input) => bindCall("isNotNull", [input])));
    case "when": {
      const passedOver = earlier.filter((_, index) => index % 2 === 0 && index + 1 < earlier.length);
      return [...unless(passedOver), ...(earlier.length % 2 === 1 ? earlier.slice(-1) : [])];
    }
    default:
      return [];
  }
}

/** Stacks a call on a relation for each function that it takes out of an expression. */
class Hoister {
  relation: Relation;

  constructor(input: Relation) {
    this.relation = input;
  }

  hoist(expression: Expression, guard: Guard = (value) => value): Expression {
    if (!hasMapping(expression)) return expression;
    const inputs: Expression[] = [];
    const innerGuard: Guard = (value) => {
      const before = choices(operationOf(expression), inputs, value);
      return guard(before.length === 0 ? value : bindCall("when", [...before, value]));
    };
    for (const input of inputsOf(expression)) inputs.push(this.hoist(input, innerGuard));
    if (expression.kind !== "map") return withInputs(expression, inputs);

    const added = new AddedColumns();
    const argument = added.columnFor(guard(inputs[0]));
    const result = newColumn(describe(expression), expression.type);
    this.relation = {
      kind: "call",
      input: added.addTo(this.relation),
      function: expression.function,
      argument,
      result,
    };
    return referenceTo(result);
  }
}

function hoistFrom(relation: Relation): Relation {
  if (relation.kind === "compute") {
    const hoister = new Hoister(relation.input);
    const computed = new Map([...relation.computed].map(([column, value]) => [column, hoister.hoist(value)]));
    return compute(hoister.relation, computed);
  }
  if (relation.kind !== "filter" || !relation.conditions.some(hasMapping)) return relation;
  const hoister = new Hoister(relation.input);
  for (const condition of relation.conditions) {
    const hoisted = hoister.hoist(condition);
    hoister.relation = filter(hoister.relation, [hoisted]);
  }
  return hoister.relation;
}

/** Gives each `map` a relation of its own, so that no other rule can copy it. */
export const hoistFunctions = forEachTree((root) => rewriteUpwards(root, hoistFrom));
