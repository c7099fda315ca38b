// Everything that the package exports, but for `spillway/spark`.

export type { Row } from "../columns/to-rows.ts";
export { type ErrorCode, SpillwayError } from "../errors/spillway-error.ts";
export type { BadRow } from "../formats/text/bad-rows.ts";
export type { S3Credentials, S3Options } from "../io/s3/options.ts";
export {
  anyValue,
  avg,
  count,
  countDistinct,
  list,
  max,
  median,
  min,
  quantile,
  stddev,
  stringAgg,
  sum,
  variance,
} from "./aggregates.ts";
export type { Expression } from "./builder/expression.ts";
export { call, coalesce, col, concat, lit, map, when } from "./builder/functions.ts";
export type { Aggregate, WindowFunction } from "./builder/over.ts";
export type { SortKey } from "./builder/parts.ts";
export type { ColumnInfo } from "./builder/runnable.ts";
export { Engine } from "./engine.ts";
export type { ResultStream } from "./execution/results.ts";
export type { EngineStats, OperatorStats, Progress, QueryStats } from "./execution/stats.ts";
export type { EngineOptions } from "./options/engine-options.ts";
export type { FunctionOptions, MapOptions } from "./options/function-options.ts";
export type { JoinAsOfOptions, JoinOptions } from "./options/join-options.ts";
export type { RowsOptions, RunOptions } from "./options/run-options.ts";
export type { WindowOptions } from "./options/window-options.ts";
export type { WriteOptions } from "./options/write-options.ts";
export type { GroupedQuery, Query } from "./query.ts";
export type { ReadOptions } from "./read/sources.ts";
export { asc, desc, type SortKeyOptions } from "./sort-keys.ts";
export type { SqlParameters } from "./sql/parameters.ts";
export type { Decimal, InputData, Int64 } from "./typing/values.ts";
export {
  cumeDist,
  denseRank,
  firstValue,
  lag,
  lastValue,
  lead,
  nthValue,
  ntile,
  percentRank,
  rank,
  rowNumber,
} from "./windows.ts";
