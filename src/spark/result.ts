// Spark's result as a source of the engine in this process.

import { exactTypeName } from "../../columns/type-names.ts";
import type { Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ArrowSchema } from "../../formats/arrow/array-format.ts";
import { mapSchema } from "../../formats/arrow/arrow-types.ts";
import { decodeSchema } from "../../formats/arrow/decode-schema.ts";
import { encodeSchema } from "../../formats/arrow/encode-schema.ts";
import { cutShort, endOfStream, readFrame, viewOf } from "../../formats/arrow/message.ts";
import { type Column, referenceTo } from "../../functions/expression.ts";
import { arrowByteSource } from "../../operators/scan/arrow/byte-source.ts";
import type { PlanContext } from "../logical/context.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { readableColumnsOf } from "../logical/table.ts";
import { carrierOf, recast } from "./types.ts";

const LABEL = "the result from Spark";

/** Each of Spark's batches is a whole IPC stream. Gives its schema, and the messages between that and its end. */
export function schemaOf(stream: Uint8Array): { schema: ArrowSchema; batches: Uint8Array } {
  const frame = readFrame(viewOf(stream), 0, stream.length);
  if (frame === undefined) throw cutShort();
  const schema = decodeSchema(stream.subarray(0, frame.headBytes), frame);
  return { schema, batches: stream.subarray(frame.headBytes, -endOfStream().length) };
}

function checkTypes(schema: ArrowSchema, carriers: Schema): void {
  const [found, wanted] = [mapSchema(schema, false), carriers].map((columns) =>
    columns.map((column) => ("type" in column ? exactTypeName(column.type) : column.unsupported)).join(", "),
  );
  if (found !== wanted)
    throw new SpillwayError("INTERNAL", `Spark gave columns of ${found}, in place of ${wanted}.`);
}

/** A plan with these outputs. `execute` is called only once rows are wanted. */
export async function resultPlan(
  context: PlanContext,
  outputs: readonly Column[],
  execute: (signal: AbortSignal) => AsyncIterable<{ readonly data: Uint8Array }>,
): Promise<LogicalPlan> {
  const carriers = outputs.map(({ type }, place) => ({ name: `r${place}`, type: carrierOf(type) }));
  async function* bytes(): AsyncGenerator<Uint8Array> {
    // The reader plans by this alone.
    yield encodeSchema(carriers, "standard");
    for await (const { data } of execute(context.scope.signal)) {
      const { schema, batches } = schemaOf(data);
      checkTypes(schema, carriers);
      yield batches;
    }
    yield endOfStream();
  }
  const table = await context.scan(arrowByteSource(bytes, LABEL));
  const added = context.addedColumns();
  const columns = readableColumnsOf(table).map((column, place) =>
    added.columnFor(recast(referenceTo(column), outputs[place].type), outputs[place].name),
  );
  return {
    main: { name: LABEL, relation: added.addTo(table.relation), outputs: new Map(columns.entries()) },
    shared: new Map(),
  };
}
