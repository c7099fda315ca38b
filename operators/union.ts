import { type Schema, withoutCodes } from "../columns/types.ts";
import type { Operator } from "./operator.ts";

/** The rows of each input in turn. The inputs have the same types, and no dictionary codes. */
export function unionOperator(inputs: readonly Operator[], schema: Schema): Operator {
  return {
    name: "Union",
    detail: "",
    schema: withoutCodes(schema),
    inputs,
    takesInputsInTurn: true,
    minimumBytes: () => 0,
    consumers: inputs.map(() => ({ kind: "step", workBytes: () => 0 })),
    async produce(_, branches, target) {
      for (const branch of branches) await branch.pushTo(target);
    },
    async *run(_, branches) {
      for (const batches of branches) yield* batches;
    },
  };
}
