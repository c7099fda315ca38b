// For `node --cpu-prof --import ./scripts/profile-workers.js`. The engine passes none of the process's flags on to
// its workers, so without this only the calling thread is profiled.
import { syncBuiltinESMExports } from "node:module";
import threads from "node:worker_threads";

const PROFILING = process.execArgv.filter(
  (flag, index, flags) => flag.startsWith("--cpu-prof") || /^--cpu-prof-\w+$/.test(flags[index - 1]),
);

threads.Worker = class extends threads.Worker {
  constructor(script, options) {
    super(script, { ...options, execArgv: PROFILING });
  }
};
syncBuiltinESMExports();
