import type { DataType } from "../../columns/types.ts";
import { PERIOD_DAY } from "../../kernels/layout/calendar.ts";
import { DOWNWARDS } from "../../kernels/layout/vectors.ts";
import type { Call, Expression } from "../expression.ts";
import { callOf, defineOperation } from "../operation.ts";
import { areOnOneScale } from "../types/constants.ts";
import { isExactNumber, stepsPerWhole } from "../types/exact-types.ts";
import { rescale } from "./numbers.ts";

/** A number of kernels/layout/calendar.ts, and the ticks of a day. With `PERIOD_DAY` they may be any length. */
export interface Period {
  readonly part: number;
  readonly step: bigint;
}

export const NUMBER_MOMENT = defineOperation<Period>({
  name: "numberMoment",
  run: ({ kernels, to, inputs: [from], detail: { step, part }, rows }) =>
    kernels.numberMoments(to.values, from.values, step, part, rows),
});

/** The ticks since the last multiple of `cycle`, over `divisor`, times `factor`. */
export const PLACE_IN_CYCLE = defineOperation<Readonly<Record<"cycle" | "divisor" | "factor", bigint>>>({
  name: "placeInCycle",
  run: ({ kernels, to, inputs: [from], detail: { cycle, divisor, factor }, rows }) =>
    kernels.placesInCycle(to.values, from.values, cycle, divisor, factor, rows),
});

/** For the ticks left after a multiple of `cycle` ticks. */
export function remainderOf(input: Expression, cycle: bigint, type: DataType): Call {
  return callOf(PLACE_IN_CYCLE, type, [input], {
    detail: { cycle, divisor: 1n, factor: 1n },
    template: "$0",
  });
}

/**
 * A date is its midnight, and a timestamp has a date and a time, all in UTC. A coarser unit rounds a timestamp
 * or a duration to the nearest, and cuts a time short, so that it stays within its day.
 */
export function castTime(input: Expression, type: DataType): Expression | undefined {
  const from = input.type;
  if (from.kind === "timestamp" && type.kind === "time")
    return rescale(
      remainderOf(input, stepsPerWhole(from), { kind: "time", unit: from.unit }),
      type,
      DOWNWARDS,
    );
  // Coarser units reach beyond the last date, and so are checked.
  if (from.kind === "timestamp" && type.kind === "date" && (from.unit === "us" || from.unit === "ns"))
    return callOf(NUMBER_MOMENT, type, [input], { detail: { part: PERIOD_DAY, step: stepsPerWhole(from) } });
  if (isExactNumber(from) || !areOnOneScale(from, type)) return undefined;
  return type.kind === "date" || type.kind === "time"
    ? rescale(input, type, DOWNWARDS)
    : rescale(input, type);
}
