import type { Batch } from "../../../columns/batch.ts";
import { matchInAnyCase } from "../../../columns/column-names.ts";
import { conversionBetween } from "../../../columns/conversions.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import type { Field, Schema } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { planReshape } from "../../../functions/types/nested-types.ts";
import { pieceSize } from "../../../memory/arena.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import { through } from "../../../runtime/pipeline.ts";
import { pushBatches } from "../../feed.ts";
import type { Produce, Sizing } from "../../operator.ts";
import { batchesOf } from "../../queue.ts";
import type { Scan } from "../source.ts";
import {
  type ConformedColumn,
  type ConformSpec,
  conformStep,
  type Misfit,
  RESHAPE_STATE_BYTES,
} from "./conform-step.ts";

interface Conforming {
  /** Of all the inputs, of which the scan reads some from number `first` on. */
  readonly labels: readonly string[];
  readonly first: number;
  readonly wanted: Schema;
  readonly rowLimit: number;
}

function cannotHold(label: string, { name, type }: Field, what: string): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label}: column "${name}" ${what} that ${exactTypeName(type)} cannot hold. Give it another type in schema.`,
  );
}

/** Unset if there is no such conversion. */
function planColumn(found: Schema, column: number, wanted: Field): ConformedColumn | undefined {
  const field = found[column] ?? { type: { kind: "null" } };
  const conversion = conversionBetween(field.type, wanted.type, matchInAnyCase);
  const reshape =
    conversion?.kind === "reshape" ? planReshape(field.type, wanted.type, matchInAnyCase) : undefined;
  return conversion && { conversion, column, from: storageOf(field), to: storageOf(wanted), reshape };
}

/** A value past the limit must cause no error. */
async function* upTo(rowLimit: number, batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  let left = rowLimit;
  for await (const batch of batches) {
    if (left > 0) yield { ...batch, rows: Math.min(batch.rows, left) };
    else batch.block.release();
    left -= batch.rows;
  }
}

/** Gives one source's rows the wanted columns and types, in the tasks that read them. Those that it lacks are null. */
export function conformed(scan: Scan, { labels, first, wanted, rowLimit }: Conforming): Scan {
  const found = scan.schema;
  const indexes = new Map(found.map(({ name }, index) => [name, index]));
  const planned = wanted.map((field) => planColumn(found, indexes.get(field.name) ?? -1, field));
  if (planned.every((plan, index) => plan?.conversion.kind === "copy" && plan.column === index)) return scan;

  const planBytes = total(planned, (plan) => pieceSize(plan?.reshape?.data.length ?? 0));
  const workBytes = ({ batchBytes }: Sizing): number =>
    blockSize(pieceSize(RESHAPE_STATE_BYTES) + planBytes + batchBytes);
  const produce: Produce = (context, _, target) => {
    const { reservation, sizing } = context;
    const columns = planned.map((plan, index) => {
      if (plan) return plan;
      const { type } = found[indexes.get(wanted[index].name) ?? 0];
      throw cannotHold(labels[first], wanted[index], `has a type, ${exactTypeName(type)},`);
    });
    const spec: ConformSpec = { columns, foundStorages: storagesOf(found), batchBytes: sizing.batchBytes };
    const answer = ({ column, input }: Misfit): never => {
      throw cannotHold(labels[input], wanted[column], "has a value");
    };
    const step = { code: conformStep, reservation, workBytes: workBytes(sizing), spec: () => spec, answer };
    return (
      scan.produce?.(context, [], through(step, target)) ??
      pushBatches(context, upTo(rowLimit, batchesOf(scan, context)), through(step, target))
    );
  };
  return {
    ...scan,
    schema: wanted,
    sourceBytes: (sizing) => (scan.sourceBytes?.(sizing) ?? 0) + workBytes(sizing),
    run: undefined,
    produce,
  };
}
