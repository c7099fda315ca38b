import { writeSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { KiB } from "../../../memory/sizes.ts";
import { Ledger, PIECES_PER_PAGE } from "../../../operators/join/piles/ledger.ts";
import { Pile } from "../../../operators/join/piles/pile.ts";
import { SpillFile } from "../../../spill/spill-file.ts";
import { createHarness } from "../../support/harness.ts";
import { checkJoin } from "../../support/join-rig.ts";

const COUNT = 10 * PIECES_PER_PAGE + 7;
const FAR = 2 ** 40;

async function createStore() {
  const context = await (await createHarness()).admit();
  return { context, ledger: new Ledger(context), share: vi.fn(), release: vi.fn() };
}

function pileOf(store, first, count) {
  const pile = new Pile(store);
  for (let id = first; id < first + count; id++) pile.add({ fd: 9, position: FAR + id, rows: 2, bytes: 50 });
  return pile;
}

function drain(pile) {
  const ids = [];
  while (pile.rows > 0) ids.push(...pile.take(5).map(({ position }) => position - FAR));
  expect([pile.bytes, pile.peek(1)]).toEqual([0, []]);
  return ids.sort((a, b) => a - b);
}

const upTo = (length) => Array.from({ length }, (_, id) => id);

test("a long pile lists all but two pages of its pieces on disk, and gives each once", async () => {
  const store = await createStore();
  const write = vi.spyOn(store.ledger, "write");
  const pile = pileOf(store, 0, COUNT);
  expect(write).toHaveBeenCalledTimes(9);
  expect(store.context.spilled.spilledBytes).toBeGreaterThan(0);
  expect(drain(pile)).toEqual(upTo(COUNT));
});

test.each([3, COUNT])("a pile of %d pieces absorbs a long one", async (own) => {
  const store = await createStore();
  const other = pileOf(store, own, COUNT);
  expect(drain(pileOf(store, 0, own).absorb(other))).toEqual(upTo(own + COUNT));
  expect(drain(other)).toEqual([]);
});

test("a copy has a hold of its own on each piece", async () => {
  const store = await createStore();
  const pile = pileOf(store, 0, COUNT);
  const copy = pile.copy();
  pile.discard();
  expect([store.share, store.release].map(({ mock }) => mock.calls.length)).toEqual([COUNT, COUNT]);
  expect(drain(copy)).toEqual(upTo(COUNT));
});

test("a list that reads back changed is an error", async () => {
  const size = vi.spyOn(SpillFile.prototype, "size", "get");
  onTestFinished(() => size.mockRestore());
  const pile = pileOf(await createStore(), 0, COUNT);
  writeSync(size.mock.contexts[0].tail.fd, Buffer.of(1), 0, 1, 17);
  expect(() => drain(pile)).toThrow(expect.objectContaining({ code: "SPILL_CORRUPT" }));
});

test("a join whose pieces are listed on disk is exact, and closes every file", async () => {
  const read = vi.spyOn(Ledger.prototype, "read");
  onTestFinished(() => read.mockRestore());
  const schema = [{ name: "key", type: { kind: "int", bits: 32, signed: true } }];
  const left = { schema, rows: upTo(200).map((row) => [row % 10 ? 7 : row]), batchRows: 1 };
  const right = { schema, rows: upTo(80).map((row) => [row]) };
  await checkJoin({ how: "full", left, right, build: "left", spare: 0, harness: { batchBytes: 8 * KiB } });
  expect(read).toHaveBeenCalled();
});
