// The operation of arithmetic, which the functions of numbers and those of time both use.

import { F64, I64 } from "../../kernels/layout/batch.ts";
import { ADD, DIVIDE, DIVIDE_WHOLE, MULTIPLY, SUBTRACT } from "../../kernels/layout/vectors.ts";
import type { Call } from "../expression.ts";
import { defineOperation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { fitted, ifNoneNull, truncated } from "../spark-spelling.ts";
import { formOf, powerOfTen } from "../types/exact-types.ts";

const SIGNS: Readonly<Record<number, string>> = { [ADD]: "+", [SUBTRACT]: "-", [MULTIPLY]: "*" };

/** Spark refuses to divide a float by zero. The inverse of a zero is the infinity of its sign. */
function floatsInSpark(operator: number, { inputs: [a, b], sharing }: Speller): string {
  if (operator === DIVIDE_WHOLE) return sharing(`${a} / ${b}`, truncated);
  return operator === DIVIDE
    ? `IF(${b} = 0, ${a} * pow(${b}, -1), ${a} / ${b})`
    : `IF(${b} = 0, ${a} * DOUBLE('NaN'), ${a} % ${b})`;
}

function inSpark({ type, detail }: Call & { readonly detail: number }, spark: Speller): string | undefined {
  // Two narrow integers would overflow in their own type.
  const [a, b] = spark.inputs.map((input) => (type.kind === "int" ? spark.cast(input, type) : input));
  if (type.kind === "float")
    return detail in SIGNS ? `${a} ${SIGNS[detail]} ${b}` : floatsInSpark(detail, spark);
  if (detail !== DIVIDE) return fitted(`${a} ${SIGNS[detail] ?? "%"} ${b}`, type, spark);
  if (formOf(type) === I64) return `${a} DIV ${b}`;
  // DIV has 64 bits, and `/` gives up whole digits for a fraction. So this is a long division, by 13 digits at a time.
  const times = (digits: number): string => `try_multiply(${b}, ${powerOfTen(digits)}BD)`;
  const parts = [0, 13, 26].map((digits) => {
    const rest = digits < 26 ? `coalesce(${a} % ${times(digits + 13)}, ${a})` : a;
    return `coalesce(${rest} DIV ${times(digits)}, 0) * ${powerOfTen(digits)}BD`;
  });
  return ifNoneNull(spark, parts.join(" + "));
}

/** The detail is an operator of kernels/layout/vectors.ts. Any data is the bounds of the result. */
export const CALCULATE = defineOperation<number>({
  name: "calculate",
  spark: inSpark,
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
