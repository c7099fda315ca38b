import { expect, test } from "vitest";
import { TurnQueue } from "../../runtime/scheduler.ts";

const newQuery = () => new AbortController().signal;

test("a query that has had its turn gets the next, though new queries never stop coming", () => {
  const queue = new TurnQueue();
  const large = newQuery();
  queue.add(large, "first");
  queue.add(large, "second");
  expect(queue.take()).toBe("first");
  queue.charge(large, 10);

  const turns = Array.from({ length: 100 }, () => {
    queue.add(newQuery(), "brief");
    return queue.take();
  });
  expect(turns.indexOf("second")).toBeGreaterThan(10);
});
