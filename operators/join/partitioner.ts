// Orders a chunk's rows by the partition of their hash. A Bloom filter of the first side's keys drops rows of the
// second that cannot match.

import {
  type PickedColumn,
  packSlices,
  placeSlices,
  REF_BYTES,
  type Slice,
} from "../../columns/selection.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Arena } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { clearNullKeys, forEachBatch, hashKeys } from "./keys.ts";
import { itemBytes } from "./memory.ts";
import type { SideShape } from "./shape.ts";

/** How tasks split one side's rows by hash. */
export interface Partitioner {
  readonly shape: SideShape;
  readonly count: number;
  /** For each partition from 0 on, the one that its rows are to go to instead. Set for the side that comes second. */
  readonly places: readonly number[] | undefined;
  /** How often these rows have been partitioned before. */
  readonly depth: number;
  /** A Bloom filter of keys, which the first side fills and the second is tested against. */
  readonly filter: Extent | undefined;
  readonly keepsMatchless: boolean;
}

export interface Partitioned {
  readonly selection: { readonly rows: number; readonly columns: readonly PickedColumn[] };
  /** The row past each partition. */
  readonly ends: readonly number[];
}

/** Those that cannot match come first, as partition 0, if they are kept at all. */
export function orderByPartition(
  machine: Machine,
  partitioner: Partitioner,
  batches: readonly Slice[],
  scratch: Arena,
): Partitioned {
  const { kernels } = machine;
  const { shape, places, filter } = partitioner;
  const table = placeSlices(machine, packSlices(batches), scratch);
  const [parts, refs] = [scratch.take(itemBytes(table.rows)), scratch.take(itemBytes(table.rows))];
  const count = (places ? Math.max(...places) : partitioner.count) + 1;
  const counters = new Uint32Array(machine.view.buffer, scratch.take(itemBytes(count)), count);
  hashKeys(machine, shape.keys, table, parts);
  const words = (filter?.size ?? 0) / REF_BYTES;
  if (filter && !places) kernels.addToKeyFilter(filter.address, words, parts, table.rows);
  const tested = filter && places ? filter.address : 0;
  kernels.chooseJoinParts(parts, table.rows, partitioner.count, partitioner.depth, tested, words);
  clearNullKeys(machine, shape.keys, table, parts);
  if (places) {
    const list = scratch.take(places.length);
    machine.bytes(list, places.length).set(places);
    kernels.placeJoinParts(parts, table.rows, list);
  }
  kernels.countJoinParts(counters.fill(0).byteOffset, parts, table.rows);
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
  const first = refs + dropped * REF_BYTES;
  const columns = shape.storages.map((storage, column) => ({ column, storage, table, refs: first }));
  return { selection: { rows: table.rows - dropped, columns }, ends };
}
