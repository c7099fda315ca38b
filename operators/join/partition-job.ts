import type { Selection } from "../../columns/selection.ts";
import type { PackedSlices } from "../../columns/slices.ts";
import { placeSlices, REF_BYTES } from "../../columns/slices.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { clearNullKeys, forEachBatch, hashKeys } from "./keys.ts";
import type { SideShape } from "./shape.ts";
import { itemBytes } from "./sizes.ts";

export interface Partitioner {
  readonly shape: SideShape;
  readonly count: number;
  /** For each partition from 0 on, the one that its rows are to go to instead. */
  readonly places?: readonly number[] | undefined;
  /** How often these rows have been partitioned before. */
  readonly depth: number;
  /** A Bloom filter of keys, which the side that is partitioned first fills and the other is tested against. */
  readonly filter: Extent | undefined;
  readonly fillsFilter: boolean;
  readonly keepsMatchless: boolean;
}

export interface Partitioned {
  readonly selection: Selection;
  /** The row past each partition. */
  readonly ends: readonly number[];
  /** The fraction of the rows that cannot match. */
  readonly matchlessFraction: number;
}

/** Those that cannot match come first, as partition 0, if they are kept at all. */
export function orderByPartition(
  machine: Machine,
  partitioner: Partitioner,
  batches: PackedSlices,
  scratch: Extent,
): Partitioned {
  const { kernels } = machine;
  const { shape, places, filter, fillsFilter } = partitioner;
  const arena = new Arena(scratch);
  const table = placeSlices(machine, batches, arena);
  const [parts, refs] = [arena.take(itemBytes(table.rows)), arena.take(itemBytes(table.rows))];
  const count = (places ? Math.max(...places) : partitioner.count) + 1;
  const counters = new Uint32Array(machine.view.buffer, arena.take(itemBytes(count)), count);

  hashKeys(machine, shape.keys, table, parts);
  const words = (filter?.size ?? 0) / REF_BYTES;
  if (filter && fillsFilter) kernels.addToKeyFilter(filter.address, words, parts, table.rows);
  const tested = filter && !fillsFilter ? filter.address : 0;
  kernels.chooseJoinParts(parts, table.rows, partitioner.count, partitioner.depth, tested, words);
  clearNullKeys(machine, shape.keys, table, parts);
  let rejected: number | undefined;
  if (places) {
    const list = arena.take(places.length);
    machine.bytes(list, places.length).set(places);
    rejected = kernels.placeJoinParts(parts, table.rows, list);
  }

  kernels.countJoinParts(counters.fill(0).byteOffset, parts, table.rows);
  const matchlessFraction = (rejected ?? counters[0]) / table.rows;
  const dropped = partitioner.keepsMatchless ? 0 : counters[0];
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
  const columns = shape.storages.map((storage, column) => ({
    column,
    storage,
    table,
    refs: refs + dropped * REF_BYTES,
  }));
  return { selection: { rows: table.rows - dropped, columns }, ends, matchlessFraction };
}

export const partitionJob = defineJob(
  "join partition",
  (
    machine,
    { partitioner, batches, scratch }: { partitioner: Partitioner; batches: PackedSlices; scratch: Extent },
  ) => orderByPartition(machine, partitioner, batches, scratch),
);

/** A test of a Bloom filter is a cache miss, so one that rejects less than this part of some rows rests for a while. */
const WORTH_TESTING = 1 / 8;
const RESTED_TURNS = 8;

export class FilterUse {
  #rest = 0;

  /** Gives the partitioner for the next rows. */
  of(partitioner: Partitioner): Partitioner {
    return partitioner.fillsFilter || this.#rest-- <= 0 ? partitioner : { ...partitioner, filter: undefined };
  }

  note({ filter }: Partitioner, { matchlessFraction }: Partitioned): void {
    if (filter) this.#rest = matchlessFraction < WORTH_TESTING ? RESTED_TURNS : 0;
  }
}
