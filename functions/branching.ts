// The operations that choose among their inputs. Casts, functions and the optimizer all build on them.

import { WHERE_NOT_FALSE, WHERE_NOT_TRUE, WHERE_NULL, WHERE_TRUE } from "../kernels/layout/vectors.ts";
import { type Column, type Expression, mayFail, readsOnly } from "./expression.ts";
import { callOf, defineOperation, type Invocation, type Operation, type Vector } from "./operation.ts";
import { constantOf } from "./types/constants.ts";
import { BOOL } from "./types/exact-types.ts";

function connective(name: string, decisive: boolean): Operation {
  return defineOperation({
    name,
    // Spark takes a bare AND or OR apart, and may then compute its second input for any row.
    spark: ({ inputs }, { inputs: [a, b] }) =>
      mayFail(inputs[1])
        ? `CASE WHEN ${a} = ${decisive} THEN ${decisive} ELSE ${a} ${name} ${b} END`
        : `${a} ${name} ${b}`,
    nulls: "decides",
    run({ kernels, to, inputs: [a, b], rows }) {
      kernels.connectBools(
        to.values,
        to.validity,
        a.values,
        a.validity,
        b.values,
        b.validity,
        decisive,
        rows,
      );
      return a.validity !== 0 || b.validity !== 0;
    },
    guard: { goesOn: decisive ? WHERE_NOT_TRUE : WHERE_NOT_FALSE },
  });
}

export const AND = connective("and", false);

export const OR = connective("or", true);

export const IS_NULL = defineOperation({
  name: "isNull",
  spark: "$0 IS NULL",
  nulls: "decides",
  run({ kernels, to, inputs: [from], rows }) {
    kernels.negateBools(to.values, from.validity, rows);
    return false;
  },
});

function startWith({ kernels, to, rows }: Invocation<undefined>, from: Vector): void {
  kernels.copyBytes(to.values, from.values, rows * to.width);
  kernels.bothOfBools(to.validity, from.validity, 0, rows);
}

function overwrite({ kernels, to, spare, rows }: Invocation<undefined>, from: Vector): void {
  kernels.overwriteChosen(to.values, to.validity, from.values, from.validity, to.width, spare, rows);
}

/** Its inputs are conditions and their results in turn, and last the result for all other rows. */
export const WHEN = defineOperation({
  name: "when",
  spark: (_, { inputs }) => {
    const branches = inputs
      .slice(0, -1)
      .map((input, place) => `${place % 2 === 0 ? "WHEN" : "THEN"} ${input}`);
    return `CASE ${branches.join(" ")} ELSE ${inputs.at(-1)} END`;
  },
  nulls: "decides",
  run(invocation) {
    const { kernels, inputs, spare, rows } = invocation;
    startWith(invocation, inputs[inputs.length - 1]);
    // From the last branch to the first, so that the first true condition wins.
    for (let branch = inputs.length - 3; branch >= 0; branch -= 2) {
      kernels.bothOfBools(spare, inputs[branch].values, inputs[branch].validity, rows);
      overwrite(invocation, inputs[branch + 1]);
    }
    return inputs.some(({ validity }) => validity !== 0);
  },
  guard: { goesOn: WHERE_NOT_TRUE, takes: WHERE_TRUE },
});

export const COALESCE = defineOperation({
  name: "coalesce",
  spark: (_, { inputs }) => `coalesce(${inputs.join(", ")})`,
  nulls: "decides",
  run(invocation) {
    const { kernels, inputs, to, spare, rows } = invocation;
    startWith(invocation, inputs[0]);
    for (const input of inputs.slice(1)) {
      kernels.negateBools(spare, to.validity, rows);
      overwrite(invocation, input);
    }
    return inputs.every(({ validity }) => validity !== 0);
  },
  guard: { goesOn: WHERE_NULL },
});

/** One that comes again decides nothing, and is left out. */
function termsOf(connective: string, condition: Expression, seen = new Set<Expression>()): Expression[] {
  if (seen.has(condition)) return [];
  seen.add(condition);
  if (condition.kind !== "call" || condition.operation !== connective) return [condition];
  return condition.inputs.flatMap((input) => termsOf(connective, input, seen));
}

/** The conditions that must all be true, in their order. */
export function conjunctsOf(condition: Expression): Expression[] {
  return termsOf(AND.name, condition);
}

export function disjunctsOf(condition: Expression): Expression[] {
  return termsOf(OR.name, condition);
}

/** As a balanced tree, so that a long list is not a deep one. */
function connect(connective: Operation, conditions: readonly Expression[]): Expression {
  if (conditions.length <= 1) return conditions[0] ?? constantOf(BOOL, connective === AND);
  const half = Math.ceil(conditions.length / 2);
  const inputs = [conditions.slice(0, half), conditions.slice(half)].map((part) => connect(connective, part));
  return callOf(connective, BOOL, inputs, { template: `($0 ${connective.name} $1)` });
}

export function allOf(conditions: readonly Expression[]): Expression {
  return connect(AND, conditions);
}

export function anyOf(conditions: readonly Expression[]): Expression {
  return connect(OR, conditions);
}

/** What an OR asks of some of its columns, whichever branch holds. */
export function impliedFor(columns: Pick<ReadonlySet<Column>, "has">, condition: Expression): Expression[] {
  const branches = disjunctsOf(condition).map((branch) =>
    conjunctsOf(branch).filter((part) => readsOnly(part, columns) && !mayFail(part)),
  );
  return branches.length > 1 && branches.every((branch) => branch.length > 0)
    ? [anyOf(branches.map(allOf))]
    : [];
}
