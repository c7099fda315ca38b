import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { SpillwayError } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { openOracle, randomTable } from "../../support/random-tables.ts";

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 1);
const TIMEOUT = RUNS * 60_000;
const EXACTLY = { int64: "bigint" };

const draws = (count) => ({ seed: SEED, numRuns: count * RUNS, endOnFailure: true });
const asJson = (rows) =>
  JSON.stringify(rows, (_, value) =>
    typeof value === "bigint" || typeof value === "number"
      ? `${Object.is(value, -0) ? "-" : ""}${value}`
      : value,
  );

test("reads what DuckDB writes as it reads the same table from Parquet", { timeout: TIMEOUT }, async () => {
  const oracle = await openOracle();
  const folder = temporaryFolder();
  const [parquet, csv] = ["table.parquet", "table.csv"].map((name) => join(folder, name));
  const roomy = await guardedEngine({ memoryLimit: "32MiB", unguarded: true });
  const tight = await guardedEngine({ memoryLimit: "400KiB", threads: 2 });
  const writing = fc.constantFrom(
    "",
    ", delimiter ';'",
    ", delimiter '\t', new_line '\\r\\n'",
    ", compression gzip",
    ", force_quote *",
  );
  await fc.assert(
    fc.asyncProperty(randomTable, writing, async (table, options) => {
      await oracle.write(parquet, { ...table, rows: Math.min(table.rows, 3000) });
      await oracle.run(
        `copy (select 'a,;\t"' || chr(10) as s, * from '${parquet}') to '${parquet}.more' (format parquet)`,
      );
      await oracle.run(`copy (from read_parquet('${parquet}.more')) to '${csv}' (format csv ${options})`);
      const expected = roomy.read(`${parquet}.more`, { format: "parquet" });
      const schema = Object.fromEntries((await expected.schema()).map(({ name, type }) => [name, type]));
      const given = await tight.whileShrinking(tight.read(csv, { schema }).toArray(EXACTLY));
      expect(asJson(given) === asJson(await expected.toArray(EXACTLY))).toBe(true);
      const [small, large] = await Promise.all([tight, roomy].map(({ read }) => read(csv).toArray(EXACTLY)));
      expect(asJson(small) === asJson(large)).toBe(true);
      tight.expectEmpty();
    }),
    draws(12),
  );
});

test("infers floats that are the ones written", async () => {
  const { from } = await guardedEngine({ memoryLimit: "4MiB" });
  const scaled = fc
    .tuple(fc.integer(), fc.integer({ min: -22, max: 10 }))
    .map(([digits, power]) => (digits / 7) * 10 ** power);
  const floats = fc
    .sample(fc.oneof(fc.double({ noNaN: true }), scaled), { seed: SEED, numRuns: 10_000 })
    .map((value) => value + 0);
  const read = async (texts, options) =>
    (await from(`v\n${texts.join("\n")}\n`, { format: "csv", ...options }).toArray()).map(({ v }) => v);
  expect(await read(floats, {})).toEqual(floats);
  const longer = floats
    .filter((value) => Math.abs(value) < 1e300)
    .map((value, index) => value.toExponential(14 + (index % 8)));
  expect(await read(longer, { schema: { v: "float64" } })).toEqual(longer.map(Number));
});

test("gives rows or a SpillwayError for damaged text, the same at any limit", {
  timeout: TIMEOUT,
}, async () => {
  const path = join(temporaryFolder(), "damaged.csv");
  const engines = await Promise.all(["256KiB", "1MiB"].map((memoryLimit) => guardedEngine({ memoryLimit })));
  const row = (index) =>
    `${index},"é ""${index}""\r\n",${index / 8},2026-03-04,2026-03-04T05:06:07.5Z,true,\r\n`;
  const text = Buffer.from(
    `a,b,c,d,e,f,g\r\n${Array.from({ length: 200 }, (_, index) => row(index)).join("")}`,
  );
  const change = fc.tuple(
    fc.oneof(fc.nat(60), fc.nat()),
    fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('",\r\n .-e0'))),
  );
  const forms = [text, text, text, gzipSync(text), Buffer.from(`\ufeff${text}`, "utf16le")];
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...forms),
      fc.array(change, { minLength: 1, maxLength: 3 }),
      fc.nat(40),
      async (form, changes, cut) => {
        const bytes = Buffer.from(form.subarray(0, cut < 30 ? undefined : -cut));
        for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
        writeFileSync(path, bytes);
        const outcomes = [];
        for (const { read, expectEmpty } of engines) {
          const refusal = (error) =>
            error instanceof SpillwayError && error.code === "INVALID_INPUT"
              ? error.code
              : Promise.reject(error);
          outcomes.push(await read(path).toArray(EXACTLY).then(asJson, refusal));
          expectEmpty();
        }
        expect(outcomes[0]).toBe(outcomes[1]);
      },
    ),
    draws(100),
  );
});
