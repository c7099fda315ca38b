import type { Batch } from "../../../columns/batch.ts";
import {
  type BatchShape,
  type DecodeResult,
  decodeParquetBatches,
} from "../../../formats/parquet/decode-batches.ts";
import type { LeafChunk } from "../../../formats/parquet/leaf-chunk.ts";
import type { Block } from "../../../memory/block.ts";
import { total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { BatchShaper } from "./batch-shaper.ts";
import type { Lane } from "./lane.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";

/** How far one row group has been decoded, and the batches of it that have not been handed on. */
export class GroupReader {
  readonly ready: Batch[] = [];
  lane: Lane | undefined;
  /** The job in flight. It never rejects. */
  job: Promise<void> | undefined;
  /** Kept until the rows before it are handed on, so that reading ahead never changes a query's outcome. */
  failure: { readonly error: unknown } | undefined;

  readonly #group: RowGroup;
  #leaves: readonly LeafChunk[] | undefined;
  #row: number;
  #filling: readonly Block[] = [];
  /** The lengths of the strings in the next row, if they ended the last batch. */
  #nextLengths: readonly number[] | undefined;

  constructor(group: RowGroup) {
    this.#group = group;
    this.#row = group.rowsDone ?? 0;
  }

  get rowsLeft(): number {
    return this.#group.rows - this.#row;
  }

  get heldBytes(): number {
    return total(this.ready, ({ block }) => block.size) + total(this.#filling, (block) => block.size);
  }

  /** The usual shape, or one for the next row alone if that would not fit. */
  nextBatches(shaper: BatchShaper): { shape: BatchShape; count: number } {
    const shape = shaper.shape(this.rowsLeft);
    const lengths = this.#nextLengths;
    if (lengths && !BatchShaper.admits(shape, lengths))
      return { shape: { rows: 1, stringRoom: lengths }, count: 1 };
    return { shape, count: Math.ceil(this.rowsLeft / shape.rows) };
  }

  async decode(
    scope: TaskScope,
    { file, nestings, leaves }: ScanPlan,
    lane: Lane,
    shape: BatchShape,
    blocks: readonly Block[],
  ): Promise<DecodeResult> {
    const group = this.#group;
    const resumes = lane.position?.group === group && lane.position.row === this.#row;
    this.#filling = blocks;
    this.#leaves ??= leaves.map((leafIn) => leafIn(group.index));
    const result = await scope.run(decodeParquetBatches, {
      file,
      group: group.index,
      nestings,
      leaves: this.#leaves,
      buffers: lane.buffers,
      resumes,
      startRow: this.#row,
      endRow: group.rows,
      shape,
      blocks: blocks.map((block) => block.extent),
    });
    this.#filling = [];
    for (const [index, rows] of result.batchRows.entries()) {
      this.ready.push({ block: blocks[index], rows });
      this.#row += rows;
    }
    for (const unused of blocks.slice(result.batchRows.length)) unused.release();
    this.#nextLengths = result.nextLengths;
    lane.position = { group, row: this.#row };
    return result;
  }

  /** Goes back to the first row that has not been handed on. No job may be in flight. */
  rewind(): void {
    for (const block of this.#filling) block.release();
    for (const { block, rows } of this.ready.splice(0)) {
      block.release();
      this.#row -= rows;
      this.#nextLengths = undefined;
    }
    this.#filling = [];
    this.lane = undefined;
    this.failure = undefined;
  }
}
