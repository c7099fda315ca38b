import { execFile } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import {
  type Case,
  type Clock,
  ENGINES,
  type EngineName,
  type Measurement,
  type Outcome,
  type Plan,
  type Trial,
} from "./case.ts";
import { dataFolder } from "./data/files.ts";
import { SUITES } from "./suites.ts";
import { parseBytes, UsageError, withTemporaryFolder } from "./support.ts";
import { differenceIn } from "./verify.ts";

type Order = Omit<Trial, "folder"> & Pick<Plan, "seconds">;

function spawn(trial: Trial & Order, { openFiles, nodeFlags = [] }: Case): Promise<Outcome> {
  // Resolved once bundled, when this module and the script are in build/bench/.
  const script = fileURLToPath(new URL("./trial.js", import.meta.url));
  const shell =
    openFiles && process.platform !== "win32"
      ? ["sh", "-c", `ulimit -n ${openFiles} && exec "$@"`, "sh"]
      : [];
  const [command, ...args] = [...shell, process.execPath, ...nodeFlags, script, JSON.stringify(trial)];
  return new Promise((resolve) => {
    execFile(
      command,
      args,
      { timeout: 1000 * trial.seconds, killSignal: "SIGKILL" },
      (error, stdout, stderr) => {
        if (!error) return resolve(JSON.parse(stdout.slice(stdout.lastIndexOf("\n"))));
        if (error.killed)
          return resolve({ status: "timed out", message: `It took over ${trial.seconds} s.` });
        resolve({
          status: "failed",
          message: `The process ended with ${error.signal ?? error.code}.\n${stderr}`,
        });
      },
    );
  });
}

/** Runs a trial in a folder of its own, and verifies the answers that it leaves there. */
export function attempt(order: Order, subject: Case, run = spawn): Promise<Outcome> {
  return withTemporaryFolder(async (folder) => {
    const trial = { ...order, folder };
    const outcome = await run(trial, subject);
    if (outcome.status !== "finished" || trial.engine !== "spillway" || !trial.verify) return outcome;
    const difference = await differenceIn(subject.steps ?? [], trial);
    if (difference) return { status: "wrong", message: `Its answer is not DuckDB's: ${difference}.` };
    if (subject.mustSpill && !outcome.cold?.spilledBytes)
      return { status: "failed", message: "It did not spill. That takes a lower limit or more data." };
    return outcome;
  });
}

async function filesOf({ tables }: Case, scale: number, folder?: string): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  for (const [name, generate] of Object.entries(tables)) {
    files[name] = folder ? join(folder, `${name}.parquet`) : await generate(scale, dataFolder());
    if (folder && !existsSync(files[name])) throw new UsageError(`There is no file at ${files[name]}.`);
  }
  return files;
}

/** The engines take turns, so that a slow spell of the machine falls on both. One that fails is not run again. */
export async function measure(subject: Case, plan: Plan, run = attempt): Promise<Measurement> {
  const { name } = subject;
  const files = await filesOf(subject, plan.scale, plan.tables);
  const sizes = Object.values(files).map((file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0);
  const inputBytes = sizes.reduce((total, size) => total + size, 0);
  const measurement: Measurement = { name, inputBytes, spillway: [], duckdb: [], base: [] };
  const turns = plan.engines.map((engine): [Outcome[], Order] => [
    measurement[engine],
    { ...plan, engine, name, files },
  ]);
  if (plan.baseScale !== undefined && plan.engines.includes("spillway")) {
    const base = { scale: plan.baseScale, files: await filesOf(subject, plan.baseScale) };
    turns.unshift([measurement.base, { ...plan, engine: "spillway", name, ...base }]);
  }
  for (let round = 0; round < plan.processes; round++) {
    for (const [outcomes, whole] of turns) {
      if (outcomes.some(({ status }) => status !== "finished")) continue;
      const order = round === 0 ? whole : { ...whole, warmRuns: 0 };
      const outcome = await run(order, subject);
      // Fewer threads is what DuckDB's own error advises. Only the second try is timed.
      const triesAgain = order.engine === "duckdb" && outcome.status === "out of memory" && order.threads > 1;
      outcomes.push(triesAgain ? await run({ ...order, threads: 1 }, subject) : outcome);
    }
  }
  const rows = [...measurement.spillway, ...measurement.duckdb].flatMap((outcome) =>
    outcome.status === "finished" ? [outcome.cold?.rows] : [],
  );
  if (new Set(rows).size > 1)
    measurement.spillway.push({ status: "wrong", message: `The row counts differ: ${rows.join(", ")}.` });
  return measurement;
}

/** What the command line may change of a suite. */
export interface Choices
  extends Partial<
    Pick<Plan, "limitBytes" | "threads" | "scale" | "sql" | "tables" | "compression" | "verify" | "seconds">
  > {
  runs?: number;
  clock?: Clock;
  only?: EngineName;
}

export function planOf(name: string, choices: Choices = {}): Plan {
  const suite = SUITES[name];
  const [verify, scale] = [Boolean(choices.verify || suite.verify), choices.scale ?? suite.scale ?? 1];
  const runs = verify ? 1 : (choices.runs ?? suite.runs ?? 3);
  const clocks = verify
    ? ["cold" as const]
    : choices.clock
      ? [choices.clock]
      : (Object.keys(suite.clocks) as Clock[]);
  const [warmUps, warmRuns] = suite.warm ?? [1, runs];
  return {
    suite: name,
    engines: choices.only ? [choices.only] : suite.isAlone ? ["spillway"] : ENGINES,
    clocks,
    processes: clocks.every((clock) => clock === "warm") ? 1 : runs,
    warmUps,
    warmRuns: clocks.includes("warm") ? warmRuns : 0,
    verify,
    scale,
    baseScale: suite.grows && !verify && !choices.tables ? Number((scale / 10).toPrecision(12)) : undefined,
    limitBytes: choices.limitBytes ?? parseBytes(suite.limit),
    threads: choices.threads ?? 2,
    compression: choices.compression ?? "auto",
    seconds: choices.seconds ?? suite.seconds ?? 60,
    sql: choices.sql,
    tables: choices.tables,
  };
}
