import { oneOf, positiveInteger } from "../support/command.ts";
import { parseBytes } from "../support/units.ts";
import type { Plan } from "./measure-workload.ts";
import { COMPRESSIONS, type EngineName } from "./trial.ts";

/** What every command that times both engines takes. */
export const SETTING_OPTIONS = {
  limit: { type: "string", default: "200MiB" },
  threads: { type: "string", default: "2" },
  runs: { type: "string", default: "3" },
  compression: { type: "string", default: "auto" },
  only: { type: "string" },
} as const;

export const SETTINGS_USAGE = `  --limit SIZE      the memory limit of both engines (default 200MiB)
  --threads N       the threads of both engines (default 2)
  --runs N          runs of each workload; the median is reported (default 3)
  --compression C   Spillway's spill.compression: ${COMPRESSIONS.join(", ")} (default auto)
  --only ENGINE     run spillway or duckdb alone
  --help            show this text

Generated data is kept in data/, or in the folder that SPILLWAY_DATA names.`;

const ENGINES: EngineName[] = ["spillway", "duckdb"];

type SettingValues = Record<"limit" | "threads" | "runs" | "compression", string> & { only?: string };

export function readSettings(values: SettingValues): Omit<Plan, "file"> {
  return {
    engines: values.only === undefined ? ENGINES : [oneOf("--only", values.only, ENGINES)],
    runs: positiveInteger("--runs", values.runs),
    limitBytes: parseBytes(values.limit),
    threads: positiveInteger("--threads", values.threads),
    compression: oneOf("--compression", values.compression, COMPRESSIONS),
  };
}
