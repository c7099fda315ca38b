import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SNAPPY } from "../../formats/codecs/decoders.ts";
import { forEachPaced, ownTurn } from "../../runtime/waiting.ts";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";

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

test("the event loop turns between the columns whose dictionaries are read for a plan", async () => {
  const engine = await guardedEngine({ memoryLimit: "64MiB", threads: 0 });
  const path = join(temporaryFolder(), "t.parquet");
  const columns = ["a", "b", "c"].map((name) => `repeat('${name}', 40) || i % 2 as ${name}`);
  await engine.sql(`select ${columns} from range(1000) t(i)`).write(path, { compression: "snappy" });
  const loop = watchLoop();
  const turns = new Set();
  const { run } = SNAPPY;
  const decoding = vi.spyOn(SNAPPY, "run").mockImplementation((...given) => {
    turns.add(loop.turns);
    return run(...given);
  });
  onTestFinished(() => decoding.mockRestore());
  hurryClock();
  await engine.read(path).distinct().explain();
  expect(turns.size).toBe(3);
});
