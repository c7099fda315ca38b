import { expect } from "vitest";
import { childProcesses, onLinux } from "./child.ts";

const { run } = childProcesses();

/** `recovers()` says whether, in the end, a query is right and both workers have a part in it. */
const WATCHED_ENGINE = `const replies = new Map();
  process.on("worker", (worker) => {
    replies.set(worker, 0);
    worker.on("message", () => replies.set(worker, replies.get(worker) + 1));
    worker.on("exit", () => replies.delete(worker));
  });
  const engine = openEngine({ memoryLimit: "8MiB" });
  async function recovers() {
    for (let attempt = 0; attempt < 20; attempt++) {
      for (const worker of replies.keys()) replies.set(worker, 0);
      await check(engine, "sort");
      if ([...replies.values()].filter((count) => count > 2).length === 2) return stillHeld(engine) === 0;
    }
    return false;
  }`;

onLinux(
  "a worker that dies in a job fails that query as INTERNAL, and leaves its neighbour right",
  async () => {
    const { rounds, recovered } = await run(
      `${WATCHED_ENGINE}
    const rounds = [];
    for (const [name, job] of [["sort", 5], ["aggregate", 15], ["join", 30]]) {
      await recovers();
      const [victim] = replies.keys();
      let jobs = 0;
      victim.postMessage = function (...message) {
        Object.getPrototypeOf(this).postMessage.apply(this, message);
        // A reply that still got out would not count as dying in the job.
        // In a job of another kind, its query could first notice a lost task, and start again.
        if (message[0].job === "task" && ++jobs === job) this.removeAllListeners("message").terminate();
      };
      const outcomes = await Promise.all([name, "sort"].map((each) => outcome(check(engine, each))));
      rounds.push([...outcomes.sort(), stillHeld(engine)]);
    }
    return { rounds, recovered: await recovers() };`,
    );

    expect(rounds).toEqual(
      Array(3).fill([expect.stringMatching(/^INTERNAL: A worker thread died/), "ok", 0]),
    );
    expect(recovered).toBe(true);
  },
);

onLinux("workers that die while idle fail no query", async () => {
  const result = await run(
    `${WATCHED_ENGINE}
    await recovers();
    await Promise.all([...replies.keys()].map((worker) => (worker.ref(), worker.terminate())));
    return recovers();`,
  );

  expect(result).toBe(true);
});

onLinux("workers that die as they start fail no query", async () => {
  const result = await run(
    `${WATCHED_ENGINE}
    let killed = 0;
    const kill = (worker) => (killed++, worker.terminate());
    process.on("worker", kill);
    await check(engine, "join");
    process.off("worker", kill);
    return { hasKilled: killed > 0, recovered: await recovers() };`,
  );

  expect(result).toEqual({ hasKilled: true, recovered: true });
});

onLinux("workers that find no descriptor to start with are started later", async () => {
  const result = await run(
    `${WATCHED_ENGINE}
    // Enough for the input and a spill file, but not for a thread's event loop too.
    const first = await withSpareDescriptors(3, () => outcome(check(engine, "sort")));
    return { first, recovered: await recovers() };`,
    { ulimit: "-n 256" },
  );

  expect(result).toEqual({
    first: expect.stringMatching(/^ok$|^(SPILL_IO|INVALID_INPUT): .*ulimit -n/),
    recovered: true,
  });
});
