import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Pool } from "../../memory/pool.ts";
import { KiB } from "../../memory/sizes.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const newPool = () => new Pool({ address: 4 * KiB, size: 100 * KiB });
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const minimumsOf = (bytes) => [{ name: "Sort", bytes }];
const BRIEF = { inputBytes: KiB, reducedMinimums: minimumsOf };

function admit(pool, kibibytes, more = {}) {
  const minimums = minimumsOf(kibibytes * KiB);
  return pool.admit({ label: "a query", minimums, control: new AbortController(), ...more });
}

test.each([
  [60, {}],
  [99, {}],
  [60, BRIEF],
  [99, BRIEF],
])("a minimum of %i KiB is not starved by a stream of small ones: %#", async (kibibytes, kind) => {
  const pool = newPool();
  const ended = [];
  const run = async (name, start, size, more) => {
    await sleep(start);
    const admission = await admit(pool, size, more);
    await sleep(35);
    admission.close();
    ended.push(name);
  };
  for (let index = 0; index < 60; index++) void run("small", index * 10, 10, kind);
  void run("large", 45, kibibytes);
  await vi.advanceTimersByTimeAsync(2000);
  expect(ended.length).toBe(61);
  expect(ended.slice(0, 25)).toContain("large");
});

test("the briefest query passes a crowd that fills the pool, in a reduced minimum", async () => {
  const pool = newPool();
  for (let count = 0; count < 9; count++) void admit(pool, 25, { reducedMinimums: minimumsOf });
  const inTheWay = await admit(pool, 25, { ...BRIEF, reducedMinimums: () => minimumsOf(12.5 * KiB) });
  const order = [];
  for (const size of [9, 2, 5])
    admit(pool, 25, { ...BRIEF, inputBytes: size * 100 }).then(() => order.push(size));
  await vi.advanceTimersByTimeAsync(0);
  inTheWay.close();
  await vi.advanceTimersByTimeAsync(0);
  expect(order).toEqual([2, 5, 9]);
  expect(pool.queuedQueries).toBe(6);
});

test("a query inside a loop does not give way to one that waits for that loop", async () => {
  const pool = newPool();
  const first = await admit(pool, 10);
  void admit(pool, 90);
  const outer = await admit(pool, 10);
  first.close();
  outer.idleSince = performance.now();
  const inner = admit(pool, 10);
  await vi.advanceTimersByTimeAsync(2000);
  expect((await inner).isReduced).toBe(false);
});

test("a query that is fed by a paused one need not wait to see whether it is awaited", async () => {
  const pool = newPool();
  (await admit(pool, 70)).idleSince = performance.now();
  const admitted = [];
  for (const isFedByQuery of [false, true])
    admit(pool, 20, { reducedMinimums: minimumsOf, isFedByQuery }).then(() => admitted.push(isFedByQuery));
  await vi.advanceTimersByTimeAsync(0);
  expect(admitted).toEqual([true]);
});

test("nobody is shrunk for a block that has no place between the minimums", async () => {
  const pool = newPool();
  const [first, middle] = [await admit(pool, 35), await admit(pool, 20)];
  const [holder] = middle.reservations;
  holder.tryReserve(KiB);
  holder.onShrink = vi.fn(async () => {});
  first.close();
  void admit(pool, 50);
  await vi.advanceTimersByTimeAsync(5000);
  expect(pool.queuedQueries).toBe(1);
  expect(holder.onShrink).not.toHaveBeenCalled();
});

test("a holder that had nothing to give is asked again", async () => {
  const pool = newPool();
  const [holder] = (await admit(pool, 10)).reservations;
  const block = holder.tryReserve(80 * KiB);
  void admit(pool, 20);
  await vi.advanceTimersByTimeAsync(100);
  holder.onShrink = async () => block.release();
  await vi.advanceTimersByTimeAsync(3000);
  expect(pool.queuedQueries).toBe(0);
  expect(pool.admissions.size).toBe(2);
});

test("of two that wait for each other, the one that can start again gives way", async () => {
  const pool = newPool();
  const filler = await admit(pool, 30);
  const older = await admit(pool, 30, { canStartAgain: () => true });
  filler.close();
  const both = [older, await admit(pool, 30)];
  const outcomes = await Promise.allSettled(
    both.map((each) => each.reservations[0].reserve(50 * KiB, "a page").finally(() => each.close())),
  );
  expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
});

test("a query that was queued before the others stalled runs in a reduced minimum, and one at a time", async () => {
  const pool = newPool();
  const stalled = await admit(pool, 70);
  for (let count = 0; count < 2; count++) void admit(pool, 25, { reducedMinimums: minimumsOf });
  await vi.advanceTimersByTimeAsync(100);
  stalled.idleSince = performance.now();
  await vi.advanceTimersByTimeAsync(500);
  expect(pool.queuedQueries).toBe(2);
  await vi.advanceTimersByTimeAsync(5000);
  expect([...pool.admissions].map(({ isReduced }) => isReduced)).toEqual([false, true]);
});
