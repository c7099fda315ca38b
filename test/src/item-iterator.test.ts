import { expect, test } from "vitest";
import { ItemIterator } from "../../src/execution/results.ts";

function iterate(...pieces) {
  const control = new AbortController();
  const source = { hasEnded: false };
  async function* generate() {
    try {
      for (const items of pieces) {
        if (items instanceof Error) throw items;
        yield { items, signal: control.signal };
      }
    } finally {
      source.hasEnded = true;
    }
  }
  return { iterator: new ItemIterator(generate()), control, source };
}

const DONE = { value: undefined, done: true };

test("calls that overlap are answered in order", async () => {
  const { iterator } = iterate([1, 2], [], [3, 4, 5]);
  const calls = [iterator.next(), iterator.next(), iterator.next()];
  await calls[0];
  calls.push(iterator.next(), iterator.return("end"), iterator.next());
  expect((await Promise.all(calls)).map(({ value }) => value)).toEqual([1, 2, 3, 4, "end", undefined]);
});

test.each(["abort", "throw"])("%s ends the source in the middle of a piece", async (way) => {
  const { iterator, control, source } = iterate([1, 2]);
  await iterator.next();
  if (way === "abort") control.abort("stop");
  await expect(way === "abort" ? iterator.next() : iterator.throw("stop")).rejects.toBe("stop");
  expect([source.hasEnded, await iterator.next()]).toEqual([true, DONE]);
});

test("a failure is reported once", async () => {
  const { iterator } = iterate([1], new Error("broken"));
  const results = await Promise.allSettled([iterator.next(), iterator.next(), iterator.next()]);
  expect(results).toMatchObject([
    { value: { value: 1 } },
    { reason: { message: "broken" } },
    { value: DONE },
  ]);
});
