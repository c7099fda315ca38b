import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { bytesOf, maxBatchRows } from "../../columns/batch.ts";
import { storagesOf } from "../../columns/types.ts";
import { valuesOperator } from "../../operators/values.ts";
import { createHarness, takeAllBut } from "./harness.ts";
import { readBatch } from "./values.ts";

/** A leaf that gives these rows of stored values. */
export function leafOf(types, rows) {
  const schema = types.map((type, column) => ({ name: `c${column}`, type }));
  return valuesOperator(
    schema,
    rows.length,
    types.map((_, column) => rows.map((row) => row[column])),
  );
}

/** Starts a tree of operators as a query does, in a pool that has `spare` bytes beyond its minimum. */
export async function startOperators(root, { spare = Infinity, ...setting } = {}) {
  const harness = await createHarness({ limit: 4 << 20, batchBytes: 16 << 10, ...setting });
  const { pool, sizing, machine } = harness;
  const started = await harness.start(root);
  const { plan, batches } = started;
  if (spare < Infinity) takeAllBut(pool, spare);
  const storages = storagesOf(root.schema);

  /** Checks a batch against the rules, and releases it. */
  function rowsOf({ block, rows }) {
    if (rows > 1) expect(bytesOf(machine, block.address)).toBeLessThanOrEqual(sizing.batchBytes);
    expect(rows).toBeLessThanOrEqual(maxBatchRows(storages, sizing.batchBytes));
    const columns = readBatch(machine, block.address, storages);
    block.release();
    return Array.from({ length: rows }, (_, row) => columns.map((values) => values[row]));
  }

  return {
    ...harness,
    ...started,
    rowsOf,
    stats: () => plan.stats({}),
    /** `atBatch` is called after each. */
    async allRows(atBatch) {
      const rows = [];
      for await (const batch of batches) {
        for (const row of rowsOf(batch)) rows.push(row);
        await atBatch?.(rows.length);
      }
      return rows;
    },
  };
}

/** Many times quicker than `toEqual` on long lists. */
export function expectSameRows(actual, expected) {
  const wrong = expected.findIndex((row, at) => !isDeepStrictEqual(row, actual[at]));
  expect([actual.length, actual[wrong]]).toEqual([expected.length, expected[wrong]]);
}
