import { expect, test } from "vitest";
import { ascendingKey } from "../../columns/keys.ts";
import { BYTES, I8, I16, I32, I64, I128, U32 } from "../../kernels/layout/batch.ts";
import { GROUP_TABLE_SIZE, SLOT_SIZE, SLOTS_PER_GROUP } from "../../kernels/layout/operators.ts";
import { BY_HASH, settleOrder, unsettledOrder } from "../../operators/aggregate/find-groups.ts";
import { aggregateJobs } from "../../operators/aggregate/group-task.ts";
import { KernelRig, machine, show, times } from "../support/kernel-rig.ts";

function inTwo(rig, rows) {
  const cut = 1 + rig.random(rows.length);
  return [rows.slice(0, cut), rows.slice(cut)];
}

/** A row is a hash, keys, a count and a text. A longer run has its groups in the order that they first have here. */
function expectGrouped(
  rig,
  keyStorages,
  rows,
  { lists = inTwo(rig, rows), firstKey = BY_HASH, isLast = true } = {},
) {
  const [count, text] = [keyStorages.length + 1, keyStorages.length + 2];
  const runs = {
    keys: keyStorages.map((storage, index) => ascendingKey(index + 1, storage)),
    reducers: [
      { kind: "add counts", column: count, storage: I64 },
      { kind: "pick", direction: 1, column: text, storage: BYTES },
    ],
  };
  const finishers = [0, 1].map((state) => ({ kind: "as it is", state }));
  const spec = { floatKeys: [], input: runs, runs, order: unsettledOrder(), finishers };
  settleOrder(spec.order, () => firstKey);
  const storages = [U32, ...keyStorages, I64, BYTES];
  const filled = lists.filter(({ length }) => length > 0);

  const output = rig.round(aggregateJobs, {
    spec,
    slices: rig.slices(storages, filled, () => rows[0]),
    scratchBytes: aggregateJobs.scratchBytes(spec, rows.length),
    storages: storages.slice(Number(isLast)),
    isLast,
  });

  const groups = new Map();
  for (const row of rows) {
    const keys = row.slice(1, count);
    const [sum, greatest] = groups.get(show([keys]))?.slice(-2) ?? [0, ""];
    groups.set(show([keys]), [...keys, sum + row[count], [greatest, row[text]].sort()[1]]);
  }
  const lines = (list) => show(list).split("\n").sort().join("\n");
  if (isLast) expect(lines(output)).toBe(lines([...groups.values()]));
  else expect(show(output.map((row) => row.slice(1)))).toBe(show([...groups.values()]));
  expect(rig.wrotePastABlock).toBe(false);
}

// Runs bring their own hashes, so any keys can be made to collide.
test.for([I8, I16, I32, I64, I128, BYTES])(
  "keys of storage %i whose hashes collide stay apart",
  (storage) => {
    // These differ in their last byte alone.
    const keyOf = (id) => (storage === BYTES ? `key ${id}` : BigInt(id) << BigInt(8 * (storage % 32) - 8));
    for (let seed = 0; seed < 24; seed++) {
      const rig = new KernelRig(seed);
      const areAllDifferent = seed % 2 === 0;
      const hashes = rig.oneOf(1, 3, 20);
      const nullId = rig.oneOf(1, undefined);
      const rows = times(rig.oneOf(1, 2, 9, 70), (row) => {
        const id = areAllDifferent ? row : rig.random(12);
        // The key of many bytes keeps the others from being their own hash.
        return [(id >> 1) % hashes, 7, id === nullId ? null : keyOf(id), row, `text ${row}`];
      });
      expectGrouped(rig, [I64, storage], rows);
    }
  },
);

test.for([
  ["just fill the first table", 1024, (row) => row],
  ["just outgrow it", 1040, (row) => row],
  ["come ever faster", 6000, (row) => (row < 4000 ? row >> 2 : row)],
  ["come again after the table has grown", 5000, (row) => row % 2100],
])("groups that %s are all found", ([, length, idOf]) => {
  // Every hundredth key collides with the next.
  const hashOf = (id) => Math.imul(id % 100 === 0 ? id + 1 : id, 0x2c1b3c6d) >>> 0;
  const rows = times(length, (row) => [hashOf(idOf(row)), idOf(row), row, `${row}`]);
  expectGrouped(new KernelRig(length), [I64], rows);
});

test("runs in the order of their keys are merged, however often they take turns", () => {
  for (let seed = 0; seed < 60; seed++) {
    const rig = new KernelRig(seed);
    const [stretch, repeatPercent] = [rig.oneOf(1, 5, 150), rig.oneOf(0, 1, 90)];
    const lists = times(rig.oneOf(1, 2, 7), () => []);
    const rows = [];
    for (let id = 0; id < 400; id++) {
      const turn = Math.floor(id / stretch) ** 2 % lists.length;
      for (const list of lists.filter((_, index) => index === turn || rig.random(100) < repeatPercent)) {
        rows.push([
          0,
          id % 3 === 2 ? null : id % 3,
          Math.floor(id / 3) - 50,
          rows.length,
          `text ${rows.length}`,
        ]);
        list.push(rows.at(-1));
      }
    }
    expectGrouped(rig, [I8, I64], rows, { lists, firstKey: 1, isLast: seed % 2 === 0 });
  }
});

test("a search that reaches the table's end takes nothing beyond it for an empty slot", () => {
  const rows = 4;
  const tableBytes = rows * SLOTS_PER_GROUP * SLOT_SIZE;
  const beyondBytes = 4 * SLOT_SIZE;
  // In so small a table, some of these draws fill the last slots and then search on from each of them.
  for (let seed = 0; seed < 500; seed++) {
    const rig = new KernelRig(seed);
    const hashes = times(rows, () => rig.random(2 ** 32));
    const { address, count, rowBits } = rig.table([{ batch: 0, start: 0, end: rows }]);
    const [refs, groups, matches, firstRefs, entries] = times(5, () => rig.block(64).address);
    const state = rig.block(GROUP_TABLE_SIZE).address;
    const slots = rig.block(tableBytes + beyondBytes).address;
    // A guard's poison would look like slots that are taken.
    const beyond = machine.bytes(slots + tableBytes, beyondBytes).fill(0);
    for (const [row, hash] of hashes.entries()) machine.setU32(groups + 4 * row, hash);

    const { setUpGroups, matchHashes } = machine.kernels;
    setUpGroups(state, address, count, rowBits, 0, refs, groups, matches, firstRefs, entries, slots);

    expect(matchHashes(state)).toBe(rows - new Set(hashes).size);
    expect([...beyond]).toEqual(times(beyondBytes, () => 0));
  }
});
