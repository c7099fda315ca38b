import fc from "fast-check";
import { expect, test } from "vitest";
import { Dictionary } from "../../../columns/dictionary.ts";
import { storagesOf } from "../../../columns/types.ts";
import { KiB } from "../../../memory/sizes.ts";
import { headOperator } from "../../../operators/sort/sort.ts";
import { createHarness } from "../../support/harness.ts";
import { firstDifference, randomIntegers } from "../../support/tables.ts";
import { makeBatch, readBatch } from "../../support/values.ts";

// With no group keys the head operator is the top-k, so this checks both against a plain model.

const LABELS = ["", "air", "rail", "ship", "truck"];
const FLOATS = [0, -0, Number.NaN, Infinity, -Infinity];
const KINDS = {
  int: { type: { kind: "int", bits: 32, signed: true }, value: (n) => BigInt(n - 2) },
  wide: { type: { kind: "decimal", precision: 38, scale: 0 }, value: (n) => BigInt(n - 2) << 61n },
  float: { type: { kind: "float", bits: 64 }, value: (n) => FLOATS[n] ?? n - 20.5 },
  text: { type: { kind: "string" }, value: (n) => (n % 97 === 5 ? "long".repeat(90) : "") + (n || "") },
  code: {
    type: { kind: "string" },
    dictionary: new Dictionary(LABELS.map((label) => Buffer.from(label))),
    value: (n) => n % LABELS.length,
  },
};

const key = fc.record({
  kind: fc.constantFrom(...Object.keys(KINDS)),
  distinct: fc.constantFrom(1, 5, 300, 1e6),
  shape: fc.constantFrom("random", "random", "rising", "skewed"),
  nullPercent: fc.constantFrom(0, 0, 10, 95),
  descending: fc.boolean(),
  nullsFirst: fc.boolean(),
});
const drawing = fc.record({
  groups: fc.oneof(fc.constant([]), fc.array(key, { minLength: 1, maxLength: 2 })),
  order: fc.array(key, { maxLength: 2 }),
  rows: fc.constantFrom(0, 1, 700, 9000, 9000, 9000),
  count: fc.constantFrom(0, 1, 1, 3, 40, 600, 4000, 2 ** 40),
  shrinkEvery: fc.constantFrom(Infinity, Infinity, 5, 23),
  seed: fc.nat(),
});

function drawColumn({ kind, distinct, shape, nullPercent }, rows, next) {
  const picks = {
    random: () => next(distinct),
    rising: (row) => Math.floor((row * distinct) / rows),
    skewed: () => (next(4) ? 0 : next(distinct)),
  };
  return Array.from({ length: rows }, (_, row) =>
    next(100) < nullPercent ? null : KINDS[kind].value(picks[shape](row)),
  );
}

function compare(a, b, { descending, nullsFirst }) {
  if (a === null || b === null) return (nullsFirst ? -1 : 1) * (Number(a === null) - Number(b === null));
  const order = Number.isNaN(a) - Number.isNaN(b) || Number(a > b) - Number(a < b);
  return descending ? -order : order;
}

/** Row numbers, with the groups in the order of their text. */
function modelHeads(ids, groupOf, count) {
  const groups = new Map();
  for (const id of ids) {
    if (!groups.has(groupOf[id])) groups.set(groupOf[id], []);
    groups.get(groupOf[id]).push(id);
  }
  return [...groups.keys()].sort().flatMap((group) => groups.get(group).slice(0, count));
}

async function run(root, { groups, order, shrinkEvery }, harness) {
  const { machine, scheduler } = harness;
  const running = await harness.start(root);
  let jobs = 0;
  scheduler.run = (...job) => {
    if (++jobs % shrinkEvery === 0) running.shrink();
    return Object.getPrototypeOf(scheduler).run.apply(scheduler, job);
  };
  const batches = [];
  for await (const { block } of running.batches) {
    batches.push(readBatch(machine, block.address, storagesOf(root.schema)));
    block.release();
  }
  expect(running.growthBytes()).toBe(0);
  running.admission.close();
  const columns = [...groups, ...order, "id"].map((_, column) => batches.flatMap((batch) => batch[column]));
  return { columns, spills: running.plan.stats({}).spillCount };
}

function sourceOf(keys, columns) {
  const schema = [...keys, { kind: "int" }].map(({ kind }, index) => ({ name: `c${index}`, ...KINDS[kind] }));
  return {
    name: "Values",
    schema,
    inputs: [],
    minimumBytes: () => 0,
    async *run(context) {
      for (let start = 0; start < columns[0].length; start += 100) {
        const part = columns.map((values) => values.slice(start, start + 100));
        const block = await context.reservation.reserve(64 * KiB, "values");
        const reservation = { tryReserve: () => block };
        yield makeBatch({ ...context, reservation }, storagesOf(schema), part);
      }
    },
  };
}

test.each([0, 2])(
  "heads and top-ks agree with a model, on %i threads",

  async (threads) => {
    const harness = await createHarness({ limit: 448 * KiB, batchBytes: 8 * KiB, threads });
    let spills = 0;
    const agrees = async (drawn) => {
      const { groups, order, rows, count, seed } = drawn;
      const keys = [...groups, ...order];
      const next = randomIntegers(seed);
      const ids = Array.from({ length: rows }, (_, row) => row);
      const columns = [...keys.map((drawnKey) => drawColumn(drawnKey, rows, next)), ids];
      const sorting = order.map((drawnKey, index) => ({ ...drawnKey, column: groups.length + index }));
      const result = await run(
        headOperator(sourceOf(keys, columns), [...groups.keys()], sorting, count),
        drawn,
        harness,
      );
      spills += result.spills;

      const groupOf = ids.map((id) => groups.map((_, column) => String(columns[column][id])).join());
      const sorted = ids.toSorted((a, b) =>
        sorting.reduce((found, by) => found || compare(columns[by.column][a], columns[by.column][b], by), 0),
      );
      const found = result.columns.at(-1).map(Number);
      expect(firstDifference(modelHeads(found, groupOf, Infinity), modelHeads(sorted, groupOf, count))).toBe(
        -1,
      );
      for (const [column, { kind }] of keys.entries()) {
        const changed = result.columns[column].findIndex((value, row) => {
          const given = columns[column][found[row]];
          const expected = kind === "code" && given !== null ? LABELS[given] : given;
          return !Object.is(Buffer.isBuffer(value) ? String(value) : value, expected);
        });
        expect(changed).toBe(-1);
      }
    };
    const numRuns = Number(process.env.RUNS ?? 40);
    await fc.assert(fc.asyncProperty(drawing, agrees), {
      numRuns,
      seed: Number(process.env.SEED ?? 1) + threads,
      endOnFailure: true,
    });
    expect(spills).toBeGreaterThan(0);
  },
);
