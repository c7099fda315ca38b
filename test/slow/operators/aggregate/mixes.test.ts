import fc from "fast-check";
import { expect, test } from "vitest";
import { Dictionary } from "../../../../columns/dictionary.ts";
import { storageOf, storagesOf, widthOf } from "../../../../columns/types.ts";
import { KiB, MiB } from "../../../../memory/sizes.ts";
import { aggregateOperator } from "../../../../operators/aggregate/aggregate.ts";
import { compareValues, keyOf, modelAggregate } from "../../../support/aggregate-model.ts";
import { createHarness } from "../../../support/harness.ts";
import { randomIntegers } from "../../../support/tables.ts";
import { makeBatch, readBatch } from "../../../support/values.ts";

const LABELS = ["", "air", "rail", "ship", "truck"];
const FLOATS = [0, -0, Number.NaN, Infinity, -Infinity];
const KINDS = {
  int: { type: { kind: "int", bits: 32, signed: true }, value: (n) => BigInt(n - 3) },
  narrow: { type: { kind: "decimal", precision: 18, scale: 2 }, value: (n) => BigInt(n) * 7n - 10n ** 17n },
  wide: {
    type: { kind: "decimal", precision: 30, scale: 3 },
    value: (n) => BigInt(n - 2) * (2n ** 62n + 1n),
  },
  float: { type: { kind: "float", bits: 64 }, value: (n) => n / 8 + 1e6 },
  oddFloat: { type: { kind: "float", bits: 64 }, value: (n) => FLOATS[n] ?? n - 20.5 },
  date: { type: { kind: "date" }, value: (n) => BigInt((n % 50_000) - 3) },
  text: { type: { kind: "string" }, value: (n) => (n % 97 === 5 ? "long".repeat(40) : "") + (n || "") },
  code: {
    type: { kind: "string" },
    dictionary: new Dictionary(LABELS.map((label) => Buffer.from(label))),
    value: (n) => LABELS[n % LABELS.length],
  },
};

function functionsFor({ type }) {
  const ofAny = ["count", "countDistinct", "min", "max", "median", "quantile", "quantileDiscrete", "list"];
  if (type.kind === "string") return [...ofAny, "stringAgg", "stringAgg"];
  return type.kind === "date" ? ofAny : [...ofAny, "sum", "avg", "variance", "stddev"];
}

const column = fc.record({
  kind: fc.constantFrom(...Object.keys(KINDS)),
  distinct: fc.constantFrom(1, 6, 300, 1e6),
  isSkewed: fc.boolean(),
  nullPercent: fc.constantFrom(0, 0, 10, 95),
});
const drawnCall = fc.record({
  argument: fc.nat(),
  pick: fc.integer({ min: 0, max: 119 }),
  fraction: fc.constantFrom(0, 0.25, 0.55, 0.999, 1, 1 / 3),
  separator: fc.constantFrom("", ",", " and then some more ".repeat(2)),
  distinct: fc.constantFrom(false, false, false, false, true),
});
const drawing = fc.record({
  keys: fc.array(column, { maxLength: 2 }),
  values: fc.array(column, { minLength: 1, maxLength: 3 }),
  calls: fc.array(drawnCall, { minLength: 1, maxLength: 5 }),
  rows: fc.constantFrom(0, 1, 700, 4000, 4000, 4000),
  shrinkEvery: fc.constantFrom(Infinity, 11, 47),
  seed: fc.nat(),
});

function sourceOf(schema, columns) {
  const stored = columns.map((values, index) =>
    schema[index].dictionary
      ? values.map((label) => (label === null ? null : LABELS.indexOf(label)))
      : values,
  );
  return {
    name: "Values",
    schema,
    inputs: [],
    minimumBytes: () => 32 * KiB,
    async *run(context) {
      for (let start = 0; start < stored[0].length; start += 100) {
        const part = stored.map((values) => values.slice(start, start + 100));
        const reservation = { tryReserve: (bytes) => context.reservation.tryTake(bytes) };
        yield makeBatch({ ...context, reservation }, storagesOf(schema), part);
      }
    },
  };
}

async function run(root, shrinkEvery, { machine, scheduler, start }) {
  const running = await start(root);
  let jobs = 0;
  scheduler.run = (...job) => {
    if (++jobs % shrinkEvery === 0) running.shrink();
    return Object.getPrototypeOf(scheduler).run.apply(scheduler, job);
  };
  const rows = [];
  for await (const { block } of running.batches) {
    const columns = readBatch(machine, block.address, storagesOf(root.schema));
    rows.push(...columns[0].map((_, row) => columns.map((values) => values[row])));
    block.release();
  }
  expect(running.growthBytes()).toBe(0);
  running.admission.close();
  return { rows, spills: running.plan.stats({}).spillCount };
}

function decodeList(bytes, item) {
  const width = widthOf(storageOf({ type: item }));
  let at = 4;
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const items = Array.from({ length: bytes.readUInt32LE() }, () => {
    if (take(1)[0] === 0) return null;
    if (width === 0) return String(take(take(4).readUInt32LE()));
    if (item.kind === "float") return take(width).readDoubleLE();
    return BigInt.asIntN(8 * width, BigInt(`0x${Buffer.from(take(width)).reverse().toString("hex")}`));
  });
  expect(at).toBe(bytes.length);
  return items;
}

function decoded(value, type) {
  if (!Buffer.isBuffer(value)) return value;
  return type.kind === "list" ? decodeList(value, type.item) : String(value);
}

function agrees(call, kind, actual, expected) {
  if (actual === null || expected === null) return actual === expected;
  if (call.function === "list") {
    if (call.distinct) return String(actual.map(keyOf).sort()) === String(expected.map(keyOf).sort());
    return actual.length === expected.length && actual.every((item, at) => Object.is(item, expected[at]));
  }
  if (call.function === "stringAgg" && call.distinct) return actual.length === expected.length;
  // A third is not quite a third, which shows in a date's microseconds.
  const isRounded = typeof expected === "number" || (kind.type.kind === "date" && call.parameter === 1 / 3);
  if (compareValues(actual, expected) === 0) return true;
  const [a, b] = [Number(actual), Number(expected)];
  return isRounded && Math.abs(a - b) <= 1e-9 * Math.max(1, Math.abs(b));
}

test.each([0, 2])("any mix of aggregates agrees with a model, on %i threads", async (threads) => {
  const harness = await createHarness({ limit: 2 * MiB, batchBytes: 8 * KiB, threads });
  let spills = 0;
  const property = async ({ keys, values, calls: drawnCalls, rows, shrinkEvery, seed }) => {
    const next = randomIntegers(seed);
    const schema = [...keys, ...values].map(({ kind }, index) => ({ name: `c${index}`, ...KINDS[kind] }));
    const columns = [...keys, ...values].map(({ kind, distinct, isSkewed, nullPercent }) =>
      Array.from({ length: rows }, () =>
        next(100) < nullPercent ? null : KINDS[kind].value(isSkewed && next(4) ? 0 : next(distinct)),
      ),
    );
    const calls = drawnCalls.map(({ argument, pick, fraction, separator, distinct }, index) => {
      const at = keys.length + (argument % values.length);
      const functions = functionsFor(schema[at]);
      const name = functions[pick % functions.length];
      const parameter = name === "stringAgg" ? separator : name.startsWith("quantile") ? fraction : undefined;
      return { name: `a${index}`, function: name, column: at, parameter, distinct };
    });
    const root = aggregateOperator(sourceOf(schema, columns), [...keys.keys()], calls);
    const result = await run(root, shrinkEvery, harness);
    spills += result.spills;

    const groups = new Map(keys.length === 0 ? [["", []]] : []);
    for (let row = 0; row < rows; row++) {
      const key = String(keys.map((_, at) => keyOf(columns[at][row])));
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(row);
    }
    expect(result.rows.length).toBe(groups.size);
    for (const stored of result.rows) {
      const row = stored.map((value, at) => decoded(value, root.schema[at].type));
      const key = String(row.slice(0, keys.length).map(keyOf));
      for (const [index, call] of calls.entries()) {
        const given = groups.get(key).map((at) => columns[call.column][at]);
        const [actual, expected] = [
          row[keys.length + index],
          modelAggregate(call, schema[call.column], given),
        ];
        if (!agrees(call, schema[call.column], actual, expected)) expect(actual, call.name).toBe(expected);
      }
      groups.delete(key);
    }
  };
  const draws = { numRuns: Number(process.env.RUNS ?? 20), seed: Number(process.env.SEED ?? 1) + threads };
  await fc.assert(fc.asyncProperty(drawing, property), { ...draws, endOnFailure: true });
  expect(spills).toBeGreaterThan(0);
});
