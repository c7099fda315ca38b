// The child's side of a trial: takes the engine's name and the trial as JSON, and prints the outcome as JSON.
import { peakRssBytes } from "./measure/process-usage.ts";
import { addTimes, startClocks } from "./measure/timing.ts";
import type { EngineName, Outcome, QueryFigures, Trial } from "./measure/trial.ts";

interface Runner {
  runTrial(trial: Trial): Promise<QueryFigures>;
  isOutOfMemory(error: Error): boolean;
}

const PACKAGES: Record<EngineName, string> = { spillway: "spillway", duckdb: "@duckdb/node-api" };

const engine = process.argv[2] as EngineName;
const trial: Trial = JSON.parse(process.argv[3]);
const readClocks = startClocks();
await import(PACKAGES[engine]);
const importing = readClocks();
// Resolved once bundled, when this script and both runners are in build/bench/.
const runner: Runner = await import(new URL(`./trial-${engine}.js`, import.meta.url).href);

let outcome: Outcome;
try {
  const figures = await runner.runTrial(trial);
  const timed = trial.timesImport ? addTimes(figures, importing) : figures;
  outcome = { status: "finished", ...timed, threads: trial.threads, peakRssBytes: peakRssBytes() };
} catch (error) {
  if (!(error instanceof Error)) throw error;
  outcome = { status: runner.isOutOfMemory(error) ? "out of memory" : "failed", message: error.message };
}
console.log(JSON.stringify(outcome));
