import { F64, U8 } from "../../kernels/layout/storage.ts";
import type { Operation } from "../operation.ts";
import { FLOAT_TO_DECIMAL, PARSE, PARSE_UUID, PRINT, PRINT_BY_TREE } from "./casts-text.ts";
import { SCALE_DOWN, WIDEN } from "./numbers.ts";

export const BOOL_TO_INTEGER: Operation = {
  name: "boolToInteger",
  run: ({ kernels, to, inputs: [from], rows }) => kernels.widenToVector(to.values, from.values, U8, rows),
};

/** Any data is the bounds of the result. */
export const FLOAT_TO_INTEGER: Operation<{ readonly mustBeWhole: boolean }> = {
  name: "floatToInteger",
  run({ kernels, state, to, inputs: [from], detail: { mustBeWhole }, data, rows }) {
    kernels.floatsToIntegers(state, to.values, to.width, from.values, mustBeWhole, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
};

/** Of a float or an integer. */
export const TO_FLOAT32: Operation = {
  name: "toFloat32",
  run({ kernels, state, to, inputs: [from], rows }) {
    if (from.form === F64) kernels.floatsToSingles(state, to.values, from.values, rows);
    else kernels.integersToSingles(to.values, from.values, from.width, rows);
  },
};

/** Gives the same bytes, which must be UTF-8 unless they must have a length. */
export const CHECK_BYTES: Operation<{ readonly length?: number }> = {
  name: "checkBytes",
  run({ kernels, state, to, inputs: [from], detail: { length = 0 }, rows }) {
    kernels.copyBytes(to.values, from.values, rows * to.width);
    kernels.checkSpans(state, to.values, length, rows);
  },
};

/** The name of the same operation, but with a null in place of each fault. */
export function attemptName(operation: string): string {
  return `try ${operation}`;
}

function attempting(operation: Operation<unknown>): Operation<unknown> {
  return {
    ...operation,
    name: attemptName(operation.name),
    nulls: "adds",
    run(invocation) {
      const { kernels, state, to, rows } = invocation;
      operation.run(invocation);
      return kernels.faultsToNulls(state, to.validity, rows) !== 0;
    },
  };
}

const FALLIBLE = [FLOAT_TO_INTEGER, TO_FLOAT32, CHECK_BYTES, PARSE, PARSE_UUID, FLOAT_TO_DECIMAL];

export const CASTS = [
  BOOL_TO_INTEGER,
  PRINT,
  PRINT_BY_TREE,
  ...FALLIBLE,
  ...[...FALLIBLE, WIDEN, SCALE_DOWN].map(attempting),
];
