import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { storagesOf } from "../../columns/types.ts";
import { FEED_BYTES, pushBatches } from "../../operators/feed.ts";
import { pullFrom, queueBytes } from "../../operators/queue.ts";
import { into } from "../../runtime/pipeline.ts";
import { NO_WORK } from "../../runtime/task.ts";
import { createHarness } from "../support/harness.ts";
import { openScan, writeParquet } from "../support/parquet.ts";

async function afterMicrotasks(count, work) {
  for (let done = 0; done < count; done++) await undefined;
  return work();
}

test("a pull that meets a rewind gets the rows that are made again", async () => {
  const harness = await createHarness({ limit: 4 << 20, batchBytes: 16 << 10 });
  const path = await writeParquet("select i from range(6000) t(i)");
  for (let lead = -6; lead <= 6; lead++) {
    const { batches, shrink, growthBytes, admission } = await harness.start(await openScan(harness, path));
    let rows = 0;
    const pull = async () => {
      const { done, value } = await batches.next();
      rows += value?.rows ?? 0;
      value?.block.release();
      return !done;
    };
    await pull();
    await pull();
    // Its task ends, and leaves the rest in the queue.
    for (let turn = 0; turn < 50; turn++) await setImmediate();
    expect(growthBytes()).toBeGreaterThan(0);

    await Promise.all([afterMicrotasks(lead, pull), afterMicrotasks(-lead, shrink)]);
    while (await pull());

    expect(rows).toBe(6000);
    admission.close();
  }
});

test("a batch is not handed on if the query stopped while its file was checked", async () => {
  const harness = await createHarness({ limit: 4 << 20, batchBytes: 16 << 10 });
  const { sizing } = harness;
  const scan = await openScan(harness, await writeParquet("select i from range(6000) t(i)"));
  const bytes = scan.sourceBytes(sizing) + queueBytes(sizing);
  const context = await harness.admit(bytes);
  const targets = [];
  const work = context.reservation.tryTake(bytes);
  const batches = pullFrom({ ...context, work }, storagesOf(scan.schema), (inner, target) => {
    targets.push(target);
    return scan.produce(inner, [], target);
  });
  (await batches.next()).value.block.release();

  targets[0].sink.pipeline.source.verify = () => harness.scope.close(new Error("Stopped."));

  await expect(batches.next()).rejects.toThrow("Stopped.");
});

test("a batch that was fed is kept while a stopped query's job may be reading it", async () => {
  const harness = await createHarness({ limit: 4 << 20 });
  const { scope, control } = harness;
  const context = await harness.admit(FEED_BYTES);
  const block = context.reservation.tryReserve(1024);
  let endJob = () => {};
  const job = new Promise((resolve) => {
    endJob = () => resolve(undefined);
  });
  const open = (task) => ({ push: () => task.ask("store"), endMorsel: () => NO_WORK, end: () => NO_WORK });
  const sink = {
    code: { name: "store", open },
    reservation: context.reservation,
    workBytes: 0,
    spec: () => undefined,
    answer() {
      const storing = scope.track(() => job);
      control.abort(new Error("Stopped."));
      return storing;
    },
  };
  async function* batches() {
    yield { block, rows: 1 };
  }
  const work = context.reservation.tryTake(FEED_BYTES);

  await expect(pushBatches({ ...context, work }, batches(), into(sink))).rejects.toThrow("Stopped.");
  const isKept = block.owner !== undefined;
  endJob();
  await scope.endPart();

  expect(isKept).toBe(true);
  expect(block.owner).toBeUndefined();
});
