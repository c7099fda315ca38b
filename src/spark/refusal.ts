import { SpillwayError } from "../../errors/spillway-error.ts";

/** @param what completes "Spark cannot match …" */
export function cannotMatch(
  what: string,
  remedy = "Run the query with Engine, or leave that out",
): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `Spark cannot match ${what}. ${remedy}.`);
}
