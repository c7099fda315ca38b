import type { Batch } from "../../../columns/batch.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { type ArrayFormat, formatsIn } from "../../../formats/ipc/array-format.ts";
import type { ArrowSchema } from "../../../formats/ipc/arrow-schema.ts";
import { type ArrowColumn, mapSchema } from "../../../formats/ipc/arrow-types.ts";
import { DateHasTime } from "../../../formats/ipc/malformed.ts";
import { I32 } from "../../../kernels/layout/storage.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import { ReadAgain, type Scan, type ScanRequest, type Source, type SourceMemo } from "../source.ts";
import { asInputError } from "./errors.ts";
import { ImportMemory, workspaceBytes } from "./memory.ts";

// What the scans of Arrow files, objects and bytes have in common.

export interface ArrowRead {
  readonly context: OperatorContext;
  readonly memory: ImportMemory;
  readonly columns: readonly ArrowColumn[];
  readonly requested: readonly number[];
  /** No job may be running once this many rows have been given. */
  readonly rowLimit: number;
  readonly datesHaveTimes: boolean;
}

interface ArrowInput {
  readonly label: string;
  readonly schema: ArrowSchema;
  readonly memo: SourceMemo;
  readonly canBeReadAgain: boolean;
  /** Of all the columns, where that is known. */
  readonly bytes?: number;
  /** Whether the input itself passes through a block of the minimum. */
  readonly buffersInput?: boolean;
  readonly fractionRead?: () => number;
  read(read: ArrowRead): AsyncIterable<Batch>;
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
  const { label, memo, bytes, buffersInput = false } = input;
  const { columns: requested, rowLimit } = request;
  const fields = requested.map((column) => readable(columns[column]));
  const formats = fields.map(({ format }) => format);
  const allFormats = formats.flatMap(formatsIn);
  const blocks = 1 + Number(allFormats.some(({ kind }) => kind === "indices")) + Number(buffersInput);

  return {
    name: "Scan",
    detail: label,
    schema: fields.map(({ name, type }) => ({ name, type })),
    inputs: [],
    estimatedBytes: bytes && Math.ceil((bytes * requested.length) / Math.max(columns.length, 1)),
    fractionRead: input.fractionRead,
    isTentative: input.canBeReadAgain && allFormats.some(isDate64),
    minimumBytes: (sizing) => workspaceBytes(formats, sizing) + blocks * blockSize(sizing.batchBytes),
    async *run(context) {
      const { reservation, sizing } = context;
      const workspace = await reservation.reserve(workspaceBytes(formats, sizing), "converting the input");
      const memory = new ImportMemory(context, formats, workspace, rowLimit);
      const datesHaveTimes = memo.learned === DATES_HAVE_TIMES;
      let rows = 0;
      try {
        for await (const batch of input.read({
          context,
          memory,
          columns,
          requested,
          rowLimit,
          datesHaveTimes,
        })) {
          yield batch;
          rows += batch.rows;
          if (rows >= rowLimit) break;
        }
      } catch (thrown) {
        throw failureOf(input, thrown);
      }
      memory.release();
    },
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
