import { sqlString } from "../support/duckdb.ts";
import {
  type Aggregate,
  type BenchQuery,
  type Copy,
  type Grouping,
  outputColumns,
  type Sort,
} from "./query.ts";

interface SqlOptions {
  /** Break ties by position in the file. Spillway's sorts always do; DuckDB's have to be asked. */
  stable?: boolean;
}

export function toSql(query: BenchQuery, file: string, { stable = false }: SqlOptions = {}): string {
  return query.kind === "sort" ? sortSql(query, file, stable) : groupingSql(query, file);
}

export function copySql({ sortBy }: Copy, file: string): string {
  return `SELECT * FROM ${sqlString(file)}${sortBy ? ` ORDER BY ${sortBy}` : ""}`;
}

function sortSql(sort: Sort, file: string, stable: boolean): string {
  const keys = sort.keys.map(({ column, descending }) => (descending ? `${column} DESC` : column));
  if (stable) keys.push("file_row_number");
  return `SELECT ${outputColumns(sort).join(", ")} FROM ${source(file)} ORDER BY ${keys.join(", ")}`;
}

function groupingSql({ keys, aggregates }: Grouping, file: string): string {
  const keyList = keys.join(", ");
  if (aggregates.length === 0) return `SELECT DISTINCT ${keyList} FROM ${source(file)}`;
  const aggregateList = aggregates.map((aggregate) => `${aggregateSql(aggregate)} AS ${aggregate.name}`);
  return `SELECT ${keyList}, ${aggregateList.join(", ")} FROM ${source(file)} GROUP BY ${keyList}`;
}

function aggregateSql(aggregate: Aggregate): string {
  if (aggregate.operation === "count") return "count(*)";
  return `${aggregate.operation === "anyValue" ? "any_value" : aggregate.operation}(${aggregate.column})`;
}

function source(file: string): string {
  return `read_parquet(${sqlString(file)})`;
}
