// Arithmetic. Integers give int64 and decimals as many digits as the result can have, up to 38. Only beyond those
// can they fail. With a float, both are float64.

import { type DataType, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { F64, I128 } from "../../kernels/layout/batch.ts";
import {
  ADD,
  DIVIDE,
  DIVIDE_WHOLE,
  DOWNWARDS,
  MULTIPLY,
  REMAINDER,
  SUBTRACT,
  TO_NEAREST,
  UPWARDS,
} from "../../kernels/layout/vectors.ts";
import { clamp } from "../../memory/sizes.ts";
import { describeTyped } from "../describe.ts";
import type { Call, Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import { type Binder, callOf, defineOperation, type ScalarFunction } from "../operation.ts";
import { floorOf, nearestWhole } from "../spark-spelling.ts";
import type { Pair } from "../types/coercion.ts";
import { literalAsDecimal, literalAsText, literalOf } from "../types/constants.ts";
import {
  type Bounds,
  boundsData,
  boundsOf,
  decimalOf,
  digitsIn,
  FLOAT64,
  formOf,
  INT64,
  isMoment,
  isWithin,
  powerOfTen,
  scaleOf,
  UINT64,
  wholeDigitsOf,
} from "../types/exact-types.ts";
import { INTERVAL } from "../types/interval-text.ts";
import { isSpan } from "../types/intervals.ts";
import { isList } from "../types/members.ts";
import { TIMESTAMP } from "../types/time-units.ts";
import { rangeOf, scaleDown, scaled, scaleUp, WIDEN, widen } from "../types/widen.ts";
import { CALCULATE } from "./calculate.ts";
import { asNumber, wholeNumberOption } from "./inputs.ts";
import { addInterval, diff, shifted } from "./time.ts";

const NEGATE = defineOperation<{ readonly onlyNegative: boolean }>({
  name: "negate",
  spark: ({ type, detail }, { inputs, cast }) => {
    const value = cast(inputs[0], type);
    if (type.kind !== "decimal") return `${detail.onlyNegative ? "abs" : "negative"}(${value})`;
    // Spark's own negative of a decimal is rounded to 34 digits.
    return detail.onlyNegative ? `IF(${value} < 0, 0 - ${value}, ${value})` : `0 - ${value}`;
  },
  run({ kernels, state, to, inputs: [from], detail: { onlyNegative }, rows }) {
    if (to.form === F64) kernels.negateFloats(to.values, from.values, onlyNegative, rows);
    else kernels.negateIntegers(state, to.values, from.values, from.width, onlyNegative, rows);
  },
});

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

type Calculation = (what: string, inputs: readonly Expression[]) => Expression;

function calculating(sign: string, operator: number, floatOperator = operator): Calculation {
  return (what, inputs) => {
    const operands = operandsOf(what, inputs);
    const template = `($0 ${sign} $1)`;
    const hasFloat = operands.some(({ type }) => type.kind === "float");
    return hasFloat
      ? inFloats(floatOperator, operands, template)
      : exactly(what, operator, operands, template);
  };
}

function negating(onlyNegative: boolean): Calculation {
  return (what, [given]) => {
    const input = asNumber(what, given);
    const { type } = input;
    if (type.kind === "int" && !type.signed && onlyNegative) return input;
    const particulars = { detail: { onlyNegative }, template: onlyNegative ? "abs($0)" : "(-$0)" };
    if (type.kind !== "int") return callOf(NEGATE, type, [input], particulars);
    const result = formOf(type) === I128 ? decimalOf(wholeDigitsOf(type), 0) : INT64;
    return callOf(NEGATE, result, [input], { ...particulars, mayFail: type.signed && type.bits === 64 });
  };
}

const add = calculating("+", ADD);
const mul = calculating("*", MULTIPLY);
const sub = calculating("-", SUBTRACT);
const div: Calculation = (what, inputs) => inFloats(DIVIDE, operandsOf(what, inputs), "($0 / $1)");
const intDiv = calculating("//", DIVIDE, DIVIDE_WHOLE);
const neg = negating(false);
const DAYS = literalOf("day");

/** An operator of intervals, or of two points in time that are not both dates. Unset for anything else. */
function ofTimes(sign: "+" | "-" | "*" | "/", inputs: readonly Expression[]): Expression | undefined {
  const isPoint = ({ type }: Expression): boolean =>
    isMoment(type) || type.kind === "time" || type.kind === "string";
  const spelt =
    inputs.length === 2 && inputs[0].type.kind === "timestamp" && literalAsText(inputs[1], INTERVAL);
  if (spelt) return ofTimes(sign, [inputs[0], spelt]);
  const hasSpan = inputs.some(({ type }) => isSpan(type));
  if (hasSpan && inputs.length === 2 && (sign === "+" || sign === "-")) {
    const [point, span] = sign === "+" && isSpan(inputs[0].type) ? inputs.toReversed() : inputs;
    const isShift = isPoint(point)
      ? !literalAsText(point, INTERVAL) || literalAsText(point, TIMESTAMP)
      : point.type.kind === "null";
    if (isShift) return shifted(sign, point, span, sign === "+" ? 1n : -1n);
  }
  const hasClock = inputs.some(({ type }) => type.kind === "timestamp" || type.kind === "time");
  const arePoints =
    hasClock && inputs.length === 2 && inputs.every((input) => isPoint(input) || input.type.kind === "null");
  return hasSpan || arePoints ? family("time").calculate(sign, inputs) : undefined;
}

function plus(inputs: readonly Expression[]): Expression {
  if (inputs.length === 1) return asNumber("+", inputs[0]);
  const [date, days] = inputs[1].type.kind === "date" ? inputs.toReversed() : inputs;
  return date.type.kind === "date" ? addInterval("+", [date, days, DAYS]) : add("+", inputs);
}

function minus(inputs: readonly Expression[]): Expression {
  if (inputs.length === 1) return neg("-", inputs);
  const [a, b] = inputs;
  if (a.type.kind !== "date") return sub("-", inputs);
  return b.type.kind === "date" ? diff("-", [a, b, DAYS]) : addInterval("-", [a, neg("-", [b]), DAYS]);
}

function quotient(inputs: readonly Expression[]): Expression {
  return (inputs.every(({ type }) => type.kind === "int" || type.kind === "null") ? intDiv : div)(
    "//",
    inputs,
  );
}

// Rounding. Integers and decimals stay exact, and floats stay floats.

/** The greatest power of ten that is a float. */
const MOST_FLOAT_DIGITS = 308;

/** The same kernel where it changes the value, which the optimizer must not take for a widening. */
const SCALE_UP = defineOperation({ ...WIDEN, name: "scaleUp" });

export function roundExact(
  input: Expression,
  digits: number,
  rounding: number,
  template: string,
): Expression {
  const { type } = input;
  const dropped = scaleOf(type) - digits;
  if (dropped <= 0) return input;
  const integer = formOf(type) === I128 ? UINT64 : INT64;
  const scale = Math.max(digits, 0);
  // One digit more, for 9.9 that becomes 10.
  const result = type.kind === "int" ? integer : decimalOf(wholeDigitsOf(type) + 1 + scale, scale);
  const times = (value: Expression, factor: bigint): Call => ({
    ...scaleUp(value, result, factor, "fail"),
    operation: SCALE_UP.name,
  });
  // No value has that many digits, so each becomes 0.
  if (dropped > MAX_DECIMAL_PRECISION) return { ...times(input, 0n), template };
  const rounded = scaleDown(input, result, powerOfTen(dropped), rounding, template);
  return digits >= 0 ? rounded : times(rounded, powerOfTen(-digits));
}

/** The detail is `DOWNWARDS` or `UPWARDS`. */
const WHOLE_FLOAT = defineOperation<number>({
  name: "wholeFloat",
  spark: ({ detail }, { inputs: [value] }) =>
    detail === DOWNWARDS ? floorOf(value) : `-${floorOf(`(-${value})`)}`,
  run: ({ kernels, to, inputs: [from], detail, rows }) =>
    kernels.wholeFloats(to.values, from.values, detail, rows),
});

function toWhole(name: string, rounding: number): Binder {
  return (what, [given]) => {
    const input = asNumber(what, given);
    const template = `${name}($0)`;
    if (input.type.kind !== "float") return roundExact(input, 0, rounding, template);
    return callOf(WHOLE_FLOAT, input.type, [input], { detail: rounding, template });
  };
}

const ROUND_FLOAT = defineOperation<{ readonly power: number; readonly isFraction: boolean }>({
  name: "roundFloat",
  spark: ({ detail: { power, isFraction } }, { inputs: [value], sharing }) =>
    sharing(
      `DOUBLE(${value}) ${isFraction ? "*" : "/"} ${power}D`,
      (scaled) =>
        `IF(abs(${scaled}) < ${2 ** 52}D, ${nearestWhole(scaled)} ${isFraction ? "/" : "*"} ${power}D, ${value})`,
    ),
  run: ({ kernels, to, inputs: [from], detail, rows }) =>
    kernels.roundFloats(to.values, from.values, detail.power, detail.isFraction, rows),
});

const round: Binder = (what, [given, givenDigits]) => {
  const input = asNumber(what, given);
  const known = givenDigits && foldConstants(givenDigits);
  if (known && (known.kind !== "constant" || known.value === null))
    return family("numbers").roundByRow("round", what, [input, known]);
  const digits = givenDigits ? wholeNumberOption(what, "digits", givenDigits) : 0;
  const template = givenDigits ? `round($0, ${digits})` : "round($0)";
  if (input.type.kind !== "float") return roundExact(input, digits, TO_NEAREST, template);
  const power = Number(`1e${clamp(Math.abs(digits), 0, MOST_FLOAT_DIGITS)}`);
  return callOf(ROUND_FLOAT, FLOAT64, [input], { detail: { power, isFraction: digits >= 0 }, template });
};

export const ARITHMETIC_FUNCTIONS = [
  {
    names: ["+", "add", "date_add"],
    syntax: "a + b",
    arity: [1, 2],
    doc: "The sum. A number beside a date counts days. A date plus an interval or a time is a timestamp. Two lists are joined.",
    bind: (what, inputs) =>
      inputs.length === 2 && inputs.every(isList)
        ? family("nested").concatenated(what, inputs)
        : (ofTimes("+", inputs) ?? plus(inputs)),
  },
  {
    names: ["-", "subtract"],
    syntax: "a - b",
    arity: [1, 2],
    doc: "The difference, which for two dates is in days, and for two timestamps or times an interval. `-a` is the negative.",
    bind: (_, inputs) => ofTimes("-", inputs) ?? minus(inputs),
  },
  {
    names: ["*", "multiply"],
    syntax: "a * b",
    method: "mul",
    arity: [2, 2],
    doc: "The product. Of an interval, a fraction of a month is days, and of a day hours.",
    bind: (what, inputs) => ofTimes("*", inputs) ?? mul(what, inputs),
  },
  {
    names: ["/"],
    syntax: "a / b",
    method: "div",
    arity: [2, 2],
    doc: "The quotient, as a float64, or of an interval as an interval.",
    bind: (what, inputs) => ofTimes("/", inputs) ?? div(what, inputs),
  },
  {
    names: ["//", "divide"],
    syntax: "a // b",
    arity: [2, 2],
    doc: "The quotient, without its fraction if both are integers.",
    bind: (_, inputs) => quotient(inputs),
  },
  {
    names: ["%", "mod"],
    syntax: "a % b",
    method: "mod",
    arity: [2, 2],
    doc: "The remainder, which has the sign of `a`.",
    bind: calculating("%", REMAINDER),
  },
  {
    names: ["abs"],
    method: "abs",
    arity: [1, 1],
    doc: "The number without its sign.",
    bind: negating(true),
  },
  {
    names: [],
    method: "add",
    arity: [2, 2],
    doc: "The sum of two numbers.",
    bind: add,
  },
  {
    names: [],
    method: "sub",
    arity: [2, 2],
    doc: "The difference of two numbers.",
    bind: sub,
  },
  {
    names: [],
    method: "intDiv",
    arity: [2, 2],
    doc: "The quotient of any two numbers, without its fraction.",
    bind: intDiv,
  },
  {
    names: [],
    method: "neg",
    arity: [1, 1],
    doc: "The negative.",
    bind: neg,
  },
  {
    names: ["floor"],
    method: "floor",
    arity: [1, 1],
    doc: "The nearest whole number that is no greater.",
    bind: toWhole("floor", DOWNWARDS),
  },
  {
    names: ["ceil", "ceiling"],
    method: "ceil",
    arity: [1, 1],
    doc: "The nearest whole number that is no less.",
    bind: toWhole("ceil", UPWARDS),
  },
  {
    names: ["round"],
    method: "round",
    arity: [1, 2],
    doc: "Rounds to a number of digits, by default 0. Half-way goes away from zero. A decimal keeps its scale if they vary by row.",
    bind: round,
  },
] as const satisfies readonly ScalarFunction[];
