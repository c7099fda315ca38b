import { bytesOf } from "../../columns/batch.ts";
import { batchBytesFor } from "../../columns/batch-size.ts";
import { selectionBytes } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import { writeNullRow } from "../../columns/null-row.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Slice, SliceTable } from "../../columns/slices.ts";
import { packSlices, placeSlices } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { WRITE_SLACK } from "../../kernels/layout/batch.ts";
import { Arena, arrayBytes, pieceSize } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";

/** The rows at hand are too many for the scratch. The task tries again with fewer. */
export const SCRATCH_FULL = Symbol("the scratch is full");

/** An arena for work whose size is not known beforehand. */
export class Scratch extends Arena {
  readonly machine: Machine;

  constructor(machine: Machine, extent: Extent) {
    super(extent);
    this.machine = machine;
  }

  override take(bytes: number): number {
    if (pieceSize(bytes) > this.room) throw SCRATCH_FULL;
    return super.take(bytes);
  }

  array(count: number, itemBytes: number): number {
    return this.take(arrayBytes(count, itemBytes));
  }

  zeros(count: number, itemBytes: number): number {
    const array = this.array(count, itemBytes);
    this.machine.kernels.fillBytes(array, 0, count * itemBytes);
    return array;
  }

  /** Its rest, for use until it next takes something. */
  borrow(): Scratch {
    return new Scratch(this.machine, this.rest);
  }

  /** Gives the address of a batch of these rows. */
  gather(selection: Selection): number {
    const size = selectionBytes(this.machine, selection);
    const address = this.take(size);
    gather(this.machine, selection, 0, selection.rows, { address, size });
    return address;
  }

  /** The same for rows that lie in what it has lent, which is free again afterwards. */
  keep(selection: Selection, borrowed: Scratch): number {
    const copy = borrowed.gather(selection);
    const bytes = bytesOf(this.machine, copy);
    const batch = this.take(bytes + WRITE_SLACK);
    this.machine.kernels.copyBytes(batch, copy, bytes);
    return batch;
  }

  nullRow(storages: readonly Storage[]): Slice {
    const size = batchBytesFor(storages, 1);
    const address = this.take(size);
    writeNullRow(this.machine, { address, size }, storages);
    return { batch: address, start: 0, end: 1 };
  }

  place(slices: readonly Slice[]): SliceTable {
    return placeSlices(this.machine, packSlices(slices), this);
  }
}
