import { progressLine } from "../measure/measure-all.ts";
import { type Measurement, measureWorkload, type Plan } from "../measure/measure-workload.ts";
import { spawnTrial } from "../measure/spawn-trial.ts";
import type { Outcome } from "../measure/trial.ts";
import type { BenchQuery } from "../queries/query.ts";
import { describeMachine } from "../report/setting.ts";
import { formatMib, MIB } from "../support/units.ts";

/** What spilling costs is measured on these workloads: under this limit, and under one with room for all. */
const SPILL_COST = { workloads: ["sort10", "wide13"], limitBytes: 32 * MIB, roomyBytes: 4096 * MIB };

export interface SweepRequest {
  workloads: BenchQuery[];
  /** In bytes, ascending. */
  limits: number[];
  plan: Omit<Plan, "limitBytes">;
}

export interface SweptWorkload extends Measurement {
  /** Spillway's runs with room for all, each made straight after one under the limit. */
  roomy?: Outcome[];
}

export interface SweptLimit {
  limitBytes: number;
  /** Of the same workloads in the same order under every limit. */
  measurements: SweptWorkload[];
}

/** All that the tables and the chart are made from. It is plain data, so that it can be saved. */
export interface Sweep {
  plan: SweepRequest["plan"];
  machine: string;
  limits: SweptLimit[];
}

/** A workload runs under every limit before the next begins, so that a slow spell does not bend its curve. */
export async function measureSweep(
  { workloads, limits, plan }: SweepRequest,
  runTrial: typeof spawnTrial = spawnTrial,
): Promise<Sweep> {
  const swept = limits.map((limitBytes): SweptLimit => ({ limitBytes, measurements: [] }));
  const showsTargets = limits.length > 1 && !plan.toObjects;
  for (const workload of workloads) {
    for (const { limitBytes, measurements } of swept) {
      const showsCost =
        showsTargets && limitBytes === SPILL_COST.limitBytes && SPILL_COST.workloads.includes(workload.name);
      const measure = showsCost ? measureBesideRoomy : measureWorkload;
      const measurement = await measure(workload, { ...plan, limitBytes }, runTrial);
      console.error(`${formatMib(limitBytes)}, ${progressLine(measurement, { ...plan, limitBytes })}`);
      measurements.push(measurement);
    }
  }
  return { plan, machine: describeMachine(), limits: swept };
}

async function measureBesideRoomy(
  workload: BenchQuery,
  plan: Plan,
  runTrial: typeof spawnTrial,
): Promise<SweptWorkload> {
  const roomy: Outcome[] = [];
  const measurement = await measureWorkload(workload, plan, async (engine, query, settings) => {
    const outcome = await runTrial(engine, query, settings);
    if (engine === "spillway")
      roomy.push(await runTrial(engine, query, { ...settings, limitBytes: SPILL_COST.roomyBytes }));
    return outcome;
  });
  return { ...measurement, roomy };
}

export function finishedUnspilled(outcomes: Outcome[]): boolean {
  return outcomes.every((run) => run.status === "finished" && run.spilledBytes === 0);
}

/** A run that stands for the time with no spill must not have spilled. */
export function unwantedSpills({ limits }: Sweep): string[] {
  return limits
    .flatMap(({ measurements }) => measurements)
    .filter(({ roomy = [] }) => !finishedUnspilled(roomy))
    .map(
      ({ workload }) => `${workload}: Spillway spilled or failed under ${formatMib(SPILL_COST.roomyBytes)}.`,
    );
}
