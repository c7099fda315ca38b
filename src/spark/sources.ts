// What a scan is made of on Spark.

import type { ErrorCode } from "../../errors/spillway-error.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ScanOperator, TableSource } from "../../operators/scan/source.ts";
import type { OpenSource } from "../logical/source-history.ts";
import { raisedMessage } from "./client/errors.ts";
import type { SparkRelation } from "./client/protocol.ts";
import { cannotMatch, textLiteral } from "./types.ts";

/** Some columns of a source, as Spark reads them. Each string is Spark SQL on `relation`. */
export interface SparkTable {
  readonly relation: SparkRelation;
  /** Each in its carrier. */
  readonly values: readonly string[];
  /** Rising by these, the rows are in the order in which `Engine` would read them. */
  readonly order: readonly string[];
  /** Spark reads them in that order, too. */
  readonly isInOrder: boolean;
}

/** Its scans only give estimates. */
export interface SparkSource extends TableSource {
  /** Throws for a column that Spark cannot match. */
  table(names: readonly string[], isOrderSeen: boolean): SparkTable;
  /** Puts the caller's data into its tables, which may use that up. */
  fill?(signal: AbortSignal): Promise<void>;
}

export async function fillSources(sources: readonly OpenSource[], signal: AbortSignal): Promise<void> {
  for (const { opened } of sources) await (opened as SparkSource).fill?.(signal);
}

export function estimate(
  figures: Pick<ScanOperator, "detail" | "schema" | "estimatedBytes"> & Partial<ScanOperator>,
): ScanOperator {
  return {
    ...figures,
    name: "Scan",
    inputs: [],
    isProvisional: false,
    minimumBytes: () => 0,
    produce: () => Promise.reject(new SpillwayError("INTERNAL", `${figures.detail} is read by Spark.`)),
  };
}

export function project(input: SparkRelation, expressions: readonly string[]): SparkRelation {
  return {
    project: { input, expressions: expressions.map((expression) => ({ expressionString: { expression } })) },
  };
}

let aliases = 0;

/** @param query is given a name for each input. Spark may make views of those, so none is used twice */
export function select(
  inputs: readonly SparkRelation[],
  query: (...names: string[]) => string,
): SparkRelation {
  const references = inputs.map((input) => ({ subqueryAlias: { input, alias: `input${aliases++}` } }));
  const root = { sql: { query: query(...references.map(({ subqueryAlias }) => subqueryAlias.alias)) } };
  return inputs.length === 0 ? root : { withRelations: { root, references } };
}

export function unionOf(inputs: readonly SparkRelation[]): SparkRelation {
  if (inputs.length === 1) return inputs[0];
  return select(inputs, (...names) => names.map((name) => `SELECT * FROM ${name}`).join(" UNION ALL "));
}

export function fail(code: ErrorCode, message: string): string {
  return `raise_error(${textLiteral(raisedMessage(code, message))})`;
}

/** For what shows only in the rows. */
export function refusalAtRow(what: string, remedy: string): string {
  return fail("INVALID_QUERY", cannotMatch(what, remedy).message);
}
