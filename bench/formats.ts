import { parseArgs } from "node:util";
import { LINEITEM } from "./data/lineitem.ts";
import { tableFile, textFile } from "./data/table-file.ts";
import { passCeilings } from "./formats/ceilings.ts";
import { objectRates } from "./formats/objects.ts";
import { type Measurement, measureWorkload, type Plan } from "./measure/measure-workload.ts";
import type { Copy } from "./queries/query.ts";
import { problems, warnings } from "./report/problems.ts";
import { describeMachine } from "./report/setting.ts";
import { resultsTable } from "./report/table.ts";
import { positiveInteger, positiveNumber, runCommand } from "./support/command.ts";
import { MIB } from "./support/units.ts";

const USAGE = `Usage: npm run bench:formats -- [--scale 1] [--runs 3] [--ceilings | --json]

Reads and writes lineitem in each format beside DuckDB on two threads, and passes JavaScript objects in and
out. With --ceilings it reads a CSV, and writes a result, too large for a JavaScript string or Buffer.
With --json it reads the same rows as NDJSON and as one JSON array, at 16 MiB.`;

type Workloads = [Omit<Copy, "kind">, Partial<Plan>][];

async function usualWorkloads(parquet: string): Promise<Workloads> {
  const [csv, ndjson] = [await textFile(parquet, ".csv"), await textFile(parquet, ".ndjson")];
  return [
    [{ name: "scan CSV" }, { file: csv }],
    [{ name: "scan NDJSON" }, { file: ndjson }],
    [{ name: "write CSV", writeAs: ".csv" }, {}],
    [{ name: "write Parquet", writeAs: ".parquet" }, {}],
    [
      { name: "sort CSV into CSV, 32 MiB", sortBy: "l_partkey", writeAs: ".csv" },
      { file: csv, limitBytes: 32 * MIB },
    ],
  ];
}

async function jsonWorkloads(parquet: string): Promise<Workloads> {
  const limitBytes = 16 * MIB;
  return [
    [{ name: "scan NDJSON, 16 MiB" }, { file: await textFile(parquet, ".ndjson"), limitBytes }],
    [{ name: "scan a JSON array, 16 MiB" }, { file: await textFile(parquet, ".json"), limitBytes }],
  ];
}

await runCommand(USAGE, async () => {
  const { values } = parseArgs({
    options: {
      scale: { type: "string", default: "1" },
      runs: { type: "string", default: "3" },
      json: { type: "boolean", default: false },
      ceilings: { type: "boolean", default: false },
    },
  });
  const parquet = await tableFile(LINEITEM, positiveNumber("--scale", values.scale));
  if (values.ceilings) return passCeilings(parquet);

  const runs = positiveInteger("--runs", values.runs);
  const plan: Plan = {
    file: parquet,
    limitBytes: 200 * MIB,
    threads: 2,
    compression: "auto",
    engines: values.json ? ["spillway"] : ["spillway", "duckdb"],
    runs,
  };
  const workloads = await (values.json ? jsonWorkloads : usualWorkloads)(parquet);
  const measurements: Measurement[] = [];
  for (const [copy, setting] of workloads) {
    console.error(copy.name);
    measurements.push(await measureWorkload({ kind: "copy", ...copy }, { ...plan, ...setting }));
  }
  console.log(`\n${resultsTable(measurements, plan)}`);
  if (!values.json) console.log(`\n${await objectRates(parquet, runs)}`);
  console.log(`\n${describeMachine()}`);

  const found = measurements.flatMap(problems);
  for (const message of [...measurements.flatMap(warnings), ...found]) console.error(`\n${message}`);
  return found.length === 0;
});
