import type { Clock, EngineName, Measurement, Outcome, Plan, Sample } from "./case.ts";
import { MIB } from "./support.ts";

/** A suite as it was measured. It is plain data, so that it can be saved. */
export interface Result {
  plan: Plan;
  machine: string;
  /** Every case ran as the suite has it, so that the targets apply. */
  isStandard: boolean;
  measurements: Measurement[];
}

export interface Summary extends Sample {
  rssBytes: number;
  poolBytes?: number;
  threads: number;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export function isFinished(outcomes: Outcome[]): boolean {
  return outcomes.length > 0 && outcomes.every(({ status }) => status === "finished");
}

export function countFinished({ measurements }: Result, engine: EngineName): number {
  return measurements.filter((measurement) => isFinished(measurement[engine])).length;
}

/** Medians, if every process finished. RSS is a bound, so its worst counts. */
export function summarize(outcomes: Outcome[], clock: Clock): Summary | undefined {
  if (!isFinished(outcomes)) return undefined;
  const runs = outcomes.flatMap((outcome) =>
    outcome.status === "finished" && outcome[clock] ? [{ ...outcome, ...outcome[clock] }] : [],
  );
  const usual = (name: keyof Sample | "poolBytes"): number => median(runs.map((run) => run[name] ?? 0));
  const ifKnown = (name: keyof Sample | "poolBytes") =>
    runs[0][name] === undefined ? undefined : usual(name);
  return {
    ms: usual("ms"),
    cpuMs: usual("cpuMs"),
    callerMs: usual("callerMs"),
    rows: runs[0].rows,
    spilledBytes: ifKnown("spilledBytes"),
    reading: ifKnown("reading"),
    poolBytes: ifKnown("poolBytes"),
    rssBytes: Math.max(...runs.map(({ rssBytes }) => rssBytes)),
    threads: Math.min(...runs.map(({ threads }) => threads)),
  };
}

/** A case under one clock. */
export interface Line extends Partial<Record<EngineName | "base", Summary>> {
  name: string;
  inputBytes: number;
}

export function linesOf({ measurements }: Result, clock: Clock): Line[] {
  return measurements.map(({ name, inputBytes, spillway, duckdb, base }) => ({
    name,
    inputBytes,
    spillway: summarize(spillway, clock),
    duckdb: summarize(duckdb, clock),
    base: summarize(base, clock),
  }));
}

/** One number about a suite, and which cases it is of. There is none if no case has it. */
type Figure = (lines: Line[], plan: Plan) => { value: number; of: string } | undefined;
type OfCase = (line: Line, plan: Plan, lines: Line[]) => number | undefined;

function across(ofCase: OfCase, combine: "geometric mean" | "worst"): Figure {
  return (lines, plan) => {
    const known = lines.flatMap((line) => {
      const value = ofCase(line, plan, lines);
      return value === undefined ? [] : [{ value, of: line.name }];
    });
    if (known.length === 0) return undefined;
    if (combine === "worst") return known.reduce((worst, next) => (next.value > worst.value ? next : worst));
    const logs = known.reduce((total, { value }) => total + Math.log(value), 0);
    return { value: Math.exp(logs / known.length), of: `of ${known.length}` };
  };
}

/** None where Spillway kept its answer to be verified, which is more work than DuckDB did. */
export function timeRatio({ spillway, duckdb }: Line, { verify }: Plan): number | undefined {
  return verify ? undefined : spillway && duckdb && spillway.ms / duckdb.ms;
}

const cpuRatio: OfCase = ({ spillway, duckdb }, { verify }) =>
  verify ? undefined : spillway && duckdb && spillway.cpuMs / duckdb.cpuMs;

const growth: Figure = (lines) => {
  const both = lines.flatMap(({ spillway, base }) => (spillway && base ? [[spillway.ms, base.ms]] : []));
  const total = (side: number): number => both.reduce((sum, times) => sum + times[side], 0);
  return both.length > 0 ? { value: total(0) / total(1), of: `of ${both.length}` } : undefined;
};

const remoteCost: OfCase = ({ name, spillway }, _, lines) => {
  const local = lines.find((line) => `${line.name}-remote` === name)?.spillway;
  return spillway && local && spillway.ms - 1.5 * local.ms;
};

/** What a suite may have a target for. Each is of Spillway. */
export const FIGURES = {
  mean: ["time over DuckDB's, geometric mean", across(timeRatio, "geometric mean")],
  worst: ["time over DuckDB's, worst", across(timeRatio, "worst")],
  cpu: ["CPU time over DuckDB's, geometric mean", across(cpuRatio, "geometric mean")],
  growth: ["total time over that at a tenth of the scale", growth],
  worstGrowth: [
    "time over that at a tenth of the scale, worst",
    across(({ spillway, base }) => spillway && base && spillway.ms / base.ms, "worst"),
  ],
  reading: ["reading in ms, worst", across(({ spillway }) => spillway?.reading, "worst")],
  rss: [
    "MiB of RSS above the limit, worst",
    across(({ spillway }, plan) => spillway && (spillway.rssBytes - plan.limitBytes) / MIB, "worst"),
  ],
  ms: ["ms, worst", across(({ spillway }) => spillway?.ms, "worst")],
  spilled: [
    "spilled bytes over the input's, worst",
    across(({ spillway, inputBytes }) => spillway && (spillway.spilledBytes ?? 0) / inputBytes, "worst"),
  ],
  remote: ["ms beyond 1.5 times the local time, worst", across(remoteCost, "worst")],
} satisfies Record<string, [label: string, Figure]>;

export type FigureName = keyof typeof FIGURES;
