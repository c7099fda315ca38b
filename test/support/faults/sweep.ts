// A sweep runs a small query again and again on one engine, with a fault at the first chance, then at the second, and
// so on until a run passes untouched.
//
//   at each       the fault                                   the query must
//   file call     EIO, ENOSPC or EMFILE, once or for good     name that file's kind of error, or be right
//   read, write   it stops short                              be right
//   reservation   growth is refused, or the pool is empty     be right
//                 a needed block is refused                   be right, or give MEMORY_LIMIT
//   job           it fails, with and without workers          give that error, or be right if it was not needed
//   job, call     an abort                                    give the signal's reason, or be right
//
// Each time nothing may stay reserved, open or on disk, and a query that rejects must leave the old output as it was.
// file-calls.ts wraps node:fs itself, so the engine has no hook for this. Jobs then do their file calls on the calling
// thread, since a worker's node:fs is its own.

import assert from "node:assert/strict";
import { mkdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { guardedEngine, temporaryFolder } from "../engine.ts";
import { openGuarded } from "../guards.ts";
import { interceptFileCalls } from "./file-calls.ts";
import { pathTarget, streamTarget } from "./targets.ts";

async function writeInputs(engine, folder, { rows, input, files = [input], alter }) {
  for (const path of files.map((name) => join(folder, name))) {
    mkdirSync(dirname(path), { recursive: true });
    await engine.from(rows, { schema: { id: "int32", key: "int32" } }).write(path);
    alter?.(path);
  }
}

function linesOf(rows, { isOrdered }) {
  const lines = rows.map((row) => JSON.stringify(row));
  return isOrdered ? lines : lines.sort();
}

/** Gives `sweep(fault, options)`, which runs the scenario on one engine with the fault at one place after another. */
export async function sweeperOf(scenario, threads = 0) {
  const root = realpathSync(temporaryFolder());
  const [inputs, spills, outputs] = ["in", "spill", "out"].map((area) => join(root, area));
  mkdirSync(spills);
  const sound = await guardedEngine({ memoryLimit: "16MiB", unguarded: true });
  await writeInputs(sound, inputs, scenario);
  const engine = openGuarded(spills, { memoryLimit: scenario.memoryLimit ?? "512KiB", threads });
  const { core } = engine;
  onTestFinished(() => core.close());
  await core.scheduler.startWorkers();

  const query = scenario.query(engine.read(join(inputs, scenario.input)), engine);
  const target = scenario.output ? pathTarget(outputs, scenario) : streamTarget();
  const options = scenario.output ? scenario.options : { format: "ndjson" };
  const expected = linesOf(scenario.expected(scenario.rows), scenario);
  async function expectRows(read) {
    const lines = linesOf(await read(sound).toArray(), scenario);
    assert.equal(lines.length, expected.length);
    for (const [index, line] of lines.entries()) assert.equal(line, expected[index]);
  }

  async function run(fault, isLasting, isDue) {
    const control = new AbortController();
    const undo = [];
    /** `around` gets the original call, to make or not. */
    function replace(object, name, around) {
      const original = object[name];
      object[name] = function (...given) {
        return around(() => original.apply(this, given));
      };
      undo.push(() => Object.assign(object, { [name]: original }));
    }
    const output = target.prepare((call) => onFileCall(call));
    const { judge, onFileCall = () => {} } = fault({ core, control, isLasting, isDue, replace });
    const files = interceptFileCalls(root, onFileCall);
    const [{ value, reason }] = await Promise.allSettled([
      query.write(output, { ...options, signal: control.signal }),
    ]);
    files.restore();
    for (const step of undo.reverse()) step();
    assert.deepEqual(files.stillOpen(), []);
    return { stats: value, error: reason, judge };
  }

  async function expectSound({ stats, error }) {
    engine.expectEmpty();
    if (stats) await target.expectNew(expectRows);
    else await target.expectOld(sound, error);
    if (error)
      assert.deepEqual(
        await engine
          .from([{ a: 2 }, { a: 1 }])
          .sort("a")
          .toArray(),
        [{ a: 1 }, { a: 2 }],
      );
  }

  /** Gives how many runs were struck, and how many of those rejected. Vitest fails on an unhandled rejection. */
  return async function sweep(fault, { isLasting = false, step = 1 } = {}) {
    const tally = { struck: 0, rejected: 0 };
    for (let nth = 1; ; nth += step) {
      let chances = 0;
      let place = "";
      const outcome = await run(fault, isLasting, (call) => {
        if (++chances === nth) place = call ?? "";
        return isLasting ? chances >= nth : chances === nth;
      });
      try {
        if (chances < nth) {
          assert.ifError(outcome.error);
          if (scenario.spills) assert.ok(outcome.stats.spilledBytes > 0, "It did not spill.");
          await expectSound(outcome);
          return tally;
        }
        outcome.judge(outcome.error);
        await expectSound(outcome);
      } catch (cause) {
        throw new Error(`At chance ${nth} ${JSON.stringify(place)}: ${cause.message}`, { cause });
      }
      tally.struck++;
      if (outcome.error) tally.rejected++;
    }
  };
}
