import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { poolExtent } from "../../memory/shared-memory.ts";
import { EngineCore } from "../../src/execution/engine-core.ts";
import { sourceNode } from "../../src/logical/context.ts";
import { engineSettings } from "../../src/options/engine-options.ts";
import { namedFunction } from "../../src/options/function-options.ts";
import { Query } from "../../src/query.ts";
import { dataSource, fileSource } from "../../src/read/sources.ts";
import { toParameters } from "../../src/sql/parameters.ts";
import { sqlNode } from "../../src/sql/sql-node.ts";

export const POISON = 0xdb;

/** Free memory is poisoned and checked before it is used again, which shows stale and stray accesses. */
function guardPool({ pool, scheduler: { machine }, settings }) {
  const whole = poolExtent(settings.memoryLimit);
  const assertUntouched = ({ address, size }) => {
    const bytes = machine.bytes(address, size);
    if (bytes[0] !== POISON || Buffer.compare(bytes.subarray(1), bytes.subarray(0, -1)) !== 0) {
      throw new Error(
        `Free memory was written to, ${bytes.findIndex((byte) => byte !== POISON)} bytes into a gap.`,
      );
    }
  };
  pool.onRelease = ({ address, size }) => machine.kernels.fillBytes(address, POISON, size);
  pool.onRelease(whole);
  const take = pool.take.bind(pool);
  pool.take = (...wanted) => {
    const extent = take(...wanted);
    if (extent) assertUntouched(extent);
    return extent;
  };
  return () => assertUntouched(whole);
}

/** An engine whose pool is guarded. It needs no test runner: the caller starts its workers, and closes it. */
export function openGuarded(directory, { unguarded = false, ...options }) {
  const core = new EngineCore(
    engineSettings({ threads: 0, ...options, spill: { directory, ...options.spill } }),
  );
  // Small inputs are to reach the workers too.
  core.scheduler.smallInputBytes = 0;
  // Tasks come back at every checkpoint, which is where shrinks and faults can strike.
  core.scheduler.slicing.sliceMs = 0;
  const assertPoolUntouched = unguarded ? undefined : guardPool(core);
  return {
    core,
    read: (path, readOptions = {}) =>
      new Query(core, sourceNode(fileSource(core.storeSettings, path, readOptions))),
    from: (data, readOptions = {}) =>
      new Query(core, sourceNode(dataSource(core.storeSettings, data, readOptions))),
    registerFunction(...given) {
      const named = namedFunction(...given);
      core.functions.set(named.name, named);
    },
    /** `tables` has the queries that are registered, by name. */
    sql(text, parameters = [], tables = {}) {
      const planOf = (value) => Query.planOf(core, "sql", value);
      const registered = new Map(Object.entries(tables).map(([name, query]) => [name, planOf(query)]));
      return new Query(
        core,
        sqlNode(
          text,
          toParameters(parameters, planOf),
          () => registered,
          (path, options) => fileSource(core.storeSettings, path, options),
        ),
      );
    },
    /** Has every operator shrink after every few jobs, until the work is done. */
    whileShrinking(work, jobsBetween = 7) {
      const { scheduler } = core;
      const { run } = scheduler;
      let jobs = 0;
      scheduler.run = (...job) => {
        if (++jobs % jobsBetween === 0)
          for (const reservation of core.pool.reservations) reservation.shrink();
        return run.apply(scheduler, job);
      };
      return work.finally(() => {
        scheduler.run = run;
      });
    },
    expectEmpty() {
      const { pool, spillSpace } = core;
      const left = { bytes: pool.reservedBytes, files: spillSpace.openFiles, onDisk: spillSpace.bytesOnDisk };
      assert.deepEqual(left, { bytes: 0, files: 0, onDisk: 0 });
      assert.deepEqual(readdirSync(directory), []);
      assertPoolUntouched?.();
    },
  };
}

export async function rowsWithStats(query, options = {}) {
  const stream = query.rows(options);
  const rows = [];
  for await (const row of stream) rows.push(row);
  return { rows, stats: stream.stats };
}
