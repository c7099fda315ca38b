// Functions of real numbers. As in IEEE 754, one that has no result gives NaN or an infinity.

import { isDeepStrictEqual } from "node:util";
import type { DataType } from "../../../columns/types.ts";
import { MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import { I128 } from "../../../kernels/layout/batch.ts";
import { DOWNWARDS, UPWARDS } from "../../../kernels/layout/vectors.ts";
import { clamp } from "../../../memory/sizes.ts";
import { defineByRow, RowFault, readInteger, readNumber } from "../../by-row.ts";
import type { Call, Expression } from "../../expression.ts";
import { foldConstants, knownValue } from "../../fold.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { roundExact } from "../../scalar/arithmetic.ts";
import { asCount, asFloat, asNumber, signature, writtenAs } from "../../scalar/inputs.ts";
import type { Spelling } from "../../spark-spelling.ts";
import { fitted, floorOf, INFINITY, ifNoneNull, nearestWhole, within } from "../../spark-spelling.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import {
  BOOL,
  boundsOf,
  decimalOf,
  FLOAT64,
  formOf,
  INT64,
  isMoment,
  isWithin,
  powerOfTen,
  scaleOf,
  UINT64,
  wholeDigitsOf,
} from "../../types/exact-types.ts";

export const INT8: DataType = { kind: "int", bits: 8, signed: true };

/** For floats and their bits. */
const scratch = new DataView(new ArrayBuffer(8));

/** The runtime's own mathematics over a vector of one or two floats a row. */
function ofFloats(
  name: string,
  compute: (x: number, y: number) => number,
  spark?: Spelling<undefined>,
): (what: string, inputs: readonly Expression[]) => Call {
  const operation = defineOperation({
    name,
    spark,
    run({ machine: { view }, to, inputs, rows }) {
      const [x, y = x] = inputs.map(({ values }) => values);
      for (let at = 0; at < 8 * rows; at += 8)
        view.setFloat64(
          to.values + at,
          compute(view.getFloat64(x + at, true), view.getFloat64(y + at, true)),
          true,
        );
    },
  });
  return signature(operation, [asFloat], FLOAT64, {});
}

function unary(name: string, doc: string, compute: (x: number) => number, spark?: string): ScalarFunction {
  return { names: [name], arity: [1, 1], doc, bind: ofFloats(name, compute, spark) };
}

/** From here on, five terms of Stirling's series give every digit. */
const STIRLING_FROM = 20;
/** The greatest number whose gamma is a float is just below this. */
const GAMMA_END = 172;

function stirlingSeries(x: number): number {
  const z = 1 / (x * x);
  return (1 / 12 - z * (1 / 360 - z * (1 / 1260 - z * (1 / 1680 - z / 1188)))) / x;
}

/** Of pi times x, and exactly 0 for a whole number. */
function sineOfTurns(x: number): number {
  const whole = Math.round(x);
  return Math.sin(Math.PI * (x - whole)) * (whole % 2 === 0 ? 1 : -1);
}

function gamma(x: number): number {
  if (x < 0) return Number.isInteger(x) ? Number.NaN : Math.PI / (sineOfTurns(x) * gamma(1 - x));
  if (x >= GAMMA_END) return Infinity;
  let product = 1;
  if (Number.isInteger(x) && x > 0) {
    for (let factor = 2; factor < x; factor++) product *= factor;
    return product;
  }
  let shifted = x;
  for (; shifted < STIRLING_FROM; shifted++) product *= shifted;
  // In two halves, since the whole power overflows before the result does.
  const half = shifted ** (shifted / 2 - 0.25);
  return (
    (Math.sqrt(2 * Math.PI) * Math.exp(stirlingSeries(shifted)) * (half / Math.exp(shifted)) * half) / product
  );
}

function logGamma(x: number): number {
  if (Math.abs(x) === Infinity) return Infinity;
  if (Math.abs(x) < Number.EPSILON) return -Math.log(Math.abs(x));
  if (x < 0) return Math.log(Math.PI / Math.abs(sineOfTurns(x))) - logGamma(1 - x);
  if (x < STIRLING_FROM) return Math.log(gamma(x));
  return (x - 0.5) * (Math.log(x) - 1) + (Math.log(2 * Math.PI) - 1) / 2 + stirlingSeries(x);
}

function neighbour(x: number, towards: number, isSingle: boolean): number {
  if (x === towards) return towards;
  if (Number.isNaN(x) || Number.isNaN(towards)) return Number.NaN;
  if (x === 0) return Math.sign(towards) * (isSingle ? 2 ** -149 : Number.MIN_VALUE);
  const step = x < towards === x > 0 ? 1 : -1;
  if (isSingle) {
    scratch.setFloat32(0, x);
    scratch.setInt32(0, scratch.getInt32(0) + step);
    return scratch.getFloat32(0);
  }
  scratch.setFloat64(0, x);
  scratch.setBigInt64(0, scratch.getBigInt64(0) + BigInt(step));
  return scratch.getFloat64(0);
}

const nextDouble = ofFloats("nextDouble", (x, towards) => neighbour(x, towards, false));
const nextSingle = ofFloats("nextSingle", (x, towards) => neighbour(x, towards, true));

const nextAfter: Binder = (what, inputs) => {
  const isSingle =
    inputs[0].type.kind === "float" &&
    inputs[0].type.bits === 32 &&
    !isDeepStrictEqual(inputs[1].type, FLOAT64);
  return isSingle ? { ...nextSingle(what, inputs), type: inputs[0].type } : nextDouble(what, inputs);
};

const SIGN_BIT = defineByRow(
  "signbit",
  [readNumber],
  () => (x) => x < 0 || Object.is(x, -0),
  "$0 < 0 OR pow($0, -1) < 0",
);

/** NaN equals itself and is above infinity. A date or a timestamp is always finite. */
function comparingSize(
  comparison: "eq" | "lt",
  bound: number,
): (what: string, inputs: readonly Expression[]) => Expression {
  return (what, [input]) => {
    const size = isMoment(input.type)
      ? bindCall("when", [bindCall("isNotNull", [input]), constantOf(FLOAT64, 0), constantOf(FLOAT64, null)])
      : bindCall("abs", [asFloat(what, input)]);
    return bindCall(comparison, [size, constantOf(FLOAT64, bound)]);
  };
}

const isNotANumber = comparingSize("eq", Number.NaN);

const sign: Binder = (what, [given]) => {
  const input = asNumber(what, given);
  const [zero, unknown] = [constantOf(INT8, 0n), constantOf(INT8, null)];
  const is = (comparison: "gt" | "lt" | "eq"): Expression => bindCall(comparison, [input, literalOf(0)]);
  const ofNaN = input.type.kind === "float" ? [isNotANumber(what, [input]), zero] : [];
  return bindCall("when", [
    ...ofNaN,
    is("gt"),
    constantOf(INT8, 1n),
    is("lt"),
    constantOf(INT8, -1n),
    is("eq"),
    zero,
    unknown,
  ]);
};

/** Whether a number goes away from zero, given twice its remainder less the unit, and whether it would otherwise be odd. */
const GOES_UP = {
  round: (excess: number) => excess >= 0,
  round_even: (excess: number, isOdd: boolean) => excess > 0 || (excess === 0 && isOdd),
  trunc: () => false,
};

type Rounding = keyof typeof GOES_UP;

function roundingFloats(rounding: Rounding): ReturnType<typeof ofFloats> {
  const powers = Array.from({ length: 310 }, (_, exponent) => Number(`1e${exponent}`));
  return ofFloats(
    `${rounding} of floats`,
    (x, digits) => {
      const unit = powers[Math.min(Math.abs(digits), powers.length - 1)];
      const size = digits < 0 ? Math.abs(x) / unit : Math.abs(x) * unit;
      if (!Number.isFinite(size)) return x;
      const below = Math.floor(size);
      const whole =
        Math.sign(x) * (below + Number(GOES_UP[rounding](2 * (size - below) - 1, below % 2 === 1)));
      return digits >= 0 ? whole / unit : whole && whole * unit;
    },
    (_, { inputs: [x, digits], sharing }) => {
      const unit = `DOUBLE('1e' || ${within(`abs(${digits})`, powers.length - 1)})`;
      const whole = (size: string): string =>
        ({ round: nearestWhole(size), round_even: `rint(${size})`, trunc: floorOf(size) })[rounding];
      const sized = sharing(
        `IF(${digits} < 0, abs(${x}) / ${unit}, abs(${x}) * ${unit})`,
        (size) =>
          `CASE WHEN ${size} >= ${INFINITY} THEN ${x} WHEN ${digits} >= 0 OR ${whole(size)} = 0 THEN signum(${x}) * ${whole(size)} / ${unit} ELSE signum(${x}) * ${whole(size)} * ${unit} END`,
      );
      return ifNoneNull({ inputs: [digits] }, sized);
    },
  );
}

const FLOAT_ROUNDINGS = {
  round: roundingFloats("round"),
  round_even: roundingFloats("round_even"),
  trunc: roundingFloats("trunc"),
};

const ROUND_EXACT = defineByRow(
  "roundExact",
  [readInteger, readNumber],
  ({ rounding, scale, type }: { rounding: Rounding; scale: number; type: DataType }) => {
    const bounds = boundsOf(type);
    return (value, digits) => {
      const unit = powerOfTen(clamp(scale - digits, 0, MAX_DECIMAL_PRECISION + 1));
      const size = value < 0n ? -value : value;
      const goesUp = GOES_UP[rounding](Number(2n * (size % unit) - unit), (size / unit) % 2n === 1n);
      const rounded =
        ((size / unit + BigInt(goesUp)) * (value < 0n ? -unit : unit)) / powerOfTen(scale - scaleOf(type));
      return isWithin({ least: rounded, greatest: rounded }, bounds) ? rounded : RowFault.OVERFLOW;
    };
  },
  ({ type, inputs: [, digits], detail }, spark) => {
    const known = knownValue(digits);
    if (
      detail.rounding !== "round_even" ||
      typeof known !== "number" ||
      Math.abs(known) > MAX_DECIMAL_PRECISION
    )
      return undefined;
    return fitted(`bround(${spark.inputs[0]} + 0BD, ${known})`, type, spark);
  },
);

/** The digits may vary by row, and a decimal then keeps its scale. */
export function roundByRow(
  rounding: Rounding,
  what: string,
  [given, givenDigits = literalOf(0)]: readonly Expression[],
): Expression {
  const input = asNumber(what, given);
  const digits = foldConstants(asCount(what, givenDigits));
  if (input.type.kind === "float") return FLOAT_ROUNDINGS[rounding](what, [input, digits]);
  const known = digits.kind === "constant" && digits.value !== null ? Number(digits.value) : undefined;
  if (rounding === "trunc" && known !== undefined) {
    const [upwards, downwards] = [UPWARDS, DOWNWARDS].map((way) =>
      roundExact(input, known, way, "trunc($0)"),
    );
    return upwards === input
      ? input
      : bindCall("when", [bindCall("lt", [input, literalOf(0)]), upwards, downwards]);
  }
  const scale = scaleOf(input.type);
  const kept = clamp(known ?? scale, 0, scale);
  const integer = formOf(input.type) === I128 ? UINT64 : INT64;
  const type = input.type.kind === "int" ? integer : decimalOf(wholeDigitsOf(input.type) + 1 + kept, kept);
  return writtenAs(
    what,
    callOf(ROUND_EXACT, type, [input, digits], { detail: { rounding, scale, type }, mayFail: true }),
  );
}

const floorOfQuotient: Binder = (what, inputs) =>
  bindCall("floor", [
    bindCall(
      "div",
      inputs.map((input) => asNumber(what, input)),
    ),
  ]);

export const FLOAT_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["trunc"],
    arity: [1, 2],
    doc: "As `round`, but towards zero.",
    bind: (what, inputs) => roundByRow("trunc", what, inputs),
  },
  {
    names: ["round_even", "roundbankers"],
    arity: [1, 2],
    doc: "As `round`, but half-way goes to the even digit.",
    bind: (what, inputs) => roundByRow("round_even", what, inputs),
  },
  unary(
    "even",
    "The next even number away from zero, as a float64.",
    (x) => Math.sign(x) * 2 * Math.ceil(Math.ceil(Math.abs(x)) / 2),
    `signum($0) * -2 * ${floorOf(`(${floorOf("(-abs($0))")} / 2)`)}`,
  ),
  { names: ["sign"], arity: [1, 1], doc: "-1, 0 or 1; 0 for NaN.", bind: sign },
  {
    names: ["@"],
    syntax: "@a",
    arity: [1, 1],
    doc: "The same as `abs(a)`.",
    bind: (what, [input]) => bindCall("abs", [asNumber(what, input)]),
  },
  { names: ["fdiv"], arity: [2, 2], doc: "`floor(a / b)`.", bind: floorOfQuotient },
  {
    names: ["fmod"],
    arity: [2, 2],
    doc: "The remainder of `fdiv`, which has the sign of `b`.",
    bind: (what, [a, b], setting) =>
      bindCall("sub", [a, bindCall("mul", [b, floorOfQuotient(what, [a, b], setting)])]),
  },
  unary("cbrt", "The cube root.", Math.cbrt, "cbrt($0)"),
  unary("gamma", "The gamma function, which for a whole number is the factorial of the one before.", gamma),
  unary("lgamma", "The natural logarithm of the size of `gamma`.", logGamma),
  {
    names: ["pi"],
    arity: [0, 0],
    doc: "The float64 that is nearest to π.",
    bind: () => constantOf(FLOAT64, Math.PI),
  },
  unary("degrees", "Radians as degrees.", (x) => x * (180 / Math.PI), "$0 * (180 / pi())"),
  unary("radians", "Degrees as radians.", (x) => x * (Math.PI / 180), "$0 * (pi() / 180)"),
  unary("sin", "The sine of an angle in radians.", Math.sin, "sin($0)"),
  unary("cos", "The cosine.", Math.cos, "cos($0)"),
  unary("tan", "The tangent.", Math.tan, "tan($0)"),
  unary("cot", "The cotangent.", (x) => 1 / Math.tan(x), "pow(tan($0), -1)"),
  unary("asin", "The inverse of `sin`.", Math.asin, "asin($0)"),
  unary("acos", "The inverse of `cos`.", Math.acos, "acos($0)"),
  unary("atan", "The inverse of `tan`.", Math.atan, "atan($0)"),
  {
    names: ["atan2"],
    arity: [2, 2],
    doc: "`atan2(y, x)` is the angle of that point, from -π to π.",
    // Spark's own takes -0 for 0.
    bind: ofFloats(
      "atan2",
      Math.atan2,
      "IF($0 = 0, signum(pow($0, -1)) * atan2(0, IF($1 = 0, pow($1, -1), $1)), atan2($0, $1))",
    ),
  },
  unary("sinh", "The hyperbolic sine.", Math.sinh, "sinh($0)"),
  unary("cosh", "The hyperbolic cosine.", Math.cosh, "cosh($0)"),
  unary("tanh", "The hyperbolic tangent.", Math.tanh, "tanh($0)"),
  unary("asinh", "The inverse of `sinh`.", Math.asinh),
  unary("acosh", "The inverse of `cosh`.", Math.acosh),
  unary("atanh", "The inverse of `tanh`.", Math.atanh, "atanh($0)"),
  { names: ["isnan"], arity: [1, 1], doc: "Whether it is NaN.", bind: isNotANumber },
  {
    names: ["isinf"],
    arity: [1, 1],
    doc: "Whether it is an infinity. No date or timestamp is.",
    bind: comparingSize("eq", Infinity),
  },
  {
    names: ["isfinite"],
    arity: [1, 1],
    doc: "Whether it is neither NaN nor an infinity.",
    bind: comparingSize("lt", Infinity),
  },
  {
    names: ["signbit"],
    arity: [1, 1],
    doc: "Whether it is negative or `-0.0`.",
    bind: signature(SIGN_BIT, [asFloat], BOOL, {}),
  },
  {
    names: ["nextafter"],
    arity: [2, 2],
    doc: "The float next to the first, on the side of the second.",
    bind: nextAfter,
  },
];
