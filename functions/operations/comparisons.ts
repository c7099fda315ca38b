import { BYTES } from "../../kernels/layout/storage.ts";
import type { Value } from "../expression.ts";
import type { Operation } from "../operation.ts";

/** Every comparison is "less" or "equal", perhaps with its inputs swapped and its answer negated. */
function comparison(name: string, { less = false, swaps = false, negates = false }): Operation {
  return {
    name,
    run({ kernels, to, inputs, rows }) {
      const a = inputs[Number(swaps)];
      kernels.compareVectors(to.values, a.values, inputs[Number(!swaps)].values, a.form, less, negates, rows);
    },
  };
}

export const COMPARE = {
  eq: comparison("eq", {}),
  ne: comparison("ne", { negates: true }),
  lt: comparison("lt", { less: true }),
  ge: comparison("ge", { less: true, negates: true }),
  gt: comparison("gt", { less: true, swaps: true }),
  le: comparison("le", { less: true, swaps: true, negates: true }),
};

/** -1, 0 or 1, for a 64-bit integer and a float. */
export const ORDER_AGAINST_FLOAT: Operation = {
  name: "compare",
  run: ({ kernels, to, inputs: [integer, float], rows }) =>
    kernels.orderAgainstFloats(to.values, integer.values, integer.form, float.values, rows),
};

export interface SetOfValues {
  /** At least one. They are the call's data, in order. */
  readonly count: number;
  readonly least: Value;
  readonly greatest: Value;
  /** A value that is not found may be the one that is not known, so the answer is null. */
  readonly hasNull: boolean;
}

export const IS_IN: Operation<SetOfValues> = {
  name: "isIn",
  nulls: "adds",
  run({ kernels, to, inputs: [from], detail: { count, hasNull }, data, rows }) {
    if (from.form === BYTES) kernels.findInSortedStrings(to.values, from.values, data, count, rows);
    else kernels.findInSorted(to.values, from.values, from.form, data, count, rows);
    if (hasNull) kernels.copyBytes(to.validity, to.values, rows);
    return hasNull;
  },
};

export const COMPARISONS = [...Object.values(COMPARE), ORDER_AGAINST_FLOAT, IS_IN];
