import { expect } from "vitest";
import { childProcesses, onLinux } from "./child.ts";

const { run } = childProcesses();

const FLAG = "--disable-wasm-trap-handler";
const ADVICE = expect.stringMatching(new RegExp(`^MEMORY_LIMIT: .*ulimit -v.*${FLAG}`));
const NODE = Number.parseInt(process.versions.node, 10);
const gibibytes = (count) => `-v ${count * 2 ** 20}`;
/** As docs/memory.md gives it. Node 24 takes more than 1.25 GiB for an empty script. */
const LEAST_GIBIBYTES = NODE === 20 ? 1.25 : 2;
/** Node 26 sets the flag itself where address space is short. */
const WITHOUT_FLAG = NODE >= 26 ? "ok" : ADVICE;
const WORKER_SIZE = NODE > 24 ? 2 : 1;

/** The pool, zstd and the sampling of text each have a WebAssembly memory. SQL needs only the pool's. */
const EVERY_MEMORY = `let workers = 0;
  process.on("worker", (worker) => worker.once("message", () => workers++));
  const engine = openEngine({ memoryLimit: "8MiB", threads: 16, spill: { compression: "zstd" } });
  fs.writeFileSync("in.csv", "a\\n1\\n");
  return {
    zstd: await outcome(check(engine, "sort")),
    sql: await outcome(engine.sql("select 1").toArray()),
    text: await outcome(engine.read("in.csv").toArray()),
    plain: await outcome(engine.read(process.env.INPUT).limit(5).toArray()),
    workers,
  };`;

onLinux("with no address space for a WebAssembly memory, every query gives the advice", async () => {
  const result = await run(EVERY_MEMORY, { ulimit: gibibytes(4) });

  const { workers, ...outcomes } = result;
  expect(outcomes).toEqual({
    zstd: WITHOUT_FLAG,
    sql: WITHOUT_FLAG,
    text: WITHOUT_FLAG,
    plain: WITHOUT_FLAG,
  });
  expect(workers > 0).toBe(WITHOUT_FLAG === "ok");
});

onLinux("with room for one, the queries that need a second give it, and the others run", async () => {
  const result = await run(EVERY_MEMORY, { ulimit: gibibytes(16) });

  const zstd = "zstdCompressSync" in (await import("node:zlib")) ? "ok" : ADVICE;
  expect(result).toMatchObject({ zstd, sql: "ok", text: ADVICE, plain: "ok" });
});

onLinux.each([
  [LEAST_GIBIBYTES, 0],
  [2.5, 2 / WORKER_SIZE],
  [4, 6 / WORKER_SIZE],
])("the advice works under %d GiB, on at least %i of the workers asked for", async (limit, workers) => {
  const result = await run(EVERY_MEMORY, { ulimit: gibibytes(limit), flags: [FLAG] });

  expect(result).toMatchObject({ zstd: "ok", sql: "ok", text: "ok", plain: "ok" });
  expect(result.workers).toBeGreaterThanOrEqual(workers);
});
