import { bytesOf } from "../../columns/batch.ts";
import { selectionBytes } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import type { Selection } from "../../columns/selection.ts";
import { selectRange } from "../../columns/selection.ts";
import type { Slice } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";

/** A batch as it is to be kept: without the columns that were dropped from it, and the room that it did not use. */
export class CompactCopy {
  readonly bytes: number;
  readonly rows: number;
  readonly #machine: Machine;
  readonly #from: Selection | number;

  /** @param from rows to gather, or the address of a batch to copy as it is */
  private constructor(machine: Machine, from: Selection | number, rows: number, bytes: number) {
    this.#machine = machine;
    this.#from = from;
    this.rows = rows;
    this.bytes = blockSize(bytes);
  }

  static ofRows(machine: Machine, selection: Selection): CompactCopy {
    return new CompactCopy(machine, selection, selection.rows, selectionBytes(machine, selection));
  }

  /** It takes no more than the batch does. */
  static ofBatch(machine: Machine, batch: number, rows: number, storages: readonly Storage[]): CompactCopy {
    const gathered = CompactCopy.ofRows(machine, selectRange({ batch, start: 0, end: rows }, storages));
    const bytes = bytesOf(machine, batch);
    return gathered.bytes <= bytes ? gathered : new CompactCopy(machine, batch, rows, bytes);
  }

  writeTo(address: number): Slice {
    const [machine, from] = [this.#machine, this.#from];
    if (typeof from === "number") machine.kernels.copyBytes(address, from, bytesOf(machine, from));
    else gather(machine, from, 0, this.rows, { address, size: this.bytes });
    return { batch: address, start: 0, end: this.rows };
  }
}
