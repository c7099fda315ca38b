import type { DataPage } from "../../../formats/parquet-write/data-page.ts";
import {
  type ColumnState,
  encodeParquetPages,
  measureParquetPages,
  type Stretch,
} from "../../../formats/parquet-write/encode-jobs.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import { total } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import type { ChunkBuilder } from "./chunk-builder.ts";
import type { GroupParts, RowGroups } from "./row-groups.ts";
import { type ColumnWork, dealOut, halve, type Lane, workBytes, workOf } from "./work-plan.ts";

/** Turns rows into a page for each leaf, with the columns shared out among jobs. */
export class PageMaker {
  readonly #context: OperatorContext;
  readonly #columns: readonly ColumnState[];
  readonly #parts: GroupParts;
  readonly #groups: RowGroups;

  constructor(
    context: OperatorContext,
    columns: readonly ColumnState[],
    parts: GroupParts,
    groups: RowGroups,
  ) {
    this.#context = context;
    this.#columns = columns;
    this.#parts = parts;
    this.#groups = groups;
  }

  /** Short of memory, it uses fewer lanes, and then makes smaller pages. */
  async add(stretches: readonly Stretch[]): Promise<void> {
    const { reservation, sizing } = this.#context;
    const work = await this.#measure(stretches);
    for (let count = sizing.tasks; count > 0; count >>= 1) {
      const lanes = dealOut(work, count);
      const block = reservation.tryTake(workBytes(lanes)) ?? reservation.tryReserve(workBytes(lanes));
      if (block) return this.#encode(stretches, lanes, block);
    }
    const halves = halve(stretches);
    if (halves) {
      for (const half of halves) await this.add(half);
      return;
    }
    await this.#groups.flush();
    const lanes = dealOut(work, 1);
    const bytes = workBytes(lanes);
    // It holds the row's values, and their pages.
    await this.#encode(
      stretches,
      lanes,
      await reservation.reserve(bytes, "encoding one row", { valueBytes: bytes / 2 }),
    );
  }

  async #measure(stretches: readonly Stretch[]): Promise<ColumnWork[]> {
    const { scope } = this.#context;
    const input = { stretches, columns: this.#columns };
    const isFlat = this.#columns.every(({ leaves }) => leaves[0].definition === 1);
    const amounts = isFlat
      ? measureParquetPages.run(scope.machine, input)
      : await scope.run(measureParquetPages, input);
    return this.#columns.map((column, index) => workOf(column, amounts[index]));
  }

  async #encode(stretches: readonly Stretch[], lanes: readonly Lane[], block: Block): Promise<void> {
    const { chunks, compression } = this.#parts;
    const arena = new Arena(block);
    const made = new Map<ChunkBuilder, DataPage>();
    const runLane = async ({ columns, scratch: size }: Lane): Promise<void> => {
      const tasks = columns.map(({ column, pages }) => ({
        column,
        pages: pages.map(({ most, room }, leaf) => ({
          most,
          room: arena.take(room),
          dictionary: chunks[column.index][leaf].openDictionary,
        })),
      }));
      const scratch = { address: arena.take(size), size };
      const results = await this.#context.scope.run(encodeParquetPages, {
        stretches,
        tasks,
        compression,
        scratch,
      });
      for (const [task, pages] of results.entries()) {
        for (const [leaf, page] of pages.entries()) made.set(chunks[tasks[task].column.index][leaf], page);
      }
    };
    this.#groups.open();
    await Promise.all(lanes.map(runLane));
    await this.#groups.add(
      total(stretches, ({ rows }) => rows),
      made,
      block,
    );
  }
}
