import { expect, test } from "vitest";
import { dictionaryBatchBytes, writeDictionary } from "../../columns/batch.ts";
import { Dictionary } from "../../columns/dictionary.ts";
import { gather, orderValuesInPlace, RowFitter } from "../../columns/gather.ts";
import { REF_BYTES, selectRange } from "../../columns/selection.ts";
import { BYTES, FILTERED, I16, I32, I64, I128, SCATTERED, U8, UNMOVED } from "../../kernels/layout/batch.ts";
import { KernelRig, machine, readRows, show, times } from "../support/kernel-rig.ts";

const SEEDS = 40;
const STORAGES = [U8, BYTES, I16, I32, I64, I128, BYTES];
const LETTERS = [..."ABCDEFGHIJKLMNOPQ"];
/** Only the first three can be looked up in a vector. */
const DICTIONARIES = [
  ["Y"],
  ["A", "N", "R"],
  LETTERS.slice(0, 16),
  LETTERS,
  ["", "A", "BC"],
  ["A", "é"],
  times(300, String),
];

/** Rows in slices, whose last column is of codes. */
function drawSource(rig, seed, sliceCount) {
  const dictionary = new Dictionary(
    DICTIONARIES[seed % DICTIONARIES.length].map((text) => Buffer.from(text)),
  );
  const stored = rig.block(dictionaryBatchBytes(dictionary));
  writeDictionary(machine, dictionary, stored);
  const drawCode = () =>
    seed % 3 === 0 && rig.random(9) === 0 ? null : rig.random(dictionary.entries.length);
  const draws = [...STORAGES.map((storage) => rig.values(storage)), drawCode];
  const drawRow = () => draws.map((draw) => draw());
  const lists = times(sliceCount, () => times(rig.oneOf(1, 2, 4, 15, 16, 17, 70), drawRow));
  const storages = [...STORAGES, dictionary.codeStorage];
  return {
    storages,
    slices: rig.slices(storages, lists, drawRow),
    decode: { batch: stored.address, longestEntry: dictionary.longestEntry },
    lists: lists.map((rows) => rows.map((row) => row.with(-1, dictionary.entries[row.at(-1)] ?? null))),
  };
}

/** Selects what `choose` makes of a list of all the rows. */
function pick(rig, { storages, slices, lists }, order, choose) {
  const table = rig.table(slices);
  const chosen = choose(
    lists.flatMap((rows, slice) =>
      rows.map((row, index) => ({ row, ref: (slice << table.rowBits) | index })),
    ),
  );
  const refs = rig.block(chosen.length * REF_BYTES).address;
  for (const [index, { ref }] of chosen.entries()) machine.setU32(refs + index * REF_BYTES, ref);
  const columns = storages.map((storage, column) => ({ column, storage, table, refs, order }));
  return { selection: { rows: chosen.length, columns }, expected: chosen.map(({ row }) => row) };
}

function decoding({ rows, columns }, { decode }) {
  return { rows, columns: columns.with(-1, { ...columns.at(-1), decode }) };
}

/** Each batch gets exactly the block that the fitter asks for. */
function expectGathered(rig, selection, expected) {
  const fitter = new RowFitter(machine, selection);
  const capacity = rig.oneOf(0, 900, 3000, 50_000);
  const gathered = [];
  while (gathered.length < selection.rows) {
    const { rows, bytes } = fitter.fitOrOne(gathered.length, capacity);
    if (rows > 1) expect(bytes).toBeLessThanOrEqual(capacity);
    const block = rig.block(bytes);
    gather(machine, selection, gathered.length, rows, block);
    gathered.push(...readRows(block.address, [...STORAGES, BYTES]));
  }
  expect(show(gathered)).toBe(show(expected));
  expect(rig.wrotePastABlock).toBe(false);
}

const shuffled = (rig, items) =>
  items
    .map((item) => ({ item, place: rig.random(1e9) }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);

test.for([
  ["in any order", SCATTERED, 4, (rig, all) => times(rig.random(100), () => rig.oneOf(...all))],
  ["that passed a filter", FILTERED, 1, (rig, all) => all.filter(() => rig.random(12) > 0)],
  ["that have not moved", UNMOVED, 4, (_, all) => all],
])("rows %s are gathered", ([, order, mostSlices, choose]) => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const rig = new KernelRig(seed);
    const source = drawSource(rig, seed, 1 + rig.random(mostSlices));
    const { selection, expected } = pick(rig, source, order, (all) => choose(rig, all));
    expectGathered(rig, decoding(selection, source), expected);
  }
});

test("a range of rows is gathered", () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const rig = new KernelRig(seed);
    const source = drawSource(rig, seed, 1);
    expectGathered(rig, decoding(selectRange(source.slices[0], source.storages), source), source.lists[0]);
  }
});

test("values that are ordered in place still meet their nulls, strings and dictionary", () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const rig = new KernelRig(seed);
    const source = drawSource(rig, seed, 1 + rig.random(4));
    const most = rig.oneOf(3, Infinity);
    const { selection, expected } = pick(rig, source, SCATTERED, (all) => shuffled(rig, all).slice(0, most));
    const spare = rig.block(selection.rows * 8).address;
    expectGathered(rig, orderValuesInPlace(machine, decoding(selection, source), spare), expected);
  }
});

test("a block that is too small for values of fixed width is refused, and not overrun", () => {
  const rig = new KernelRig(1);
  const rows = times(100, (row) => [row]);
  const source = { storages: [I64], lists: [rows], slices: rig.slices([I64], [rows], () => [0]) };
  const picked = pick(rig, source, SCATTERED, (all) => all).selection;
  for (const selection of [picked, selectRange(source.slices[0], [I64])])
    expect(() => gather(machine, selection, 0, 100, rig.block(512))).toThrow("too small a block");
  expect(rig.wrotePastABlock).toBe(false);
});
