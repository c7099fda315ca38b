import type { SelectStmt } from "libpg-query";
import type { Inspector, PlanNode } from "../plan/nodes.ts";
import type { Parameters } from "./parameters.ts";
import type { SqlText } from "./syntax/sql-text.ts";
import type { Names } from "./terms/names.ts";
import type { Table } from "./terms/term.ts";

/** The tables that a statement can name. */
export interface Catalog {
  /** Of those that are registered. */
  names(): string[];
  /** The one that is registered under a name, without regard to case. */
  table(name: string): PlanNode | undefined;
  /** The same path gives the same node, since what is learnt of a file is kept with that. */
  file(path: string, format?: "parquet" | "csv" | "ndjson"): PlanNode;
}

/** What every part of a statement is compiled with. */
export interface Context {
  readonly sql: SqlText;
  readonly parameters: Parameters;
  readonly catalog: Catalog;
  readonly inspector: Inspector;
  /** Every `now()` of a run is this. */
  readonly now: Date;
  /** The queries of the WITH clauses around, by their names in lower case. */
  readonly named: ReadonlyMap<string, Table>;
  /** The columns of the queries around, which can be named only by mistake. */
  readonly outer: Names | undefined;
  compile(select: SelectStmt, context: Context): Promise<Table>;
}
