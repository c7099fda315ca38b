import { maxBatchRows } from "../../columns/batch-size.ts";
import { type Fit, RowFitter } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Consumer, PartContext, Work } from "../../runtime/task.ts";

/** The rows from `from` on that make the next batch. It is larger than `batchBytes` only for a single row. */
export function nextBatchOf(machine: Machine, selection: Selection, from: number, batchBytes: number): Fit {
  const fitter = new RowFitter(machine, selection);
  const storages = selection.columns.map(({ storage }) => storage);
  const rows = Math.min(selection.rows - from, maxBatchRows(storages, batchBytes));
  const bytes = fitter.bytesFor(from, rows);
  return bytes <= batchBytes ? { rows, bytes } : fitter.fitOrOne(from, batchBytes, from + rows);
}

/** Where a source or a step copies the rows that it pushes. */
export class BatchOutput {
  readonly #context: PartContext;
  readonly #next: Pick<Consumer, "push">;
  readonly #usual: Extent;
  #room: Extent;

  /** @param room as large as a batch may be */
  constructor(context: PartContext, room: Extent, next: Pick<Consumer, "push">) {
    this.#context = context;
    this.#next = next;
    this.#usual = room;
    this.#room = room;
  }

  *pushAll(selection: Selection): Work {
    for (let from = 0; from < selection.rows; ) from += yield* this.pushSome(selection, from);
  }

  /**
   * Pushes one batch and gives its length, or else gets the room for a giant row and gives 0. Either way it has
   * done with the selection before a notice can come.
   */
  *pushSome(selection: Selection, from = 0): Work<number> {
    const context = this.#context;
    const { rows, bytes } = nextBatchOf(context.machine, selection, from, this.#usual.size);
    if (bytes > this.#room.size) {
      this.#useUsual();
      this.#room = yield* context.reserve({ bytes, purpose: "one row" });
      return 0;
    }
    gather(context.machine, selection, from, rows, this.#room);
    yield* this.#next.push(this.#room.address, rows);
    this.#useUsual();
    yield* context.checkpoint();
    return rows;
  }

  #useUsual(): void {
    if (this.#room !== this.#usual) this.#context.release(this.#room);
    this.#room = this.#usual;
  }
}
