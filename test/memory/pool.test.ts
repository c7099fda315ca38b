import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Pool } from "../../memory/pool.ts";
import { KiB } from "../../memory/sizes.ts";

const newPool = () => new Pool({ address: 4 * KiB, size: 100 * KiB });

async function admit(pool, bytes, label = "a query", control = new AbortController()) {
  const admission = await pool.admit({ label, minimums: [{ name: "Sort", bytes }], control });
  return admission.reservations[0];
}

/** Takes all the growth that it can get, and gives it back when asked. */
function hoard(reservation) {
  const blocks = [];
  for (let block = reservation.tryReserve(KiB); block; block = reservation.tryReserve(KiB))
    blocks.push(block);
  reservation.wantsShare = true;
  reservation.onShrink = async () => {
    await nextTurn();
    for (const block of blocks.splice(0)) block.release();
  };
}

test("blocks never overlap or leave the pool, and freeing them all leaves it whole", async () => {
  const step = fc.record({
    bytes: fc.integer({ min: 1, max: 20 * KiB }),
    frees: fc.option(fc.nat(), { freq: 2 }),
  });
  const property = async (steps) => {
    const pool = newPool();
    const reservation = await admit(pool, 30 * KiB);
    const held = [];
    for (const { bytes, frees } of steps) {
      if (frees !== null) held.splice(frees % (held.length || 1), 1)[0]?.release();
      const block = reservation.tryTake(bytes) ?? reservation.tryReserve(bytes);
      if (block) held.push(block);
      const edges = held
        .toSorted((a, b) => a.address - b.address)
        .flatMap((b) => [b.address, b.address + b.size]);
      expect([4 * KiB, ...edges, 104 * KiB]).toEqual([4 * KiB, ...edges, 104 * KiB].sort((a, b) => a - b));
    }
    reservation.admission.close();
    expect(pool.reservedBytes).toBe(0);
    expect(pool.take(100 * KiB)).toEqual({ address: 4 * KiB, size: 100 * KiB });
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 60, size: "max" }), property), { seed: 1 });
});

test("a minimum larger than the pool is refused with a limit that would do", async () => {
  await expect(admit(newPool(), 2500 * KiB)).rejects.toMatchObject({
    code: "MEMORY_LIMIT",
    message: expect.stringContaining("to 3MiB"),
  });
});

test("a query waits for another's minimum, and a smaller one passes it", async () => {
  const pool = newPool();
  const first = await admit(pool, 50 * KiB);
  const large = admit(pool, 60 * KiB);
  const small = await admit(pool, 10 * KiB);
  expect(pool.queuedQueries).toBe(1);

  first.admission.close();
  small.admission.close();
  expect((await large).minimumBytes).toBe(60 * KiB);
});

test("an aborted query leaves the queue", async () => {
  const pool = newPool();
  await admit(pool, 70 * KiB);
  const control = new AbortController();
  const queued = admit(pool, 70 * KiB, "queued", control);
  control.abort("enough");
  await expect(queued).rejects.toBe("enough");
  expect(pool.queuedQueries).toBe(0);
});

test("a queued query has the holder in its way shrink", async () => {
  const pool = newPool();
  const holder = await admit(pool, 10 * KiB);
  hoard(holder);
  await admit(pool, 20 * KiB);
  expect(holder.growthBytes).toBe(0);
});

test("a refusal below an equal share shrinks the largest holder, and one above does not", async () => {
  const pool = newPool();
  const [holder, newcomer] = [await admit(pool, 10 * KiB), await admit(pool, 10 * KiB)];
  hoard(holder);
  newcomer.wantsShare = true;
  expect(newcomer.share).toBe(40 * KiB);

  expect(newcomer.tryReserve(41 * KiB)).toBeUndefined();
  await nextTurn().then(() => nextTurn());
  expect(holder.growthBytes).toBe(80 * KiB);

  expect(newcomer.tryReserve(40 * KiB)).toBeUndefined();
  await vi.waitFor(() => expect(holder.growthBytes).toBe(0));
});

test("an oversize block is cleared for, and fails only if nothing can make room", async () => {
  const pool = newPool();
  const minimums = ["Sort", "Scan"].map((name) => ({ name, bytes: 10 * KiB }));
  const [sort, scan] = (await pool.admit({ label: "q", minimums, control: new AbortController() }))
    .reservations;
  hoard(sort);

  expect((await scan.reserve(70 * KiB, "a page")).size).toBe(70 * KiB);
  await expect(scan.reserve(70 * KiB, "a page")).rejects.toThrow(
    /For a page, Scan needs 70 KiB\. Raise memoryLimit/,
  );
});

test("two queries that each wait for the other's memory do not hang", async () => {
  const pool = newPool();
  const both = [await admit(pool, 30 * KiB, "first"), await admit(pool, 30 * KiB, "second")];
  const outcomes = await Promise.allSettled(
    both.map((holder) => holder.reserve(60 * KiB, "a page").finally(() => holder.admission.close())),
  );
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  expect(outcomes[1].reason.message).toContain("first");
});

test("a query fails after ten seconds behind one that waits on its caller, but not behind a busy one", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const pool = newPool();
  const holder = await admit(pool, 70 * KiB, "sort of stalled.parquet");
  const outcome = admit(pool, 70 * KiB).catch((error) => error);

  await vi.advanceTimersByTimeAsync(60_000);
  holder.admission.idleSince = performance.now();
  await vi.advanceTimersByTimeAsync(9000);
  expect(pool.queuedQueries).toBe(1);

  await vi.advanceTimersByTimeAsync(2000);
  expect(await outcome).toMatchObject({
    code: "MEMORY_LIMIT",
    message: expect.stringContaining("stalled.parquet"),
  });
});

test("a wait ends when another query releases the memory, though that query goes on", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const pool = newPool();
  const [holder, waiter] = [await admit(pool, 10 * KiB), await admit(pool, 10 * KiB)];
  const page = await holder.reserve(75 * KiB, "a page");
  const granted = [];
  waiter.reserve(60 * KiB, "a page").then(({ size }) => granted.push(size));
  admit(pool, 20 * KiB).then(({ minimumBytes }) => granted.push(minimumBytes));
  await vi.advanceTimersByTimeAsync(1000);
  expect(granted).toEqual([]);

  page.release();
  await vi.advanceTimersByTimeAsync(1000);
  expect(granted).toEqual([60 * KiB, 20 * KiB]);
});

test("a holder that cannot shrink while its caller stalls is passed over, but a slow one is awaited", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const pool = newPool();
  const [writer, sort] = [await admit(pool, 5 * KiB), await admit(pool, 5 * KiB)];
  writer.tryReserve(50 * KiB);
  writer.onShrink = () => new Promise(() => {});
  const block = sort.tryReserve(40 * KiB);
  sort.onShrink = async () => block.release();
  const queued = admit(pool, 30 * KiB);

  await vi.advanceTimersByTimeAsync(5000);
  expect(pool.queuedQueries).toBe(1);

  writer.admission.idleSince = performance.now();
  await vi.advanceTimersByTimeAsync(3000);
  expect((await queued).minimumBytes).toBe(30 * KiB);
});
