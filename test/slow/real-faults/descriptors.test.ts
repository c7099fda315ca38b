import { tableFromArrays, tableToIPC } from "apache-arrow";
import { expect } from "vitest";
import { childProcesses, onLinux } from "./child.ts";

const { run } = childProcesses();

const FEW = { ulimit: "-n 64" };
const ARROW = new URL("../../../node_modules/apache-arrow/Arrow.node.mjs", import.meta.url);
const ARROW_STREAM = Buffer.from(tableToIPC(tableFromArrays({ a: Int32Array.of(1) }))).toString("base64");

onLinux("hundreds of runs merge under a limit of 64 open files", async () => {
  const result = await run(
    `const engine = openEngine({ memoryLimit: "2MiB" });
    const copies = 8;
    const rows = engine.read(Array(copies).fill(process.env.INPUT)).sort("key").rows();
    let inPlace = 0;
    for await (const { key } of rows) if (key === Math.floor(inPlace / copies)) inPlace++;
    return { misplaced: copies * ROWS - inPlace, runs: rows.stats.spillCount };`,
    FEW,
  );

  expect(result.misplaced).toBe(0);
  expect(result.runs).toBeGreaterThan(300);
});

onLinux("under that limit, a sort, an aggregate and a join spill at once", async () => {
  const body = `const engine = openEngine({ memoryLimit: "8MiB", spill: { compression: "none" } });
    return Promise.all(Object.keys(WORKLOADS).map((name) => outcome(check(engine, name))));`;

  expect(await run(body, FEW)).toEqual(["ok", "ok", "ok"]);
});

onLinux("under that limit, toTable() gives a table of the apache-arrow that the caller imports", async () => {
  const body = `const table = await openEngine().from([{ a: 1 }, { a: 2 }]).toTable();
    return [table.numRows, table instanceof (await import("${ARROW}")).Table];`;

  expect(await run(body, FEW)).toEqual([2, true]);
});

const spilling = (compression) =>
  `openEngine({ threads: 0, memoryLimit: "2MiB", spill: { compression: "${compression}" } }).from(rows).sort("key").analyze()`;

onLinux.each([
  ["SQL", `engine.sql("select 1").toArray()`],
  ["Arrow's objects", "few.toTable()"],
  ["the Arrow writer", `few.write("out.arrow")`],
  ["the Arrow reader", `engine.read("in.arrows").toArray()`],
  ["globs", `engine.read("in/*/*.csv").toArray().then(({ length }) => assert.equal(length, 20))`],
  ["plain spills", spilling("none")],
  ["LZ4", spilling("lz4")],
  ["zstd", spilling("zstd")],
])(
  "with no descriptor or a few left, the first use of %s names the limit or works, and so does the next",
  async (_, query) => {
    const outcomes = await run(
      `const assert = await import("node:assert");
    const engine = openEngine({ threads: 0 });
    const few = engine.from([{ a: 1 }]);
    const rows = [...inputRows()].slice(0, 60_000);
    for (let folder = 0; folder < 20; folder++) {
      fs.mkdirSync("in/" + folder, { recursive: true });
      fs.writeFileSync("in/" + folder + "/a.csv", "a\\n1\\n");
    }
    fs.writeFileSync("in.arrows", Buffer.from("${ARROW_STREAM}", "base64"));
    const outcomes = [];
    for (const spare of [0, 1, 2, 3, 30]) outcomes.push(await withSpareDescriptors(spare, () => outcome(${query})));
    return outcomes;`,
      { ulimit: "-n 256" },
    );

    const named = /^(INTERNAL|INVALID_INPUT|SPILL_IO|OUTPUT_IO): .*ulimit -n/;
    expect(outcomes[0]).toMatch(named);
    for (const line of outcomes) if (line !== "ok") expect(line).toMatch(named);
    expect(outcomes.at(-1)).toBe("ok");
  },
);

onLinux("a glob never passes over a folder that it has no descriptor to list", async () => {
  const result = await run(
    `const engine = openEngine({ threads: 0 });
    fs.writeFileSync("a.csv", "a\\n1\\n");
    await engine.read("*.csv").toArray();
    return withSpareDescriptors(0, () => outcome(engine.read("*.csv").toArray()));`,
    FEW,
  );

  expect(result).toMatch(/^INVALID_INPUT: Could not list the files in \. \(EMFILE.*ulimit -n/);
});
