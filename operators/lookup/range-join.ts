// A task's half of a range join. Each row that passes, a probe, has a range of a table's rows, and perhaps a bound on one
// of their columns. A vector of probes goes down through blocks of blocks of those rows, and at each level only those go
// on whose range meets the block and whose bound its summary passes. So a page is read once for all that match in it.
// A band and an overlap are thus one case, and a long interval costs only its own pairs.

import { batchBytesFor, writeNullRow } from "../../columns/batch.ts";
import {
  DenseColumn,
  packSlices,
  placeBatch,
  placeSlices,
  REF_BYTES,
  type Selection,
  type Slice,
  sliceTableBytes,
} from "../../columns/selection.ts";
import { type Schema, type Storage, storagesOf } from "../../columns/types.ts";
import { Evaluators, filterRows, HeapTooSmall } from "../../functions/evaluate/evaluator.ts";
import { U8 } from "../../kernels/layout/batch.ts";
import { PROBES_END, PROBES_ITEMS, PROBES_START, RANGES_LINKS } from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, arrayBytes, blockSize, clamp, pieceSize, total, VECTOR_BYTES } from "../../memory/sizes.ts";
import { through } from "../../runtime/pipeline.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import { compileReduced, StatePlan } from "../aggregate/hash-aggregate.ts";
import { BatchOutput } from "../batches.ts";
import { type BufferPage, PageReader, type ReaderSpec, readerSizes } from "../buffer/page-reader.ts";
import { readingPart } from "../buffer/row-buffer.ts";
import { CompiledCondition, type JoinCondition } from "../join/join.ts";
import type { JoinSide, StoredCondition } from "../join/shape.ts";
import type { Operator, Sizing } from "../operator.ts";
import type { SharedRows } from "../shared.ts";
import { numberAt, ROW_NUMBER_BYTES } from "./action.ts";
import { Summaries } from "./lookup.ts";
import { BLOCK_ROWS } from "./reduce.ts";

/** A column of the probes, of the table, or the one that says whether a probe has a match. */
export interface RangeOutput {
  readonly side: JoinSide | "mark";
  readonly column: number;
}

interface RangeSpec {
  readonly how: "inner" | "left" | "semi" | "anti" | "mark";
  /** A probe is paired only with the last of its matches. */
  readonly onlyLast: boolean;
  /** The columns of the range, which are used up. */
  readonly start: number;
  readonly end: number;
  /** The table's column must be above the probe's, or with a sign of -1 below it. */
  readonly bound:
    | { readonly left: number; readonly right: number; readonly sign: 1 | -1; readonly isStrict: boolean }
    | undefined;
  readonly condition: StoredCondition | undefined;
  readonly outputs: readonly RangeOutput[];
  readonly storages: Readonly<Record<RangeOutput["side"], readonly Storage[]>>;
  /** Of the table, and of each level of its summaries. */
  readonly rows: readonly number[];
  readonly reader: ReaderSpec;
  readonly vectorRows: number;
  readonly bytes: { readonly output: number; readonly reader: number; readonly condition: number };
}

/** Enough for any table. */
const MOST_LEVELS = 6;
/** Where one match settles a probe, a condition is tried on this many rows before any more are listed. */
const TRIED_ROWS = 32;
const SLICES_BYTES = 3 * pieceSize(sliceTableBytes(1));

type Piece = "state" | "bounds" | "lists" | "probes" | "rows" | "refs" | "places" | "nulls" | "slices";

function sizesFor(vectorRows: number, table: readonly Storage[]): Record<Piece, number> {
  const pairs = vectorRows + BLOCK_ROWS;
  return {
    state: RANGES_LINKS + arrayBytes(BLOCK_ROWS, REF_BYTES),
    bounds: arrayBytes(vectorRows, ROW_NUMBER_BYTES),
    lists: MOST_LEVELS * listBytes(vectorRows),
    probes: arrayBytes(pairs, REF_BYTES),
    rows: arrayBytes(pairs, ROW_NUMBER_BYTES),
    refs: arrayBytes(pairs, REF_BYTES),
    places: arrayBytes(pairs, REF_BYTES),
    nulls: batchBytesFor(table, 1),
    slices: SLICES_BYTES,
  };
}

function listBytes(vectorRows: number): number {
  return pieceSize(PROBES_ITEMS + arrayBytes(vectorRows, REF_BYTES));
}

/** What a task works in, besides the `bytes` of its spec. */
function rangeScratchBytes(vectorRows: number, table: readonly Storage[]): number {
  return (
    total(Object.values(sizesFor(vectorRows, table)), pieceSize) +
    DenseColumn.bytes(U8, vectorRows + VECTOR_BYTES)
  );
}

class RangeTask implements Consumer {
  readonly receive: Consumer["receive"];
  readonly #context: PartContext;
  readonly #spec: RangeSpec;
  readonly #reader: PageReader;
  readonly #output: BatchOutput;
  readonly #evaluators: Evaluators;
  readonly #forCondition: Extent;
  readonly #marks: DenseColumn;
  readonly #at: Readonly<Record<Piece, number>>;
  #vector: Slice = { batch: 0, start: 0, end: 0 };
  /** The pairs that are listed, each a probe and the number of a row. */
  #listed = 0;

  constructor(context: PartContext, spec: RangeSpec, next: Consumer) {
    const { machine } = context;
    const { bound, storages, bytes, vectorRows } = spec;
    const work = new Arena(context.work);
    const piece = (size: number): Extent => ({ address: work.take(size), size });
    this.#context = context;
    this.#spec = spec;
    this.#reader = new PageReader(context, spec.reader, piece(bytes.reader));
    this.receive = this.#reader.forget;
    this.#output = new BatchOutput(context, piece(bytes.output), {
      push: (batch, rows) => {
        this.#reader.releaseHugeRow();
        return next.push(batch, rows);
      },
    });
    this.#evaluators = new Evaluators(machine);
    this.#forCondition = piece(bytes.condition);
    this.#marks = new DenseColumn(machine, work, U8, vectorRows + VECTOR_BYTES);
    const sizes = sizesFor(vectorRows, storages.right);
    const addresses = Object.entries(sizes).map(([name, size]) => [name, work.take(size)]);
    this.#at = Object.fromEntries(addresses);
    writeNullRow(machine, { address: this.#at.nulls, size: sizes.nulls }, storages.right);
    // biome-ignore format: a line for each of its room and its bound
    machine.kernels.setUpRanges(
      this.#at.state, this.#at.bounds, this.#marks.values,
      storages.left[bound?.left ?? 0], bound?.sign ?? 0, bound?.isStrict ?? false, spec.onlyLast);
  }

  *push(batch: number, rows: number): Work {
    const { kernels } = this.#context.machine;
    const {
      how,
      start,
      end,
      bound,
      vectorRows,
      rows: [tableRows],
    } = this.#spec;
    const { state } = this.#at;
    let top = 0;
    while (BLOCK_ROWS ** (top + 1) < tableRows) top++;
    const probes = this.#listAt(top);
    for (let first = 0; first < rows; first += vectorRows) {
      const count = Math.min(vectorRows, rows - first);
      this.#vector = { batch, start: first, end: first + count };
      kernels.startProbes(state, probes, batch, first, count, start, end, bound?.left ?? 0);
      if (kernels.chooseProbes(state, probes, probes, 0, tableRows, 0, 0)) yield* this.#visit(top);
      yield* this.#flush();
      if (how === "semi" || how === "mark") yield* this.#pushAlone(true);
      if (how !== "semi" && how !== "inner") yield* this.#pushAlone(false);
      this.#reader.releaseHugeRow();
    }
  }

  #listAt(level: number): number {
    return this.#at.lists + level * listBytes(this.#spec.vectorRows);
  }

  #spanOf(probes: number): [start: number, end: number] {
    const { view } = this.#context.machine;
    return [view.getFloat64(probes + PROBES_START, true), view.getFloat64(probes + PROBES_END, true)];
  }

  /** Finds the pairs of the probes that are listed at a level, from the table's last row to its first. */
  *#visit(level: number): Work {
    if (level === 0) return yield* this.#listPairs();
    const { kernels } = this.#context.machine;
    const { state } = this.#at;
    const [probes, chosen] = [this.#listAt(level), this.#listAt(level - 1)];
    const blockRows = BLOCK_ROWS ** level;
    for (let [start, end] = this.#spanOf(probes); start < end; ) {
      const block = Math.floor((end - 1) / blockRows);
      // The last rows, which fill no block, have no summary.
      const page =
        block < (this.#spec.rows[level] ?? 0) ? yield* this.#reader.pageWith(block, level) : undefined;
      const blockEnd = end;
      end = block * blockRows;
      if (
        !kernels.chooseProbes(
          state,
          chosen,
          probes,
          end,
          blockEnd,
          page?.batch ?? 0,
          block - (page?.firstRow ?? 0),
        )
      )
        continue;
      yield* this.#visit(level - 1);
      yield* this.#context.checkpoint();
      if (!this.#spec.onlyLast) continue;
      kernels.chooseProbes(state, probes, probes, start, end, 0, 0);
      [start, end] = this.#spanOf(probes);
    }
  }

  *#listPairs(): Work {
    const { kernels } = this.#context.machine;
    const { bound, condition, onlyLast, vectorRows } = this.#spec;
    const at = this.#at;
    const isTrying = onlyLast && condition !== undefined;
    for (let [start, end] = this.#spanOf(this.#listAt(0)); start < end; ) {
      const page = yield* this.#reader.pageWith(end - 1);
      const first = Math.max(start, page.firstRow, isTrying ? end - TRIED_ROWS : 0);
      // biome-ignore format: a line for each of the probes, the rows and the pairs
      this.#listed = kernels.listRangePairs(
        at.state, this.#listAt(0),
        page.batch, bound?.right ?? 0, first - page.firstRow, first, end - first,
        at.probes, at.rows, this.#listed, vectorRows, condition === undefined);
      const isFull = this.#listed > vectorRows;
      if (isFull || isTrying) yield* this.#flush();
      if (!isFull) end = first;
    }
  }

  *#flush(): Work {
    const { how, condition, outputs } = this.#spec;
    const count = condition ? yield* this.#keepBy(condition) : this.#listed;
    for (let pair = 0; pair < count && (how === "inner" || how === "left"); )
      pair += yield* this.#output.pushSome(yield* this.#pairsOfPage(outputs, pair, count));
    this.#listed = 0;
    yield* this.#context.checkpoint();
  }

  /** Gives the number of pairs that are left. */
  *#keepBy(condition: StoredCondition): Work<number> {
    const context = this.#context;
    const { state, probes, rows, places } = this.#at;
    let [kept, room] = [0, this.#forCondition];
    for (let pair = 0; pair < this.#listed; ) {
      const pairs = yield* this.#pairsOfPage(condition.columns, pair, this.#listed);
      try {
        const evaluator = this.#evaluators.prepare(condition.program, condition, room, pairs.rows);
        const count = filterRows(context.machine, evaluator, pairs, places);
        kept = context.machine.kernels.keepRangePairs(state, probes, rows, kept, pair, places, count);
        pair += pairs.rows;
      } catch (thrown) {
        if (!(thrown instanceof HeapTooSmall)) throw thrown;
        if (room !== this.#forCondition) context.release(room);
        room = yield* context.reserve({ bytes: 2 * room.size, purpose: "a join's condition on one row" });
      }
    }
    if (room !== this.#forCondition) context.release(room);
    return kept;
  }

  /** The pairs from `first` on, as far as their rows are in one page. */
  *#pairsOfPage(columns: readonly RangeOutput[], first: number, end: number): Work<Selection> {
    const { machine } = this.#context;
    const rows = this.#at.rows + first * ROW_NUMBER_BYTES;
    const page = yield* this.#reader.pageWith(numberAt(machine, rows, 0));
    const count = machine.kernels.placeInPage(this.#at.refs, rows, end - first, page.firstRow, page.rows);
    return this.#select(columns, page, first, count);
  }

  /** Pairs the probes that have a match, or those that have none, with a row of nulls. */
  *#pushAlone(areMatched: boolean): Work {
    const { kernels } = this.#context.machine;
    const { probes, refs, nulls } = this.#at;
    const { start, end } = this.#vector;
    const count = kernels.listProbesByMark(probes, this.#marks.values, end - start, areMatched);
    kernels.fillBytes(refs, 0, count * REF_BYTES);
    yield* this.#output.pushAll(this.#select(this.#spec.outputs, { batch: nulls, rows: 1 }, 0, count));
  }

  #select(
    columns: readonly RangeOutput[],
    page: Omit<BufferPage, "firstRow">,
    first: number,
    rows: number,
  ): Selection {
    const { machine } = this.#context;
    const arena = new Arena({ address: this.#at.slices, size: SLICES_BYTES });
    const refs = this.#at.probes + first * REF_BYTES;
    const picks = {
      left: { table: placeSlices(machine, packSlices([this.#vector]), arena), refs },
      right: { table: placeBatch(machine, page.batch, page.rows, arena), refs: this.#at.refs },
      mark: { table: placeBatch(machine, this.#marks.selected.batch, this.#spec.vectorRows, arena), refs },
    };
    const { storages } = this.#spec;
    return {
      rows,
      columns: columns.map(({ side, column }) => ({
        column,
        storage: storages[side][column],
        ...picks[side],
      })),
    };
  }
}

export const rangeStep: PartCode<RangeSpec> = {
  name: "range join",
  open: (context, spec, next) => new RangeTask(context, spec, next),
};

interface RangeJoinRequest
  extends Pick<RangeSpec, "how" | "onlyLast" | "start" | "end" | "bound" | "outputs"> {
  readonly detail: string;
  readonly schema: Schema;
  readonly table: SharedRows;
  readonly condition: JoinCondition | undefined;
}

/** A page of the table and one of each level above it, with one to spare. */
const SLOTS = 4;
const VECTOR_ROWS = { least: 64, most: 4096, perBatchByte: 1 / 64 };

/** For each block of a table, the value that passes the most bounds. */
function summariesFor(table: Schema, { right, sign }: NonNullable<RangeSpec["bound"]>): Summaries {
  const plan = new StatePlan(table);
  compileReduced({ name: "", function: sign > 0 ? "max" : "min", column: right }, table, plan.use);
  return new Summaries(table, plan);
}

/** Joins each row with those in its range of a buffer. No column is dictionary codes. */
export function rangeJoinOperator(
  input: Operator,
  { detail, schema, table, condition: given, ...join }: RangeJoinRequest,
): Operator {
  const condition = given && new CompiledCondition(given, { left: input.schema, right: table.schema });
  const summaries = join.bound && summariesFor(table.schema, join.bound);
  const storages = { left: storagesOf(input.schema), right: storagesOf(table.schema), mark: [U8] };
  const kinds = [storages.right, ...(summaries ? [summaries.storages] : [])];
  const openTable = table.addReader();
  const sizesFor = (sizing: Sizing) => {
    const { batchBytes } = sizing;
    const { least, most, perBatchByte } = VECTOR_ROWS;
    const vectorRows = clamp(Math.floor(batchBytes * perBatchByte), least, most);
    const reader = readerSizes(kinds, sizing, SLOTS);
    const bytes = {
      output: batchBytes,
      reader: reader.bytes,
      condition: condition?.scratchBytes(batchBytes) ?? 0,
    };
    const workBytes = blockSize(
      total(Object.values(bytes), pieceSize) + rangeScratchBytes(vectorRows, storages.right),
    );
    return { vectorRows, reader, bytes, workBytes };
  };
  return {
    name: "RangeJoin",
    detail,
    schema,
    inputs: [input],
    minimumBytes: (sizing) => (condition?.storedBytes ?? 0) + (summaries?.minimumBytes(sizing) ?? 0),
    consumers: [{ kind: "step", workBytes: (sizing) => sizesFor(sizing).workBytes }],
    preparingBytes: (sizing) => summaries?.workBytes(sizing) ?? 0,
    async produce(context, [probes], target) {
      const buffer = openTable(context);
      const buffers = (await summaries?.make(context, buffer)) ?? [buffer];
      const { workBytes, reader, ...sizes } = sizesFor(context.sizing);
      const spec = {
        ...join,
        ...sizes,
        storages,
        condition: condition?.store(context),
        rows: buffers.map(({ rows }) => rows),
      };
      const step = readingPart(buffers, context, {
        code: rangeStep,
        workBytes,
        spec: (listings) => ({ reader: { listings, ...reader }, ...spec }),
      });
      await probes.pushTo(through(step, target));
    },
  };
}
