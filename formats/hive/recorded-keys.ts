import { exactTypeName, parseType } from "../../columns/type-names.ts";
import type { Member, Metadata } from "../../columns/types.ts";

const METADATA_KEY = "spillway.partitions";
/** Spark writes no metadata of ours, but does write its schema, in which a column may have some. */
const SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata";
const LAYOUT = 2;

/** A column that was left out of a file, since its folders hold the value. */
export interface RecordedKey extends Member {
  /** Among all the columns of the result, from 0. */
  readonly place: number;
}

interface StoredKey {
  readonly name: string;
  readonly type: string;
  readonly timezone?: string | undefined;
  readonly place: number;
}

export function recordKeys(recorded: readonly RecordedKey[]): Metadata {
  const keys = recorded.map(({ name, type, place }): StoredKey => {
    const timezone = type.kind === "timestamp" ? type.timezone : undefined;
    return { name, type: exactTypeName(type), timezone, place };
  });
  return new Map([[METADATA_KEY, JSON.stringify({ layout: LAYOUT, keys })]]);
}

function restoreKey({ name, type, timezone, place }: StoredKey): RecordedKey {
  const parsed = parseType(type);
  const isZoned = parsed.kind === "timestamp" && typeof timezone === "string";
  return { name: String(name), type: isZoned ? { timezone, ...parsed } : parsed, place: Number(place) };
}

export function recordedKeys(metadata: Metadata | undefined): RecordedKey[] {
  const schema = metadata?.get(SPARK_SCHEMA_KEY);
  try {
    const text = schema?.includes(METADATA_KEY)
      ? JSON.parse(schema).fields[0].metadata[METADATA_KEY]
      : metadata?.get(METADATA_KEY);
    if (text === undefined) return [];
    return (JSON.parse(text).keys as StoredKey[]).map(restoreKey);
  } catch {
    // The folders still hold every value, and are then typed as another tool's are.
    return [];
  }
}
