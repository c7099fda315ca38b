// A task's half of a filter and a projection. How long computed strings will be is not known, so it guesses from the
// rows so far, and tries again with fewer if they run over.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  type ColumnBuffers,
  OFFSET_BYTES,
  offsetAt,
} from "../../columns/batch.ts";
import { fitRows, gatherColumn, selectionBytes } from "../../columns/gather.ts";
import { type Selection, type StoredDictionary, selectRange } from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import {
  type Evaluator,
  Evaluators,
  HeapTooSmall,
  type Setting,
} from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import { BYTES, SPAN_LENGTH } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import { keepColumns } from "../select.ts";
import { type Condition, type Evaluation, RowFilter, testOf } from "./row-filter.ts";

/** A filter and a projection. `place` is a column's position in the output. */
export interface Computation {
  readonly inputStorages: readonly Storage[];
  readonly conditions: readonly Condition[];
  /** The columns of the input that the output is made of. */
  readonly wanted: readonly number[];
  /** They are the output, in its order and as they are. */
  readonly onlySelects: boolean;
  readonly copied: readonly { readonly place: number; readonly column: number; readonly decodes: boolean }[];
  /** All the results of a fixed width, which can share their common parts. */
  readonly fixed: {
    readonly program: Program;
    readonly places: readonly number[];
    readonly storages: readonly Storage[];
  };
  /** One after another, since a column's bytes must end before the next can begin. */
  readonly strings: readonly { readonly place: number; readonly program: Program }[];
}

/** `packValidity` stores whole words. */
const BITMAP_SLACK = 4;

/** Makes a column of each of the evaluator's results, all of which have a fixed width. */
export function writeFixedResults(
  machine: Machine,
  evaluator: Evaluator,
  selection: Selection,
  storages: readonly Storage[],
  builder: BatchBuilder,
): ColumnBuffers[] {
  const { kernels } = machine;
  const columns = storages.map((storage) => ({
    bitmap: builder.take(bitmapBytes(selection.rows) + BITMAP_SLACK),
    values: builder.take(selection.rows * widthOf(storage)),
    nulls: 0,
  }));
  for (let from = 0; from < selection.rows; ) {
    const rows = evaluator.evaluate(selection, from);
    for (const [index, column] of columns.entries()) {
      const { form, values, validity } = evaluator.results[index];
      const storage = storages[index];
      kernels.narrowFromVector(
        column.values + from * widthOf(storage),
        storage,
        values,
        form,
        validity,
        rows,
      );
      column.nulls += kernels.packValidity(column.bitmap, from, validity, rows);
    }
    from += rows;
  }
  return columns.map(({ bitmap, values, nulls }) => ({
    validity: nulls > 0 ? bitmap : 0,
    offsets: 0,
    values,
  }));
}

/** The strings did not fit. They took this many bytes for that many rows, the one that was too long included. */
interface Overrun {
  readonly rows: number;
  readonly bytes: number;
}

/** Makes a column of the evaluator's one result, which is spans, and leaves `keptBytes` of the block free. */
function writeStringResult(
  machine: Machine,
  evaluator: Evaluator,
  selection: Selection,
  builder: BatchBuilder,
  keptBytes: number,
): ColumnBuffers | Overrun {
  const { kernels } = machine;
  const bitmap = builder.take(bitmapBytes(selection.rows) + BITMAP_SLACK);
  const offsets = builder.take((selection.rows + 1) * OFFSET_BYTES);
  const { address: bytes, size } = builder.rest;
  const capacity = Math.max(size - keptBytes, 0);
  let nulls = 0;
  machine.setU32(offsets, 0);
  for (let from = 0; from < selection.rows; ) {
    const rows = evaluator.evaluate(selection, from);
    const [{ values, validity, width }] = evaluator.results;
    const added = kernels.appendSpans(offsets + from * OFFSET_BYTES, bytes, capacity, values, validity, rows);
    if (added < rows) {
      const tooLong = machine.getU32(values + added * width + SPAN_LENGTH);
      return { rows: from + added + 1, bytes: offsetAt(machine, offsets, from + added) + tooLong };
    }
    nulls += kernels.packValidity(bitmap, from, validity, rows);
    from += rows;
  }
  builder.take(offsetAt(machine, offsets, selection.rows));
  return { validity: nulls > 0 ? bitmap : 0, offsets, values: bytes };
}

export interface ComputeSpec extends Setting {
  readonly computation: Computation;
  /** For each column of the input. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[];
  readonly mostRows: { readonly input: number; readonly output: number };
  /** For evaluators. The conditions' own comes before it, and the rest of the step's work is for its output. */
  readonly scratchBytes: number;
}

const PURPOSES = { scratch: "the strings of one row", output: "one row of its result" };

/** Rows differ, and running over costs a second try. */
const STRING_HEADROOM = 1.1;

class ComputeTask implements Consumer {
  readonly filter: RowFilter | undefined;
  readonly #context: PartContext;
  readonly #spec: ComputeSpec;
  readonly #next: Consumer;
  readonly #computedStorages: readonly Storage[];
  readonly #usual: Readonly<Record<keyof typeof PURPOSES, Extent>>;
  readonly #room: Record<keyof typeof PURPOSES, Extent>;
  readonly #evaluators: Evaluators;
  /** What the computed strings of a row have taken so far. */
  #stringBytes = 0;

  constructor(context: PartContext, spec: ComputeSpec, next: Consumer) {
    const { machine } = context;
    const { computation, dictionaries, mostRows, scratchBytes } = spec;
    const { inputStorages: storages, conditions, wanted, fixed, strings } = computation;
    const work = new Arena(context.work);
    this.#context = context;
    this.#spec = spec;
    this.#next = next;
    this.#evaluators = new Evaluators(machine);
    this.#computedStorages = [...fixed.storages, ...strings.map(() => BYTES)];
    if (conditions.length > 0) this.filter = new RowFilter(machine, storages, wanted, work, mostRows.input);
    const evaluate: Evaluation["evaluate"] = (program, rows, use) =>
      this.#withHeap(() => use(this.#evaluator(program, rows)));
    for (const condition of conditions)
      this.filter?.add(testOf({ machine, storages, dictionaries, evaluate }, condition, work));
    this.#usual = { scratch: { address: work.take(scratchBytes), size: scratchBytes }, output: work.rest };
    this.#room = { ...this.#usual };
  }

  *push(batch: number, given: number, isFiltered?: boolean): Work {
    const context = this.#context;
    const { computation, dictionaries } = this.#spec;
    const filter = isFiltered ? undefined : this.filter;
    const end = filter ? yield* filter.test(batch, given) : given;
    if (end === 0) return;
    filter?.finish(batch);
    if (computation.onlySelects) {
      keepColumns(context.machine, batch, end, computation.wanted);
      yield* this.#next.push(batch, end);
      return;
    }
    for (let start = 0; start < end; ) {
      const selection = selectRange({ batch, start, end }, computation.inputStorages, dictionaries);
      const usualStringBytes = this.#stringBytes;
      const rows = yield* this.#withHeap(() => this.#write(selection));
      if (rows === 0) {
        const larger = Math.ceil(this.#room.output.size * STRING_HEADROOM);
        const bytes = Math.max(this.#bytesFor(selection, 1), larger);
        this.#stringBytes = usualStringBytes;
        yield* this.#enlarge("output", bytes);
        continue;
      }
      yield* this.#next.push(this.#room.output.address, rows);
      this.#useUsual("output");
      start += rows;
      if (start < end) yield* context.checkpoint();
    }
  }

  #useUsual(kind: keyof typeof PURPOSES): void {
    if (this.#room[kind] !== this.#usual[kind]) this.#context.release(this.#room[kind]);
    this.#room[kind] = this.#usual[kind];
  }

  *#enlarge(kind: keyof typeof PURPOSES, bytes: number): Work {
    this.#useUsual(kind);
    this.#room[kind] = yield* this.#context.reserve({ bytes, purpose: PURPOSES[kind] });
  }

  *#withHeap<Result>(attempt: () => Result): Work<Result> {
    for (;;) {
      try {
        const result = attempt();
        this.#useUsual("scratch");
        return result;
      } catch (thrown) {
        if (!(thrown instanceof HeapTooSmall)) throw thrown;
      }
      yield* this.#enlarge("scratch", 2 * this.#room.scratch.size);
    }
  }

  #evaluator(program: Program, rows: number): Evaluator {
    return this.#evaluators.prepare(program, this.#spec, this.#room.scratch, rows);
  }

  /** Makes one batch of as many rows as fit, and gives their number. */
  #write(selection: Selection): number {
    for (let most = Math.min(selection.rows, this.#spec.mostRows.output); most > 0; ) {
      const rows = this.#rowsLikelyToFit(selection, most);
      if (rows > 0 && this.#tryWrite({ rows, columns: selection.columns })) return rows;
      most = rows - 1;
    }
    return 0;
  }

  #copied({ columns }: Selection, rows: number): Selection {
    const copied = this.#spec.computation.copied.map(({ column, decodes }) =>
      decodes ? columns[column] : { ...columns[column], decode: undefined },
    );
    return { rows, columns: copied };
  }

  #computedBytes(rows: number): number {
    return batchBytesFor(this.#computedStorages, rows, Math.ceil(rows * this.#stringBytes * STRING_HEADROOM));
  }

  #bytesFor(selection: Selection, rows: number): number {
    return selectionBytes(this.#context.machine, this.#copied(selection, rows)) + this.#computedBytes(rows);
  }

  /** What is copied is sure to fit, and so is all that is computed but the bytes of its strings. */
  #rowsLikelyToFit(selection: Selection, most: number): number {
    const { size } = this.#room.output;
    const bytes = this.#bytesFor(selection, most);
    if (bytes <= size) return most;
    const guess = Math.max(Math.floor((most * size) / bytes), 1);
    const computed = guess === 1 ? batchBytesFor(this.#computedStorages, 1) : this.#computedBytes(guess);
    const { rows } = fitRows(this.#context.machine, this.#copied(selection, guess), 0, size - computed);
    return rows > 0 || guess === 1 ? rows : this.#rowsLikelyToFit(selection, guess >> 1);
  }

  #tryWrite(selection: Selection): boolean {
    const { machine } = this.#context;
    const { copied, fixed, strings } = this.#spec.computation;
    const { rows } = selection;
    const builder = new BatchBuilder(
      machine,
      this.#room.output,
      copied.length + this.#computedStorages.length,
    );
    for (const [index, selected] of this.#copied(selection, rows).columns.entries())
      gatherColumn(machine, builder, copied[index].place, selected, 0, rows);
    if (fixed.places.length > 0) {
      const evaluator = this.#evaluator(fixed.program, rows);
      const columns = writeFixedResults(machine, evaluator, selection, fixed.storages, builder);
      for (const [index, place] of fixed.places.entries()) builder.setColumn(place, columns[index]);
    }
    let rowBytes = 0;
    for (const [index, { place, program }] of strings.entries()) {
      const kept = batchBytesFor(Array<Storage>(strings.length - index - 1).fill(BYTES), rows);
      const written = writeStringResult(machine, this.#evaluator(program, rows), selection, builder, kept);
      if ("rows" in written) {
        this.#stringBytes = Math.max(
          rowBytes + written.bytes / written.rows,
          this.#stringBytes * STRING_HEADROOM,
        );
        return false;
      }
      builder.setColumn(place, written);
      rowBytes += (builder.next - written.values) / rows;
    }
    builder.finish(rows);
    this.#stringBytes = rowBytes;
    return true;
  }
}

export const computeStep: PartCode<ComputeSpec> = {
  name: "compute",
  open: (context, spec, next) => new ComputeTask(context, spec, next),
};
