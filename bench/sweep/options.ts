import type { parseArgs } from "node:util";
import { LINEITEM } from "../data/lineitem.ts";
import { shuffledFile, tableFile } from "../data/table-file.ts";
import { readSettings, SETTING_OPTIONS, SETTINGS_USAGE } from "../measure/options.ts";
import type { BenchQuery } from "../queries/query.ts";
import { existingFile, positiveNumber, UsageError } from "../support/command.ts";
import { parseBytes } from "../support/units.ts";
import { findWorkload, WORKLOADS } from "../workloads.ts";
import type { SweepRequest } from "./sweep.ts";

/** Of three, five and sixteen columns. */
const OBJECT_SORTS = "sort4,sort9,sort10";

export const USAGE = `Usage: npm run bench -- [options]

Sorts and groups TPC-H-shaped lineitem with Spillway and with DuckDB, each run in a fresh process.
Several limits, as in --limit 16MiB,32MiB,64MiB,200MiB, give one table across them, and the targets.

  --scale N         the size of the generated data; 1 is six million rows (default 1)
  --shuffled        the same rows in a random order
  --file PATH       a lineitem Parquet file of your own, instead
  --workloads A,B   some of sort1 to sort11, thin1, thin3, wide3, thin5, thin6, wide6,
                    thin12, thin13 and wide13 (default all)
  --objects         stream sorts into JavaScript objects (default ${OBJECT_SORTS})
  --detail          a table for each limit, with RSS and spilled bytes
  --chart PATH      draw time against limit, as SVG
  --save PATH       keep the measurements, as JSON
  --load PATH       report and draw saved measurements, in place of measuring
  --tpcds           TPC-DS instead, with the options of bench:queries: --folder, --sql, --verify and so on
${SETTINGS_USAGE.replace("both engines", "both engines, or several")}`;

export const OPTIONS = {
  ...SETTING_OPTIONS,
  scale: { type: "string" },
  shuffled: { type: "boolean", default: false },
  file: { type: "string" },
  workloads: { type: "string" },
  objects: { type: "boolean", default: false },
  detail: { type: "boolean", default: false },
  chart: { type: "string" },
  save: { type: "string" },
  load: { type: "string" },
} as const;

type Values = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

/** The data comes last, so that a mistake shows before the wait for it. */
export async function readRequest(values: Values): Promise<SweepRequest> {
  const limits = values.limit.split(",").map((limit) => limit.trim());
  const { limitBytes: _, ...settings } = readSettings({ ...values, limit: limits[0] });
  return {
    limits: [...new Set(limits.map(parseBytes))].sort((left, right) => left - right),
    workloads: chosenWorkloads(values),
    plan: { ...settings, toObjects: values.objects, file: await inputFile(values) },
  };
}

function chosenWorkloads({ objects, workloads = objects ? OBJECT_SORTS : undefined }: Values): BenchQuery[] {
  const chosen = workloads?.split(",").map((name) => findWorkload(name.trim())) ?? WORKLOADS;
  if (objects && chosen.some(({ kind }) => kind !== "sort"))
    throw new UsageError("--objects takes only sorts.");
  return chosen;
}

async function inputFile({ file, scale, shuffled }: Values): Promise<string> {
  if (file === undefined) {
    const generated = await tableFile(LINEITEM, positiveNumber("--scale", scale ?? "1"));
    return shuffled ? shuffledFile(generated) : generated;
  }
  if (scale !== undefined) throw new UsageError("Give --file or --scale, not both.");
  if (shuffled) throw new UsageError("Give --file or --shuffled, not both.");
  return existingFile(file);
}
