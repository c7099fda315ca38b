import { describe } from "../../../functions/describe.ts";
import {
  type Expression,
  inputsOf,
  partsOf,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { AddedColumns } from "../added-columns.ts";
import { operationOf } from "../expression-tools.ts";
import { filter, project, type Relation, rewriteUpwards } from "../relations.ts";

/** Makes a value null for the rows that do not reach it. */
type Guard = (value: Expression) => Expression;

function hasFunction(expression: Expression): boolean {
  return partsOf(expression).some(({ kind }) => kind === "map");
}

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
    if (!hasFunction(expression)) return expression;
    const inputs: Expression[] = [];
    const innerGuard: Guard = (value) => {
      const before = choices(operationOf(expression), inputs, value);
      return guard(before.length === 0 ? value : bindCall("when", [...before, value]));
    };
    for (const input of inputsOf(expression)) inputs.push(this.hoist(input, innerGuard));
    if (expression.kind !== "map") return withInputs(expression, inputs);

    const added = new AddedColumns();
    const argument = added.columnFor(guard(inputs[0]));
    const input = added.addTo(this.relation);
    const result = { name: describe(expression), type: expression.type };
    const columns = [...this.relation.columns, result];
    this.relation = { kind: "call", input, columns, function: expression.function, argument, result };
    return referenceTo(result);
  }
}

/** Gives each `map` a relation of its own, so that no other rule can copy it. */
export function hoistFunctions(root: Relation): Relation {
  return rewriteUpwards(root, (relation) => {
    if (relation.kind === "project") {
      const hoister = new Hoister(relation.input);
      const computed = new Map(
        [...relation.computed].map(([column, value]) => [column, hoister.hoist(value)]),
      );
      return { ...relation, input: hoister.relation, computed };
    }
    if (relation.kind !== "filter" || !relation.conditions.some(hasFunction)) return relation;
    const hoister = new Hoister(relation.input);
    for (const condition of relation.conditions) {
      const hoisted = hoister.hoist(condition);
      hoister.relation = filter(hoister.relation, [hoisted]);
    }
    return project(hoister.relation, relation.columns);
  });
}
