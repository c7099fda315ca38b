import { expect, vi } from "vitest";
import { batchBytesFor, bytesOf, maxBatchRows } from "../../columns/batch.ts";
import { storagesOf } from "../../columns/types.ts";
import { joinOperator } from "../../operators/join/join.ts";
import { createHarness, takeAllBut } from "./harness.ts";
import { makeBatch, readBatch } from "./values.ts";

export const KINDS = ["inner", "left", "right", "full", "semi", "anti", "mark"];

function textOf(value) {
  if (Buffer.isBuffer(value)) return value.toString("latin1");
  return Object.is(value, -0) ? "-0" : String(value);
}

/** Rows as text, in an order of their own. */
function sortedLines(rows) {
  return rows.map((row) => row.map(textOf).join("|")).sort();
}

/** The join in plain JavaScript. A side is `{ schema, rows }`, and its keys are its first `keys` columns. */
export function referenceJoin({ left, right, how, keys = 1, passes = () => true }) {
  const keyOf = (row) => (row.slice(0, keys).includes(null) ? undefined : row.slice(0, keys).join("|"));
  const index = new Map();
  for (const row of right.rows)
    index
      .set(keyOf(row), index.get(keyOf(row)) ?? [])
      .get(keyOf(row))
      .push(row);
  index.delete(undefined);
  const partnersOf = (row) => index.get(keyOf(row)) ?? [];
  const hasMatch = (row) => partnersOf(row).some((other) => passes(row, other));
  if (how === "mark") return left.rows.map((row) => [...row, Number(hasMatch(row))]);
  if (how === "semi" || how === "anti") return left.rows.filter((row) => hasMatch(row) === (how === "semi"));
  const nulls = ({ schema }) => schema.map(() => null);
  const matched = new Set();
  const rows = left.rows.flatMap((row) => {
    const partners = partnersOf(row).filter((other) => passes(row, other));
    for (const other of partners) matched.add(other);
    if (partners.length === 0 && (how === "left" || how === "full")) partners.push(nulls(right));
    return partners.map((other) => [...row, ...other]);
  });
  const alone = how === "right" || how === "full" ? right.rows.filter((row) => !matched.has(row)) : [];
  return [...rows, ...alone.map((row) => [...nulls(left), ...row])];
}

/** Lends its batches out of its minimum when the pool has no room, as a scan does. */
async function* batchesOf(context, { schema, rows, batchRows = Infinity, before }, log) {
  const { reservation, sizing } = context;
  const storages = storagesOf(schema);
  const most = Math.min(batchRows, maxBatchRows(storages, sizing.batchBytes));
  const lengthOf = (row) => row.reduce((sum, value) => sum + (value?.length ?? 0), 0);
  for (let from = 0, to = 0; from < rows.length; from = to) {
    await before?.(from);
    let strings = lengthOf(rows[to++]);
    const fits = () =>
      batchBytesFor(storages, to + 1 - from, strings + lengthOf(rows[to])) <= sizing.batchBytes;
    while (to < rows.length && to - from < most && fits()) strings += lengthOf(rows[to++]);
    const bytes = batchBytesFor(storages, to - from, strings);
    const block = reservation.tryReserve(bytes) ?? (await reservation.reserve(bytes, "a batch"));
    const columns = schema.map((_, column) => rows.slice(from, to).map((row) => row[column]));
    const lender = { scope: context.scope, reservation: { tryReserve: () => block } };
    log.batches++;
    yield { ...makeBatch(lender, storages, columns.length > 0 ? columns : [[]]), rows: to - from };
  }
}

function sourceOf(side, log) {
  async function* run(context) {
    try {
      yield* batchesOf(context, side, log);
    } finally {
      log.hasEnded = true;
    }
  }
  return { name: "Rows", schema: side.schema, inputs: [], minimumBytes: ({ batchBytes }) => batchBytes, run };
}

/** Starts a join whose pool has `spare` bytes beyond the minimums. With `shrinkEvery` it is shrunk after so many jobs. */
export async function startJoin(setting) {
  const { left, right, how, keys = 1, build = "right", spare = Infinity, shrinkEvery, condition } = setting;
  const harness = await createHarness(setting.harness);
  const { pool, scheduler, sizing } = harness;
  const columnsOf = (side) => setting[side].schema.map((_, column) => ({ side, column }));
  const keyColumns = Array.from({ length: keys }, (_, column) => column);
  const afterLeft = { semi: [], anti: [], mark: [{ side: "left", column: left.schema.length }] };
  const logs = [{ batches: 0 }, { batches: 0 }];
  const operator = joinOperator({
    left: sourceOf(left, logs[0]),
    right: sourceOf(right, logs[1]),
    how,
    leftKeys: keyColumns,
    rightKeys: keyColumns,
    estimatedBytes: setting.estimatedBytes ?? { left: 1e9, right: 1e9, [build]: 1 },
    output: setting.output ?? [...columnsOf("left"), ...(afterLeft[how] ?? columnsOf("right"))],
    decodes: setting.decodes,
    condition: condition && { expression: condition, leftColumns: left.schema, rightColumns: right.schema },
  });
  const running = await harness.start(operator);
  if (spare < Infinity) takeAllBut(pool, spare);
  const reservation = () =>
    running.admission.reservations.find(({ name, minimumBytes }) => name === "Join" && minimumBytes > 0);
  const run = scheduler.run.bind(scheduler);
  const jobs = [];
  let handOvers = 0;
  scheduler.run = (job, ...rest) => {
    if (jobs.push(job.name) % shrinkEvery === 0 || setting.shrinksAt?.(jobs)) reservation()?.shrink();
    return run(job, ...rest).then((output) => {
      if (output?.call?.request?.to === "partitions") jobs.push("route");
      if (output?.call?.kind === "wait") handOvers++;
      return output;
    });
  };
  const storages = storagesOf(operator.schema);
  return {
    ...harness,
    ...running,
    reservation,
    logs,
    /** Their names, so far. */
    jobs,
    /** The jobs that did more than hand a batch in or out. */
    steps: () => jobs.length - handOvers,
    /** Checks a batch against the rules, and releases it. */
    rowsOf({ block, rows }) {
      if (rows > 1) expect(bytesOf(harness.machine, block.address)).toBeLessThanOrEqual(sizing.batchBytes);
      expect(rows).toBeLessThanOrEqual(maxBatchRows(storages, sizing.batchBytes));
      const columns = readBatch(harness.machine, block.address, storages);
      block.release();
      return Array.from({ length: rows }, (_, row) => columns.map((values) => values[row]));
    },
    async expectNothingHeld() {
      await vi.waitFor(() => expect(running.growthBytes()).toBe(0));
      expect(harness.spillSpace.openFiles).toBe(0);
    },
  };
}

/** Runs a join, and compares its rows with `expected` or the reference's. `atBatch` is called at each yield. */
export async function checkJoin(setting) {
  const join = await startJoin(setting);
  const rows = [];
  for await (const batch of join.batches) {
    for (const row of join.rowsOf(batch)) rows.push(row);
    await setting.atBatch?.(join, rows.length);
  }
  const [actual, expected] = [rows, setting.expected ?? referenceJoin(setting)].map(sortedLines);
  const wrong = expected.findIndex((line, at) => line !== actual[at]);
  expect({ rows: actual.length, line: actual[wrong] }).toEqual({
    rows: expected.length,
    line: expected[wrong],
  });
  await join.expectNothingHeld();
  return { ...join, ...join.plan.stats({}) };
}
