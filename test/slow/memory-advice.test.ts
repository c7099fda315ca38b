import { createHash } from "node:crypto";
import { join } from "node:path";
import { count, Engine } from "spillway";
import { describe, expect, test } from "vitest";
import { MiB } from "../../memory/sizes.ts";
import { writeParquet } from "../support/parquet.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const COUNT = 60_000;
const noise = (seed) => createHash("shake128", { outputLength: MiB }).update(`${seed}`).digest("hex");
/** Six of them have a value of 2 MiB. */
const ROWS = Array.from({ length: COUNT }, (_, id) => ({
  id,
  key: (id * 7919) % COUNT,
  text: id % 10_000 === 5 ? noise(id) : "x".repeat(40) + id,
}));

/** The number of rows, or the limit in MiB that the error advises. */
async function attempt(mebibytes, build, threads = 0) {
  const engine = new Engine({ memoryLimit: mebibytes * MiB, threads });
  try {
    return { rows: (await build(engine).analyze()).rows };
  } catch (error) {
    if (error.code !== "MEMORY_LIMIT") throw error;
    return { advice: Number(/memoryLimit to (\d+)MiB/.exec(error.message)[1]) };
  } finally {
    await engine.close();
  }
}

async function written(extension) {
  const path = join(temporaryFolder(), `wide.${extension}`);
  const engine = new Engine({ memoryLimit: "256MiB", threads: 0 });
  await engine.from(ROWS).write(path);
  await engine.close();
  return path;
}

/** The advice works, and half of it does not. */
async function expectNearAdvice(mebibytes, build) {
  const { advice } = await attempt(mebibytes, build);

  expect(await attempt(advice, build)).toHaveProperty("rows");
  expect(await attempt(Math.floor(advice / 2), build)).toHaveProperty("advice");
}

const QUERIES = [
  ["read", (query) => query],
  ["sort", (query) => query.sort("key")],
];

describe.each(["parquet", "csv", "ndjson"])("the limit advised for a long value in %s", (extension) => {
  test.each(QUERIES)("is near the least that will %s it", async (_, build) => {
    const path = await written(extension);
    await expectNearAdvice(4, (engine) => build(engine.read(path)));
  });
});

test.each(QUERIES)(
  "the limit advised for a zstd page of 10 MB is near the least that will %s it",
  async (_, build) => {
    const path = await writeParquet(
      "select hash(i) as key from range(1250000) t(i)",
      "compression zstd, row_group_size 2000000",
    );
    await expectNearAdvice(2, (engine) => build(engine.read(path)));
  },
);

test("a sort's own advice works, and is not many times too much", async () => {
  const rows = ROWS.map((row) => ({ ...row, second: row.text, third: row.text }));
  const sorted = (engine) => engine.from(rows).sort("key");
  const { advice } = await attempt(25, sorted);

  expect(await attempt(advice, sorted)).toEqual({ rows: COUNT });
  expect(await attempt(Math.floor(advice / 3), sorted)).toHaveProperty("advice");
});

test.each([
  ["sort", 0, (query) => query.sort("key")],
  ["sort", 2, (query) => query.sort("key")],
  ["grouping", 0, (query) => query.groupBy("text").aggregate({ rows: count() })],
])(
  "a %s of wide rows on %i threads runs under every limit above one that will do",
  async (_, threads, build) => {
    const path = await written("parquet");
    const failing = [];
    for (let limit = 24; limit <= 38; limit++) {
      const { rows } = await attempt(limit, (engine) => build(engine.read(path)), threads);
      if (rows !== COUNT) failing.push(limit);
    }

    expect(failing).toEqual([]);
  },
);
