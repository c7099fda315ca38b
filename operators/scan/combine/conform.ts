import type { Batch } from "../../../columns/batch.ts";
import { batchBytesFor, maxBatchRows } from "../../../columns/batch-size.ts";
import { conversionBetween } from "../../../columns/conversions.ts";
import { stringBytes } from "../../../columns/fit-rows.ts";
import { selectRange } from "../../../columns/selection.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import type { Field, Schema } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { reserveOutput } from "../../batches/reserve-output.ts";
import type { OperatorContext } from "../../operator.ts";
import { type ConformedColumn, conformJob } from "./conform-job.ts";

function cannotHold(label: string, { name, type }: Field, what: string): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label}: column "${name}" ${what} that ${exactTypeName(type)} cannot hold. Give it another type in schema.`,
  );
}

function planColumn(label: string, found: Schema, column: number, wanted: Field): ConformedColumn {
  const { type } = found[column] ?? { type: { kind: "null" } };
  const conversion = conversionBetween(type, wanted.type);
  if (conversion === undefined) throw cannotHold(label, wanted, `has a type, ${exactTypeName(type)},`);
  return { conversion, column, from: storageOf({ type }), to: storageOf(wanted) };
}

/** Gives one source's batches the wanted columns and types. Those that it lacks are null. */
export async function* conformBatches(
  context: OperatorContext,
  { label, found, wanted, rowLimit }: { label: string; found: Schema; wanted: Schema; rowLimit: number },
  batches: AsyncIterable<Batch>,
): AsyncGenerator<Batch> {
  const { scope, sizing } = context;
  const indexes = new Map(found.map(({ name }, index) => [name, index]));
  const columns = wanted.map((field) => planColumn(label, found, indexes.get(field.name) ?? -1, field));
  if (columns.every(({ conversion, column }, index) => conversion.kind === "copy" && column === index))
    return yield* batches;

  const [foundStorages, storages] = [storagesOf(found), storagesOf(wanted)];
  let rowsLeft = rowLimit;
  for await (const batch of batches) {
    const end = Math.min(batch.rows, rowsLeft);
    rowsLeft -= end;
    for (let start = 0; start < end; ) {
      const all = selectRange({ batch: batch.block.address, start, end }, foundStorages);
      const bytesOf = (count: number): number =>
        batchBytesFor(storages, count, stringBytes(scope.machine, all, 0, count));
      let rows = Math.min(all.rows, maxBatchRows(storages, sizing.batchBytes));
      while (rows > 1 && bytesOf(rows) > sizing.batchBytes) rows = Math.ceil(rows / 2);

      const block = await reserveOutput(context, bytesOf(rows), `a row of ${label}`);
      const slice = { batch: batch.block.address, start, end: start + rows };
      const misfit = await scope.run(conformJob, { columns, rows: slice, output: block.extent });
      if (misfit >= 0) throw cannotHold(label, wanted[misfit], "has a value");
      start += rows;
      yield { block, rows };
    }
    batch.block.release();
  }
}
