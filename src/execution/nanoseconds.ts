import { timestampUnitsIn } from "../../columns/type-tree.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { fallibleCallsOf } from "../logical/walk.ts";

/** Whether the query makes timestamps in nanoseconds that may lie beyond their range, the years 1677 to 2262. */
export function mayOverflowNanoseconds(plan: LogicalPlan): boolean {
  return fallibleCallsOf(plan).some(({ type }) => timestampUnitsIn(type).includes("ns"));
}
