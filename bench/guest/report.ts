import { describeMachine } from "../report/setting.ts";
import { median } from "../report/statistics.ts";
import { Verdicts } from "../report/verdicts.ts";
import { findCases } from "../stress/cases.ts";
import type { PartSettings } from "../stress/part.ts";
import { askChild } from "../support/child.ts";
import { markdownTable } from "../support/markdown.ts";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import { formatMib, MIB } from "../support/units.ts";
import { ABORT_CASES } from "./aborts.ts";
import { DELAY_CASES } from "./delays.ts";
import { prepareInputs } from "./prepare.ts";
import type { Probe } from "./probe.ts";
import { RSS_CASES } from "./residence.ts";

const LARGE_LIMIT = 1024 * MIB;
const MOST_RSS_GROWTH = 0.1;

/** One table of the report, with a column for each limit. */
interface Section {
  kind: Probe["kind"];
  title: string;
  names: string[];
  /** @param runs what each run measured */
  cell(runs: number[][], verdicts: Verdicts): string;
}

function longestUnder(targetMs: number): Section["cell"] {
  return (runs, verdicts) => {
    const longest = median(runs.map((times) => Math.max(...times)));
    const usual = runs[0].length > 1 ? ` (median ${median(runs.flat()).toFixed(1)} ms)` : "";
    return verdicts.on(`${longest.toFixed(0)} ms${usual}`, longest < targetMs);
  };
}

/** The first quarter is left to the heap, the compilers and the workers to reach their sizes. */
function growth(runs: number[][], verdicts: Verdicts): string {
  const [early, late] = [1, 3].map((quarter) =>
    median(
      runs.map((rss) => Math.max(...rss.slice((quarter * rss.length) / 4, ((quarter + 1) * rss.length) / 4))),
    ),
  );
  return verdicts.on(`${formatMib(early)}, then ${formatMib(late)}`, late <= early * (1 + MOST_RSS_GROWTH));
}

const SECTIONS: Section[] = [
  {
    kind: "delay",
    title: "longest delay, under 50 ms",
    names: Object.keys(DELAY_CASES),
    cell: longestUnder(50),
  },
  {
    kind: "abort",
    title: "slowest abort, under 100 ms",
    names: Object.keys(ABORT_CASES),
    cell: longestUnder(100),
  },
  { kind: "fs", title: "slowest `stat`, under 100 ms", names: ["eight-at-once"], cell: longestUnder(100) },
  { kind: "rss", title: "RSS, growing by at most 10%", names: Object.keys(RSS_CASES), cell: growth },
];

async function measure(probe: Omit<Probe, "folder">, runs: number): Promise<number[][]> {
  const measured: number[][] = [];
  while (measured.length < runs)
    measured.push(await withTemporaryFolder((folder) => askChild("trial-guest", { ...probe, folder })));
  return measured;
}

/** Prints what the engine costs the process around it. Gives whether every target was met. */
export function reportGuest({ words, scale, limitBytes, threads, runs }: PartSettings): Promise<boolean> {
  const all = SECTIONS.flatMap(({ kind, names }) => names.map((name) => ({ name: `${kind}/${name}` })));
  const chosen = new Set(findCases(all, words).map(({ name }) => name));
  const limits = [...new Set([limitBytes, LARGE_LIMIT])];
  const verdicts = new Verdicts();
  return withTemporaryFolder(async (folder) => {
    const inputs = await prepareInputs(scale, folder);
    for (const { kind, title, names, cell } of SECTIONS) {
      const rows: string[][] = [];
      for (const name of names.filter((name) => chosen.has(`${kind}/${name}`))) {
        const row = [name];
        for (const limit of limits)
          row.push(
            cell(await measure({ ...inputs, kind, name, limitBytes: limit, threads }, runs), verdicts),
          );
        console.error(`${kind}/${row.join(", ")}`);
        rows.push(row);
      }
      if (rows.length > 0) console.log(`\n${markdownTable([title, ...limits.map(formatMib)], rows)}`);
    }
    console.log(`\nScale ${scale}; threads: ${threads}; runs: ${runs} (the median).\n${describeMachine()}`);
    return verdicts.allMet;
  });
}
