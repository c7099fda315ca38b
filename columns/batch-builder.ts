import { WRITE_SLACK } from "../kernels/layout/batch.ts";
import { Arena } from "../memory/arena.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";
import { type ColumnBuffers, headerBytes, writeColumn, writeHeader } from "./batch.ts";

/**
 * Lays a batch out in a block. Fill buffers in address order, since a kernel may write past their end.
 * Strings are written first, at `next`, and taken afterwards.
 */
export class BatchBuilder extends Arena {
  readonly batch: number;
  readonly #machine: Machine;
  readonly #columnCount: number;

  constructor(machine: Machine, { address, size }: Extent, columnCount: number) {
    super({ address, size: size - WRITE_SLACK });
    this.batch = address;
    this.#machine = machine;
    this.#columnCount = columnCount;
    this.take(headerBytes(columnCount));
  }

  setColumn(column: number, buffers: ColumnBuffers): void {
    writeColumn(this.#machine, this.batch, column, buffers);
  }

  finish(rows: number): void {
    writeHeader(this.#machine, this.batch, {
      rows,
      columnCount: this.#columnCount,
      bytes: this.next - this.batch,
    });
  }
}
