import { typeName } from "../../columns/type-names.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { FAULT_DIVISION_BY_ZERO, FAULT_MALFORMED } from "../../kernels/layout/vectors.ts";
import { describeValue } from "../describe.ts";
import type { Value } from "../expression.ts";
import type { Failing } from "./program.ts";

/** @param reason a `FAULT_` of kernels/layout/vectors.ts */
export function faultError(
  { description, type, inputTypes }: Failing,
  reason: number,
  inputs: readonly Value[],
): SpillwayError {
  const values = inputs.map((value, index) => describeValue(value, inputTypes[index])).join(" and ");
  const leaveOut = "Filter such rows out, or guard the expression with when() or SQL's CASE.";
  if (reason === FAULT_DIVISION_BY_ZERO)
    return new SpillwayError("OVERFLOW", `${description} divides by zero, for ${values}. ${leaveOut}`);
  if (reason === FAULT_MALFORMED)
    return new SpillwayError("INVALID_INPUT", `${description} has no result for ${values}. ${leaveOut}`);
  const remedy = "Use cast() to a wider type, or filter such rows out.";
  return new SpillwayError(
    "OVERFLOW",
    `${description} does not fit ${typeName(type)}, for ${values}. ${remedy}`,
  );
}
