import { expect, test } from "vitest";
import { keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { BYTES, I32, I64 } from "../../kernels/layout/batch.ts";
import {
  UNREAD_END,
  UNREAD_LAST_BATCH,
  UNREAD_POSITION,
  UNREAD_SIZE,
} from "../../kernels/layout/operators.ts";
import { total } from "../../memory/sizes.ts";
import { cutRound } from "../../operators/runs/merge-input.ts";
import { cutTableBytes } from "../../operators/runs/run-sizes.ts";
import { byKeys, KernelRig, machine, show, times } from "../support/kernel-rig.ts";

const ROW_BYTES = 12.375;

function storedKeys(rig, keys) {
  const { address } = rig.block(keyListBytes(keys.length));
  storeKeyList(machine, keys, address);
  return address;
}

/** Rows are a key, a serial number and a string, which now and then is more than a round has room for. */
function drawMerge(rig, keepsTiesTogether) {
  const storage = rig.oneOf(I32, I64, BYTES);
  const keys = [
    { column: 0, storage, descending: rig.oneOf(true, false), nullsFirst: rig.oneOf(true, false) },
  ];
  const compare = byKeys(keys);
  const drawKey = rig.values(storage);
  const longest = rig.oneOf(0, 20, 3000);
  let serial = 0;
  const drawRow = () => [drawKey(), serial++, "x".repeat(rig.random(20) === 0 ? longest : 0)];
  const runs = times(1 + rig.random(7), () => {
    const rows = times(rig.oneOf(1, 10, 60), drawRow).sort(compare);
    // Runs that are combined have each key once.
    return rows.filter(
      (row, index) => !keepsTiesTogether || index === 0 || compare(rows[index - 1], row) < 0,
    );
  });
  const cutter = {
    machine,
    table: rig.block(cutTableBytes(total(runs, (rows) => rows.length))).address,
    keyList: storedKeys(rig, keys),
    keepsTiesTogether,
    mostRows: rig.oneOf(1, 4, 16, 1000),
    rowBytes: ROW_BYTES,
    room: rig.oneOf(100, 400, 2000),
  };
  return { storages: [storage, I32, BYTES], compare, runs, cutter };
}

/** Merges as the operator does, but loads at random. Gives each cut with its rows in order. */
function* cutsOf(rig, { storages, compare, runs, cutter }) {
  const cursors = runs.map((rows) => ({ unread: [...rows], windows: [] }));
  for (;;) {
    for (const cursor of cursors) {
      cursor.windows = cursor.windows.filter(({ start, end }) => start < end);
      const { unread, windows } = cursor;
      if (unread.length > 0 && (windows.length === 0 || rig.random(6) === 0)) {
        const rows = unread.splice(0, rig.oneOf(1, 5, 30));
        windows.push({ rows, batch: rig.batch(storages, rows), start: 0, safeEnd: 0, end: rows.length });
      }
      for (const window of windows) window.isFrontier = unread.length > 0 && window === windows.at(-1);
    }
    const windows = cursors.flatMap((cursor) => cursor.windows);
    if (windows.length === 0) return;
    const cut = cutRound(cutter, windows);
    // A round may be given up, for want of rows or of memory.
    if (rig.random(5) === 0) continue;
    const rows = cut.parts.flatMap(({ window, start, end }) => window.rows.slice(start, end)).sort(compare);
    for (const { window, end } of cut.parts) window.start = end;
    yield { ...cut, rows, hasUnread: windows.some(({ isFrontier }) => isFrontier) };
  }
}

function bytesOf(rows, storages) {
  const strings = (row) =>
    total([...row.keys()], (at) => (storages[at] === BYTES ? (row[at]?.length ?? 0) : 0));
  return Math.ceil(rows.length * ROW_BYTES) + total(rows, strings);
}

test.for([false, true])("rounds fit, and make up the merged order, with ties together: %s", (together) => {
  for (let seed = 0; seed < 100; seed++) {
    const rig = new KernelRig(seed);
    const merge = drawMerge(rig, together);
    const { storages, compare, runs, cutter } = merge;
    const fillOf = (rows) => Math.max(rows.length / cutter.mostRows, bytesOf(rows, storages) / cutter.room);
    const left = runs.flat().sort(compare);
    const firstKey = () =>
      left.filter((row, index) => (together ? compare(row, left[0]) === 0 : index === 0));

    for (const { rows, isStarved, hasUnread } of cutsOf(rig, merge)) {
      const least = firstKey().length;
      const expected = left.splice(0, Math.max(rows.length, least));
      const seen = {
        rows: show(rows),
        fits: fillOf(rows) <= 1 || rows.length === least,
        splitsAKey: together && left.length > 0 && compare(rows.at(-1), left[0]) === 0,
        isStarvedForNothing: isStarved && (!hasUnread || fillOf(rows) >= 0.75),
        stopsShort:
          !isStarved && left.length > 0 && fillOf(rows) < 0.75 && fillOf([...rows, ...firstKey()]) <= 1,
      };
      expect(seen, `seed ${seed}`).toEqual({
        rows: show(expected),
        fits: true,
        splitsAKey: false,
        isStarvedForNothing: false,
        stopsShort: false,
      });
    }
    expect(left).toEqual([]);
    expect(rig.wrotePastABlock).toBe(false);
  }
});

test("the run to read next has more on disk, and the least in memory", () => {
  const rig = new KernelRig(1);
  const keyList = storedKeys(rig, [{ column: 0, storage: I32, descending: true, nullsFirst: false }]);
  const neediest = (...runs) => {
    const table = rig.block(runs.length * UNREAD_SIZE).address;
    for (const [index, { loaded, unreadBytes = 1 }] of runs.entries()) {
      const entry = table + index * UNREAD_SIZE;
      const rows = loaded?.map((key) => [key]);
      machine.view.setFloat64(entry + UNREAD_POSITION, 2 ** 40, true);
      machine.view.setFloat64(entry + UNREAD_END, 2 ** 40 + unreadBytes, true);
      machine.setU32(entry + UNREAD_LAST_BATCH, rows ? rig.batch([I32], rows) : 0);
    }
    return machine.kernels.neediestRun(table, runs.length, keyList);
  };

  expect(neediest({ loaded: [9, 1] }, { loaded: [5, 4, 3] }, { loaded: [2] })).toBe(1);
  expect(neediest({ loaded: [3] }, { loaded: [9, 3] })).toBe(0);
  expect(neediest({ loaded: [9] }, {})).toBe(1);
  expect(neediest({ unreadBytes: 0 }, { loaded: [9], unreadBytes: 0 }, { loaded: [1] })).toBe(2);
  expect(neediest({ loaded: [9], unreadBytes: 0 })).toBe(-1);
});
