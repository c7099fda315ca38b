import { onTestFinished } from "vitest";
import { storagesOf } from "../../columns/types.ts";
import { source as workerSource } from "../../generated/worker.ts";
import { Pool } from "../../memory/pool.ts";
import { acquireMemory, poolExtent, retireMemory } from "../../memory/shared-memory.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { kernelModule, Machine } from "../../runtime/machine.ts";
import { Scheduler } from "../../runtime/scheduler.ts";
import { TaskScope } from "../../runtime/task-scope.ts";
import { SpillSpace } from "../../spill/spill-space.ts";
import { RunningPlan } from "../../src/execution/execution.ts";
import { POISON } from "./guards.ts";
import { readBatch } from "./values.ts";

export { POISON };

/** Another query's minimum, so that shares are small too. */
export function takeAllBut(pool, bytes) {
  const region = pool.take(pool.capacity - pool.reservedBytes - bytes);
  pool.admissions.add({ region, reservations: [], isIdleSince: () => false });
}

/** Admits a tree of operators, and gives its batches as a query would. */
export async function startPlan({ scope, pool, control, sizing, spillSpace }, operator) {
  const plan = new RunningPlan(operator, (answer) => answer);
  const minimums = [{ name: "test", bytes: plan.root.minimumBytes(sizing) }];
  const admission = await pool.admit({ label: "test", minimums, control });
  scope.defer(() => admission.close());
  const [reservation] = admission.reservations;
  return {
    plan,
    admission,
    batches: plan.start({ scope, reservation, sizing, spillSpace }),
    growthBytes: () => admission.heldBytes - admission.region.size,
    shrink: () => Promise.all(admission.reservations.map((each) => each.shrink())),
  };
}

/** The parts of an engine, for testing one layer alone. They are closed when the test ends. */
export async function createHarness({
  limit = 16 * MiB,
  threads = 0,
  batchBytes = 64 * KiB,
  spill = {},
} = {}) {
  const memory = acquireMemory(limit);
  const machine = new Machine(kernelModule(), memory);
  const scheduler = new Scheduler(machine, threads, async () => workerSource);
  // Tasks come back at every checkpoint, which is where shrinks and faults can strike.
  scheduler.slicing.sliceMs = 0;
  const pool = new Pool(poolExtent(limit));
  pool.onRelease = ({ address, size }) => machine.kernels.fillBytes(address, POISON, size);
  pool.onRelease(poolExtent(Math.min(limit, 64 * MiB)));
  const control = new AbortController();
  const scope = new TaskScope(scheduler, control);
  const sizing = { batchBytes, tasks: Math.max(threads, 1) };
  const spillSpace = new SpillSpace({ compression: "auto", limit: Infinity, validate: false, ...spill });
  await scheduler.startWorkers();
  onTestFinished(async () => {
    await scope.close(new Error("The test ended."));
    await scheduler.close();
    retireMemory(memory);
  });

  /** An operator's context, with a minimum of its own. */
  async function admit(minimumBytes = 0) {
    const admission = await pool.admit({
      label: "test",
      minimums: [{ name: "test", bytes: minimumBytes }],
      control,
    });
    scope.defer(() => admission.close());
    const spilled = { spillCount: 0, spilledRows: 0, spilledBytes: 0 };
    const [reservation] = admission.reservations;
    return { scope, reservation, sizing, spillSpace, spilled, waitForCaller: (answer) => answer };
  }

  const start = (operator) => startPlan({ scope, pool, control, sizing, spillSpace }, operator);

  /** Runs an operator that has no inputs, and gives its columns of stored values. */
  async function collect(operator) {
    const storages = storagesOf(operator.schema);
    const batches = [];
    for await (const { block } of (await start(operator)).batches) {
      batches.push(readBatch(machine, block.address, storages));
      block.release();
    }
    return storages.map((_, column) => batches.flatMap((columns) => columns[column]));
  }

  return { machine, scheduler, pool, control, scope, sizing, spillSpace, admit, start, collect };
}
