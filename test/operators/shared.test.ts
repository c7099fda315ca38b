import { expect, onTestFinished, test, vi } from "vitest";
import { selectRange } from "../../columns/selection.ts";
import { storagesOf } from "../../columns/types.ts";
import { Reservation } from "../../memory/pool.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { copyRows } from "../../operators/batches.ts";
import { limitOperator } from "../../operators/limit.ts";
import { readSharedOperator, SharedRows, withSharedOperator } from "../../operators/shared.ts";
import { sortOperator } from "../../operators/sort/sort.ts";
import { unionOperator } from "../../operators/union.ts";
import { INT64, STRING } from "../support/join-sides.ts";
import { expectSameRows, leafOf, startOperators } from "../support/operator-rig.ts";
import { readBatch } from "../support/values.ts";

const TYPES = [INT64, STRING];
const rowsOf = (count, lengthAt = (row) => row % 40) =>
  Array.from({ length: count }, (_, row) => [
    BigInt(row),
    row % 7 ? Buffer.alloc(lengthAt(row), `${row}`) : null,
  ]);
const unionOf = (inputs) => unionOperator(inputs, inputs[0].schema);

/** `makeMain` is given a function that makes a reader. */
function sharing(input, makeMain) {
  const buffer = new SharedRows(input.schema);
  const read = (columns = [0, 1]) => readSharedOperator(buffer, columns, "t");
  return withSharedOperator([{ buffer, input }], makeMain(read));
}

/** Reads its inputs at once, each at a speed of its own, into `seen`. */
function racing(inputs, seen, atRound) {
  return {
    name: "Race",
    schema: [],
    inputs,
    minimumBytes: () => 0,
    async *run({ scope }, given) {
      const readers = given.map((input) => input[Symbol.asyncIterator]());
      const ended = new Set();
      async function pull(place) {
        const { done, value } = await readers[place].next();
        if (done) return void ended.add(place);
        const columns = readBatch(scope.machine, value.block.address, storagesOf(inputs[place].schema));
        for (let row = 0; row < value.rows; row++) seen[place].push(columns.map((values) => values[row]));
        value.block.release();
      }
      for (let round = 0; ended.size < readers.length; round++) {
        await Promise.all(readers.map((_, place) => round % (place + 1) === 0 && pull(place)));
        await atRound?.(round);
      }
      yield* [];
    },
  };
}

async function checkRace(rows, { atRound, prepare, ...setting }) {
  const choices = [[0, 1], [1, 0], [], [1]];
  const seen = choices.map(() => []);
  const root = sharing(leafOf(TYPES, rows), (read) =>
    racing(choices.map(read), seen, (round) => atRound?.(round, query)),
  );
  const query = await startOperators(root, setting);
  prepare?.(query);
  await query.allRows();
  for (const [place, columns] of choices.entries()) {
    const expected = rows.map((row) => columns.map((column) => row[column]));
    expectSameRows(seen[place], expected);
  }
  expect([query.growthBytes(), query.spillSpace.openFiles]).toEqual([0, 0]);
  return query.stats();
}

const buffersOf = ({ admission }) => admission.reservations.find(({ name }) => name === "WithShared");
const shrink = (query) => buffersOf(query)?.shrink();

test.each([0, 1, 3000])("gives each reader its columns of %d rows from memory", async (count) => {
  expect((await checkRace(rowsOf(count), {})).spillCount).toBe(0);
});

test.each([{}, { spill: { compression: "none", validate: true } }])(
  "spills as one run when it is refused: %j",
  async (setting) => {
    expect(await checkRace(rowsOf(3000), { spare: 0, ...setting })).toMatchObject({
      spillCount: 1,
      spilledRows: 3000,
    });
  },
);

test.each([0, 2])("keeps the last rows that fit, on %d threads", async (threads) => {
  const { spilledRows } = await checkRace(rowsOf(9000), { spare: 200 * KiB, threads });
  expect(spilledRows).toBeGreaterThan(4500);
  expect(spilledRows).toBeLessThan(9000);
});

test("finds its pages through an index on disk", async () => {
  const rows = rowsOf(2600, () => 2100).map(([id]) => [id, Buffer.alloc(2100, `${id}`)]);
  const query = await startOperators(
    sharing(leafOf(TYPES, rows), (read) => read()),
    { spare: 0, threads: 2 },
  );
  expectSameRows(await query.allRows(() => expect(query.spillSpace.openFiles).toBeOneOf([0, 2])), rows);
  expect(query.stats().spilledRows).toBe(2600);
});

test.each([0, 2, 5])("gives back everything at a shrink after round %d of its readers", async (at) => {
  const atRound = async (round, query) => {
    if (round !== at) return;
    expect(buffersOf(query).growthBytes).toBeGreaterThan(0);
    await shrink(query);
    expect(buffersOf(query).growthBytes).toBe(0);
  };
  expect(await checkRace(rowsOf(3000), { atRound })).toMatchObject({ spillCount: 1, spilledRows: 3000 });
});

test("spills under readers that a full pool has left in the middle of a batch", async () => {
  const atRound = async (round, query) => {
    if (round === 0) for (let size = MiB; size >= 64; size /= 2) while (query.pool.take(size));
    if (round === 11) await shrink(query);
  };
  expect((await checkRace(rowsOf(3000), { atRound })).spillCount).toBe(1);
});

const withHugeRows = () => rowsOf(900, (row) => (row % 200 === 1 ? 40 * KiB + row * 100 : 20));

test("keeps huge rows in memory while there is room, and spills them when there is not", async () => {
  expect((await checkRace(withHugeRows(), {})).spillCount).toBe(0);
  expect((await checkRace(Array(8).fill(withHugeRows()).flat(), {})).spillCount).toBeGreaterThan(0);
  const root = sharing(leafOf(TYPES, withHugeRows()), (read) => unionOf([read(), read()]));
  const query = await startOperators(root, { spare: 800 * KiB });
  expectSameRows(await query.allRows(), [...withHugeRows(), ...withHugeRows()]);
  expect(query.stats().spillCount).toBeGreaterThan(0);
});

test.each([0, 2])("ends though it is shrunk at every job and round, on %d threads", async (threads) => {
  const prepare = (query) => {
    const run = query.scheduler.run.bind(query.scheduler);
    query.scheduler.run = (...job) => {
      void shrink(query);
      return run(...job);
    };
  };
  const atRound = (_, query) => void shrink(query);
  expect((await checkRace(withHugeRows(), { threads, prepare, atRound })).spillCount).toBe(1);
});

test("keeps only so many batches in the pool, however small they are", async () => {
  const rows = rowsOf(17_000, () => 1);
  const singly = { ...limitOperator(leafOf(TYPES, rows), Infinity, 0), minimumBytes: () => 512 };
  singly.run = async function* (context, [batches]) {
    for await (const { block, rows: count } of batches) {
      for (let start = 0; start < count; start++)
        yield* copyRows(
          context,
          selectRange({ batch: block.address, start }, storagesOf(singly.schema)).columns,
          1,
        );
      block.release();
    }
  };
  const query = await startOperators(
    sharing(singly, (read) => read([0])),
    { limit: 32 * MiB },
  );
  expect((await query.allRows()).flat()).toEqual(rows.map(([id]) => id));
  expect(query.stats().spilledRows).toBeGreaterThan(0);
});

test.each([Infinity, 0])("is freed as its last reader ends, early or not (%d spare)", async (spare) => {
  const holdsRows = [];
  const look = () => ({
    ...leafOf(TYPES, []),
    async *run() {
      holdsRows.push(buffersOf(query).growthBytes + query.spillSpace.openFiles > 0);
      yield* [];
    },
  });
  const root = sharing(leafOf(TYPES, rowsOf(2000)), (read) =>
    unionOf([read(), look(), limitOperator(read(), 1, 0), look()]),
  );
  const query = await startOperators(root, { spare });
  expect((await query.allRows()).length).toBe(2001);
  expect(holdsRows).toEqual([true, false]);
});

test.each([Infinity, 0])("an early end frees what a reader never came to (%d spare)", async (spare) => {
  const root = sharing(leafOf(TYPES, rowsOf(2000)), (read) => unionOf([read(), read()]));
  const query = await startOperators(limitOperator(root, 5, 0), { spare });
  expect(await query.allRows()).toEqual(rowsOf(5));
  expect([query.growthBytes(), query.spillSpace.openFiles]).toEqual([0, 0]);
});

test("gives way to a sort that it would leave no room", async () => {
  const rows = rowsOf(12_000);
  const byId = [{ column: 0, descending: true, nullsFirst: false }];
  const root = sharing(leafOf(TYPES, rows), (read) => sortOperator(read(), byId));
  const query = await startOperators(root, { spare: 600 * KiB });
  const shrinks = vi.spyOn(Reservation.prototype, "shrink");
  onTestFinished(() => shrinks.mockRestore());
  expectSameRows(await query.allRows(), rows.toReversed());
  expect(shrinks.mock.contexts.map(({ name }) => name)).toContain("WithShared");
  expect(query.stats().operators[0].spillCount).toBe(1);
});

test.each([
  [2000, Infinity],
  [200, 0],
])("%d buffers read one another in one minimum (%d spare)", async (count, spare) => {
  const rows = rowsOf(3);
  const shared = [];
  let input = leafOf(TYPES, rows);
  while (shared.length < count) {
    const buffer = new SharedRows(input.schema);
    shared.push({ buffer, input });
    input = readSharedOperator(buffer, [0, 1], "t");
  }
  const query = await startOperators(withSharedOperator(shared, input), { spare });
  expect(query.admission.region.size).toBeLessThan(128 * KiB);
  expect(await query.allRows()).toEqual(rows);
  expect(query.stats().spillCount).toBe(spare === 0 ? count : 0);
});

test("buffers of many schemas, one of no columns, share a few files", async () => {
  const leaves = Array.from({ length: 40 }, (_, width) =>
    leafOf(Array(width).fill(INT64), [Array(width).fill(1n)]),
  );
  const shared = leaves.map((input) => ({ buffer: new SharedRows(input.schema), input }));
  const main = unionOf(shared.map(({ buffer }) => readSharedOperator(buffer, [], "t")));
  const query = await startOperators(withSharedOperator(shared, main), { spare: 0 });
  const rows = await query.allRows(() => expect(query.spillSpace.openFiles).toBeLessThanOrEqual(8));
  expect([rows.length, query.stats().spillCount]).toEqual([40, 40]);
});

test.each([
  [10, false],
  [3000, true],
])("takes a share of the pool only when it is large: %d rows", async (count, wantsShare) => {
  const root = sharing(leafOf(TYPES, rowsOf(count)), (read) => read());
  const { batches, admission } = await startOperators(root, { spare: 160 * KiB });
  await batches.next();
  expect(buffersOf({ admission }).wantsShare).toBe(wantsShare);
});
