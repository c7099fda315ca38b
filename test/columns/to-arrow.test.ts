import { tableFromIPC, tableToIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { exportArrays } from "../../columns/arrow-layout.ts";
import { toRecordBatch, toTable } from "../../columns/to-arrow.ts";
import { storagesOf } from "../../columns/types.ts";
import { createHarness } from "../support/harness.ts";
import { SAMPLE_COLUMNS, SAMPLE_SCHEMA } from "../support/sample-columns.ts";
import { makeBatch } from "../support/values.ts";

test("a record batch has the standard types and outlives its block", async () => {
  const { machine, admit } = await createHarness();
  const { block } = makeBatch(await admit(), storagesOf(SAMPLE_SCHEMA), SAMPLE_COLUMNS);
  const scratch = (await admit()).reservation.tryReserve(4096);
  const batch = toRecordBatch(SAMPLE_SCHEMA, 3, exportArrays(machine, SAMPLE_SCHEMA, block.address, scratch));
  scratch.release();
  block.release();
  const table = tableFromIPC(tableToIPC(toTable(SAMPLE_SCHEMA, [batch, batch])));
  const column = (name) => [...table.getChild(name)].slice(3);
  expect(column("bool")).toEqual([true, null, false]);
  expect(column("int64")).toEqual([-(2n ** 63n), null, 5n]);
  expect(column("narrow").map((value) => value?.toString())).toEqual(["-5", undefined, "999999999999999999"]);
  expect(column("binary")).toEqual([Uint8Array.of(255, 0), Uint8Array.of(), null]);
  expect(column("date")).toEqual([-86_400_000, Date.UTC(2000, 1, 29), null]);
  expect(String(table.getChild("timestamp").type)).toBe("Timestamp<NANOSECOND, Europe/Oslo>");
  expect(batch.getChild("string").nullCount).toBe(1);
});

test("a table of no batches keeps its columns", () => {
  const table = toTable(SAMPLE_SCHEMA, []);
  expect(table.toArray()).toEqual([]);
  expect(table.schema.names).toEqual(SAMPLE_SCHEMA.map(({ name }) => name));
  expect(table.getChild("string").length).toBe(0);
});
