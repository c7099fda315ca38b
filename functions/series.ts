// The values of `range` and `generate_series`, as rows or as a list. Each is computed from its number.

import { MAX_DECIMAL_PRECISION } from "../columns/types.ts";
import { castTo } from "./casts/cast.ts";
import type { Expression } from "./expression.ts";
import { foldConstants } from "./fold.ts";
import { wrongType } from "./operation.ts";
import type { FunctionName, Operand } from "./registry.ts";
import { call } from "./registry.ts";
import { asTimestamp } from "./scalar/inputs.ts";
import { failure } from "./scalar/logic.ts";
import { literalOf } from "./types/constants.ts";
import { decimalOf, INT64, isMoment } from "./types/exact-types.ts";
import { partsBeside } from "./types/intervals.ts";
import { MICROSECONDS_PER_DAY, namedZoneOf, TIMESTAMP } from "./types/time-units.ts";

const DAYS_OF_EVERY_MONTH = 28;
/** Holds the difference of any two integers. */
const WIDE = decimalOf(MAX_DECIMAL_PRECISION, 0);

interface Steps {
  /** The distance to its end and its step, in one unit. */
  readonly distance: Expression;
  readonly step: Expression;
  valueAt(ordinal: Expression): Expression;
  /** For a distance that is only roughly known: whether a value is within it. */
  isWithin?(value: Expression): Expression;
}

function folded(name: FunctionName, ...operands: Operand[]): Expression {
  return foldConstants(call(name, ...operands));
}

function ofIntegers(what: string, inputs: readonly Expression[]): Steps {
  const odd = inputs.find(({ type }) => type.kind !== "int" && type.kind !== "null");
  if (odd) throw wrongType(what, "integers, or two timestamps and an interval", odd);
  const [start, stop, step = literalOf(1)] = inputs.length === 1 ? [literalOf(0), ...inputs] : inputs;
  const is = (input: Expression, value: bigint): boolean =>
    input.kind === "constant" && input.value === value;
  const offsetAt = (ordinal: Expression): Expression =>
    is(step, 1n) ? ordinal : folded("mul", castTo(ordinal, decimalOf(19, 0)), step);
  return {
    distance: folded("sub", castTo(stop, WIDE), start),
    step,
    valueAt: (ordinal) =>
      castTo(is(start, 0n) ? offsetAt(ordinal) : folded("add", start, offsetAt(ordinal)), INT64),
  };
}

function ofMoments(what: string, given: readonly Expression[], includesEnd: boolean): Steps {
  const [start, stop] = given.slice(0, 2).map((end) => foldConstants(asTimestamp(what, end)));
  const interval = partsBeside(TIMESTAMP, given[2]);
  if (interval.has("nanosecond"))
    throw wrongType(what, "a step with no digits below the microsecond", given[2]);
  const micros = folded(
    "add",
    folded("mul", interval.get("day") ?? 0, MICROSECONDS_PER_DAY),
    interval.get("microsecond") ?? 0,
  );
  const shifted = (ordinal: Expression, step: Expression, unit: string): Expression =>
    folded("addInterval", start, folded("mul", ordinal, step), unit);
  const [before, after] = includesEnd ? (["le", "ge"] as const) : (["lt", "gt"] as const);
  const withinBy = (step: Expression) => (value: Expression) =>
    folded("when", folded("gt", step, 0), folded(before, value, stop), folded(after, value, stop));
  const distance = folded("diff", stop, start, "microsecond");
  const days = interval.get("day");
  // The days of a zone differ in length, so one more step may fit.
  const even: Steps =
    days && namedZoneOf(start.type)
      ? {
          distance: folded("add", distance, micros),
          step: micros,
          valueAt: (ordinal) =>
            folded(
              "addInterval",
              shifted(ordinal, days, "day"),
              folded("mul", ordinal, interval.get("microsecond") ?? 0),
              "microsecond",
            ),
          isWithin: withinBy(micros),
        }
      : { distance, step: micros, valueAt: (ordinal) => shifted(ordinal, micros, "microsecond") };
  const months = interval.get("month");
  if (months === undefined) return even;
  const isEven = folded("eq", months, 0);
  const refusal = (kind: string): Expression => failure(`${what} by ${kind} is not supported.`, INT64, start);
  const step = folded(
    "when",
    isEven,
    micros,
    folded("ne", micros, 0),
    refusal("a step of both months and days"),
    months,
  );
  // DuckDB adds each step to the last value, so that after February the 31st would be the 28th for good.
  const isLate = folded("gt", folded("extract", start, "day"), DAYS_OF_EVERY_MONTH);
  const tooLate = refusal(`months from a day after the ${DAYS_OF_EVERY_MONTH}th`);
  return {
    distance: folded(
      "when",
      isEven,
      even.distance,
      isLate,
      tooLate,
      folded("add", folded("diff", stop, start, "month"), step),
    ),
    step,
    valueAt: (ordinal) => folded("when", isEven, even.valueAt(ordinal), shifted(ordinal, months, "month")),
    isWithin: withinBy(step),
  };
}

/**
 * `count` may be negative, and is null where an input is.
 *
 * @param ofNoStep the count for a step of 0
 */
export function seriesOf(
  what: string,
  inputs: readonly Expression[],
  includesEnd: boolean,
  ofNoStep: (step: Expression) => Expression,
): Pick<Steps, "valueAt" | "isWithin"> & { readonly count: Expression } {
  const isOfMoments =
    inputs.length === 3 &&
    (inputs[2].type.kind === "interval" || (inputs[2].type.kind === "null" && isMoment(inputs[0].type)));
  const { distance, step, ...values } = isOfMoments
    ? ofMoments(what, inputs, includesEnd)
    : ofIntegers(what, inputs);
  const reach = includesEnd
    ? distance
    : folded("sub", distance, folded("when", folded("gt", step, 0), 1, -1));
  const steps = castTo(folded("intDiv", folded("add", castTo(reach, WIDE), step), step), INT64);
  return {
    count: folded(
      "when",
      folded("and", folded("eq", step, 0), folded("isNotNull", distance)),
      ofNoStep(step),
      steps,
    ),
    ...values,
  };
}
