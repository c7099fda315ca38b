// The scalar functions that are always loaded, and calls of them. Workers load this file to know every operation.

// Only the planner calls these, but a worker must know them too.
import "./aggregate/operations.ts";
import "./by-entry.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Expression } from "./expression.ts";
import { foldConstants } from "./fold.ts";
import type { CallSetting, Definition, ScalarFunction } from "./operation.ts";
import { ARITHMETIC_FUNCTIONS } from "./scalar/arithmetic.ts";
import { COMPARISON_FUNCTIONS } from "./scalar/comparisons.ts";
import { LOGIC_FUNCTIONS } from "./scalar/logic.ts";
import { NESTED_FUNCTIONS } from "./scalar/nested.ts";
import { TEXT_FUNCTIONS } from "./scalar/text.ts";
import { MATCH_FUNCTIONS } from "./scalar/text-match.ts";
import { TIME_FUNCTIONS } from "./scalar/time.ts";
import { type Literal, literalOf } from "./types/constants.ts";

/** The functions that every thread has from its start. */
export const SCALAR_SECTIONS = {
  Logic: LOGIC_FUNCTIONS,
  Comparisons: COMPARISON_FUNCTIONS,
  Numbers: ARITHMETIC_FUNCTIONS,
  Text: [...TEXT_FUNCTIONS, ...MATCH_FUNCTIONS],
  Time: TIME_FUNCTIONS,
  Nested: NESTED_FUNCTIONS,
};

/** The methods of the builder. */
export type FunctionName = Extract<
  (typeof SCALAR_SECTIONS)[keyof typeof SCALAR_SECTIONS][number],
  { method: string }
>["method"];

const METHODS = Object.fromEntries(
  Object.values(SCALAR_SECTIONS)
    .flat<(readonly ScalarFunction[])[]>()
    .flatMap((entry) => (entry.method ? [[entry.method, entry.bind]] : [])),
);

export function checkArity({ arity: [least, most] }: Definition, what: string, count: number): void {
  if (count >= least && count <= most) return;
  const range = `${least} ${most === least + 1 ? "or" : "to"} ${most}`;
  const wanted = most === least ? `${least}` : most === Infinity ? `at least ${least}` : range;
  const noun = /\b1$/.test(wanted) ? "argument" : "arguments";
  throw new SpillwayError("INVALID_QUERY", `${what} takes ${wanted} ${noun}, not ${count}.`);
}

/** A call of constants is computed at once, so that it can take on the type of what it is compared with. */
export function applyFunction(
  definition: ScalarFunction,
  what: string,
  inputs: readonly Expression[],
  setting: CallSetting,
): Expression {
  checkArity(definition, what, inputs.length + Number(setting.lambda !== undefined));
  const bound = definition.bind(what, inputs, setting);
  return inputs.every(({ kind }) => kind === "constant") ? foldConstants(bound) : bound;
}

/** No method reads the clock. */
const FOR_METHODS: CallSetting = { now: () => new Date(Number.NaN) };

/** Fails with `INVALID_QUERY` if the function does not take these types. */
export function bindCall(method: FunctionName, inputs: readonly Expression[]): Expression {
  return METHODS[method](`${method}()`, inputs, FOR_METHODS);
}

/** An input of `call`. A bare value is a literal. */
export type Operand = Expression | Exclude<Literal, object>;

/** As `bindCall`, for binders that are made of other functions. */
export function call(method: FunctionName, ...operands: Operand[]): Expression {
  return bindCall(method, operands.map(inputOf));
}

/** The same, computed at once if its inputs are constants. */
export function callOrFold(method: FunctionName, ...operands: Operand[]): Expression {
  const inputs = operands.map(inputOf);
  const result = bindCall(method, inputs);
  return inputs.every(({ kind }) => kind === "constant") ? foldConstants(result) : result;
}

function inputOf(operand: Operand): Expression {
  return typeof operand === "object" && operand ? operand : literalOf(operand);
}
