// The half of `Query` that runs it.

import type { RecordBatch, Table } from "apache-arrow";
import { typeName } from "../../columns/type-names.ts";
import { discardSink } from "../../operators/output/sink.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import {
  type Converter,
  collect,
  inspectPlan,
  loadArrow,
  type ResultStream,
  runInto,
  stream,
  toRecordBatches,
  toRows,
} from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import type { QueryNode } from "../logical/context.ts";
import {
  checkRowsOptions,
  checkRunOptions,
  type RowsOptions,
  type RunOptions,
} from "../options/run-options.ts";
import type { WriteOptions } from "../options/write-options.ts";
import type { Location } from "../read/sources.ts";
import type { ResultRow } from "../typing/values.ts";
import type { AnyWritable } from "../write/caller-stream.ts";
import { write } from "../write/destinations.ts";

export interface ColumnInfo {
  readonly name: string;
  /** Such as `"int32"`, `"decimal(12,2)"` or `"string"`. */
  readonly type: string;
}

/** The ways to run a query. */
export class Runnable<Columns> {
  readonly #core: EngineCore;
  readonly #node: QueryNode;

  /** @internal */
  constructor(core: EngineCore, node: QueryNode) {
    this.#core = core;
    this.#node = node;
  }

  /**
   * Streams the result as Arrow record batches, which are the caller's to keep.
   *
   * @example
   * for await (const batch of query.batches()) console.log(batch.numRows);
   */
  batches(options: RunOptions = {}): ResultStream<RecordBatch> {
    checkRunOptions("batches", options);
    return stream(() => this.#execute(options), toRecordBatches);
  }

  /**
   * Streams the result as plain objects.
   *
   * @example
   * for await (const row of query.rows({ int64: "bigint" })) console.log(row.id);
   */
  rows<Options extends RowsOptions = RunOptions>(
    options = {} as Options,
  ): ResultStream<ResultRow<Columns, Options>> {
    checkRowsOptions("rows", options);
    return stream(() => this.#execute(options), toRows(options) as Converter<ResultRow<Columns, Options>>);
  }

  /**
   * The whole result as plain objects. They are in the caller's memory, outside the limit.
   *
   * @example
   * const dearest = await orders.sort(desc("price")).limit(10).toArray();
   */
  async toArray<Options extends RowsOptions = RunOptions>(
    options = {} as Options,
  ): Promise<ResultRow<Columns, Options>[]> {
    checkRowsOptions("toArray", options);
    return (await collect(this.#execute(options), toRows(options) as Converter<ResultRow<Columns, Options>>))
      .items;
  }

  /**
   * The whole result as an Arrow table. It is in the caller's memory, outside the limit.
   *
   * @example
   * const prices = (await query.toTable()).getChild("price");
   */
  async toTable(options: RunOptions = {}): Promise<Table> {
    checkRunOptions("toTable", options);
    const { schema, items: batches } = await collect(this.#execute(options), toRecordBatches);
    return (await loadArrow()).toTable(schema, batches);
  }

  /**
   * Writes the result as Parquet, Arrow, CSV, TSV or NDJSON. A path is replaced only once the result is
   * whole. A stream sets the pace, and stops the query if it closes.
   *
   * Links and `..` lead where they do for the shell's `>`. A replaced file loses its access control lists, and other
   * hard links to it keep the old bytes. An open descriptor, such as `/dev/fd/3`, is written from where it stands and
   * stays open.
   *
   * @example
   * const { spilledBytes } = await orders.sort("customer").write("sorted.parquet");
   * await orders.write("by-country", { format: "csv", partitionBy: "country", existing: "replacePartitions" });
   * await orders.write(response, { format: "ndjson" });
   */
  async write(destination: Location | AnyWritable, options: WriteOptions = {}): Promise<QueryStats> {
    return write(this.#core, this.#node, destination, options);
  }

  /**
   * Runs the whole query, builds every output column, and drops the rows.
   *
   * @example
   * const { elapsedMs, peakMemoryBytes } = await query.analyze();
   */
  async analyze(options: RunOptions = {}): Promise<QueryStats> {
    checkRunOptions("analyze", options);
    return runInto(this.#execute(options), { isStream: false, sinkFor: async () => discardSink });
  }

  /**
   * The result's columns, without running the query. Input whose types are inferred is read to be sure of them.
   *
   * @example
   * await orders.select("price").schema(); // [{ name: "price", type: "decimal(12,2)" }]
   */
  async schema(options: RunOptions = {}): Promise<ColumnInfo[]> {
    checkRunOptions("schema", options);
    const root = await inspectPlan(this.#execute(options), "schema", async (_, plan) => plan.root);
    return root.schema.map(({ name, type }) => ({ name, type: typeName(type) }));
  }

  /**
   * The plan as text, for people: its wording may change between releases.
   *
   * @example
   * console.log(await query.explain());
   */
  async explain(options: RunOptions = {}): Promise<string> {
    checkRunOptions("explain", options);
    return inspectPlan(this.#execute(options), "plan", (execution, plan) => execution.explain(plan));
  }

  #execute(options: RunOptions): QueryRun {
    return new QueryRun(this.#core, this.#node, options);
  }
}
