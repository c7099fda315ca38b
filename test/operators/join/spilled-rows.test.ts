import { writeSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { KiB } from "../../../memory/sizes.ts";
import { PIECES_PER_PAGE, PieceLog, RowSet } from "../../../operators/join/row-set.ts";
import { SpillFile } from "../../../spill/spill-file.ts";
import { createHarness } from "../../support/harness.ts";
import { checkJoin } from "../../support/join-rig.ts";

const COUNT = 10 * PIECES_PER_PAGE + 7;
const FAR = 2 ** 40;

async function createStore() {
  const context = await (await createHarness()).admit();
  return { context, log: new PieceLog(context), share: vi.fn(), release: vi.fn() };
}

function listOf(store, first, count) {
  const list = new RowSet(store);
  for (let id = first; id < first + count; id++) list.add({ fd: 9, position: FAR + id, rows: 2, bytes: 50 });
  return list;
}

function drain(list) {
  const ids = [];
  while (list.rows > 0)
    for (const { position } of list.take(({ pieces }) => pieces <= 5)) ids.push(position - FAR);
  expect([list.bytes, [...list.take()]]).toEqual([0, []]);
  return ids.sort((a, b) => a - b);
}

const upTo = (length) => Array.from({ length }, (_, id) => id);

test("a long list keeps all but two pages of its pieces on disk, and gives each once", async () => {
  const store = await createStore();
  const write = vi.spyOn(store.log, "write");
  const list = listOf(store, 0, COUNT);
  expect(write).toHaveBeenCalledTimes(9);
  expect(store.context.spilled.spilledBytes).toBeGreaterThan(0);
  expect(drain(list)).toEqual(upTo(COUNT));
});

test.each([3, COUNT])("a list of %d pieces absorbs a long one", async (own) => {
  const store = await createStore();
  const other = listOf(store, own, COUNT);
  expect(drain(listOf(store, 0, own).absorb(other))).toEqual(upTo(own + COUNT));
  expect(drain(other)).toEqual([]);
});

test("a copy has a hold of its own on each piece", async () => {
  const store = await createStore();
  const list = listOf(store, 0, COUNT);
  const copy = list.copy();
  list.discard();
  expect([store.share, store.release].map(({ mock }) => mock.calls.length)).toEqual([COUNT, COUNT]);
  expect(drain(copy)).toEqual(upTo(COUNT));
});

test("a list that reads back changed is an error", async () => {
  const size = vi.spyOn(SpillFile.prototype, "size", "get");
  onTestFinished(() => size.mockRestore());
  const list = listOf(await createStore(), 0, COUNT);
  writeSync(size.mock.contexts[0].tail.fd, Buffer.of(1), 0, 1, 17);
  expect(() => drain(list)).toThrow(expect.objectContaining({ code: "SPILL_CORRUPT" }));
});

test("a join whose pieces are listed on disk is exact, and closes every file", async () => {
  const read = vi.spyOn(PieceLog.prototype, "read");
  onTestFinished(() => read.mockRestore());
  const schema = [{ name: "key", type: { kind: "int", bits: 32, signed: true } }];
  const left = { schema, rows: upTo(5000).map((row) => [row % 10 ? 7 : row]) };
  const right = { schema, rows: upTo(80).map((row) => [row]) };
  await checkJoin({ how: "full", left, right, build: "left", spare: 0, harness: { batchBytes: 8 * KiB } });
  expect(read).toHaveBeenCalled();
});
