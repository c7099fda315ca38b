import type { DataType } from "../../columns/types.ts";
import * as calendar from "../../kernels/layout/calendar.ts";
import { PERIOD_DAY } from "../../kernels/layout/calendar.ts";
import { DOWNWARDS } from "../../kernels/layout/vectors.ts";
import type { Call, Expression } from "../expression.ts";
import { callOf, defineOperation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { ticksIn, wholeSteps } from "../spark-spelling.ts";
import { areOnOneScale } from "../types/constants.ts";
import { isExactNumber, stepsPerWhole } from "../types/exact-types.ts";
import { rescale } from "./numbers.ts";

/** A number of kernels/layout/calendar.ts, and the ticks of a day. With `PERIOD_DAY` they may be any length. */
export interface Period {
  readonly part: number;
  readonly step: bigint;
}

/** As `numberOfDay` in kernels/lib/vectors/periods.ts. */
export function numberOfDayInSpark(date: string, part: number): string {
  const year = `year(${date})`;
  const inEra = (years: number): string =>
    `IF(${year} > 0, (${year} - 1) DIV ${years} + 1, ${year} DIV ${years} - 1)`;
  return (
    {
      [calendar.PERIOD_WEEK]: `(BIGINT(unix_date(${date})) - weekday(${date}) + 3) DIV 7`,
      [calendar.PERIOD_MONTH]: `12 * ${year} + month(${date}) - 1`,
      [calendar.PERIOD_QUARTER]: `4 * ${year} + quarter(${date}) - 1`,
      [calendar.PERIOD_ISO_YEAR]: `extract(YEAROFWEEK FROM ${date})`,
      [calendar.PERIOD_DECADE]: `${year} DIV 10`,
      [calendar.PERIOD_CENTURY]: `${year} DIV 100`,
      [calendar.PERIOD_MILLENNIUM]: `${year} DIV 1000`,
      [calendar.DAY_OF_MONTH]: `day(${date})`,
      [calendar.DAY_OF_YEAR]: `dayofyear(${date})`,
      [calendar.DAY_OF_WEEK]: `dayofweek(${date}) - 1`,
      [calendar.ISO_DAY_OF_WEEK]: `weekday(${date}) + 1`,
      [calendar.ISO_WEEK_OF_YEAR]: `weekofyear(${date})`,
      [calendar.MONTH_OF_YEAR]: `month(${date})`,
      [calendar.QUARTER_OF_YEAR]: `quarter(${date})`,
      [calendar.CENTURY_OF_ERA]: inEra(100),
      [calendar.MILLENNIUM_OF_ERA]: inEra(1000),
    }[part] ?? year
  );
}

/** The date of a call's first input, which has `step` ticks a day. */
export function dateInSpark(call: Call, step: bigint, spark: Speller): string {
  if (call.inputs[0].type.kind === "date") return spark.inputs[0];
  return spark.ofTicks(wholeSteps(ticksIn(call, spark)[0], step), { kind: "date" });
}

export const NUMBER_MOMENT = defineOperation<Period>({
  name: "numberMoment",
  spark: (call, spark) => {
    const { part, step } = call.detail;
    if (part === PERIOD_DAY) return spark.ofTicks(wholeSteps(ticksIn(call, spark)[0], step), call.type);
    return numberOfDayInSpark(dateInSpark(call, step, spark), part);
  },
  run: ({ kernels, to, inputs: [from], detail: { step, part }, rows }) =>
    kernels.numberMoments(to.values, from.values, step, part, rows),
});

/** The ticks since the last multiple of `cycle`, over `divisor`, times `factor`. */
export const PLACE_IN_CYCLE = defineOperation<Readonly<Record<"cycle" | "divisor" | "factor", bigint>>>({
  name: "placeInCycle",
  spark: (call, spark) => {
    const { cycle, divisor, factor } = call.detail;
    return spark.ofTicks(`pmod(${ticksIn(call, spark)[0]}, ${cycle}) DIV ${divisor} * ${factor}`, call.type);
  },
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
