// Binders of functions that only check and convert each input.

import type { DataType } from "../columns/types.ts";
import type { Call, Expression } from "./expression.ts";
import { callOf, type Operation, wrongType } from "./operation.ts";
import { asNumber } from "./scalar/inputs.ts";
import { constantAs } from "./types/constants.ts";
import { FLOAT64, INT64, isExactNumber, scaleOf } from "./types/exact-types.ts";
import { widen } from "./types/widen.ts";

type Parameter = (what: string, input: Expression) => Expression;

/** As an int64, or the nearest one. */
export function asCount(what: string, given: Expression): Expression {
  const input = constantAs(given, INT64) ?? given;
  if (input.type.kind === "null" || (isExactNumber(input.type) && scaleOf(input.type) === 0))
    return widen(input, INT64, "saturate");
  throw wrongType(what, "an integer", given, "Use cast().");
}

export function asFloat(what: string, input: Expression): Expression {
  return constantAs(input, FLOAT64) ?? widen(asNumber(what, input), FLOAT64);
}

/** @param parameters the last serves for any further inputs */
export function signature<Detail>(
  operation: Operation<Detail>,
  parameters: readonly Parameter[],
  type: DataType,
  particulars: Parameters<typeof callOf<Detail>>[3],
): (what: string, inputs: readonly Expression[]) => Call {
  return (what, inputs) => {
    const converted = inputs.map((input, place) =>
      parameters[Math.min(place, parameters.length - 1)](what, input),
    );
    return writtenAs(what, callOf(operation, type, converted, particulars));
  };
}

/** In plans and errors, it reads as the function that `what` names, whatever its operation. */
export function writtenAs(what: string, call: Call): Call {
  if (call.template !== undefined || !what.endsWith("()")) return call;
  return {
    ...call,
    template: `${what.slice(0, -1)}${call.inputs.map((_, place) => `$${place}`).join(", ")})`,
  };
}
