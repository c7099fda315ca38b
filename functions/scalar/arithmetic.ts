// Integers give int64 and decimals as many digits as the result can have, up to 38. Only beyond those can
// they fail. With a float, both are float64.
import { type DataType, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { I128 } from "../../kernels/layout/storage.ts";
import { ADD, DIVIDE, DIVIDE_WHOLE, MULTIPLY, REMAINDER, SUBTRACT } from "../../kernels/layout/vectors.ts";
import { describeTyped } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { callOf, wrongType } from "../operation.ts";
import { CALCULATE } from "../operations/numbers.ts";
import type { Pair } from "../types/coercion.ts";
import { literalAsDecimal } from "../types/constants.ts";
import {
  type Bounds,
  boundsData,
  boundsOf,
  decimalOf,
  digitsIn,
  FLOAT64,
  INT64,
  isMoment,
  isNumber,
  isWithin,
  powerOfTen,
  scaleOf,
  UINT64,
} from "../types/exact-types.ts";
import { formOf } from "../types/form.ts";
import { rangeOf, scaled, widen } from "../types/widen.ts";
import type { Binder } from "./binder.ts";

/** A null of no type becomes one of int64. */
export function asNumber(what: string, input: Expression): Expression {
  if (input.type.kind === "null") return widen(input, INT64);
  if (isNumber(input.type)) return input;
  throw wrongType(
    what,
    "numbers",
    input,
    isMoment(input.type) ? "Use addInterval() or diff()." : "Use cast().",
  );
}

function operandsOf(what: string, [a, b]: readonly Expression[]): Pair {
  const beside = (input: Expression, other: Expression): Expression =>
    (other.type.kind === "decimal" ? literalAsDecimal(input) : undefined) ?? asNumber(what, input);
  return [beside(a, b), beside(b, a)];
}

function rangeOfResult(operator: number, a: Bounds, b: Bounds): Bounds {
  if (operator === ADD) return { least: a.least + b.least, greatest: a.greatest + b.greatest };
  if (operator === SUBTRACT) return { least: a.least - b.greatest, greatest: a.greatest - b.least };
  const candidates =
    operator === MULTIPLY
      ? [a.least * b.least, a.least * b.greatest, a.greatest * b.least, a.greatest * b.greatest]
      : [a.least, a.greatest, 0n, ...(operator === DIVIDE && b.least < 0n ? [-a.least, -a.greatest] : [])];
  const sorted = candidates.sort((x, y) => (x < y ? -1 : 1));
  return { least: sorted[0], greatest: sorted[sorted.length - 1] };
}

/** uint64 stays so beside another integer that cannot be negative, and is a decimal beside one that can. */
function integerType(operands: Pair): DataType | undefined {
  if (operands.some(({ type }) => type.kind !== "int")) return undefined;
  if (operands.every(({ type }) => formOf(type) !== I128)) return INT64;
  return operands.every((operand) => rangeOf(operand).least >= 0n) ? UINT64 : undefined;
}

function atScale(operand: Expression, scale: number): Expression {
  const added = scale - scaleOf(operand.type);
  if (added === 0) return operand;
  return widen(operand, decimalOf(digitsIn(scaled(rangeOf(operand), powerOfTen(added))), scale));
}

function exactly(what: string, operator: number, operands: Pair, template: string): Expression {
  const [first, second] = operands.map(({ type }) => scaleOf(type));
  const scale = operator === MULTIPLY ? first + second : Math.max(first, second);
  if (scale > MAX_DECIMAL_PRECISION) {
    const product = operands.map(describeTyped).join(" and ");
    throw new SpillwayError(
      "INVALID_QUERY",
      `${what} of ${product} would have ${scale} digits after the point, and a decimal has at most ${MAX_DECIMAL_PRECISION}. Use round() or cast() first.`,
    );
  }
  const [a, b] = operator === MULTIPLY ? operands : operands.map((operand) => atScale(operand, scale));
  const range = rangeOfResult(operator, rangeOf(a), rangeOf(b));
  // No narrower than its operands, since the kernels for 64 bits read no more than that.
  const digits = Math.max(
    digitsIn(range),
    ...[a, b].map(({ type }) => (formOf(type) === I128 ? digitsIn(boundsOf(type)) : 0)),
  );
  const type = integerType(operands) ?? decimalOf(digits, operator === DIVIDE ? 0 : scale);
  const mayOverflow = !isWithin(range, boundsOf(type));
  const divisor = rangeOf(b);
  const mayDivideByZero = operator >= DIVIDE && divisor.least <= 0n && divisor.greatest >= 0n;
  return callOf(CALCULATE, type, [a, b], {
    detail: operator,
    data: mayOverflow && formOf(type) === I128 ? boundsData(type) : undefined,
    mayFail: mayOverflow || mayDivideByZero,
    template,
  });
}

function inFloats(operator: number, operands: Pair, template: string): Expression {
  const inputs = operands.map((operand) => widen(operand, FLOAT64));
  return callOf(CALCULATE, FLOAT64, inputs, {
    detail: operator,
    mayFail: operator === DIVIDE_WHOLE,
    template,
  });
}

function calculating(sign: string, operator: number, floatOperator = operator): Binder {
  return (what, inputs) => {
    const operands = operandsOf(what, inputs);
    const template = `($0 ${sign} $1)`;
    const hasFloat = operands.some(({ type }) => type.kind === "float");
    return hasFloat
      ? inFloats(floatOperator, operands, template)
      : exactly(what, operator, operands, template);
  };
}

export const ARITHMETIC_FUNCTIONS = {
  add: calculating("+", ADD),
  sub: calculating("-", SUBTRACT),
  mul: calculating("*", MULTIPLY),
  div: (what, inputs) => inFloats(DIVIDE, operandsOf(what, inputs), "($0 / $1)"),
  intDiv: calculating("//", DIVIDE, DIVIDE_WHOLE),
  mod: calculating("%", REMAINDER),
} satisfies Record<string, Binder>;
