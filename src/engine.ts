// The entry to the public API: sources, SQL and registered names, in front of an `EngineCore`.

import { Access } from "../io/access.ts";
import type { BackEnd } from "./execution/engine-core.ts";
import { EngineCore } from "./execution/engine-core.ts";
import { PlanCache } from "./execution/plan-cache.ts";
import type { EngineStats } from "./execution/stats.ts";
import { type QueryNode, sourceNode } from "./logical/context.ts";
import { checkText, invalid } from "./options/check.ts";
import { type EngineOptions, engineSettings } from "./options/engine-options.ts";
import type { FunctionOptions } from "./options/function-options.ts";
import { namedFunction } from "./options/function-options.ts";
import { Query } from "./query.ts";
import type { Location, ReadOptions } from "./read/sources.ts";
import { type SqlParameters, toParameters } from "./sql/parameters.ts";
import { sqlNode } from "./sql/sql-node.ts";
import type { ColumnsOf, Given, InputData, ItemStream, Unchecked } from "./typing/values.ts";

/**
 * Runs queries inside one memory limit. What does not fit is spilled to disk.
 *
 * @example
 * const engine = new Engine({ memoryLimit: "64MiB" });
 * await engine.read("orders.parquet").sort("customer").write("sorted.arrow");
 * await engine.close();
 */
export class Engine implements AsyncDisposable {
  readonly #core: EngineCore;
  readonly #access: Access;
  /** Replaced and never changed, so that a query can keep the one that it was built with. */
  #tables: ReadonlyMap<string, QueryNode> = new Map();

  /**
   * Starts nothing yet: memory and workers are taken when a query first needs them.
   *
   * @example
   * const engine = new Engine({ memoryLimit: "1.5GB", spill: { directory: "/scratch" } });
   */
  constructor(options?: EngineOptions);
  /** @internal */
  constructor(options: EngineOptions, backEnd: BackEnd);
  constructor(options: EngineOptions = {}, backEnd?: BackEnd) {
    this.#core = new EngineCore(engineSettings(options), backEnd);
    this.#access = new Access(this.#core.settings.access);
  }

  /**
   * A query of Parquet, Arrow IPC, CSV, TSV or NDJSON files, by paths, folders or globs. A row type is taken on trust.
   *
   * In a row type, an optional property is a column that may be null, and a plain `string` may be text, a date or a
   * time, but is no number. Without a row type any name compiles, and values are `unknown` unless the query shows what
   * they are. Types are not checked in generic code, in the arguments of `call`, for a name of type `string` or a
   * plain `Expression`, or where a value could be of several kinds. Any query can be passed as a plain `Query`.
   *
   * @example
   * const orders = engine.read("orders.parquet");
   * const sales = engine.read<Sale>("sales/*.csv", { schema: { zip: "string" } });
   */
  read<Columns extends object = object>(
    path: Location | readonly Location[],
    options: ReadOptions = {},
  ): Query<Columns> {
    return new Query(this.#core, sourceNode(this.#core.fileSource(path, options)));
  }

  /**
   * A query of plain objects or Arrow data. An iterator or a stream can be run once; a function is called for each run.
   *
   * An iterator or a stream that is used up or locked is `INVALID_QUERY`, and `schema()` uses none of it up. A
   * `limit`, an abort or a failure calls its `return()`, even if the query has not begun to read it. A source may fill
   * the same object again for each row.
   *
   * Numbers mixed with bigints are int64 if all are whole, and otherwise float64 if that holds every bigint. A
   * function, an invalid Date, a cycle, a lone surrogate, a bigint beyond int64, or a value that `schema` would have
   * to round is `INVALID_INPUT` if the query reads it. A column that only `schema` names is null, so an empty array
   * with a `schema` is a table of no rows.
   *
   * @example
   * const sales = engine.from([{ id: 1, price: "12.50" }], { schema: { price: "decimal(9,2)" } });
   * const orders = engine.from(tableFromArrays({ id: Int32Array.of(1, 2, 3) }));
   * const piped = engine.from(process.stdin, { format: "arrow" });
   */
  from<Item extends object, const Schema extends ReadOptions["schema"] = undefined>(
    data: Given<ItemStream<Item>>,
    options?: { readonly schema?: Schema; readonly format?: undefined },
  ): Query<ColumnsOf<Item, Schema>>;
  /**
   * A query of Arrow data, or of bytes in a `format`. A row type is taken on trust. Text may be bytes, a string, or
   * chunks of either that are cut anywhere. A stream of Parquet is first saved to a spill file, so even `schema()`
   * uses it up.
   *
   * @example
   * const sales = engine.from<Sale>(request, { format: "ndjson" });
   */
  from<Columns extends object = object>(data: Given<InputData>, options?: ReadOptions): Query<Columns>;
  from(data: unknown, options: ReadOptions = {}): unknown {
    return new Query(this.#core, sourceNode(this.#core.dataSource(data, options)));
  }

  /**
   * A query in SQL. A table is a registered name, a quoted path, folder or glob, or a parameter that is a query. Other
   * parameters are values, and are never put into the text. A mistake in the text shows when the query runs.
   *
   * @example
   * engine.sql("select customer, sum(price) as spent from 'orders.parquet' where price > $1 group by all", [100]);
   * engine.sql("select * from $orders where country = $country", { orders, country: "NZ" });
   */
  sql<Columns extends object = object>(text: string, parameters: SqlParameters = []): Query<Columns> {
    if (typeof text !== "string" || text.includes("\0"))
      throw invalid("The text of sql()", "a string with no NUL", text);
    checkText("The text of sql()", text);
    const given = toParameters(parameters, (value) => Query.planOf(this.#core, "sql", value));
    return new Query(
      this.#core,
      sqlNode(
        text,
        given,
        () => this.#tables,
        (paths, options) => this.#core.fileSource(paths, options, this.#access),
      ),
    );
  }

  /**
   * Names a query as a table for `sql`, without regard to case. It replaces any that has the name. A query keeps the
   * table that a name had when `sql()` was called, but a name that had none then may be registered later.
   *
   * @example
   * engine.register("orders", engine.read("orders/*.csv", { delimiter: ";" }));
   * await engine.sql("select count(*) as orders from orders").toArray();
   */
  register<Columns>(name: string, query: Query<Columns>): void {
    if (typeof name !== "string" || name === "")
      throw invalid("The name in register()", "a string that is not empty", name);
    const node = Query.planOf(this.#core, "register", query);
    if (node === undefined)
      throw invalid("The table in register()", "a query from read(), from() or sql()", query);
    const others = [...this.#tables].filter(([known]) => known.toLowerCase() !== name.toLowerCase());
    this.#tables = new Map([...others, [name, node]]);
    this.#core.plans = new PlanCache();
  }

  /**
   * Names a function for `sql` and `call`, without regard to case, in place of any that was given the name. It runs on
   * the calling thread, may be async, and is called with nulls too. The name is looked up each time a query runs, and
   * may not be that of a built-in function. See `Expression.map` for the values that it gets, and the rows that it
   * sees.
   *
   * @example
   * engine.registerFunction("host_of", (url) => (url === null ? null : new URL(url).host), { returns: "string" });
   * await engine.sql("select host_of(url) as host from 'visits.parquet'").toArray();
   */
  registerFunction(name: string, fn: (...values: Unchecked[]) => unknown, options: FunctionOptions): void {
    const named = namedFunction(name, fn, options);
    this.#core.functions.set(named.name, named);
  }

  /**
   * What the engine holds now.
   *
   * @example
   * const { reservedBytes, memoryLimit } = engine.stats();
   */
  stats(): EngineStats {
    const { settings, pool, spillSpace } = this.#core;
    return {
      memoryLimit: settings.memoryLimit,
      reservedBytes: pool.reservedBytes,
      peakMemoryBytes: pool.peakBytes,
      spillFiles: spillSpace.openFiles,
      spillBytesOnDisk: spillSpace.bytesOnDisk,
      running: pool.admissions.size,
      queued: pool.queuedQueries,
    };
  }

  /**
   * Stops the workers, and any running query with `CLOSED`. An engine left open does not keep Node alive.
   *
   * @example
   * await engine.close();
   */
  close(): Promise<void> {
    return this.#core.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
