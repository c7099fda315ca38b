import { F64, I64 } from "../../kernels/layout/storage.ts";
import { MULTIPLY } from "../../kernels/layout/vectors.ts";
import { defineOperation } from "../operation.ts";

/** The detail is an operator of kernels/layout/vectors.ts. Any data is the bounds of the result. */
export const CALCULATE = defineOperation<number>({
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
});
