import type { DataType } from "../../columns/types.ts";
import { PERIOD_DAY } from "../../kernels/layout/calendar.ts";
import { DOWNWARDS } from "../../kernels/layout/vectors.ts";
import type { Expression } from "../expression.ts";
import { callOf } from "../operation.ts";
import { NUMBER_MOMENT } from "../operations/time.ts";
import { remainderOf } from "../scalar/time.ts";
import { areOnOneScale } from "../types/constants.ts";
import { isExactNumber, stepsPerWhole } from "../types/exact-types.ts";
import { rescale } from "./numbers.ts";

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
