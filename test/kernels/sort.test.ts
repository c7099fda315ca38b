import { expect, test } from "vitest";
import { ascendingKey, keyListBytes } from "../../columns/keys.ts";
import { REF_BYTES } from "../../columns/selection.ts";
import { BYTES, F64, I16, I32, I64, I128, U32, U64 } from "../../kernels/layout/batch.ts";
import { Arena, pieceSize } from "../../memory/sizes.ts";
import { sortJobs } from "../../operators/sort/sort-jobs.ts";
import { sortRows, sortScratchBytes } from "../../operators/sort/sort-rows.ts";
import { byKeys, KernelRig, machine, show, times } from "../support/kernel-rig.ts";

/** Rows of up to three keys and a serial number, in lists about as long as one or two vectors, and longer. */
function drawRows(rig) {
  const keys = times(1 + rig.random(3), (column) => ({
    column,
    storage: rig.oneOf(I32, I32, I32, I64, I64, I64, I16, U32, U64, I128, F64, BYTES),
    descending: rig.oneOf(true, false),
    nullsFirst: rig.oneOf(true, false),
  }));
  let serial = 0;
  const draws = [...keys.map(({ storage }) => rig.values(storage)), () => serial++];
  const drawRow = () => draws.map((draw) => draw());
  const lists = times(1 + rig.random(3), () => times(rig.oneOf(1 + rig.random(18), 41), drawRow));
  return { keys, storages: [...keys.map(({ storage }) => storage), I32], lists, drawRow };
}

function sortLists(rig, { keys, storages, lists, drawRow }) {
  const table = rig.table(rig.slices(storages, lists, drawRow));
  const scratch = new Arena(rig.block(sortScratchBytes(table.rows)));
  const { refs, isUnmoved } = sortRows(machine, table, keys, scratch);
  const rows = times(table.rows, (index) => {
    const ref = machine.getU32(refs + index * REF_BYTES);
    return lists[ref >> table.rowBits][ref % 2 ** table.rowBits];
  });
  return { rows, isUnmoved };
}

test("keys of any range are sorted, and equal rows keep their order", () => {
  for (let seed = 0; seed < 400; seed++) {
    const rig = new KernelRig(seed);
    const drawn = drawRows(rig);
    const expected = drawn.lists.flat().sort(byKeys(drawn.keys));
    expect(show(sortLists(rig, drawn).rows), `seed ${seed}`).toBe(show(expected));
    expect(rig.wrotePastABlock).toBe(false);
  }
});

test.for([I32, I64])("one outlier or one swap is noticed wherever it lies, in storage %i", (storage) => {
  const rig = new KernelRig(1);
  const keys = [ascendingKey(0, storage)];
  const sort = (rows) => sortLists(rig, { keys, storages: [storage], lists: [rows], drawRow: () => [0] });
  for (const length of [1, 2, 3, 4, 5, 8, 9, 16, 17]) {
    const rows = times(length, (row) => [row]);
    expect(sort(rows)).toEqual({ rows, isUnmoved: true });
    for (let place = 0; place < length; place++) {
      for (const outlier of [-1024, 1024]) {
        const changed = rows.with(place, [outlier]);
        expect(sort(changed).rows).toEqual(changed.toSorted(byKeys(keys)));
      }
      if (place === 0) continue;
      const swapped = rows.with(place - 1, rows[place]).with(place, rows[place - 1]);
      expect(sort(swapped)).toEqual({ rows, isUnmoved: false });
    }
  }
});

test("a round is in order whether its slices overlap, follow one another, or all but one row do", () => {
  for (let seed = 0; seed < 120; seed++) {
    const rig = new KernelRig(seed);
    const { keys, storages, lists: drawn, drawRow } = drawRows(rig);
    const all = drawn.flat();
    if (seed % 3 > 0) all.sort(byKeys(keys));
    const lists = drawn.map(({ length }) => all.splice(0, length));
    if (seed % 3 === 2 && lists.length > 1) lists.at(-1).push(lists.at(-2).splice(-2, 1, drawRow())[0]);
    for (const rows of lists) rows.sort(byKeys(keys));
    const expected = lists.flat().sort(byKeys(keys));

    const rows = rig.round(sortJobs, {
      spec: { storages, keys },
      slices: rig.slices(storages, lists, drawRow),
      scratchBytes: pieceSize(keyListBytes(keys.length)) + sortScratchBytes(expected.length),
      storages,
    });

    expect(show(rows), `seed ${seed}`).toBe(show(expected));
    expect(rig.wrotePastABlock).toBe(false);
  }
});
