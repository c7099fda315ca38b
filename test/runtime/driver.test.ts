import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { runPipeline } from "../../runtime/driver.ts";
import { into } from "../../runtime/pipeline.ts";
import { createHarness } from "../support/harness.ts";

test.each(["shrink", "review"])(
  "a pipeline that has ended starts no task at a %s, though its source has rows again",
  async (call) => {
    const context = await (await createHarness()).admit();
    const partOf = (name, task) => ({
      code: { name, open: () => task },
      reservation: context.reservation,
      workBytes: 0,
      spec: vi.fn(),
    });
    let called = Promise.resolve();
    const source = {
      ...partOf("refilled source", {
        run() {
          source.hasEnded = true;
          return [];
        },
      }),
      hasEnded: false,
      // As the rows of a join come back, which were on their way to the disk.
      async verify() {
        source.hasEnded = false;
        called = source.pipeline[call]();
      },
    };

    await runPipeline(
      { ...context, work: { address: 0, size: 4096 } },
      source,
      into(partOf("idle sink", { end: () => [] })),
    );
    await called;
    await setImmediate();

    expect(source.spec).toHaveBeenCalledOnce();
  },
);

test("a task that fails lets a sink go on that waits to notify it, and keeps its memory for a loan until then", async () => {
  const context = await (await createHarness()).admit();
  const failure = new SpillwayError("INVALID_INPUT", "A bad row.");
  const partOf = (name, open) => ({
    code: { name, open },
    reservation: context.reservation,
    workBytes: 0,
    spec: () => undefined,
  });
  const source = {
    ...partOf("failing source", (task) => ({
      *run() {
        yield* task.ask("lend");
        throw failure;
      },
    })),
    hasEnded: false,
    answer() {
      sink.loans = 1;
      void sink.pipeline.notify(sink, undefined).then(() => {
        sink.loans = 0;
        sink.pipeline.review();
      });
    },
  };
  const sink = { ...partOf("lending sink", () => ({ end: () => [] })), loans: 0 };

  const running = runPipeline({ ...context, work: { address: 0, size: 4096 } }, source, into(sink));

  await expect(running).rejects.toBe(failure);
  expect(sink.loans).toBe(0);
});
