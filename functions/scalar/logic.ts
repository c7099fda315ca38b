// Conditions, tests for null, and the functions that choose among their inputs.

import type { DataType } from "../../columns/types.ts";
import { FAULT_REFUSED, STATE_FAULTS, STATE_HAS_FAULTS } from "../../kernels/layout/vectors.ts";
import { allOf, anyOf, COALESCE, IS_NULL, WHEN } from "../branching.ts";
import type { Expression } from "../expression.ts";
import type { ScalarFunction } from "../operation.ts";
import { callOf, defineOperation } from "../operation.ts";
import { asCondition, asSqlCondition, unify } from "../types/coercion.ts";
import { literalOf } from "../types/constants.ts";
import { BOOL } from "../types/exact-types.ts";
import { compare, compareInSql } from "./comparisons.ts";

const NOT = defineOperation({
  name: "not",
  spark: "NOT $0",
  run: ({ kernels, to, inputs: [from], rows }) => kernels.negateBools(to.values, from.values, rows),
});

const IS_NOT_NULL = defineOperation({
  name: "isNotNull",
  spark: "$0 IS NOT NULL",
  nulls: "decides",
  run({ kernels, to, inputs: [from], rows }) {
    kernels.bothOfBools(to.values, from.validity, 0, rows);
    return false;
  },
});

function isNull(input: Expression): Expression {
  return callOf(IS_NULL, BOOL, [input], { template: "($0 is null)" });
}

function isNotNull(input: Expression): Expression {
  return callOf(IS_NOT_NULL, BOOL, [input], { template: "($0 is not null)" });
}

function not(condition: Expression): Expression {
  const testsForNull = condition.kind === "call" && condition.operation === IS_NULL.name;
  return testsForNull
    ? isNotNull(condition.inputs[0])
    : callOf(NOT, BOOL, [condition], { template: "(not $0)" });
}

function coalesce(what: string, given: readonly Expression[]): Expression {
  const inputs = unify(what, given);
  return inputs.length === 1 ? inputs[0] : callOf(COALESCE, inputs[0].type, inputs, {});
}

/** Conditions and their results in turn, and perhaps a result for all other rows. */
function when(what: string, given: readonly Expression[], toCondition = asSqlCondition): Expression {
  const inputs = given.length % 2 === 1 ? given : [...given, literalOf(null)];
  const isCondition = (index: number): boolean => index % 2 === 0 && index < inputs.length - 1;
  const results = unify(
    what,
    inputs.filter((_, index) => !isCondition(index)),
  );
  const bound = inputs.map((input, index) =>
    isCondition(index) ? toCondition(what, input) : results[index >> 1],
  );
  const branches = results.slice(1).map((_, branch) => `when $${2 * branch} then $${2 * branch + 1} `);
  return callOf(WHEN, results[0].type, bound, {
    template: `(${branches.join("")}otherwise $${inputs.length - 1})`,
  });
}

function caseOf(what: string, [subject, ...rest]: readonly Expression[]): Expression {
  const isValue = (index: number): boolean => index % 2 === 0 && index < rest.length - 1;
  return when(
    what,
    rest.map((input, index) => (isValue(index) ? compareInSql("eq", what, subject, input) : input)),
  );
}

/** The optimizer knows this shape, and joins on it by hashing. */
function isNotDistinct(what: string, [a, b]: readonly Expression[]): Expression {
  const inputs = [compareInSql("eq", what, a, b), allOf([isNull(a), isNull(b)])];
  return callOf(COALESCE, BOOL, inputs, {});
}

/** In halves, so that a long list is not a deep expression. Of equal values it is the first. */
function extreme(name: "greatest" | "least", what: string, inputs: readonly Expression[]): Expression {
  if (inputs.length === 1) return inputs[0];
  const half = Math.ceil(inputs.length / 2);
  const [a, b] = [inputs.slice(0, half), inputs.slice(half)].map((part) => extreme(name, what, part));
  const isBeaten = coalesce(what, [compare(name === "least" ? "lt" : "gt", what, b, a), isNull(a)]);
  return callOf(WHEN, a.type, [isBeaten, b, a], { template: `${name}($2, $1)` });
}

const FAIL = defineOperation<string>({
  name: "fail",
  spark: ({ detail, type }, { fail, cast }) => cast(fail("INVALID_QUERY", detail), type),
  nulls: "decides",
  run({ machine, kernels, state, to, rows }) {
    kernels.fillBytes(to.values, 0, rows * to.width);
    kernels.fillBytes(state + STATE_FAULTS, FAULT_REFUSED, rows);
    machine.setU32(state + STATE_HAS_FAULTS, 1);
    return false;
  },
});

/** An `INVALID_QUERY` with this message for any row that gets to it. `input` only keeps it from being folded. */
export function failure(message: string, type: DataType, input: Expression): Expression {
  return callOf(FAIL, type, [input], { detail: message, mayFail: true, template: "error()" });
}

export const LOGIC_FUNCTIONS = [
  {
    names: ["and"],
    syntax: "a AND b",
    arity: [1, Infinity],
    doc: "False if either is, even beside a null. A number is true unless it is 0.",
    bind: (what, inputs) => allOf(inputs.map((input) => asSqlCondition(what, input))),
  },
  {
    names: ["or"],
    syntax: "a OR b",
    arity: [1, Infinity],
    doc: "True if either is, even beside a null.",
    bind: (what, inputs) => anyOf(inputs.map((input) => asSqlCondition(what, input))),
  },
  {
    names: ["not"],
    syntax: "NOT a",
    arity: [1, 1],
    doc: "The opposite, and null for a null.",
    bind: (what, [input]) => not(asSqlCondition(what, input)),
  },
  {
    names: ["is null"],
    syntax: "a IS NULL",
    method: "isNull",
    arity: [1, 1],
    doc: "Whether there is no value.",
    bind: (_, [input]) => isNull(input),
  },
  {
    names: ["is unknown"],
    syntax: "a IS UNKNOWN",
    arity: [1, 1],
    doc: "Whether a condition is null.",
    bind: (_, [input]) => isNull(input),
  },
  {
    names: ["is true"],
    syntax: "a IS TRUE",
    arity: [1, 1],
    doc: "The condition, with false for a null.",
    bind: (what, [input]) => coalesce(what, [asSqlCondition(what, input), literalOf(false)]),
  },
  {
    names: ["is false"],
    syntax: "a IS FALSE",
    arity: [1, 1],
    doc: "Its opposite, with false for a null.",
    bind: (what, [input]) => coalesce(what, [not(asSqlCondition(what, input)), literalOf(false)]),
  },
  {
    names: ["is not distinct from"],
    syntax: "a IS NOT DISTINCT FROM b",
    arity: [2, 2],
    doc: "As `=`, but a null equals a null and nothing else.",
    bind: isNotDistinct,
  },
  {
    names: ["case"],
    syntax: "CASE WHEN c THEN x \u2026 ELSE y END",
    arity: [2, Infinity],
    doc: "The result of the first true condition. A row cannot fail in a branch that it does not take.",
    bind: (what, inputs) => when(what, inputs),
  },
  {
    names: ["case of"],
    syntax: "CASE a WHEN b THEN x \u2026 ELSE y END",
    arity: [3, Infinity],
    doc: "The result of the first value that equals `a`.",
    bind: caseOf,
  },
  {
    names: ["if"],
    arity: [3, 3],
    doc: "The second argument where the first is true, and otherwise the third.",
    bind: (what, inputs) => when(what, inputs),
  },
  {
    names: ["coalesce"],
    method: "coalesce",
    arity: [1, Infinity],
    doc: "The first argument that is not null.",
    bind: coalesce,
  },
  {
    names: ["ifnull"],
    arity: [2, 2],
    doc: "The first argument, or the second where that is null.",
    bind: coalesce,
  },
  {
    names: ["nullif"],
    arity: [2, 2],
    doc: "The first argument, or null where it equals the second.",
    bind: (what, [a, b]) => when(what, [compareInSql("eq", what, a, b), literalOf(null), a]),
  },
  {
    names: ["greatest"],
    arity: [1, Infinity],
    doc: "The greatest argument. Nulls are passed over.",
    bind: (what, inputs) => extreme("greatest", what, unify(what, inputs)),
  },
  {
    names: ["least"],
    arity: [1, Infinity],
    doc: "The least argument. Nulls are passed over.",
    bind: (what, inputs) => extreme("least", what, unify(what, inputs)),
  },
  // The builder takes no number for a condition.
  {
    names: [],
    method: "and",
    arity: [1, Infinity],
    doc: "As AND.",
    bind: (what, inputs) => allOf(inputs.map((input) => asCondition(what, input))),
  },
  {
    names: [],
    method: "or",
    arity: [1, Infinity],
    doc: "As OR.",
    bind: (what, inputs) => anyOf(inputs.map((input) => asCondition(what, input))),
  },
  {
    names: [],
    method: "not",
    arity: [1, 1],
    doc: "As NOT.",
    bind: (what, [input]) => not(asCondition(what, input)),
  },
  {
    names: [],
    method: "when",
    arity: [2, Infinity],
    doc: "As CASE.",
    bind: (what, inputs) => when(what, inputs, asCondition),
  },
  {
    names: [],
    method: "isNotNull",
    arity: [1, 1],
    doc: "As IS NOT NULL.",
    bind: (_, [input]) => isNotNull(input),
  },
] as const satisfies readonly ScalarFunction[];
