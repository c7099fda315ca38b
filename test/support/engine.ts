import { onTestFinished } from "vitest";
import { openGuarded } from "./guards.ts";
import { temporaryFolder } from "./temporary-folder.ts";

export { rowsWithStats } from "./guards.ts";
export { temporaryFolder };

/** Those of the test that is running. */
export const guardedCores = new Set();

/** An engine whose workers are ready, so that small inputs reach them too, and whose pool is guarded. */
export async function guardedEngine(options) {
  const engine = openGuarded(temporaryFolder(), options);
  guardedCores.add(engine.core);
  onTestFinished(() => {
    guardedCores.delete(engine.core);
    return engine.core.close();
  });
  await engine.core.scheduler.startWorkers();
  return engine;
}
