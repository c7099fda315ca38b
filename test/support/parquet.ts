import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { storagesOf } from "../../columns/types.ts";
import { LazyList } from "../../io/compact-lists.ts";
import { localStore } from "../../io/local/local-store.ts";
import { parquetSource } from "../../operators/scan/parquet/source.ts";
import { temporaryFolder } from "./temporary-folder.ts";
import { readBatch } from "./values.ts";

const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();

/** Has DuckDB write a query's result, and gives the file's path. */
export async function writeParquet(query, options = "") {
  const path = join(temporaryFolder(), "data.parquet");
  await duckdb.run(`copy (${query}) to '${path}' (format parquet${options && `, ${options}`})`);
  return path;
}

function storedValue(value, isFloat) {
  if (value === null || isFloat) return value;
  if (typeof value === "string") return Buffer.from(value).toString("latin1");
  if (value.bytes) return Buffer.from(value.bytes).toString("latin1");
  return BigInt(value.value ?? value.days ?? value.micros ?? value.millis ?? value.nanos ?? value);
}

/** DuckDB's reading of a file, in the form that `scanParquet` gives. */
export async function expectedColumns(path, columns = "*") {
  const result = await duckdb.runAndReadAll(`select ${columns} from '${path}'`);
  return result.getColumns().map((values, column) => {
    const isFloat = /FLOAT|DOUBLE/.test(String(result.columnType(column)));
    return values.map((value) => storedValue(value, isFloat));
  });
}

export async function openScan({ scope }, path, { names = undefined, allowCodes = false } = {}) {
  const source = await parquetSource({ store: localStore, paths: LazyList.of([path]) }).open(scope, {});
  const all = source.columns.map(({ name }) => name);
  return source.scan({
    columns: (names ?? all).map((name) => all.indexOf(name)),
    allowCodes,
    rowLimit: Infinity,
  });
}

/** Columns of stored values, in which a string has a character for each byte and codes are looked up. */
export async function scanParquet(harness, path, { afterBatch = undefined, ...request } = {}) {
  const scan = await openScan(harness, path, request);
  const running = await harness.start(scan);
  const storages = storagesOf(scan.schema);
  const columns = storages.map(() => []);
  const batches = [];
  for await (const { block, rows } of running.batches) {
    for (const [column, values] of readBatch(harness.machine, block.address, storages).entries()) {
      const { dictionary } = scan.schema[column];
      for (const stored of values) {
        const value = dictionary && stored !== null ? dictionary.entries[stored] : stored;
        columns[column].push(Buffer.isBuffer(value) ? value.toString("latin1") : value);
      }
    }
    batches.push({ rows, bytes: block.size, fromMinimum: block.fromMinimum });
    block.release();
    await afterBatch?.(running, batches.length);
  }
  return { scan, columns, batches, running };
}

/** Far quicker than `toEqual` on long columns. */
export function firstDifference(actual, expected) {
  for (const [column, values] of expected.entries()) {
    for (let row = 0; row < Math.max(values.length, actual[column].length); row++) {
      if (Object.is(actual[column][row], values[row])) continue;
      return { column, row, actual: actual[column][row], expected: values[row] };
    }
  }
  return undefined;
}
