import { matchInAnyCase } from "../../../columns/column-names.ts";
import { conversionBetween } from "../../../columns/conversions.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import type { DataType, Field, Schema } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { planReshape } from "../../../functions/types/nested-types.ts";
import { pieceSize } from "../../../memory/arena.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import { withStep } from "../scan-steps.ts";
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

/** False only where every value is sure to fit. */
function mayMisfit({ conversion }: ConformedColumn, from: DataType | undefined, to: DataType): boolean {
  if (conversion.kind === "copy" || conversion.kind === "nulls" || from?.kind === "float") return false;
  if (from?.kind !== "int" || (to.kind !== "int" && to.kind !== "float")) return true;
  return to.bits <= from.bits || (to.kind === "int" && from.signed && !to.signed);
}

/** Gives one source's rows the wanted columns and types, in the tasks that read them. Those that it lacks are null. */
export function conformed(scan: Scan, { labels, first, wanted }: Conforming): Scan {
  const found = scan.schema;
  const indexes = new Map(found.map(({ name }, index) => [name, index]));
  const planned = wanted.map((field) => planColumn(found, indexes.get(field.name) ?? -1, field));
  if (planned.every((plan, index) => plan?.conversion.kind === "copy" && plan.column === index)) return scan;

  const planBytes = total(planned, (plan) => pieceSize(plan?.reshape?.data.length ?? 0));
  // Whether a query fails must not depend on a filter that it can do without.
  const mayFail = planned.some(
    (plan, index) => !plan || mayMisfit(plan, found[plan.column]?.type, wanted[index].type),
  );
  const converting = withStep(scan, {
    workBytes: ({ batchBytes }) => blockSize(pieceSize(RESHAPE_STATE_BYTES) + planBytes + batchBytes),
    open({ batchBytes }) {
      const columns = planned.map((plan, index) => {
        if (plan) return plan;
        const { type } = found[indexes.get(wanted[index].name) ?? 0];
        throw cannotHold(labels[first], wanted[index], `has a type, ${exactTypeName(type)},`);
      });
      const spec: ConformSpec = { columns, foundStorages: storagesOf(found), batchBytes };
      const answer = ({ column, input }: Misfit): never => {
        throw cannotHold(labels[input], wanted[column], "has a value");
      };
      return { code: conformStep, spec: () => spec, answer };
    },
    ownColumnOf: (column) => {
      const own = indexes.get(wanted[column].name);
      const isWidened = found[own ?? -1]?.type.kind === "int" && wanted[column].type.kind === "int";
      return (isWidened || planned[column]?.conversion.kind === "copy") && !mayFail ? own : undefined;
    },
  });
  return { ...converting, schema: wanted };
}
