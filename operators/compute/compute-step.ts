import { BatchBuilder } from "../../columns/batch-builder.ts";
import { batchBytesFor } from "../../columns/batch-size.ts";
import { fitRows, selectionBytes } from "../../columns/fit-rows.ts";
import { gatherColumn } from "../../columns/gather.ts";
import { type Selection, selectRange } from "../../columns/selection.ts";
import { packSlices, placeSlices, REF_BYTES } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { Evaluator, HeapTooSmall } from "../../functions/evaluate/evaluator.ts";
import { filterRows } from "../../functions/evaluate/filter-rows.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import { FILTERED } from "../../kernels/layout/gather.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import type { ComputeInput } from "./computation.ts";
import { testColumns } from "./test-columns.ts";
import { writeFixedResults, writeStringResult } from "./write-results.ts";

export interface ComputeSpec extends Omit<ComputeInput, "slice" | "stringBytes" | "scratch" | "output"> {
  /** The rest of the step's work is for its output. */
  readonly scratchBytes: number;
}

interface Computed {
  /** In the output, which is no batch if there are none. */
  readonly rows: number;
  /** The first row of the input that is still to do. */
  readonly next: number;
  readonly stringBytes: number;
  /** Nothing could be done, since one row takes more than there is of this. */
  readonly needs?: { readonly kind: "scratch" | "output"; readonly bytes: number };
}

const PURPOSES = { scratch: "the strings of one row", output: "one row of its result" };

/** Rows differ, and running over costs a second try. */
const STRING_HEADROOM = 1.1;

class Computing {
  readonly #machine: Machine;
  readonly #input: ComputeInput;
  readonly #scratch: Arena;
  readonly #computedStorages: readonly Storage[];
  /** The rows that pass, with their places in the slice at `#refs` unless that is all of them. */
  #passed: Selection;
  #refs = 0;
  #stringBytes: number;

  constructor(machine: Machine, input: ComputeInput) {
    const { computation, slice, dictionaries } = input;
    const { rows, columns } = selectRange(slice, computation.inputStorages);
    this.#machine = machine;
    this.#input = input;
    this.#scratch = new Arena(input.scratch);
    this.#computedStorages = [...computation.fixed.storages, ...computation.strings.map(() => BYTES)];
    this.#passed = {
      rows,
      columns: columns.map((column, index) => ({ decode: dictionaries[index], ...column })),
    };
    this.#stringBytes = input.stringBytes;
  }

  run(): Computed {
    const { slice } = this.#input;
    this.#filter();
    if (this.#passed.rows === 0) return { rows: 0, next: slice.end, stringBytes: 0 };
    for (let most = Math.min(this.#passed.rows, this.#input.mostRows); ; ) {
      const rows = this.#rowsLikelyToFit(most);
      if (rows > 0 && this.#tryWrite(rows)) {
        const following = this.#refs === 0 ? rows : this.#machine.getU32(this.#refs + rows * REF_BYTES);
        const next = rows === this.#passed.rows ? slice.end : slice.start + following;
        return { rows, next, stringBytes: this.#stringBytes };
      }
      if (rows <= 1) {
        const outputBytes = Math.max(this.#bytesFor(1), Math.ceil(this.#input.output.size * STRING_HEADROOM));
        return { rows: 0, next: slice.start, stringBytes: 0, needs: { kind: "output", bytes: outputBytes } };
      }
      most = rows - 1;
    }
  }

  #evaluator(program: Program): Evaluator {
    return new Evaluator(this.#machine, program, this.#input, this.#scratch.rest);
  }

  #filter(): void {
    const { computation, slice } = this.#input;
    const { tests, filters } = computation;
    if (tests.length + filters.length === 0) return;
    const table = placeSlices(this.#machine, packSlices([slice]), this.#scratch);
    const refs = this.#scratch.take(table.rows * REF_BYTES);
    const keep = (rows: number): void => {
      if (rows === this.#passed.rows) return;
      const columns = this.#passed.columns.map(({ column, storage, decode }) => ({
        column,
        storage,
        decode,
        table,
        refs,
        order: FILTERED,
      }));
      this.#passed = { rows, columns };
      this.#refs = refs;
    };
    if (tests.length > 0) keep(testColumns(this.#machine, this.#input, refs, new Arena(this.#scratch.rest)));
    for (const program of filters)
      keep(filterRows(this.#machine, this.#evaluator(program), this.#passed, refs, this.#refs));
  }

  #copied(rows: number): Selection {
    const columns = this.#input.computation.copied.map(({ column, decodes }) => {
      const selected = this.#passed.columns[column];
      return decodes ? selected : { ...selected, decode: undefined };
    });
    return { rows, columns };
  }

  #computedBytes(rows: number): number {
    return batchBytesFor(this.#computedStorages, rows, Math.ceil(rows * this.#stringBytes * STRING_HEADROOM));
  }

  #bytesFor(rows: number): number {
    return selectionBytes(this.#machine, this.#copied(rows)) + this.#computedBytes(rows);
  }

  /** What is copied is sure to fit, and so is all that is computed but the bytes of its strings. */
  #rowsLikelyToFit(most: number): number {
    const { size } = this.#input.output;
    const bytes = this.#bytesFor(most);
    if (bytes <= size) return most;
    const guess = Math.max(Math.floor((most * size) / bytes), 1);
    const computed = guess === 1 ? batchBytesFor(this.#computedStorages, 1) : this.#computedBytes(guess);
    const { rows } = fitRows(this.#machine, this.#copied(guess), 0, size - computed);
    return rows > 0 || guess === 1 ? rows : this.#rowsLikelyToFit(guess >> 1);
  }

  #tryWrite(rows: number): boolean {
    const machine = this.#machine;
    const { copied, fixed, strings } = this.#input.computation;
    const selection = { rows, columns: [...this.#passed.columns] };
    const builder = new BatchBuilder(
      machine,
      this.#input.output,
      copied.length + this.#computedStorages.length,
    );
    for (const [index, selected] of this.#copied(rows).columns.entries()) {
      const { place, column } = copied[index];
      gatherColumn(machine, builder, place, selected, 0, rows);
      // Expressions read the copy, and need not pick its rows out again.
      if (this.#refs !== 0 && !selection.columns[column].decode)
        selection.columns[column] = {
          storage: selected.storage,
          batch: this.#input.output.address,
          column: place,
          start: 0,
        };
    }
    if (fixed.places.length > 0) {
      const columns = writeFixedResults(
        machine,
        this.#evaluator(fixed.program),
        selection,
        fixed.storages,
        builder,
      );
      for (const [index, place] of fixed.places.entries()) builder.setColumn(place, columns[index]);
    }
    let rowBytes = 0;
    for (const [index, { place, program }] of strings.entries()) {
      const kept = batchBytesFor(Array<Storage>(strings.length - index - 1).fill(BYTES), rows);
      const written = writeStringResult(machine, this.#evaluator(program), selection, builder, kept);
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

/** Makes one batch of as many rows of the slice as fit. */
function compute(machine: Machine, input: ComputeInput): Computed {
  try {
    return new Computing(machine, input).run();
  } catch (thrown) {
    if (!(thrown instanceof HeapTooSmall)) throw thrown;
    return {
      rows: 0,
      next: input.slice.start,
      stringBytes: 0,
      needs: { kind: "scratch", bytes: 2 * input.scratch.size },
    };
  }
}

function open(context: PartContext, spec: ComputeSpec, next: Consumer): Consumer {
  const { computation, dictionaries, mostRows, data, vectorRows, scratchBytes } = spec;
  const work = new Arena(context.work);
  const usual = { scratch: { address: work.take(scratchBytes), size: scratchBytes }, output: work.rest };
  const room = { ...usual };
  let stringBytes = 0;

  function useUsual(kind: keyof typeof room): void {
    if (room[kind] !== usual[kind]) context.release(room[kind]);
    room[kind] = usual[kind];
  }

  function* push(batch: number, end: number): Work {
    for (let start = 0; start < end; ) {
      const slice = { batch, start, end };
      const { scratch, output } = room;
      const input = {
        computation,
        dictionaries,
        mostRows,
        data,
        vectorRows,
        stringBytes,
        slice,
        scratch,
        output,
      };
      const { rows, needs, ...computed } = compute(context.machine, input);
      start = computed.next;
      useUsual(needs?.kind ?? "scratch");
      if (needs) {
        room[needs.kind] = yield* context.reserve({ bytes: needs.bytes, purpose: PURPOSES[needs.kind] });
        continue;
      }
      if (rows > 0) stringBytes = computed.stringBytes;
      if (rows > 0) yield* next.push(output.address, rows);
      useUsual("output");
      if (start < end) yield* context.checkpoint();
    }
  }

  return { push };
}

export const computeStep: PartCode<ComputeSpec> = { name: "compute", open };
