import { batchBytesFor } from "../../columns/batch-size.ts";
import type { Storage } from "../../columns/storage.ts";
import { storageOf, storagesOf } from "../../columns/storage.ts";
import type { Member, Schema } from "../../columns/types.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { ExpressionMap } from "../../functions/sameness.ts";
import { DIGIT_COUNTS_SIZE } from "../../kernels/layout/sort.ts";
import { pieceSize } from "../../memory/arena.ts";
import { blockSize, KiB, MiB, total } from "../../memory/sizes.ts";
import type { Part } from "../../runtime/pipeline.ts";
import type { ReaderSpec } from "../buffer/page-reader.ts";
import { readerSizes } from "../buffer/page-reader.ts";
import { type RowBuffer, readingPart } from "../buffer/row-buffer.ts";
import { takeFromMinimum } from "../minimum.ts";
import type { OperatorContext, Sizing } from "../operator.ts";
import type { Instruction, LookupSpec, Method } from "./lookup-step.ts";
import { lookupStep } from "./lookup-step.ts";

/** A start, an end and the rows between may each be in another page, at several levels. */
const SLOTS = { reduce: 8, other: 4 };
const SCRATCH_BYTES = { batches: 2, most: MiB, fixed: DIGIT_COUNTS_SIZE + 4 * KiB };

/** The instructions of one lookup step. They know the rows' columns by place: the input's, and then those that they add. */
export class LookupProgram {
  readonly #input: Schema;
  readonly #columns: Member[];
  readonly #instructions: Instruction[] = [];
  readonly #computed = new ExpressionMap<number>();
  readonly #data = new ProgramData();

  constructor(input: Schema, columns: readonly Column[]) {
    this.#input = input;
    this.#columns = [...columns];
  }

  /** What its operator holds for it. */
  get minimumBytes(): number {
    return blockSize(this.#data.bytes);
  }

  add(expressions: readonly Expression[], method: Method, results: readonly Member[]): void {
    const placeOf = placesOf(this.#columns);
    const added: Expression[] = [];
    const inputs = expressions.map((expression) =>
      expression.kind === "column"
        ? placeOf(expression.column)
        : this.#computed.intern(expression, () => this.#columns.length + added.push(expression) - 1),
    );
    const computed = { program: compile(added, placeOf, this.#data), storages: added.map(storageOf) };
    this.#instructions.push({ computed: added.length > 0 ? computed : undefined, inputs, method });
    this.#columns.push(...added.map(({ type }) => ({ name: "", type })), ...results);
  }

  /** @param kinds of the rows of the buffers that it reads */
  workBytes(kinds: readonly (readonly Storage[])[], sizing: Sizing): number {
    const { batches, most, fixed } = SCRATCH_BYTES;
    const { bytes } = this.#sizes(kinds, sizing);
    const forOneRow =
      total(kinds, (storages) => 16 * batchBytesFor(storages, 1)) +
      batchBytesFor(storagesOf(this.#columns), 1);
    const scratch = Math.min(batches * sizing.batchBytes, most) + fixed + forOneRow;
    return blockSize(total(Object.values(bytes), pieceSize) + scratch);
  }

  /** Gives a way to make its steps. */
  store(
    context: OperatorContext,
    kinds: readonly (readonly Storage[])[],
    outputs: readonly Member[],
  ): (buffers: readonly RowBuffer[]) => Part {
    const { address: data } = takeFromMinimum(context, this.#data.bytes);
    const { reader, bytes, vectorRows } = this.#sizes(kinds, context.sizing);
    this.#data.store(context.scope.machine, data);
    return (buffers) =>
      readingPart(buffers, context, {
        code: lookupStep,
        workBytes: this.workBytes(kinds, context.sizing),
        spec: (listings) => ({
          table: { rows: buffers[0].rows, storages: buffers[0].storages, levels: buffers.length - 1 },
          reader: { listings, ...reader },
          storages: storagesOf(this.#input),
          instructions: this.#instructions,
          outputs: outputs.map(placesOf(this.#columns)),
          bytes,
          data,
          vectorRows,
        }),
      });
  }

  #sizes(
    kinds: readonly (readonly Storage[])[],
    sizing: Sizing,
  ): Pick<LookupSpec, "bytes" | "vectorRows"> & { reader: Omit<ReaderSpec, "listings"> } {
    const reduces = this.#instructions.some(({ method }) => method.kind === "reduce");
    const reader = readerSizes(kinds, sizing, reduces ? SLOTS.reduce : SLOTS.other);
    const programs = this.#instructions.flatMap(({ computed }) => computed?.program ?? []);
    const { vectorRows, bytes: evaluator } = evaluatorRoom(programs, sizing.batchBytes);
    return { reader, vectorRows, bytes: { output: sizing.batchBytes, reader: reader.bytes, evaluator } };
  }
}
