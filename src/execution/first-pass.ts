import { cellWidth } from "../../columns/cells.ts";
import { stringBytes } from "../../columns/fit-rows.ts";
import { MAX_COLUMNS } from "../../columns/limits.ts";
import { selectRange } from "../../columns/selection.ts";
import { storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import { loadColumn } from "../../functions/evaluate/load-column.ts";
import { readValue } from "../../functions/evaluate/values.ts";
import type { Value } from "../../functions/expression.ts";
import type { Vector } from "../../functions/operation.ts";
import { formOf } from "../../functions/types/form.ts";
import { blockSize, KiB, MiB } from "../../memory/sizes.ts";
import { takeFromMinimum } from "../../operators/minimum.ts";
import type { OperatorContext } from "../../operators/operator.ts";
import type { Rows, Sink } from "../../operators/output/sink.ts";
import { TooManyGroups } from "../../operators/runs/run-plan.ts";
import type { Finding } from "../logical/first-passes.ts";

/** They are held outside the pool. This leaves 256 bytes for each value of the widest pivot, and as many for its name. */
const MOST_BYTES = 8 * MiB;
/** For one value, and what kernels write beyond it. */
const VECTOR_BYTES = KiB;

/** Takes the rows of a first pass as constants, unless they are more than could be columns. */
export class FindingSink implements Sink {
  readonly name = "First pass";
  finding: Finding = "too many";
  readonly #schema: Schema;

  constructor(schema: Schema) {
    this.#schema = schema;
  }

  minimumBytes(): number {
    return blockSize(3 * VECTOR_BYTES);
  }

  async consume(context: OperatorContext, batches: Rows): Promise<void> {
    try {
      this.finding = await this.#read(context, batches);
    } catch (error) {
      if (!(error instanceof TooManyGroups)) throw error;
    }
  }

  async #read(context: OperatorContext, batches: Rows): Promise<Finding> {
    const { machine } = context.scope;
    const { address } = takeFromMinimum(context, 3 * VECTOR_BYTES);
    const [values, validity, staging] = [0, 1, 2].map((place) => address + place * VECTOR_BYTES);
    const vectors = this.#schema
      .map(({ type }) => formOf(type))
      .map((form) => ({ form, width: cellWidth(form), values, validity }));
    const found: Value[][] = [];
    let bytes = 0;
    for await (const { block, rows } of batches) {
      const selection = selectRange({ batch: block.address, start: 0, end: rows }, storagesOf(this.#schema));
      bytes += stringBytes(machine, selection, 0, rows);
      if (found.length + rows > MAX_COLUMNS) return "too many";
      if (bytes > MOST_BYTES) return "too long";
      for (let from = 0; from < rows; from++) {
        const read = (to: Vector, column: number): Value => {
          const loaded = loadColumn({ machine, from, rows: 1, to, staging }, selection.columns[column]);
          return readValue(machine, { form: to.form, width: to.width, ...loaded }, 0);
        };
        found.push(vectors.map(read));
      }
      block.release();
    }
    return found;
  }
}
