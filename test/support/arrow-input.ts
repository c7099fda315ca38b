import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, maxBatchRows } from "../../columns/batch.ts";
import { rowReader } from "../../columns/to-rows.ts";
import { storagesOf } from "../../columns/types.ts";
import { localStore } from "../../io/local/local-store.ts";
import { arrowByteSource } from "../../operators/scan/arrow/byte-source.ts";
import { arrowFileSource } from "../../operators/scan/arrow/file-source.ts";
import { TaskScope } from "../../runtime/task-scope.ts";
import { startPlan } from "./harness.ts";
import { temporaryFolder } from "./temporary-folder.ts";
import { readBatch } from "./values.ts";

export function fileOf(bytes, folder = temporaryFolder()) {
  const path = join(folder, "input.arrow");
  writeFileSync(path, bytes);
  return arrowFileSource(localStore, path);
}

export function* chunksOf(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** The two ways to read IPC bytes. */
export const IPC_SOURCES = [
  ["a file", (bytes, folder) => fileOf(bytes, folder)],
  ["a byte stream", (bytes) => arrowByteSource(chunksOf(bytes, 1001))],
];

/** Scans a source as a query of its own, checking every batch. By default, all the columns that can be read. */
export async function scanSource({ machine, scheduler, pool, sizing }, opener, options = {}) {
  const { names, maxBatches = Infinity, control = new AbortController() } = options;
  const scope = new TaskScope(scheduler, control);
  try {
    const { columns, scan } = await opener.open(scope, {});
    const all = columns.map(({ name }) => name);
    const readable = columns.flatMap((column, index) => ("type" in column ? [index] : []));
    const operator = await scan({
      columns: names?.map((name) => all.indexOf(name)) ?? readable,
      allowCodes: true,
      rowLimit: Infinity,
    });
    const running = await startPlan({ scope, pool, control, sizing }, operator);
    const storages = storagesOf(operator.schema);
    const toRows = rowReader(operator.schema, { int64: "bigint", timestamp: "string" });
    const batches = [];
    for await (const { block, rows } of running.batches) {
      const isBounded = bytesOf(machine, block.address) <= sizing.batchBytes || rows === 1;
      if (!isBounded || rows > maxBatchRows(storages, sizing.batchBytes))
        throw new Error("A batch is too large.");
      readBatch(machine, block.address, storages);
      batches.push(toRows(machine, block.address, 0, rows));
      block.release();
      if (batches.length === maxBatches) break;
    }
    const rows = batches.flat();
    return { columns, batches, rows, column: (name) => rows.map((row) => row[name]) };
  } finally {
    await scope.close(new Error("The query ended."));
  }
}
