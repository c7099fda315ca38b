import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import type { EngineName, Outcome, Trial, TrialSettings, Workload } from "./trial.ts";

/** Runs a query in a fresh process that loads one engine only, so that its peak RSS is that engine's. */
export function spawnTrial(engine: EngineName, query: Workload, settings: TrialSettings): Promise<Outcome> {
  return withTemporaryFolder((spillFolder) => runChild(engine, { ...settings, query, spillFolder }));
}

function runChild(engine: EngineName, trial: Trial): Promise<Outcome> {
  // Resolved once bundled, when this module and the script are in build/bench/.
  const script = fileURLToPath(new URL("./trial.js", import.meta.url));
  const openFiles = trial.query.kind === "stress" && process.platform !== "win32" && trial.query.openFiles;
  const limit = openFiles ? ["sh", "-c", `ulimit -n ${openFiles} && exec "$@"`, "sh"] : [];
  const [command, ...args] = [...limit, process.execPath, script, engine, JSON.stringify(trial)];
  return new Promise((resolve) => {
    execFile(command, args, (error, stdout, stderr) => {
      const lastLine = stdout.trimEnd().split("\n").at(-1);
      if (!error && lastLine?.startsWith("{")) return resolve(JSON.parse(lastLine));
      const ending = error?.signal ?? `status ${error?.code ?? 0}`;
      resolve({ status: "failed", message: `The process ended with ${ending}.\n${stderr}`.trimEnd() });
    });
  });
}
