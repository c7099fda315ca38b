import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { col, count, desc, median, sum } from "spillway";
import { expect, onTestFinished, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { openOracle } from "../support/random-tables.ts";

const ROWS = { parquet: 200_000, csv: 50_000, objects: 12_000 };
const columnsOf = (rows) =>
  `select i::int id, ((i * 7919) % 100003)::int k, repeat((i * 31 % 65521)::text || 'x', 12) txt from range(${rows}) t(i)`;

/** Each gives the columns `a` and `b`, and has the SQL that the oracle answers it by. */
const KINDS = [
  {
    build: (t) =>
      t
        .sort("txt", "id")
        .select({ a: col("id"), b: col("txt").length() })
        .limit(20_000, 9000),
    sql: "select id, length(txt) from t order by txt, id limit 20000 offset 9000",
  },
  {
    build: (t) =>
      t
        .sort("k")
        .filter(col("id").ge(0))
        .select({ a: col("id"), b: col("txt") }),
    sql: "select id, txt from t order by k, id",
    isLong: true,
  },
  {
    build: (t) =>
      t
        .groupBy("txt", "k")
        .aggregate({ n: sum("id") })
        .groupBy("k")
        .aggregate({ b: sum("n") })
        .filter(col("k").lt(2000))
        .sort("k")
        .rename({ k: "a" }),
    sql: "select k, sum(id) from t where k < 2000 group by k order by k",
  },
  {
    build: (t) =>
      t
        .groupBy("txt")
        .aggregate({ a: median("id"), b: count() })
        .sort("txt")
        .limit(3000)
        .drop("txt"),
    sql: "select median(id), count(*) from t group by txt order by txt limit 3000",
  },
  {
    build: (t) => t.join(t, { on: ["id", "txt"] }).aggregate({ a: count(), b: sum("k_right") }),
    sql: "select count(*), sum(k) from t",
  },
  {
    build: (t) =>
      t
        .sort(desc("k"), "id")
        .limit(50)
        .select({ a: col("id"), b: col("txt") }),
    sql: "select id, txt from t order by k desc, id limit 50",
  },
  {
    build: (t, engine) =>
      engine.sql("select k % 9 a, count(distinct txt) b from $t group by 1 order by 1", { t }),
    sql: "select k % 9 a, count(distinct txt) from t group by 1 order by 1",
  },
];

/** Depends on the order of the rows. */
class Digest {
  rows = 0;
  hash = 0;
  add(a, b) {
    this.rows++;
    const text = `${a},${b}`;
    for (let at = 0; at < Math.min(text.length, 16); at++)
      this.hash = (Math.imul(this.hash, 31) + text.charCodeAt(at)) | 0;
    return this;
  }
}

async function digestOf(rows) {
  const digest = new Digest();
  for await (const { a, b } of rows) digest.add(a, b);
  return digest;
}

async function makeInputs() {
  const [folder, oracle] = [temporaryFolder(), await openOracle()];
  const inputs = [];
  for (const [format, rows] of Object.entries(ROWS)) {
    const path = join(folder, `input.${format}`);
    await oracle.run(`create or replace table t as ${columnsOf(rows)}`);
    const expected = [];
    for (const { sql } of KINDS)
      expected.push((await oracle.rows(sql)).reduce((digest, [a, b]) => digest.add(a, b), new Digest()));
    if (format === "objects") {
      const objects = (await oracle.rows("from t")).map(([id, k, txt]) => ({ id, k, txt }));
      inputs.push({ expected, open: (engine) => engine.from(objects) });
    } else {
      await oracle.run(`copy t to '${path}'`);
      inputs.push({ expected, open: (engine) => engine.read(path) });
    }
  }
  return inputs;
}

const descriptors = () => (existsSync("/proc/self/fd") ? readdirSync("/proc/self/fd").length : 0);

test.each([
  [0, "none"],
  [2, "none"],
  [2, "a third"],
])(
  "100 mixed queries at once under 64 MiB are right, on %i threads with %s aborted",
  async (threads, aborted) => {
    const inputs = await makeInputs();
    const folder = temporaryFolder();
    const engine = await guardedEngine({ memoryLimit: "64MiB", threads });
    const warnings = [];
    const onWarning = (warning) => warnings.push(warning);
    process.on("warning", onWarning);
    onTestFinished(() => void process.off("warning", onWarning));
    const before = descriptors();
    const shared = new AbortController();
    const spilled = new Set();

    async function run(number) {
      const [kind, input] = [number % KINDS.length, inputs[number % inputs.length]];
      const query = KINDS[kind].build(input.open(engine), engine);
      const own = aborted !== "none" && number % 10 < 3 ? new AbortController() : undefined;
      const { signal } = own ?? shared;
      const onProgress = ({ phase, spilledBytes }) => {
        if (spilledBytes > 0) spilled.add(number);
        if (phase === ["queued", "reading", "reading"][number % 10] || spilledBytes > 0) own?.abort("enough");
      };
      const options = { signal, onProgress };
      const path = join(folder, `${number}.${number % 2 ? "parquet" : "arrow"}`);
      const ways = [
        () => query.rows(options),
        () => (KINDS[kind].isLong ? query.rows(options) : query.toArray(options)),
        () => query.write(path, options).then(() => engine.read(path).rows()),
        () => query.write(path, options).then(() => engine.read(path).rows()),
      ];
      try {
        expect(await digestOf(await ways[(number >> 1) % 4]()), `query ${number}`).toEqual(
          input.expected[kind],
        );
        return "right";
      } catch (error) {
        if (!own?.signal.aborted || error !== "enough") throw error;
        return "aborted";
      }
    }

    const outcomes = await Promise.all(Array.from({ length: 100 }, (_, number) => run(number)));
    expect(spilled.size).toBeGreaterThan(10);
    expect(outcomes.includes("aborted")).toBe(aborted !== "none");
    expect(warnings).toEqual([]);
    expect(readdirSync(folder).filter((name) => !/^\d+\.(parquet|arrow)$/.test(name))).toEqual([]);
    expect(descriptors()).toBeLessThanOrEqual(before);
    engine.expectEmpty();
  },
);
