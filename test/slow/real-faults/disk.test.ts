import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { childProcesses, onLinux } from "./child.ts";

const { run } = childProcesses();

const matching = (pattern) => expect.stringMatching(pattern);
/** In blocks of 512 bytes or, in some shells, 1024. Node ignores the signal that comes with the error. */
const SMALL_FILES = "-f 100";

onLinux.each([0, 2])(
  "on %i threads, a limit on file size is SPILL_IO, and the engine goes on",
  async (threads) => {
    const result = await run(
      `const engine = openEngine({ threads: ${threads} });
    const outcomes = [];
    for (const name in WORKLOADS) outcomes.push(await outcome(check(engine, name)));
    const [{ key }] = await WORKLOADS.sort.query(engine).limit(1, 7).toArray();
    return { outcomes, held: stillHeld(engine), onDisk: fs.readdirSync("spill"), key };`,
      { ulimit: SMALL_FILES },
    );

    const outcomes = Array(3).fill(matching(/^SPILL_IO: .* in spill \(EFBIG.*ulimit -f/));
    expect(result).toEqual({ outcomes, held: 0, onDisk: [], key: 7 });
  },
);

onLinux("a limit on file size is OUTPUT_IO in every format, and the old file stays", async () => {
  const cwd = temporaryFolder();
  const names = ["out.arrow", "out.csv", "out.csv.gz", "out.ndjson", "out.parquet"];
  for (const name of names) writeFileSync(join(cwd, name), "old");
  const result = await run(
    `const engine = openEngine({ memoryLimit: "64MiB" });
    const input = engine.read(process.env.INPUT);
    const outcomes = [];
    for (const name of fs.readdirSync(".")) outcomes.push(await outcome(input.write(name)));
    const rows = [...inputRows()].slice(0, 100_000).map((row) => ({ ...row, part: row.id % 2 }));
    outcomes.push(await outcome(engine.from(rows).write("out", { partitionBy: "part" })));
    return { outcomes, held: stillHeld(engine) };`,
    { cwd, ulimit: SMALL_FILES },
  );

  expect(result).toEqual({
    outcomes: Array(6).fill(matching(/^OUTPUT_IO: .* out.*EFBIG.*ulimit -f/)),
    held: 0,
  });
  expect(readdirSync(cwd).sort()).toEqual(names);
  for (const name of names) expect(readFileSync(join(cwd, name), "utf8")).toBe("old");
});

onLinux("a missing, read-only or mistaken spill folder is named, and works once it is mended", async () => {
  const cwd = temporaryFolder();
  chmodSync(cwd, 0o777);
  writeFileSync(join(cwd, "file"), "");
  const result = await run(
    `fs.copyFileSync(process.env.INPUT, "input.parquet");
    fs.chmodSync("input.parquet", 0o644);
    process.env.INPUT = "input.parquet";
    // Root may write anywhere.
    if (process.getuid() === 0) process.setuid(65534);
    fs.mkdirSync("read-only", 0o555);
    const engines = ["not/there", "read-only", "file"].map((directory) => openEngine({ spill: { directory } }));
    const sortOnEach = () => Promise.all(engines.map((engine) => outcome(check(engine, "sort"))));
    const before = await sortOnEach();
    fs.mkdirSync("not");
    fs.chmodSync("read-only", 0o755);
    fs.rmSync("file");
    return { before, after: await sortOnEach() };`,
    { cwd },
  );

  expect(result).toEqual({
    before: [
      matching(/^SPILL_IO: .* in not\/there \(ENOENT.*spill\.directory/),
      matching(/^SPILL_IO: .* in read-only \(EACCES.*spill\.directory/),
      matching(/^SPILL_IO: .* in file \(ENOTDIR.*spill\.directory/),
    ],
    after: ["ok", "ok", "ok"],
  });
});

onLinux("two processes spill to one folder at the same time", async () => {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, "spill"));
  const body = (own, other) => `const engine = openEngine();
    // This holds its runs until the other process has finished all its queries.
    const waiting = WORKLOADS.sort.query(openEngine()).rows()[Symbol.asyncIterator]();
    await waiting.next();
    const meet = async (step) => {
      fs.writeFileSync("${own}" + step, "");
      while (!fs.existsSync("${other}" + step)) await new Promise((resolve) => setTimeout(resolve, 5));
    };
    await meet("started");
    for (const name in WORKLOADS) await check(engine, name);
    await meet("finished");
    let inPlace = 1;
    for await (const { key } of { [Symbol.asyncIterator]: () => waiting }) if (key === inPlace) inPlace++;
    return inPlace === ROWS;`;

  const results = await Promise.all([run(body("a", "b"), { cwd }), run(body("b", "a"), { cwd })]);
  expect(results).toEqual([true, true]);
  expect(readdirSync(join(cwd, "spill"))).toEqual([]);
});

onLinux("the files of queries that run at once never pass spill.limit", async () => {
  const results = await run(
    `let peak = 0;
    const watch = () => (peak = Math.max(peak, bytesInSpillFiles()));
    // Files only grow, so they are at their largest just before one closes.
    for (const name of ["close", "closeSync"]) {
      const close = fs.default[name];
      fs.default[name] = (...args) => (watch(), close(...args));
    }
    (await import("node:module")).syncBuiltinESMExports();
    const results = [];
    for (const limit of [1e6, 8e6, 16e6, 200e6]) {
      const engine = openEngine({ memoryLimit: "8MiB", spill: { limit } });
      peak = 0;
      const outcomes = await Promise.all(Object.keys(WORKLOADS).map((name) => outcome(check(engine, name))));
      const codes = outcomes.map((line) => line.split(":")[0]);
      results.push({ limit, peak, codes, left: stillHeld(engine) + bytesInSpillFiles() });
      await engine.close();
    }
    return results;`,
  );

  for (const { limit, peak, codes, left } of results) {
    expect(peak).toBeLessThanOrEqual(limit);
    expect(left).toBe(0);
    expect(["ok", "SPILL_LIMIT"]).toEqual(expect.arrayContaining(codes));
    // Nor is a query refused while there is much room.
    if (codes.includes("SPILL_LIMIT")) expect(peak).toBeGreaterThan(limit - 500_000);
  }
  expect(results[0].codes).toEqual(Array(3).fill("SPILL_LIMIT"));
  expect(results[3].codes).toEqual(Array(3).fill("ok"));
});
