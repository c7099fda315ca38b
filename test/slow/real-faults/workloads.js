// What the child processes share. It runs the built package.
import { closeSync, openSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { devNull } from "node:os";
import { col, count, Engine, sum } from "spillway";

export const ROWS = 400_000;

/** `key` is `id` shuffled. */
export function* inputRows() {
  for (let id = 0; id < ROWS; id++) {
    const key = (id * 7919) % ROWS;
    yield { id, key, text: `${Math.imul(key, 2654435761).toString(36)} of ${key}` };
  }
}

export function openEngine({ spill, ...options } = {}) {
  return new Engine({ memoryLimit: "4MiB", threads: 2, spill: { directory: "spill", ...spill }, ...options });
}

const input = (engine) => engine.read(process.env.INPUT);

/** Each gives one row for each of the input's, and spills. */
export const WORKLOADS = {
  sort: {
    query: (engine) => input(engine).sort("key"),
    isRight: ({ key }, position) => key === position,
  },
  aggregate: {
    query: (engine) =>
      input(engine)
        .groupBy("text")
        .aggregate({ id: sum("id"), key: sum("key"), rows: count() }),
    isRight: ({ id, key, rows }) => rows === 1 && key === (id * 7919) % ROWS,
  },
  join: {
    query: (engine) =>
      input(engine).join(input(engine).select({ text: col("text"), same: col("id") }), { on: "text" }),
    isRight: ({ id, same }) => id === same,
  },
};

/** Runs a workload to its end, checks every row, and gives its stats. */
export async function check(engine, name) {
  const { query, isRight } = WORKLOADS[name];
  const rows = query(engine).rows();
  const seen = new Set();
  for await (const row of rows) {
    if (!isRight(row, seen.size)) throw new Error(`The ${name} gave ${JSON.stringify(row)}.`);
    seen.add(row.id);
  }
  if (seen.size !== ROWS || rows.stats.rows !== ROWS) throw new Error(`The ${name} gave ${seen.size} ids.`);
  if (rows.stats.spillCount === 0) throw new Error(`The ${name} did not spill.`);
  return rows.stats;
}

/** `"ok"`, or the error as a line. */
export function outcome(promise) {
  return promise.then(
    () => "ok",
    ({ name, code, message }) => `${name === "SpillwayError" ? code : name}: ${message}`,
  );
}

export function stillHeld(engine) {
  const { reservedBytes, spillFiles, spillBytesOnDisk, running } = engine.stats();
  return reservedBytes + spillFiles + spillBytesOnDisk + running;
}

/** What the system says, not what the engine has counted. */
export function bytesInSpillFiles() {
  let bytes = 0;
  for (const descriptor of readdirSync("/proc/self/fd")) {
    try {
      const link = `/proc/self/fd/${descriptor}`;
      if (readlinkSync(link).includes(".spill")) bytes += statSync(link).size;
    } catch {
      // It has closed since it was listed.
    }
  }
  return bytes;
}

export async function withSpareDescriptors(spare, work) {
  const taken = [];
  try {
    for (;;) taken.push(openSync(devNull, "r"));
  } catch {
    for (const descriptor of taken.splice(0, spare)) closeSync(descriptor);
  }
  try {
    return await work();
  } finally {
    for (const descriptor of taken) closeSync(descriptor);
  }
}
