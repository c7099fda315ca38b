import { MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { F64, I64 } from "../../kernels/layout/storage.ts";
import { ADD, DIVIDE, DIVIDE_WHOLE, MULTIPLY, SUBTRACT } from "../../kernels/layout/vectors.ts";
import type { Call } from "../expression.ts";
import { defineOperation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { fitted, truncated } from "../spark-spelling.ts";
import { boundsOf, decimalOf, digitsIn, scaleOf, wholeDigitsOf } from "../types/exact-types.ts";
import { formOf } from "../types/form.ts";

const SIGNS: Readonly<Record<number, string>> = { [ADD]: "+", [SUBTRACT]: "-", [MULTIPLY]: "*" };

/** Spark refuses to divide a float by zero. The inverse of a zero is the infinity of its sign. */
function floatsInSpark(operator: number, { inputs: [a, b], sharing }: Speller): string {
  if (operator === DIVIDE_WHOLE) return sharing(`${a} / ${b}`, truncated);
  return operator === DIVIDE
    ? `IF(${b} = 0, ${a} * pow(${b}, -1), ${a} / ${b})`
    : `IF(${b} = 0, ${a} * DOUBLE('NaN'), ${a} % ${b})`;
}

function inSpark(
  { type, inputs, detail }: Call & { readonly detail: number },
  spark: Speller,
): string | undefined {
  // Two narrow integers would overflow in their own type.
  const [a, b] = spark.inputs.map((input) => (type.kind === "int" ? spark.cast(input, type) : input));
  if (type.kind === "float")
    return detail in SIGNS ? `${a} ${SIGNS[detail]} ${b}` : floatsInSpark(detail, spark);
  if (detail !== DIVIDE) return fitted(`${a} ${SIGNS[detail] ?? "%"} ${b}`, type, spark);
  if (formOf(type) === I64) return `${a} DIV ${b}`;
  // DIV has 64 bits. A quotient of decimals gives up whole digits for a fraction, the more the longer its divisor is.
  const scale = scaleOf(inputs[0].type);
  const divisor = type.kind === "int" ? type : inputs[1].type;
  const fraction = Math.min(
    MAX_DECIMAL_PRECISION,
    Math.max(6, scale + Math.max(digitsIn(boundsOf(divisor)), 20) + 1),
  );
  if (wholeDigitsOf(type) > MAX_DECIMAL_PRECISION + 1 - Math.ceil(fraction / 2)) return undefined;
  return `${spark.cast(`${a} - ${a} % ${b}`, decimalOf(MAX_DECIMAL_PRECISION, scale))} / ${b}`;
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
