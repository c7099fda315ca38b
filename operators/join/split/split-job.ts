import { gather } from "../../../columns/gather.ts";
import type { Selection } from "../../../columns/selection.ts";
import { placeSlices, REF_BYTES } from "../../../columns/slices.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { clearNullKeys, forEachBatch, hashKeys } from "../keys.ts";
import { type PackedRows, pickRows } from "../rows.ts";
import type { SideShape } from "../shape.ts";
import { itemBytes } from "../sizes.ts";

interface Split {
  readonly shape: SideShape;
  readonly rows: PackedRows;
  readonly scratch: Extent;
  readonly parts: number;
  /** For each part from 0 on, the one that its rows are to go to instead. */
  readonly places?: readonly number[];
  readonly depth: number;
  /** A Bloom filter of keys, which the side that is split first fills and the other is tested against. */
  readonly filter: Extent | undefined;
  readonly fillsFilter: boolean;
  readonly keepsMatchless: boolean;
}

interface SplitRows {
  readonly selection: Selection;
  /** The row past each part. */
  readonly ends: readonly number[];
  /** The fraction of the rows that cannot match. */
  readonly matchlessFraction: number;
}

/** Orders rows by part. Those that cannot match come first, as part 0, if they are kept at all. */
function orderByPart(machine: Machine, split: Split): SplitRows {
  const { kernels } = machine;
  const { shape, places, filter, fillsFilter } = split;
  const arena = new Arena(split.scratch);
  const table = placeSlices(machine, split.rows.batches, arena);
  const marks = placeSlices(machine, split.rows.marks, arena);
  const [parts, refs] = [arena.take(itemBytes(table.rows)), arena.take(itemBytes(table.rows))];
  const count = (places ? Math.max(...places) : split.parts) + 1;
  const counters = new Uint32Array(machine.view.buffer, arena.take(itemBytes(count)), count);

  hashKeys(machine, shape.keys, table, parts);
  const words = (filter?.size ?? 0) / REF_BYTES;
  if (filter && fillsFilter) kernels.addToKeyFilter(filter.address, words, parts, table.rows);
  const tested = filter && !fillsFilter ? filter.address : 0;
  kernels.chooseJoinParts(parts, table.rows, split.parts, split.depth, tested, words);
  clearNullKeys(machine, shape.keys, table, parts);
  let rejected: number | undefined;
  if (places) {
    const list = arena.take(places.length);
    machine.bytes(list, places.length).set(places);
    rejected = kernels.placeJoinParts(parts, table.rows, list);
  }

  kernels.countJoinParts(counters.fill(0).byteOffset, parts, table.rows);
  const matchlessFraction = (rejected ?? counters[0]) / table.rows;
  const dropped = split.keepsMatchless ? 0 : counters[0];
  const ends: number[] = [];
  for (let part = 0, start = 0; part < count; part++) {
    const end = start + counters[part];
    counters[part] = refs + start * REF_BYTES;
    ends.push(end - dropped);
    start = end;
  }
  forEachBatch(machine, table, parts, (_, rows, items, firstRef) =>
    kernels.scatterJoinRefs(counters.byteOffset, items, firstRef, rows),
  );
  const columns = pickRows(shape, table, marks, refs + dropped * REF_BYTES);
  return { selection: { rows: table.rows - dropped, columns }, ends, matchlessFraction };
}

export const splitJob = defineJob("join split", orderByPart);

/** Also makes a batch of the last part, if there is a block for it, and then leaves that part out of `ends`. */
export const siftJob = defineJob(
  "join sift",
  (machine, sift: Split & { readonly to?: Extent | undefined }) => {
    const split = orderByPart(machine, sift);
    const [start, end] = split.ends.slice(-2);
    if (sift.to === undefined || start === end) return split;
    gather(machine, split.selection, start, end - start, sift.to);
    return { ...split, ends: split.ends.slice(0, -1) };
  },
);
