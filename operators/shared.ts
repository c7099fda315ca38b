// A subplan that is used more than once runs once, into a buffer, which is the source of each of its readers.

import type { Schema } from "../columns/types.ts";
import { storagesOf } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { ROW_NUMBER } from "../functions/lookups.ts";
import { INT64 } from "../functions/types/exact-types.ts";
import { BufferSet, RowBuffer, scanBuffer, scanningBytes } from "./buffer/row-buffer.ts";
import type { Operator, OperatorContext } from "./operator.ts";

/** What a plan knows of a buffer. Its columns are not dictionary codes. */
export class SharedRows {
  readonly schema: Schema;
  readonly hasOrder: boolean;
  /** Set once all the rows are in. */
  filled: RowBuffer | undefined;
  #readers = 0;

  constructor(schema: Schema, hasOrder = true) {
    this.schema = schema;
    this.hasOrder = hasOrder;
  }

  /** Gives the reader's way to the buffer, which is freed when the last of them has ended. */
  addReader(): (context: OperatorContext) => RowBuffer {
    this.#readers++;
    return ({ scope }) => {
      const { filled } = this;
      if (filled === undefined)
        throw new SpillwayError("INTERNAL", "A buffer was read before it was filled.");
      // Also where a limit stops the reader early, and only after its last job.
      scope.defer(() => (--this.#readers === 0 ? filled.free() : undefined));
      return filled;
    };
  }
}

/** Gives `main`'s rows, once each shared input in turn has been run into its buffer. */
export function withSharedOperator(
  shared: readonly { readonly buffer: SharedRows; readonly input: Operator }[],
  main: Operator,
): Operator {
  const kinds = shared.map(({ buffer }) => storagesOf(buffer.schema));
  return {
    name: "WithShared",
    detail: "",
    schema: main.schema,
    inputs: [...shared.map(({ input }) => input), main],
    minimumBytes: (sizing) => BufferSet.minimumBytes(kinds, sizing),
    consumers: [...shared.map(() => undefined), { kind: "step", workBytes: () => 0 }],
    async produce(context, inputs, target) {
      const set = new BufferSet(context, kinds);
      for (const [place, { buffer: rows }] of shared.entries()) {
        const buffer = new RowBuffer(set, rows.schema);
        await buffer.fill(inputs[place].drain(rows.hasOrder));
        rows.filled = buffer;
      }
      await inputs[shared.length].pushTo(target);
    },
  };
}

/** Gives some columns of a buffer's rows, in order. Each use of a buffer needs a reader of its own. */
export function readSharedOperator(rows: SharedRows, columns: readonly number[], label: string): Operator {
  const open = rows.addReader();
  return {
    name: "ReadShared",
    detail: label,
    schema: columns.map((column) =>
      column === ROW_NUMBER ? { name: "position", type: INT64 } : rows.schema[column],
    ),
    inputs: [],
    minimumBytes: () => 0,
    sourceBytes: (sizing) => scanningBytes(storagesOf(rows.schema), sizing),
    produce: (context, _, target) => scanBuffer(context, open(context), columns, target),
  };
}
