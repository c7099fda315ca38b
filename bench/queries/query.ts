// Queries as plain data. Each engine's version derives from one of these, so the two cannot drift apart.

interface SortKey {
  column: string;
  descending?: boolean;
}

export interface Sort {
  kind: "sort";
  name: string;
  keys: SortKey[];
  payload: string[];
}

export type Aggregate = { name: string } & (
  | { operation: "count" }
  | { operation: "sum" | "avg" | "min" | "max" | "anyValue"; column: string }
);

/** Without aggregates, this is the distinct values of its keys. */
export interface Grouping {
  kind: "grouping";
  name: string;
  keys: string[];
  aggregates: Aggregate[];
}

export type BenchQuery = Sort | Grouping;

/** Every column of a file in any format, perhaps sorted, and perhaps written to a file with this extension. */
export interface Copy {
  kind: "copy";
  name: string;
  sortBy?: string;
  writeAs?: string;
}

export function outputColumns(query: BenchQuery): string[] {
  return query.kind === "sort"
    ? [...query.keys.map((key) => key.column), ...query.payload]
    : [...query.keys, ...query.aggregates.map((aggregate) => aggregate.name)];
}
