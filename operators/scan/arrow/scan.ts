import { SpillwayError } from "../../../errors/spillway-error.ts";
import { type ArrayFormat, formatsIn } from "../../../formats/arrow/array-format.ts";
import type { ArrowSchema } from "../../../formats/arrow/arrow-schema.ts";
import { type ArrowColumn, mapSchema } from "../../../formats/arrow/arrow-types.ts";
import { asInputError, DateHasTime } from "../../../formats/arrow/malformed.ts";
import { I32 } from "../../../kernels/layout/storage.ts";
import type { Sizing } from "../../operator.ts";
import { ReadAgain, type Scan, type ScanRequest, type Source, type SourceMemo } from "../source.ts";
import type { ImportSpec } from "./importer.ts";

// What the scans of Arrow files, objects and bytes have in common.

export interface ArrowRead {
  readonly columns: readonly ArrowColumn[];
  readonly request: ScanRequest;
  readonly datesHaveTimes: boolean;
  specFor(sizing: Sizing): ImportSpec;
}

export type Reading = Pick<Scan, "minimumBytes" | "sourceBytes" | "produce" | "fractionRead">;

interface ArrowInput {
  readonly label: string;
  readonly schema: ArrowSchema;
  readonly memo: SourceMemo;
  readonly canBeReadAgain: boolean;
  /** Of all the columns, where that is known. */
  readonly bytes?: number;
  read(read: ArrowRead): Reading;
}

const DATES_HAVE_TIMES = "dates have times";

export function readable(column: ArrowColumn): Exclude<ArrowColumn, { unsupported: string }> {
  if ("type" in column) return column;
  throw new SpillwayError("INTERNAL", `A scan was asked for ${column.name}, but ${column.unsupported}.`);
}

function isDate64(format: ArrayFormat): boolean {
  return format.kind === "fixed" && format.width === 8 && format.storage === I32;
}

/** A date64 should be a whole day, and some writers put times there. The input is then read again, as timestamps. */
function failureOf({ label, memo, canBeReadAgain }: ArrowInput, thrown: unknown): unknown {
  if (!(thrown instanceof DateHasTime && canBeReadAgain)) return asInputError(label, thrown);
  memo.learned = DATES_HAVE_TIMES;
  return new ReadAgain(label);
}

function arrowScan(input: ArrowInput, columns: readonly ArrowColumn[], request: ScanRequest): Scan {
  const { label, memo, bytes } = input;
  const fields = request.columns.map((column) => readable(columns[column]));
  const formats = fields.map(({ format }) => format);
  const reading = input.read({
    columns,
    request,
    datesHaveTimes: memo.learned === DATES_HAVE_TIMES,
    specFor: ({ batchBytes }) => ({ formats, batchBytes, rowLimit: request.rowLimit }),
  });
  return {
    ...reading,
    name: "Scan",
    detail: label,
    schema: fields.map(({ name, type }) => ({ name, type })),
    inputs: [],
    estimatedBytes: bytes && Math.ceil((bytes * fields.length) / Math.max(columns.length, 1)),
    isTentative: input.canBeReadAgain && formats.flatMap(formatsIn).some(isDate64),
    produce: (...run) =>
      reading.produce(...run).catch((thrown: unknown) => Promise.reject(failureOf(input, thrown))),
  };
}

export function arrowSource(input: ArrowInput): Source {
  try {
    const columns = mapSchema(input.schema, input.memo.learned === DATES_HAVE_TIMES);
    return { columns, scan: async (request) => arrowScan(input, columns, request) };
  } catch (thrown) {
    throw asInputError(input.label, thrown);
  }
}
