import { Readable } from "node:stream";
import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { arrowByteSource } from "../../../operators/scan/arrow/byte-source.ts";
import { callerDataSource } from "../../../operators/scan/caller/source.ts";
import { ONLY_INSPECTED } from "../../../operators/scan/source.ts";
import { TaskScope } from "../../../runtime/task-scope.ts";
import { scanSource } from "../../support/arrow-input.ts";
import { createHarness } from "../../support/harness.ts";

/** Each has a dictionary of its own. */
const batchOf = (...x) => arrow.tableFromArrays({ x }).batches[0];
const BATCHES = [batchOf("a", "b"), batchOf("c")];
const LETTERS = ["a", "b", "c"];
const reason = new Error("The caller's own.");
const never = () => new Promise(() => {});

async function read(data, options) {
  return (
    await scanSource(await createHarness({ limit: 2 ** 20 }), callerDataSource(data, new Map()), options)
  ).column("x");
}

async function openOnly(data, end = ONLY_INSPECTED) {
  const scope = new TaskScope((await createHarness()).scheduler, new AbortController());
  const { columns } = await callerDataSource(data, new Map()).open(scope, {});
  await scope.close(end);
  return columns.map(({ name }) => name);
}

/** An iterator that gives what `next` does, and counts the calls of its `return()`. */
function spy(next = () => ({ value: BATCHES[0] })) {
  const iterator = {
    returns: 0,
    calls: 0,
    [Symbol.asyncIterator]: () => iterator,
    next: async () => next(iterator.calls++),
    return: async () => iterator.returns++,
  };
  return iterator;
}

async function* generate() {
  yield* BATCHES;
}

test.each([
  ["an array", BATCHES],
  ["a set", new Set(BATCHES)],
  ["a function", generate],
  ["an async function", async () => Readable.from(BATCHES)],
])("%s can be read again", async (_, data) => {
  expect([await read(data), await read(data)]).toEqual([LETTERS, LETTERS]);
});

test("a lone batch, and no batch", async () => {
  expect([await read(BATCHES[1]), await read([])]).toEqual([["c"], []]);
});

test.each([
  ["an iterator", () => BATCHES.values()],
  ["an async generator", generate],
  ["a Node stream", () => Readable.from(BATCHES)],
  ["a web stream", () => ReadableStream.from(BATCHES)],
])("%s loses no rows to its schema, and is read once", async (_, make) => {
  const data = make();
  expect([await openOnly(data), await openOnly(data)]).toEqual([["x"], ["x"]]);
  expect(await read(data)).toEqual(LETTERS);
  await expect(read(data)).rejects.toMatchObject({ code: "INVALID_QUERY" });
  await expect(read(() => data)).rejects.toMatchObject({ code: "INVALID_QUERY" });
});

test("of two queries at once, one gets all the rows", async () => {
  const data = generate();
  const outcomes = await Promise.all([read(data), read(data)].map((rows) => rows.catch(({ code }) => code)));
  expect(outcomes).toEqual(expect.arrayContaining([LETTERS, "INVALID_QUERY"]));
});

test("stopping early, or failing before the scan, calls return()", async () => {
  const [limited, failed, made] = [spy(), spy(), spy()];
  await read(limited, { maxBatches: 2 });
  await openOnly(failed, reason);
  await openOnly(() => made);
  expect([limited.returns, failed.returns, made.returns]).toEqual([1, 1, 1]);
});

test.each([0, 1])("an abort ends the wait for item %i, and calls return()", async (stuckAt) => {
  const control = new AbortController();
  const data = spy((call) => {
    if (call < stuckAt) return { value: BATCHES[0] };
    setImmediate(() => control.abort(reason));
    return never();
  });
  await expect(read(data, { control })).rejects.toBe(reason);
  expect(data.returns).toBe(1);
});

test("an abort destroys a stream that is silent", async () => {
  const control = new AbortController();
  const data = new Readable({ objectMode: true, read: () => setImmediate(() => control.abort(reason)) });
  await expect(read(data, { control })).rejects.toBe(reason);
  expect(data.destroyed).toBe(true);
});

test("timers run while an endless source of empty batches is read", async () => {
  const control = new AbortController();
  const empty = BATCHES[0].slice(0, 0);
  const data = spy((call) => {
    if (call === 0) setTimeout(() => control.abort(reason), 1);
    return { value: empty };
  });
  await expect(read(data, { control })).rejects.toBe(reason);
});

test.each([0, 1])("the caller's error at item %i comes through unchanged", async (failAt) => {
  await expect(
    read(spy((call) => (call < failAt ? { value: BATCHES[0] } : Promise.reject(reason)))),
  ).rejects.toBe(reason);
});

test("a batch with another schema, or a stray item, is INVALID_INPUT", async () => {
  const message = expect.stringMatching(/Batch 2 .* has "x" \(float64\) where the first has "x" \(string\)/);
  await expect(read([BATCHES[0], batchOf(1)])).rejects.toMatchObject({ code: "INVALID_INPUT", message });
  await expect(read([BATCHES[0], null])).rejects.toMatchObject({ code: "INVALID_INPUT" });
});

test.each([[42], ["text"], [null], [{}], [[1]], [new Uint8Array(8)], [() => 1]])(
  "%o is INVALID_QUERY",
  async (data) => {
    await expect(read(data)).rejects.toMatchObject({
      code: "INVALID_QUERY",
      message: expect.stringContaining("RecordBatch"),
    });
  },
);

test.each([[42], [["text"]]])("%o is not bytes", async (data) => {
  await expect(scanSource(await createHarness(), arrowByteSource(data))).rejects.toMatchObject({
    code: "INVALID_QUERY",
  });
});
