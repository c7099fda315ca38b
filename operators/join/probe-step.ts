// A task's half of a join's probe. While there is a table, it pushes on the pairs that each batch makes. Once that is
// evicted, it has the calling thread spill its rows, until an answer brings a table again.

import { maxBatchRows } from "../../columns/batch.ts";
import { gather, RowFitter } from "../../columns/gather.ts";
import { placeBatch, REF_BYTES, type Selection, selectRange } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { Evaluators, HeapTooSmall } from "../../functions/evaluate/evaluator.ts";
import { SOURCE_SIZE } from "../../kernels/layout/batch.ts";
import { type Extent, splitExtent } from "../../memory/free-list.ts";
import { Arena } from "../../memory/sizes.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import { Matcher } from "./matcher.ts";
import { orderByPartition, type Partitioned, type Partitioner } from "./partitioner.ts";
import type { JoinShape, JoinSide } from "./shape.ts";
import type { TableView } from "./table.ts";

export interface ProbeSpec {
  readonly shape: JoinShape;
  readonly side: JoinSide;
  /** Unset while it is evicted. */
  readonly table: TableView | "empty" | undefined;
  readonly nullRow: number;
  /** Set if the rows must meet further build rows afterwards. */
  readonly carries: boolean;
  /** Set if the table has only some partitions of its side. Rows of those go to the last place. */
  readonly partitioner: Partitioner | undefined;
  readonly scratchBytes: number;
  readonly batchBytes: number;
  readonly outputRows: number;
}

export type ProbeRequest =
  | { readonly to: "backlog" | "carry" | "later"; readonly selection: Selection }
  | ({ readonly to: "partitions" } & Partitioned)
  | "workspace"
  | { readonly lease: number };

const CONDITION_PURPOSE = "the strings that its condition makes of one pair";

class ProbeTask implements Consumer {
  readonly #context: PartContext;
  readonly #spec: ProbeSpec;
  readonly #next: Consumer;
  readonly #scratch: Extent;
  readonly #output: Extent;
  readonly #noRows: TableView;
  readonly #evaluators: Evaluators;
  #table: TableView | undefined;
  #partitioner: Partitioner | undefined;
  #matcher: Matcher | undefined;
  #conditionRoom: Extent | undefined;

  constructor(context: PartContext, spec: ProbeSpec, next: Consumer) {
    const [scratch, output] = splitExtent(context.work, spec.scratchBytes);
    const arena = new Arena(scratch);
    this.#context = context;
    this.#spec = spec;
    this.#next = next;
    this.#evaluators = new Evaluators(context.machine);
    this.#noRows = { index: 0, isDense: false, slices: placeBatch(context.machine, spec.nullRow, 1, arena) };
    this.#scratch = arena.rest;
    this.#output = output;
    this.#partitioner = spec.partitioner;
    this.#useTable(spec.table);
  }

  *push(batch: number, count: number): Work {
    const context = this.#context;
    const { shape, side, carries, batchBytes } = this.#spec;
    const { storages } = shape[side];
    const rows = this.#partitioner ? yield* this.#route(batch, count, this.#partitioner) : count;
    const table = this.#table;
    if (rows === 0) return;
    if (table === undefined)
      return this.#useTable(
        yield* this.#spill("later", selectRange({ batch, start: 0, end: rows }, storages)),
      );
    const capacity = maxBatchRows([], batchBytes);
    const matcher = new Matcher(context.machine, {
      shape,
      side,
      table,
      batch,
      rows,
      capacity,
      scratch: this.#scratch,
      evaluators: this.#evaluators,
      isLast: !carries,
    });
    this.#matcher = matcher;
    // Wherever this yields, an eviction may finish the batch in its place.
    while (this.#matcher && !matcher.isDone) {
      const selection = this.#peek(matcher, this.#conditionRoom);
      if (selection === undefined)
        yield* this.#enlargeConditionRoom((bytes) => context.reserve({ bytes, purpose: CONDITION_PURPOSE }));
      else if (selection.rows > 0) yield* this.#pushSome(matcher, selection);
      if (!matcher.isDone) yield* context.checkpoint();
    }
    if (this.#matcher) yield* this.#finish(matcher);
  }

  /**
   * The table is being evicted. The row at hand is finished into the backlog, since no other table could tell
   * which of its pairs are left. The rows after it are for later.
   */
  *receive(): Work {
    const context = this.#context;
    const matcher = this.#matcher;
    if (matcher) {
      const later = matcher.cutShort();
      while (!matcher.isDone) {
        // The table may leave no room to reserve, but a workspace is several times the widest row.
        const selection =
          this.#peek(matcher, this.#conditionRoom) ??
          this.#peek(matcher, yield* context.ask<Extent>("workspace" satisfies ProbeRequest));
        if (selection === undefined) yield* this.#enlargeConditionRoom((lease) => context.ask({ lease }));
        else yield* this.#spill("backlog", selection);
        matcher.pass(selection?.rows ?? 0);
      }
      yield* this.#spill("later", later);
      yield* this.#finish(matcher);
    }
    this.#table = undefined;
    this.#partitioner &&= { ...this.#partitioner, filter: undefined };
  }

  /** Each task has its own sources for the table's slices. */
  #useTable(table: ProbeSpec["table"]): void {
    if (typeof table !== "object") {
      this.#table = table && this.#noRows;
      return;
    }
    const sources = table.slices.sources + (this.#context.taskNumber + 1) * table.slices.count * SOURCE_SIZE;
    this.#table = { ...table, slices: { ...table.slices, sources } };
  }

  /** Gives the table that there is by then. */
  *#spill(to: "backlog" | "carry" | "later", selection: Selection): Work<ProbeSpec["table"]> {
    return selection.rows > 0
      ? yield* this.#context.ask({ to, selection } satisfies ProbeRequest)
      : undefined;
  }

  /** Spills the rows of other partitions, and narrows the batch to the rest. Gives their number. */
  *#route(batch: number, rows: number, partitioner: Partitioner): Work<number> {
    const { machine } = this.#context;
    const whole = [{ batch, start: 0, end: rows }];
    const { selection, ends } = orderByPartition(machine, partitioner, whole, new Arena(this.#scratch));
    const [start, end] = ends.slice(-2);
    if (start > 0)
      yield* this.#context.ask({
        to: "partitions",
        selection,
        ends: ends.slice(0, -1),
      } satisfies ProbeRequest);
    for (const { column, storage, refs } of end - start < rows ? selection.columns : [])
      machine.kernels.narrowColumn(batch, column, widthOf(storage), refs + start * REF_BYTES, end - start);
    return end - start;
  }

  /** Gives nothing if the condition needs more room. */
  #peek(matcher: Matcher, conditionRoom: Extent | undefined): Selection | undefined {
    try {
      return matcher.peek(conditionRoom);
    } catch (thrown) {
      if (thrown instanceof HeapTooSmall) return undefined;
      throw thrown;
    }
  }

  *#enlargeConditionRoom(reserve: (bytes: number) => Work<Extent>): Work {
    const bytes = 2 * (this.#conditionRoom ?? this.#scratch).size;
    this.#releaseConditionRoom();
    this.#conditionRoom = yield* reserve(bytes);
    if (this.#matcher === undefined) this.#releaseConditionRoom();
  }

  #releaseConditionRoom(): void {
    if (this.#conditionRoom) this.#context.release(this.#conditionRoom);
    this.#conditionRoom = undefined;
  }

  *#pushSome(matcher: Matcher, selection: Selection): Work {
    const context = this.#context;
    const { batchBytes, outputRows } = this.#spec;
    const fit = new RowFitter(context.machine, selection).fitOrOne(
      0,
      batchBytes,
      Math.min(selection.rows, outputRows),
    );
    // A full batch and a scrap would become one more scrap in each join that follows.
    const rows = Math.ceil(selection.rows / Math.ceil(selection.rows / fit.rows));
    const usual = this.#output;
    const output =
      fit.bytes <= usual.size
        ? usual
        : yield* context.reserve({ bytes: fit.bytes, purpose: "one row of its result" });
    if (this.#matcher) {
      gather(context.machine, selection, 0, rows, output);
      matcher.pass(rows);
      yield* this.#next.push(output.address, rows);
    }
    if (output !== usual) context.release(output);
  }

  *#finish(matcher: Matcher): Work {
    this.#matcher = undefined;
    this.#releaseConditionRoom();
    if (this.#spec.carries) yield* this.#spill("carry", matcher.unsettled());
  }
}

/** The task half. Its calling half is `ProbeStep` in hash-join.ts. */
export const probeStep: PartCode<ProbeSpec> = {
  name: "probe",
  open: (context, spec, next) => new ProbeTask(context, spec, next),
};
