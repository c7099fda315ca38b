import type { Batch } from "../../../columns/batch.ts";
import { maxBatchRows } from "../../../columns/batch-size.ts";
import { cellBytesFor } from "../../../columns/cells.ts";
import { MAX_VALUE_BYTES } from "../../../columns/limits.ts";
import { storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import type { Block } from "../../../memory/block.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { reserveBatch } from "../caller/fed-scan.ts";
import type { CallerItems } from "../caller/items.ts";
import { Misfit } from "./encoders.ts";
import { notARow, rowTooLarge } from "./errors.ts";
import { isRow, type Row } from "./kinds.ts";
import { RowStage, type StageSetting } from "./row-stage.ts";
import { BufferFull } from "./value-buffer.ts";

/** The rows of a slow source are handed on after this long, however few they are. */
const BATCH_MS = 50;

export interface BatcherSetting extends Omit<StageSetting, "batchBytes"> {
  readonly rowLimit: number;
  explain(misfit: Misfit, row: Row, number: number): Error;
}

function cellBytes(schema: Schema, { batchBytes }: Sizing): number {
  const storages = storagesOf(schema);
  return cellBytesFor(storages, maxBatchRows(storages, batchBytes));
}

/** Turns the caller's rows into batches. */
export class RowBatcher {
  readonly #context: OperatorContext;
  readonly #setting: BatcherSetting;
  readonly #cells: Block;
  readonly #values: Block;
  readonly #stage: RowStage;
  #rowsTaken = 0;
  /** A row that the stage had no room for. */
  #leftOver: Row | undefined;
  #bytesWanted = 0;

  static minimumBytes(schema: Schema, sizing: Sizing): number {
    return blockSize(cellBytes(schema, sizing)) + 2 * blockSize(sizing.batchBytes);
  }

  static async open(context: OperatorContext, setting: BatcherSetting): Promise<RowBatcher> {
    const { reservation, sizing } = context;
    const cells = await reservation.reserve(cellBytes(setting.schema, sizing), "converting the input");
    const values = await reservation.reserve(sizing.batchBytes, "converting the input");
    return new RowBatcher(context, setting, cells, values);
  }

  private constructor(context: OperatorContext, setting: BatcherSetting, cells: Block, values: Block) {
    const { scope, sizing } = context;
    this.#context = context;
    this.#setting = setting;
    this.#cells = cells;
    this.#values = values;
    scope.signal.throwIfAborted();
    this.#stage = new RowStage(scope.machine, { ...setting, batchBytes: sizing.batchBytes }, cells, values);
  }

  get hasAllRows(): boolean {
    return this.#rowsTaken >= this.#setting.rowLimit;
  }

  /** The items must be closed when the query stops, before its blocks are released. */
  async *read(items: CallerItems): AsyncIterable<Batch> {
    // Once the query has stopped, the stage's blocks may be another's.
    this.#context.scope.signal.throwIfAborted();
    const take = (item: unknown): boolean => this.#take(item);
    const takeOne = (item: unknown): boolean => {
      this.#take(item);
      return false;
    };
    for (let hasMore = true; hasMore && !this.hasAllRows; ) {
      if (this.#stage.rows === 0) {
        // One unbroken wait, so that the pool can tell a query that is stuck on its caller.
        hasMore = await this.#context.waitForCaller(items.feed(takeOne));
      } else {
        if (!this.#stage.isFull) hasMore = await this.#context.waitForCaller(items.feed(take, BATCH_MS));
        yield await this.#finishBatch();
      }
      if (this.#leftOver) yield* this.#takeLeftOver(this.#leftOver);
    }
    if (this.#stage.rows > 0) yield await this.#finishBatch();
  }

  release(): void {
    this.#cells.release();
    this.#values.release();
  }

  /** Whether there is use and room for another row. */
  #take(item: unknown): boolean {
    if (!isRow(item)) throw notARow(this.#rowsTaken + 1, item);
    try {
      this.#stage.add(item);
    } catch (thrown) {
      if (thrown instanceof Misfit) throw this.#setting.explain(thrown, item, this.#rowsTaken + 1);
      if (!(thrown instanceof BufferFull)) throw thrown;
      this.#leftOver = item;
      this.#bytesWanted = thrown.bytes;
      return false;
    }
    this.#rowsTaken++;
    return !this.hasAllRows && !this.#stage.isFull;
  }

  /** Starts the next batch with the row, or makes it a batch of its own if it is larger than one. */
  async *#takeLeftOver(row: Row): AsyncIterable<Batch> {
    const { reservation, scope } = this.#context;
    let space = this.#values;
    while (!this.#fitsAlone(row, space)) {
      if (this.#bytesWanted > MAX_VALUE_BYTES) throw rowTooLarge(this.#rowsTaken + 1);
      if (space !== this.#values) space.release();
      const bytes = Math.max(this.#bytesWanted, Math.min(1.5 * space.size, MAX_VALUE_BYTES));
      space = await reservation.reserve(bytes, "one row of the input");
      scope.signal.throwIfAborted();
    }
    if (space === this.#values) return;
    const batch = await this.#finishBatch();
    space.release();
    yield batch;
  }

  #fitsAlone(row: Row, space: Block): boolean {
    this.#stage.clear(space);
    this.#leftOver = undefined;
    this.#take(row);
    return this.#stage.rows > 0;
  }

  async #finishBatch(): Promise<Batch> {
    const { rows, batchBytes } = this.#stage;
    const block = await reserveBatch(this.#context, batchBytes);
    this.#context.scope.signal.throwIfAborted();
    this.#stage.writeBatch(block);
    this.#stage.clear(this.#values);
    return { block, rows };
  }
}
