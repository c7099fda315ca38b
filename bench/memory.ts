import { parseArgs } from "node:util";
import { LINEITEM } from "./data/lineitem.ts";
import { ORDERS } from "./data/orders.ts";
import { tableFile } from "./data/table-file.ts";
import type { MemoryFigures, MemoryTrial, Use } from "./memory/trial.ts";
import { askChild } from "./support/child.ts";
import { oneOf, runCommand } from "./support/command.ts";
import { markdownTable } from "./support/markdown.ts";
import { withTemporaryFolder } from "./support/temporary-folder.ts";
import { formatMib, MIB } from "./support/units.ts";

const USAGE = `Usage: node build/bench/memory.js [terms] [containers]

Prints what adds to RSS beside the pool, and the peak RSS under the defaults for containers of
several sizes. Fails if one of those is above its container's size.`;

const TERMS_LIMIT_MIB = 32;
const TERMS: [label: string, use: Use, threads: number][] = [
  ["Node alone", "nothing", 0],
  ["a query of one row", "smallQuery", 0],
  ["the sort, no worker", "sort", 0],
  ["the sort, 1 worker", "sort", 1],
  ["the sort, 2 workers", "sort", 2],
  ["the sort, 4 workers", "sort", 4],
  ["2 workers, as SQL", "sql", 2],
  ["2 workers, zstd spills", "zstd", 2],
  ["2 workers, to `batches()`", "batches", 2],
  ["2 workers, to `rows()`", "rows", 2],
  ["2 workers, from objects", "objects", 2],
];

const CONTAINERS_MIB = [128, 256];
const IN_CONTAINERS: [label: string, use: Use][] = [
  ["sort all columns into Parquet", "sortToFile"],
  ["distinct comments and parts", "group"],
  ["SQL: join, group, sort into CSV", "sqlJoin"],
  ["the sort, to `rows()`", "rows"],
  ["the sort, to `batches()`", "batches"],
];

async function measure(
  use: Use,
  setting: MemoryTrial["setting"],
  flags: string[] = [],
): Promise<MemoryFigures> {
  const files = { lineitem: await tableFile(LINEITEM, 1), orders: await tableFile(ORDERS, 1) };
  return withTemporaryFolder((folder) => askChild("trial-memory", { use, setting, folder, ...files }, flags));
}

async function printTerms(): Promise<boolean> {
  const lines: string[][] = [];
  for (const [label, use, threads] of TERMS) {
    const { peakRssBytes, peakMemoryBytes } = await measure(use, {
      memoryLimit: TERMS_LIMIT_MIB * MIB,
      threads,
    });
    lines.push([label, formatMib(peakRssBytes), formatMib(peakRssBytes - peakMemoryBytes)]);
  }
  console.log(`${markdownTable(["process", "peak RSS", "less the pool's peak"], lines)}\n`);
  return true;
}

async function printContainers(): Promise<boolean> {
  const lines: string[][] = [];
  let allFit = true;
  for (const sizeMib of CONTAINERS_MIB) {
    for (const [label, use] of IN_CONTAINERS) {
      // The exception that docs/memory.md makes.
      const flags = sizeMib === 128 && use === "batches" ? ["--max-semi-space-size=2"] : [];
      const { peakRssBytes, peakDiskBytes } = await measure(use, { containerBytes: sizeMib * MIB }, flags);
      allFit &&= peakRssBytes <= sizeMib * MIB;
      lines.push([label, `${sizeMib} MiB`, formatMib(peakRssBytes), formatMib(peakDiskBytes)]);
    }
  }
  console.log(`${markdownTable(["query", "container", "peak RSS", "peak disk"], lines)}\n`);
  return allFit;
}

const PARTS = { terms: printTerms, containers: printContainers };

await runCommand(USAGE, async () => {
  const names = Object.keys(PARTS) as (keyof typeof PARTS)[];
  const chosen = parseArgs({ allowPositionals: true }).positionals.map((name) =>
    oneOf("A part", name, names),
  );
  let passed = true;
  for (const name of chosen.length > 0 ? chosen : names) passed = (await PARTS[name]()) && passed;
  return passed;
});
