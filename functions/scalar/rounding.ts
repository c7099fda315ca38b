// Functions of one number. Integers and decimals stay exact, and floats stay floats.

import { MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { I128 } from "../../kernels/layout/storage.ts";
import { DOWNWARDS, TO_NEAREST, UPWARDS } from "../../kernels/layout/vectors.ts";
import { clamp } from "../../memory/sizes.ts";
import type { Binder, ScalarFunction } from "../definition.ts";
import type { Call, Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import { callOf, defineOperation } from "../operation.ts";
import { floorOf, nearestWhole } from "../spark-spelling.ts";
import {
  decimalOf,
  FLOAT64,
  INT64,
  powerOfTen,
  scaleOf,
  UINT64,
  wholeDigitsOf,
} from "../types/exact-types.ts";
import { formOf } from "../types/form.ts";
import { scaleDown, scaleUp, WIDEN } from "../types/widen.ts";
import { asNumber, wholeNumberOption } from "./inputs.ts";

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

export const ROUNDING_FUNCTIONS = [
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
