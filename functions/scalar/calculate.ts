import { F64, I64 } from "../../kernels/layout/storage.ts";
import { ADD, DIVIDE, MULTIPLY, SUBTRACT } from "../../kernels/layout/vectors.ts";
import type { Call } from "../expression.ts";
import { defineOperation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";

const SIGNS: Readonly<Record<number, string>> = { [ADD]: "+", [SUBTRACT]: "-", [MULTIPLY]: "*" };

/** Spark refuses to divide a float by zero. The inverse of a zero is the infinity of its sign. */
function floatsInSpark(operator: number, { inputs: [a, b] }: Speller): string | undefined {
  return operator === DIVIDE
    ? `CASE WHEN ${b} = 0 THEN ${a} * pow(${b}, -1) ELSE ${a} / ${b} END`
    : undefined;
}

function inSpark(
  { type, inputs, detail }: Call & { readonly detail: number },
  spark: Speller,
): string | undefined {
  if (type.kind === "int" && !type.signed) return undefined;
  // Two narrow integers would overflow in their own type.
  const [a, b] = spark.inputs.map((input) => (type.kind === "int" ? spark.cast(input, type) : input));
  if (detail in SIGNS) return `${a} ${SIGNS[detail]} ${b}`;
  if (type.kind === "float") return floatsInSpark(detail, spark);
  if (inputs.some((input) => input.type.kind !== "int")) return undefined;
  return `${a} ${detail === DIVIDE ? "DIV" : "%"} ${b}`;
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
