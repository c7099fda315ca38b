import { expect, test } from "vitest";
import { progressLine } from "../../../src/cli/progress-bar.ts";
import { statsTree } from "../../../src/cli/stats-tree.ts";
import { previewOf, renderTable } from "../../../src/cli/table.ts";
import { widthOf } from "../../../src/cli/width.ts";
import { QueryRun } from "../../../src/execution/query-run.ts";
import { sourceNode } from "../../../src/logical/context.ts";
import { dataSource } from "../../../src/read/sources.ts";
import { guardedEngine } from "../../support/engine.ts";

const screenOf = (width) => ({ width, style: (_, text) => text });

async function preview(rows, { width = 200, maxRows = 40, schema = {} } = {}) {
  const { core, expectEmpty } = await guardedEngine({ memoryLimit: "2MiB" });
  const run = new QueryRun(core, sourceNode(dataSource(core.storeSettings, rows, { schema })), {});
  const result = await previewOf(run, { width, maxRows });
  expectEmpty();
  return result.preview;
}

test("a table aligns wide and combining characters, and tells a null from its name", async () => {
  const rows = [
    { name: "日本語", n: 1n },
    { name: "e\u0301", n: null },
    { name: "NULL", n: -250n },
  ];
  expect(renderTable(await preview(rows), screenOf(80)).split("\n")).toEqual([
    "name   │     n",
    "string │ int64",
    "───────┼──────",
    "日本語 │     1",
    "e\u0301      │  NULL",
    '"NULL" │  -250',
    "3 rows",
    "",
  ]);
});

test("a table shows values exactly", async () => {
  const row = {
    big: 2n ** 63n - 1n,
    at: "2026-03-04T13:45:00.123456789",
    small: Math.fround(0.1),
    zero: -0,
    bytes: Uint8Array.of(0, 65, 255),
    nested: { ids: [2n ** 62n, null], note: "a" },
  };
  const { first } = await preview([row], { schema: { at: "timestamp(ns)", small: "float32" } });
  expect(first).toEqual([
    [
      "9223372036854775807",
      row.at,
      "0.1",
      "-0.0",
      "\\x00A\\xFF",
      '{ids: [4611686018427387904, NULL], note: "a"}',
    ],
  ]);
});

test("a table keeps only the first and last rows, and little of a long value", async () => {
  const rows = Array.from({ length: 50_000 }, (_, id) => ({
    id: BigInt(id),
    text: id ? "" : "x".repeat(9999),
  }));
  const kept = await preview(rows, { width: 40, maxRows: 5 });
  expect([...kept.first, ...kept.last].map(([id]) => id)).toEqual(["0", "1", "2", "49998", "49999"]);
  expect(kept.first[0][1].length).toBeLessThan(400);
  expect(renderTable(kept, screenOf(40))).toMatch(/x…\n.*⋮.*50,000 rows \(5 shown\)\n$/s);
});

test("a table fits any width, and leaves a column out sooner than cut a number", async () => {
  const text = "語👍".repeat(40);
  const others = Object.fromEntries(Array.from({ length: 62 }, (_, index) => [`c${index}`, index]));
  const kept = await preview([{ text, id: 2n ** 62n, more: text, ...others }]);
  for (let width = 24; width <= 200; width += 11) {
    const table = renderTable(kept, screenOf(width));
    expect(Math.max(...table.split("\n").map(widthOf))).toBeLessThanOrEqual(width);
    expect(table).toMatch(/65 columns \(\d+ shown\)/);
    expect(table.includes("4611686018427387904")).toBe(table.includes("461"));
  }
});

test("the progress line keeps its figures as it narrows", () => {
  const sizes = { memoryBytes: 30 << 20, spilledBytes: 1.5 * 2 ** 30 };
  const progress = {
    phase: "reading",
    rowsRead: 2_500_000,
    rows: 0,
    fraction: 0.5,
    elapsedMs: 61_000,
    ...sizes,
  };
  expect(progressLine(progress, 80)).toBe(
    "reading   █████░░░░░ 50%  2.5M rows  mem 30 MiB  spill 1.5 GiB  1:01 min",
  );
  expect(progressLine(progress, 37)).toBe("reading 50% 2.5M mem 30M spill 1.5G");
  expect(progressLine(progress, 7)).toBe("reading");
});

test("the tree of operators joins each to its consumer", () => {
  const work = { rows: 1, elapsedMs: 1, peakMemoryBytes: 1, spilledBytes: 0 };
  const operators = [0, 1, 2, 3, 2, 1, 2].map((depth) => ({ name: "X", detail: "", depth, ...work }));
  const lines = statsTree({ ...work, operators }, screenOf(80), String).split("\n");
  const branches = lines.slice(1, -2).map((line) => line.split("X")[0]);
  expect(branches).toEqual(["", "├ ", "│ ├ ", "│ │ └ ", "│ └ ", "└ ", "  └ "]);
});
