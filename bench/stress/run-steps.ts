import type { QueryFigures } from "../measure/trial.ts";
import type { StressRun } from "./case.ts";

type StepFigures = Pick<QueryFigures, "rows" | "spilledBytes">;

async function runAll(
  run: StressRun,
  runStep: (step: number) => Promise<StepFigures>,
): Promise<StepFigures[]> {
  if (run.isConcurrent) return Promise.all(run.sql.map((_, step) => runStep(step)));
  const figures: StepFigures[] = [];
  for (const step of run.sql.keys()) figures.push(await runStep(step));
  return figures;
}

/** Runs a case with either engine, and adds up its steps. Where an overflow is right, a result is a failure. */
export async function runSteps(
  run: StressRun,
  runStep: (step: number) => Promise<StepFigures>,
  isOverflow: (error: Error) => boolean,
): Promise<Required<StepFigures>> {
  const totals = { rows: 0, spilledBytes: 0 };
  try {
    for (const { rows, spilledBytes = 0 } of await runAll(run, runStep)) {
      totals.rows += rows;
      totals.spilledBytes += spilledBytes;
    }
  } catch (error) {
    if (run.overflows && error instanceof Error && isOverflow(error)) return totals;
    throw error;
  }
  if (run.overflows) throw new Error("It gave a result that its type cannot hold.");
  return totals;
}
