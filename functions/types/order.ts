// How two values of one type compare.
import { defineOperation, type Operation } from "../operation.ts";

/** Every comparison is "less" or "equal", perhaps with its inputs swapped and its answer negated. */
function comparison(name: string, { less = false, swaps = false, negates = false }): Operation {
  return defineOperation({
    name,
    run({ kernels, to, inputs, rows }) {
      const a = inputs[Number(swaps)];
      kernels.compareVectors(to.values, a.values, inputs[Number(!swaps)].values, a.form, less, negates, rows);
    },
  });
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
export const ORDER_AGAINST_FLOAT = defineOperation({
  name: "compare",
  run: ({ kernels, to, inputs: [integer, float], rows }) =>
    kernels.orderAgainstFloats(to.values, integer.values, integer.form, float.values, rows),
});
