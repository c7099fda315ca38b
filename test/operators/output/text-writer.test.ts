import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { textWriter } from "../../../operators/output/text-writer.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { createHarness } from "../../support/harness.ts";
import { openOracle, randomTable } from "../../support/random-tables.ts";
import { CSV } from "../../support/text-output.ts";
import { int, makeTypedBatch, membersOf } from "../../support/typed-values.ts";

const DRAWS = {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? 12),
  endOnFailure: true,
};

/** DuckDB reads the text with the types of the Parquet file, and must find the same rows in the same order. */
async function expectReadBack(oracle, parquet, path) {
  const described = await oracle.rows(`describe from '${parquet}'`);
  const isCsv = path.endsWith("sv");
  const isText = ([, type]) => type === "VARCHAR" || type === "BLOB";
  // Its JSON reader undoes a BLOB's escapes only in a cast. In CSV, it takes `""` for null in all columns or in none.
  const columns = `columns = {${described.map(([name, type]) => `'${name}': '${isCsv || type === "BLOB" ? "text" : type}'`)}}`;
  const casts = described.map(([name, type]) =>
    isCsv && !isText([name, type]) ? `nullif(${name}, '')::${type}` : `${name}::${type}`,
  );
  const names = described.map(([name]) => name);
  const allNull = names.map((name) => `${name} is null`).join(" and ");
  const expected =
    isCsv && names.length > 1 && described.every(isText)
      ? `(select * replace (if(${allNull}, '', ${names[0]}) as ${names[0]}) from '${parquet}')`
      : `'${parquet}'`;
  for (const [name, type] of described) {
    // It also takes a decimal through a double, unless that is a string.
    const token = new RegExp(`(?<="${name}":)[-\\d.]+`, "g");
    if (type.startsWith("DECIMAL")) writeFileSync(path, readFileSync(path, "utf8").replace(token, '"$&"'));
  }
  const delimiter = path.endsWith(".tsv") ? "\t" : ",";
  const reader = isCsv
    ? `read_csv('${path}', ${columns}, auto_detect = false, header = true, delim = '${delimiter}', quote = '"', escape = '"', allow_quoted_nulls = false)`
    : `read_json('${path}', ${columns}, format = 'newline_delimited')`;
  const [written, original] = [`(select ${casts} from ${reader})`, expected].map(
    (source) => `(select row_number() over (), replace(columns(*)::text, '-nan', 'nan') from ${source})`,
  );
  expect(
    await oracle.rows(`(${written} except ${original}) union all (${original} except ${written}) limit 4`),
  ).toEqual([]);
}

test("DuckDB reads back random tables, written under tight limits", {
  timeout: DRAWS.numRuns * 5000,
}, async () => {
  const [oracle, folder] = [await openOracle(), temporaryFolder()];
  const parquet = join(folder, "table.parquet");
  const setting = fc.record({
    extension: fc.constantFrom("csv", "tsv", "ndjson", "jsonl"),
    memoryLimit: fc.constantFrom("2MiB", "8MiB"),
    threads: fc.constantFrom(0, 0, 2),
  });
  const property = fc.asyncProperty(randomTable, setting, async (table, { extension, ...options }) => {
    await oracle.write(parquet, { ...table, rows: Math.min(table.rows, 6000) });
    const [engine, path] = [await guardedEngine(options), join(folder, `table.${extension}`)];
    const { rows } = await engine.whileShrinking(engine.read(parquet).write(path));
    engine.expectEmpty();
    await engine.core.close();
    await expectReadBack(oracle, parquet, path);
    if (extension.includes("json")) {
      expect(
        readFileSync(path, "utf8")
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line)),
      ).toHaveLength(rows);
    }
  });
  await fc.assert(property, DRAWS);
});

test("a sort that spills is written in order", async () => {
  const [oracle, folder] = [await openOracle(), temporaryFolder()];
  const [parquet, path] = [join(folder, "in.parquet"), join(folder, "out.txt")];
  const select = "select i * 7919 % 60000 as n, repeat('x', (n % 50)::int) as s from range(60000) t(i)";
  await oracle.run(`copy (${select}) to '${parquet}' (row_group_size 2048)`);
  const engine = await guardedEngine({ memoryLimit: "1MiB", threads: 2 });
  const stats = await engine
    .read(parquet)
    .sort("n")
    .write(path, { format: "csv", delimiter: "|", header: false });
  expect(stats.spillCount).toBeGreaterThan(0);
  const expected = Array.from({ length: 60_000 }, (_, n) => `${n}|${"x".repeat(n % 50) || '""'}\n`);
  expect(readFileSync(path, "utf8") === expected.join("")).toBe(true);
  await engine.read(parquet).limit(0).write(path, { format: "tsv" });
  expect(readFileSync(path, "utf8")).toBe("n\ts\n");
  engine.expectEmpty();
});

test("a stalled output stops the input, and a shrink ends once it moves", async () => {
  const { sizing, admit } = await createHarness({ batchBytes: 8192 });
  const schema = membersOf({ x: int(32) });
  const writer = textWriter(schema, CSV);
  const context = await admit(writer.minimumBytes(sizing));
  let [pulled, bytes, resume] = [0, 0, undefined];
  async function* batches() {
    for (; pulled < 50; pulled++) yield makeTypedBatch(context, schema, [Array(200).fill(1234)]);
  }
  const stall = new Promise((resolve) => {
    resume = resolve;
  });
  const write = ([{ size }]) => {
    bytes += size;
    return stall;
  };
  const writing = writer.write(context, batches(), { position: 0, write });
  await vi.waitFor(() => expect(bytes).toBe(1000));
  const shrinking = Promise.all(context.reservation.admission.reservations.map((each) => each.shrink()));
  await sleep(20);
  expect(pulled).toBe(1);
  resume();
  await shrinking;
  await writing;
  expect([bytes, context.reservation.admission.heldBytes]).toEqual([
    50_000,
    context.reservation.minimumBytes,
  ]);
});

test.each([
  ["csv", { delimiter: "ab" }],
  ["csv", { delimiter: "é" }],
  ["csv", { delimiter: "." }],
  ["tsv", { header: "yes" }],
  ["tsv", { escapeFormulas: 1 }],
  ["csv", { bom: "yes" }],
  ["csv", { compression: "snappy" }],
  ["ndjson", { header: true }],
  ["ndjson", { bom: true }],
])("%s refuses %o", async (extension, options) => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  const write = async () =>
    engine.read("unread.parquet").write(join(temporaryFolder(), `a.${extension}`), options);
  await expect(write()).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining(Object.keys(options)[0]),
  });
});
