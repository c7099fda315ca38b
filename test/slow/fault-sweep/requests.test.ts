import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { mockS3, s3Error, withoutBackOff } from "../../support/s3.ts";

// Each request of a query fails in turn, in each way, for each length of time.

const ROWS = 6000;
const OLD = { "out.csv": Buffer.from("id\n-1\n"), "out/k=0/part-0.csv": Buffer.from("id\n-1\n") };

const FAULTS = {
  "is refused": () => s3Error(503, "SlowDown"),
  "is dropped": () => null,
  "loses its answer": (serve) => serve() && null,
  "has its answer cut": (serve) => ({ ...serve(), cutAt: 0.5 }),
};

/** Whether a request from the first that fails on is struck too. */
const LENGTHS = {
  once: (request, first) => request === first,
  "at every try": (request, first) => request.method === first.method && request.url === first.url,
  "with all after it": () => true,
};

const rowsOf = (count, width) =>
  Array.from({ length: count }, (_, id) => ({ id, k: id % 3, text: `${id}`.padEnd(width, "x") }));

async function setUp() {
  withoutBackOff();
  const s3 = await mockS3({ isPublic: true, pageKeys: 2 });
  const engine = await guardedEngine({ memoryLimit: "16MiB", s3: s3.options });
  return { s3, engine, folder: temporaryFolder() };
}

/** Calls `check` after each run, with its result or its error. */
async function sweep({ s3, engine }, objects, run, check) {
  async function runWith(alter, signal) {
    Object.assign(s3, { objects: new Map(Object.entries(objects)), uploads: new Map(), requests: [], alter });
    const outcome = await run(signal).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    engine.expectEmpty();
    return outcome;
  }
  let failures = 0;
  // The first run leaves footers in the cache, so the second has the requests that the others will have.
  for (const label of ["cold", "warm"])
    check({ ...(await runWith((serve) => serve())), label, canCleanUp: true });
  const { length: count } = s3.requests;
  for (let nth = 1; nth <= count; nth++) {
    for (const [fault, strike] of Object.entries(FAULTS)) {
      for (const [length, isStruck] of Object.entries(LENGTHS)) {
        const label = `request ${nth} ${fault} ${length}`;
        const outcome = await runWith((serve, request, number) =>
          number >= nth && isStruck(request, s3.requests[nth - 1]) ? strike(serve) : serve(),
        );
        if (length === "once") expect(outcome.error, label).toBeUndefined();
        if (outcome.error) expect(outcome.error, label).toMatchObject({ code: "REMOTE_IO" });
        failures += Number("error" in outcome);
        check({ ...outcome, label, canCleanUp: length !== "with all after it" });
      }
    }
    const control = new AbortController();
    const outcome = await runWith((serve, _, number) => {
      const answer = serve();
      if (number === nth) control.abort();
      return answer;
    }, control.signal);
    if (outcome.error) expect(outcome.error).toBe(control.signal.reason);
    check({ ...outcome, label: `an abort at request ${nth}`, canCleanUp: true });
  }
  expect(failures).toBeGreaterThanOrEqual(count);
}

test.each([
  ["http", "t/a.parquet"],
  ["http", "t/a.csv"],
  ["s3", "t/*.parquet"],
  ["s3", "t/a.csv"],
])("reading by %s of %s gives the right answer or REMOTE_IO", async (scheme, name) => {
  const rig = await setUp();
  const { s3, engine, folder } = rig;
  const objects = {};
  for (const extension of ["parquet", "csv"]) {
    await engine.from(rowsOf(ROWS, 100)).write(join(folder, `a.${extension}`));
    objects[`t/a.${extension}`] = readFileSync(join(folder, `a.${extension}`));
  }
  objects["t/b.parquet"] = objects["t/a.parquet"];
  const copies = name.includes("*") ? 2 : 1;
  const table = engine.read(`${scheme === "s3" ? "s3:/" : s3.options.endpoint}/test/${name}`);
  const query = engine.sql(
    "select count(*) as n, sum(id)::int as ids from $1 where text = rpad(id::int::text, 100, 'x')",
    [table],
  );
  await sweep(
    rig,
    objects,
    (signal) => query.toArray({ signal }),
    ({ result, error, label }) => {
      if (!error)
        expect(result, label).toEqual([{ n: copies * ROWS, ids: (copies * ROWS * (ROWS - 1)) / 2 }]);
    },
  );
});

describe("a write is whole, or leaves all as it was:", () => {
  const textOf = (rows, names) =>
    `${[names, ...rows.map((row) => names.map((name) => row[name]))].join("\n")}\n`;
  const partitioned = { partitionBy: "k", existing: "replace", format: "csv" };

  test.each([
    ["one request", rowsOf(10, 10), "out.csv", {}],
    ["in parts", rowsOf(ROWS, 900), "out.csv", {}],
    ["in partitions", rowsOf(10, 10), "out/", partitioned],
    [
      "in a partition of parts",
      rowsOf(ROWS, 900).map((row) => ({ ...row, k: Number(row.id === 0) })),
      "out/",
      partitioned,
    ],
  ])("%s", async (_, rows, name, options) => {
    const rig = await setUp();
    const { s3, engine, folder } = rig;
    await engine.from(rows).write(join(folder, "in.arrow"));
    const [keys, old] = [[...new Set(rows.map(({ k }) => k))], Object.entries(OLD)];
    const fileOf = (key) => [
      `out/k=${key}/new.csv`,
      Buffer.from(
        textOf(
          rows.filter(({ k }) => k === key),
          ["id", "text"],
        ),
      ),
    ];
    const added = options.partitionBy
      ? keys.map(fileOf)
      : [[name, Buffer.from(textOf(rows, ["id", "k", "text"]))]];
    const whole = [...old.filter(([key]) => !key.startsWith(name)), ...added];
    const holds = (entries) => {
      const now = new Map(
        [...s3.objects].map(([key, bytes]) => [key.replace(/part-[\w-]{36}/, "new"), bytes]),
      );
      return entries.every(([key, bytes]) => now.get(key)?.equals(bytes));
    };
    const isJust = (entries) => holds(entries) && s3.objects.size === entries.length;

    const write = (signal) =>
      engine.read(join(folder, "in.arrow")).write(`s3://test/${name}`, { ...options, signal });
    await sweep(rig, OLD, write, ({ error, label, canCleanUp }) => {
      if (canCleanUp) expect(s3.uploads.size, label).toBe(0);
      if (!error) expect(isJust(whole), label).toBe(true);
      // The two failures that nothing can take back say so.
      else if (/old ones may be left/.test(error.message)) expect(holds(added), label).toBe(true);
      else if (canCleanUp) expect(isJust(old), label).toBe(true);
      else
        expect(holds(old) || (isJust(whole) && /may have stored it/.test(error.message)), label).toBe(true);
    });
  });
});
