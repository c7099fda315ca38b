import { SpillwayError } from "../../errors/spillway-error.ts";
import { checkChoice } from "./check.ts";

export interface PartitionOptions {
  /** Makes the path a folder, with a `key=value/` folder below it for each value of these columns. */
  readonly partitionBy?: string | readonly string[];
  /**
   * With `partitionBy`, what to do if the folder holds data: fail, which is the default; `"replace"` all its
   * partitions; `"replacePartitions"` that get rows; or `"append"`.
   */
  readonly existing?: "error" | "replace" | "replacePartitions" | "append";
}

export const PARTITION_OPTIONS = ["partitionBy", "existing"];

/** Throws for an option with a bad value. */
export function isPartitioned({ partitionBy, existing }: PartitionOptions): boolean {
  checkChoice("existing", existing, ["error", "replace", "replacePartitions", "append"]);
  if (partitionBy === undefined && existing !== undefined)
    throw new SpillwayError(
      "INVALID_QUERY",
      "The option existing needs partitionBy: a single file is always replaced.",
    );
  return partitionBy !== undefined;
}
