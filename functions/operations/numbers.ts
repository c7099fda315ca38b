import { F64, I64 } from "../../kernels/layout/storage.ts";
import { MULTIPLY } from "../../kernels/layout/vectors.ts";
import type { Operation } from "../operation.ts";
import { WIDE_BYTES } from "../types/exact-types.ts";

/** The detail is an operator of kernels/layout/vectors.ts. Any data is the bounds of the result. */
export const CALCULATE: Operation<number> = {
  name: "calculate",
  run({ kernels, state, to, inputs: [a, b], detail: operator, data, rows }) {
    if (to.form === F64) kernels.calculateFloats(state, operator, to.values, a.values, b.values, rows);
    else if (to.form === I64) kernels.calculateWords(state, operator, to.values, a.values, b.values, rows);
    // A short product is within the bounds of every wide type, given operands that are.
    else if (
      operator === MULTIPLY &&
      kernels.tryShortProducts(to.values, a.values, a.width, b.values, b.width, rows)
    )
      return;
    else kernels.calculateWide(state, operator, to.values, a.values, a.width, b.values, b.width, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
};

export const NEGATE: Operation<{ readonly onlyNegative: boolean }> = {
  name: "negate",
  run({ kernels, state, to, inputs: [from], detail: { onlyNegative }, rows }) {
    if (to.form === F64) kernels.negateFloats(to.values, from.values, onlyNegative, rows);
    else kernels.negateIntegers(state, to.values, from.values, from.width, onlyNegative, rows);
  },
};

/**
 * Gives the same value in another type. Its data is a factor, and then any bounds to check. Without data the
 * vector is the same too, and nothing is run.
 */
export const WIDEN: Operation<{ readonly isChecked: boolean }> = {
  name: "widen",
  run({ kernels, state, to, inputs: [from], detail: { isChecked }, data, rows }) {
    kernels.scaleUp(isChecked ? state : 0, to.values, to.width, from.values, from.width, data, rows);
    if (isChecked) kernels.checkBounds(state, to.values, to.width, data + WIDE_BYTES, rows);
  },
};

/** The same kernel where it changes the value, which the optimizer must not take for a widening. */
export const SCALE_UP: typeof WIDEN = { ...WIDEN, name: "scaleUp" };

/** The detail is a rounding of kernels/layout/vectors.ts. Its data is a divisor, and the bounds of the result. */
export const SCALE_DOWN: Operation<number> = {
  name: "scaleDown",
  run({ kernels, state, to, inputs: [from], detail: rounding, data, rows }) {
    kernels.scaleDown(state, to.values, to.width, from.values, from.width, data, rounding, rows);
    kernels.checkBounds(state, to.values, to.width, data + WIDE_BYTES, rows);
  },
};

/** Its data is a divisor. The detail is that as a float, or 0 if no float is. */
export const TO_FLOAT: Operation<number> = {
  name: "toFloat",
  run: ({ kernels, to, inputs: [from], detail, data, rows }) =>
    kernels.ratiosToFloats(to.values, from.values, from.width, data, detail, rows),
};

/** The same for whole numbers, with a fault for each that is rounded. */
export const TO_EXACT_FLOAT: typeof TO_FLOAT = {
  name: "toExactFloat",
  run(invocation) {
    const { kernels, state, inputs, rows } = invocation;
    TO_FLOAT.run(invocation);
    kernels.checkFitFloats(state, inputs[0].values, inputs[0].width, rows);
  },
};

/** The detail is `DOWNWARDS` or `UPWARDS`. */
export const WHOLE_FLOAT: Operation<number> = {
  name: "wholeFloat",
  run: ({ kernels, to, inputs: [from], detail, rows }) =>
    kernels.wholeFloats(to.values, from.values, detail, rows),
};

export const ROUND_FLOAT: Operation<{ readonly power: number; readonly isFraction: boolean }> = {
  name: "roundFloat",
  run: ({ kernels, to, inputs: [from], detail, rows }) =>
    kernels.roundFloats(to.values, from.values, detail.power, detail.isFraction, rows),
};

export const NUMBERS = [
  CALCULATE,
  NEGATE,
  WIDEN,
  SCALE_UP,
  SCALE_DOWN,
  TO_FLOAT,
  TO_EXACT_FLOAT,
  WHOLE_FLOAT,
  ROUND_FLOAT,
];
