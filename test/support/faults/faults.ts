import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { Reservation } from "../../../memory/pool.ts";
import { systemError } from "./file-calls.ts";

// A fault is a function of one trial. It asks `isDue()` at each chance to strike, and gives `judge(error)`, which
// gets what the query rejected with, if it did. It may also give `onFileCall`, for `interceptFileCalls`.

const CODES = { in: "INVALID_INPUT", spill: "SPILL_IO", out: "OUTPUT_IO", stream: "OUTPUT_IO" };
const USUAL_KINDS = ["open", "read", "write", "close"];
const SHRINKS_AT_JOBS = [5, 10, 15, 25, 40];

const mustResolve = (error) => assert.ifError(error);

/** After one of these has failed, nobody can know that the result is whole. */
function losesData({ kind, area, isFolder }) {
  return kind === "write" || (["sync", "close"].includes(kind) && CODES[area] === "OUTPUT_IO" && !isFolder);
}

/** A spill file that cannot be unlinked while it is open gets a second try. */
function leavesFile({ kind, area }, isLasting) {
  return kind === "remove" && (isLasting || area !== "spill");
}

/** `kind` is one of the usual kinds, or "other" for all the rest. */
export function failCall(kind, code) {
  return ({ isDue, isLasting }) => {
    const failed = [];
    return {
      onFileCall(call) {
        if ((USUAL_KINDS.includes(call.kind) ? call.kind : "other") !== kind || !isDue(call)) return;
        failed.push(call);
        return { error: systemError(code) };
      },
      judge(error) {
        if (error === undefined) assert.deepEqual(failed.filter(losesData), []);
        else {
          assert.ok(error instanceof SpillwayError, error);
          assert.ok(
            failed.some(({ area }) => CODES[area] === error.code),
            error,
          );
          assert.match(error.message, new RegExp(code));
          assert.equal(error.cause?.code, code);
        }
        // No program could do better than to try to remove what it made.
        for (const { path } of failed.filter((call) => leavesFile(call, isLasting)))
          rmSync(path, { recursive: true, force: true });
      },
    };
  };
}

export function shortCall(kind, most) {
  return ({ isDue }) => ({
    onFileCall: (call) =>
      call.kind === kind && call.area !== "stream" && isDue(call) ? { most } : undefined,
    judge: mustResolve,
  });
}

/** What an operator can do without, it does without; what it cannot, it then waits for and gets. */
export function refuseGrowth({ core, isDue, replace }) {
  replace(core.pool, "tryGrow", (grow) => (isDue() ? undefined : grow()));
  return { judge: mustResolve };
}

/** The pool has nothing beyond the query's minimum, even for an operator that waits. */
export function exhaustPool({ core: { pool }, isDue, replace }) {
  let hasWaited = false;
  replace(pool, "take", (take) => (pool.admissions.size > 0 && isDue() ? undefined : take()));
  replace(pool, "claim", (claim) => {
    hasWaited = true;
    return claim();
  });
  return {
    judge: (error) =>
      hasWaited && error ? assert.equal(error.code, "MEMORY_LIMIT", error) : mustResolve(error),
  };
}

/** A block that an operator cannot do without. A scan may still find another way. */
export function refuseBlock({ isDue, replace }) {
  const refusal = new SpillwayError("MEMORY_LIMIT", "Injected.");
  for (const name of ["reserve", "reserveGrowth"])
    replace(Reservation.prototype, name, (reserve) => (isDue() ? Promise.reject(refusal) : reserve()));
  return { judge: (error) => error && assert.equal(error.code, "MEMORY_LIMIT", error) };
}

/** The job does its work and then fails, as when its worker dies. Work done ahead may never be needed. */
export function failJob({ core, isDue, replace }) {
  const failure = new SpillwayError("INTERNAL", "Injected.");
  replace(core.scheduler, "run", (run) => (isDue() ? run().then(() => Promise.reject(failure)) : run()));
  return { judge: (error) => error && assert.equal(error, failure) };
}

/** With a worker free, the job is running by then. */
export function abortAtJob({ core, control, isDue, replace }) {
  replace(core.scheduler, "run", (run) => {
    const running = run();
    if (isDue()) control.abort(new Error("Enough."));
    return running;
  });
  return { judge: (error) => assert.equal(error, control.signal.reason) };
}

/** The fault may then strike in a spill that another query asked for, outside the operator's iterator. */
export function amidShrinks(fault) {
  return (trial) => {
    const { core, replace } = trial;
    let jobs = 0;
    replace(core.scheduler, "run", (run) => {
      if (SHRINKS_AT_JOBS.includes(++jobs))
        for (const reservation of core.pool.reservations) reservation.shrink();
      return run();
    });
    return fault(trial);
  };
}

/** At the last calls it comes too late, and the query resolves. */
export function abortAtCall({ control, isDue }) {
  return {
    onFileCall(call) {
      if (isDue(call)) queueMicrotask(() => control.abort(new Error("Enough.")));
    },
    judge: (error) => error && assert.equal(error, control.signal.reason),
  };
}
