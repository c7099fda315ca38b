import type { Batch } from "../../../columns/batch.ts";
import { batchBytesFor, maxBatchRows } from "../../../columns/batch-size.ts";
import { matchInAnyCase } from "../../../columns/column-names.ts";
import { conversionBetween } from "../../../columns/conversions.ts";
import { stringBytes } from "../../../columns/fit-rows.ts";
import { selectRange } from "../../../columns/selection.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import type { Field, Schema } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { planReshape } from "../../../functions/types/nested-types.ts";
import { Arena, pieceSize } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import { total } from "../../../memory/sizes.ts";
import { reserveOutput } from "../../batches/reserve-output.ts";
import type { OperatorContext } from "../../operator.ts";
import { type ConformedColumn, conformJob, RESHAPE_STATE_BYTES } from "./conform-job.ts";

/** The part by which nested values are first taken to grow. It doubles whenever they grow by more. */
const FIRST_GROWTH = 1 / 2;

function cannotHold(label: string, { name, type }: Field, what: string): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label}: column "${name}" ${what} that ${exactTypeName(type)} cannot hold. Give it another type in schema.`,
  );
}

function planColumn(label: string, found: Schema, column: number, wanted: Field): ConformedColumn {
  const { type } = found[column] ?? { type: { kind: "null" } };
  const conversion = conversionBetween(type, wanted.type, matchInAnyCase);
  if (conversion === undefined) throw cannotHold(label, wanted, `has a type, ${exactTypeName(type)},`);
  return { conversion, column, from: storageOf({ type }), to: storageOf(wanted) };
}

/** Puts into the pool what the kernel needs for the nested columns that change. */
async function withReshapes(
  { scope, reservation }: OperatorContext,
  columns: readonly ConformedColumn[],
  { found, wanted }: { found: Schema; wanted: Schema },
): Promise<{ columns: readonly ConformedColumn[]; plans?: Block }> {
  const reshapes = columns.map(({ conversion, column }, index) =>
    conversion.kind === "reshape"
      ? planReshape(found[column].type, wanted[index].type, matchInAnyCase)
      : undefined,
  );
  const bytes = total(reshapes, (reshape) => pieceSize(reshape?.data.length ?? 0));
  if (bytes === 0) return { columns };
  const plans = await reservation.reserveGrowth(
    pieceSize(RESHAPE_STATE_BYTES) + bytes,
    "the types of nested columns",
  );
  const arena = new Arena(plans.extent);
  const state = arena.take(RESHAPE_STATE_BYTES);
  const stored = reshapes.map((reshape, index) => {
    if (reshape === undefined) return columns[index];
    const tree = arena.take(reshape.data.length);
    scope.machine.bytes(tree, reshape.data.length).set(reshape.data);
    return { ...columns[index], reshape: { state, tree, origins: tree + reshape.originsOffset } };
  });
  return { columns: stored, plans };
}

/** Gives one source's batches the wanted columns and types. Those that it lacks are null. */
export async function* conformBatches(
  context: OperatorContext,
  { label, found, wanted, rowLimit }: { label: string; found: Schema; wanted: Schema; rowLimit: number },
  batches: AsyncIterable<Batch>,
): AsyncGenerator<Batch> {
  const { scope, sizing } = context;
  const indexes = new Map(found.map(({ name }, index) => [name, index]));
  const planned = wanted.map((field) => planColumn(label, found, indexes.get(field.name) ?? -1, field));
  if (planned.every(({ conversion, column }, index) => conversion.kind === "copy" && column === index))
    return yield* batches;

  const [foundStorages, storages] = [storagesOf(found), storagesOf(wanted)];
  const { columns, plans } = await withReshapes(context, planned, { found, wanted });
  let growth = plans ? FIRST_GROWTH : 0;
  let rowsLeft = rowLimit;
  for await (const batch of batches) {
    const end = Math.min(batch.rows, rowsLeft);
    rowsLeft -= end;
    for (let start = 0; start < end; ) {
      const all = selectRange({ batch: batch.block.address, start, end }, foundStorages);
      const stringsOf = (count: number): number => stringBytes(scope.machine, all, 0, count);
      const spareOf = (count: number): number => Math.ceil((stringsOf(count) + count) * growth);
      const bytesOf = (count: number): number =>
        batchBytesFor(storages, count, stringsOf(count) + spareOf(count));
      let rows = Math.min(all.rows, maxBatchRows(storages, sizing.batchBytes));
      while (rows > 1 && bytesOf(rows) > sizing.batchBytes) rows = Math.ceil(rows / 2);

      const block = await reserveOutput(context, bytesOf(rows), `a row of ${label}`);
      const slice = { batch: batch.block.address, start, end: start + rows };
      const failed = await scope.run(conformJob, {
        columns,
        rows: slice,
        output: block.extent,
        spareBytes: spareOf(rows),
      });
      if (failed?.failure === "misfit") throw cannotHold(label, wanted[failed.column], "has a value");
      if (failed) {
        block.release();
        growth *= 2;
        continue;
      }
      start += rows;
      yield { block, rows };
    }
    batch.block.release();
  }
  plans?.release();
}
