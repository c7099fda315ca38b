import { problems, warnings } from "../report/problems.ts";
import { describeMachine, describePlan } from "../report/setting.ts";
import { ENGINE_TITLES } from "../report/summarize.ts";
import { resultsTable, timeCell } from "../report/table.ts";
import { totals } from "../report/totals.ts";
import { type Measurement, measureWorkload, type Plan } from "./measure-workload.ts";
import type { Workload } from "./trial.ts";

export function progressLine(measurement: Measurement, { engines, threads }: Plan): string {
  const times = engines.map((engine) => `${ENGINE_TITLES[engine]} ${timeCell(measurement[engine], threads)}`);
  return `${measurement.workload}: ${times.join(", ")}`;
}

/** Prints the report. Progress and errors go to stderr, which leaves stdout as Markdown ready to paste. */
export async function measureAll(workloads: Workload[], plan: Plan): Promise<Measurement[]> {
  const measurements: Measurement[] = [];
  for (const workload of workloads) {
    const measurement = await measureWorkload(workload, plan);
    console.error(progressLine(measurement, plan));
    measurements.push(measurement);
  }

  console.log(`\n${resultsTable(measurements, plan)}\n\n${totals(measurements, plan)}`);
  console.log(`\n${describePlan(plan)}\n${describeMachine()}`);
  return measurements;
}

/** Prints what went wrong, and tells whether the benchmark passed. */
export function reportProblems(measurements: Measurement[], others: string[] = []): boolean {
  const found = [...measurements.flatMap(problems), ...others];
  for (const message of [...measurements.flatMap(warnings), ...found]) console.error(`\n${message}`);
  return found.length === 0;
}
