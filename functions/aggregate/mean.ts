import type { Expression } from "../expression.ts";
import { callOf, defineOperation } from "../operation.ts";
import { FLOAT64 } from "../types/exact-types.ts";

/** Its detail is the scale of the sums. It has the kernels that finish `avg`, and so rounds as that does. */
const MEAN = defineOperation<number>({
  name: "mean",
  run({ kernels, to, inputs: [sums, counts], detail, rows }) {
    const isExact = sums.width > to.width;
    if (isExact) kernels.sumsToFloats(to.values, sums.values, 0, rows);
    kernels.divideByCounts(to.values, isExact ? to.values : sums.values, counts.values, rows, 10 ** detail);
  },
});

/** @param sum a float64, or a decimal of 38 digits */
export function meanOf(sum: Expression, count: Expression): Expression {
  const detail = sum.type.kind === "decimal" ? sum.type.scale : 0;
  return callOf(MEAN, FLOAT64, [sum, count], { detail, template: "($0 / $1)" });
}
