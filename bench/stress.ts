import { parseArgs } from "node:util";
import { reportGuest } from "./guest/report.ts";
import { readSettings, SETTING_OPTIONS } from "./measure/options.ts";
import { COMPRESSIONS } from "./measure/trial.ts";
import { reportScale } from "./scale/report.ts";
import { reportCases } from "./stress/report.ts";
import { oneOf, positiveNumber, runCommand } from "./support/command.ts";

const USAGE = `Usage: npm run bench:stress -- [options]

Each run is a fresh process, and Spillway's results are checked against DuckDB's.

  --part cases      the inputs on which engines tend to run out of memory, beside DuckDB (the default)
  --part guest      event loop delay, abort time, fs latency and RSS over time, under --limit and 1GiB
  --part scale      sorts, a grouping and a join at --scale and at ten times that, and a sort under 4GiB

  --cases A,B       the cases with one of these in their name, such as join or abort/ (default all)
  --scale N         the size of the inputs (default 1)
  --limit SIZE      the memory limit (default 32MiB, and 64MiB for the part scale)
  --threads N       the threads of each engine (default 2)
  --runs N          runs of each case; the median is reported (default 1)
  --compression C   Spillway's spill.compression, but for guest: ${COMPRESSIONS.join(", ")} (default auto)
  --only ENGINE     for the part cases, time spillway or duckdb alone
  --help            show this text`;

const PARTS = {
  cases: { report: reportCases, limit: "32MiB" },
  guest: { report: reportGuest, limit: "32MiB" },
  scale: { report: reportScale, limit: "64MiB" },
};

const OPTIONS = {
  ...SETTING_OPTIONS,
  part: { type: "string", default: "cases" },
  limit: { type: "string" },
  runs: { type: "string", default: "1" },
  cases: { type: "string", default: "" },
  scale: { type: "string", default: "1" },
} as const;

await runCommand(USAGE, () => {
  const { values } = parseArgs({ options: OPTIONS });
  const { report, limit } = PARTS[oneOf("--part", values.part, ["cases", "guest", "scale"])];
  return report({
    ...readSettings({ limit, ...values }),
    words: values.cases.split(",").map((word) => word.trim()),
    scale: positiveNumber("--scale", values.scale),
  });
});
