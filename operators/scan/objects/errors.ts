import { MAX_NESTING, MAX_VALUE_BYTES } from "../../../columns/limits.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { DATA_LABEL } from "../caller/input.ts";
import { schemaEntry } from "../inferred-columns.ts";
import type { Misfit } from "./encoders.ts";
import { describeValue, kindOf, UNREADABLE } from "./kinds.ts";

function rowError(row: number, problem: string): SpillwayError {
  return new SpillwayError("INVALID_INPUT", `Row ${row} of ${DATA_LABEL} ${problem}.`);
}

export function notARow(row: number, item: unknown): SpillwayError {
  return rowError(row, `is ${describeValue(item)}. Every row must be an object`);
}

export function rowTooLarge(row: number): SpillwayError {
  return rowError(row, `takes more than ${formatBytes(MAX_VALUE_BYTES)}, which is the most that a row may`);
}

function pathText([name, ...steps]: Misfit["path"]): string {
  return JSON.stringify(
    name + steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join(""),
  );
}

/** Why no type at all would hold the value. */
function flawOf({ value, ancestors }: Misfit): string | undefined {
  if (kindOf(value) === UNREADABLE)
    return "which no column can hold. Convert it, or leave the column out with select()";
  if (typeof value === "string" && !value.isWellFormed()) {
    return "which has a lone surrogate and so is not text. Mend it with toWellFormed(), or pass bytes";
  }
  if (typeof value !== "object") return undefined;
  if (ancestors.includes(value)) return "which holds itself. Break the cycle";
  return ancestors.length > MAX_NESTING ? `which is nested more than ${MAX_NESTING} deep` : undefined;
}

/** What is known of the column that a value does not fit. */
interface MisfitColumn {
  readonly name: string;
  readonly isGiven: boolean;
  /** What inference would have chosen had it seen the value, if that is another type. */
  readonly wider: DataType | undefined;
}

function remedyOf({ value, type }: Misfit, { name, isGiven, wider }: MisfitColumn): string {
  if (isGiven) return "Change the value, or its type in schema";
  if (wider) return `The types were inferred from the first rows. Pass ${schemaEntry(name, wider)}`;
  if (type?.kind !== "int") return "Give every row the same kind of value there";
  const asText = `give the column a type that holds them all in schema, such as "decimal(38,0)" or "string"`;
  return `${typeof value === "bigint" ? "Convert the value" : "Do not mix it with large bigints"}, or ${asText}`;
}

export function misfitError(row: number, misfit: Misfit, column: MisfitColumn): SpillwayError {
  const { value, type, path } = misfit;
  const cause = type ? `which does not fit ${exactTypeName(type)}` : "which is a new key";
  const problem = flawOf(misfit) ?? `${cause}. ${remedyOf(misfit, column)}`;
  return rowError(row, `has ${describeValue(value)} in ${pathText(path)}, ${problem}`);
}
