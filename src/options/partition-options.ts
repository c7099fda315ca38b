export interface PartitionOptions {
  /** Makes the path a folder, with a `key=value/` folder below it for each value of these columns. */
  readonly partitionBy?: string | readonly string[];
}

export const PARTITION_OPTIONS = ["partitionBy"];

export function isPartitioned(options: PartitionOptions): boolean {
  return options.partitionBy !== undefined;
}
