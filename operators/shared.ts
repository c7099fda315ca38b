// A subplan that is used more than once runs once, into a buffer, which is the source of each of its readers.

import { storagesOf } from "../columns/storage.ts";
import type { Schema } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { BufferSet, RowBuffer } from "./buffer/row-buffer.ts";
import { scanBuffer, scanningBytes } from "./buffer/scan-buffer.ts";
import type { Operator } from "./operator.ts";

/** What a plan knows of a buffer. Its columns are not dictionary codes. */
export class SharedRows {
  readonly schema: Schema;
  readonly hasOrder: boolean;
  readers = 0;
  /** Set once all the rows are in, with the number of its readers that have yet to end. */
  filled: { readonly buffer: RowBuffer; readers: number } | undefined;

  constructor(schema: Schema, hasOrder = true) {
    this.schema = schema;
    this.hasOrder = hasOrder;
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
      const set = new BufferSet(context);
      for (const [place, { buffer: rows }] of shared.entries()) {
        const buffer = new RowBuffer(set, rows.schema);
        await buffer.fill(inputs[place].drain(rows.hasOrder));
        rows.filled = { buffer, readers: rows.readers };
      }
      await inputs[shared.length].pushTo(target);
    },
  };
}

/** Gives some columns of a buffer's rows, in order. Each use of a buffer needs a reader of its own. */
export function readSharedOperator(rows: SharedRows, columns: readonly number[], label: string): Operator {
  rows.readers++;
  return {
    name: "ReadShared",
    detail: label,
    schema: columns.map((column) => rows.schema[column]),
    inputs: [],
    minimumBytes: () => 0,
    sourceBytes: (sizing) => scanningBytes(storagesOf(rows.schema), sizing),
    async produce(context, _, target) {
      const { filled } = rows;
      if (filled === undefined)
        throw new SpillwayError("INTERNAL", `The rows of ${label} were read too soon.`);
      // Also where a limit stops it early, and only after its last job.
      context.scope.defer(() => (--filled.readers === 0 ? filled.buffer.free() : undefined));
      await scanBuffer(context, filled.buffer, columns, target);
    },
  };
}
