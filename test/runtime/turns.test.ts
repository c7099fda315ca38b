import { expect, onTestFinished, test, vi } from "vitest";
import { forEachPaced, ownTurn } from "../../runtime/waiting.ts";
import { guardedEngine } from "../support/engine.ts";

/** Counts the turns of the event loop. */
function watchLoop() {
  const loop = { turns: 0 };
  let next = setImmediate(function count() {
    loop.turns++;
    next = setImmediate(count);
  });
  onTestFinished(() => clearImmediate(next));
  return loop;
}

/** Makes all work look long, whatever the machine. */
function hurryClock() {
  let now = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 5));
  onTestFinished(() => clock.mockRestore());
}

test("those who wait get a turn each, in order", async () => {
  const loop = watchLoop();
  const turns = await Promise.all([1, 2, 3].map(() => ownTurn().then(() => loop.turns)));
  expect(turns).toEqual([turns[0], turns[0] + 1, turns[0] + 2]);
});

test("paced work stops at an abort", async () => {
  hurryClock();
  const control = new AbortController();
  const seen = [];
  const work = forEachPaced([1, 2, 3], control.signal, (item) => seen.push(item));
  control.abort(new Error("enough"));
  await expect(work).rejects.toThrow("enough");
  expect(seen).toEqual([1]);
});

test("the event loop turns between the rows of one large batch", async () => {
  const engine = await guardedEngine({ memoryLimit: "64MiB", threads: 0 });
  const query = engine.from(Array.from({ length: 10_000 }, (_, id) => ({ id }))).sort("id");
  const loop = watchLoop();
  const rowsByTurn = new Map();
  for await (const { id } of query.rows()) {
    if (id === 0) hurryClock();
    rowsByTurn.set(loop.turns, (rowsByTurn.get(loop.turns) ?? 0) + 1);
  }
  expect(Math.max(...rowsByTurn.values())).toBe(1024);
});
