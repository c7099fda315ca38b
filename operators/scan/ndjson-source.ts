import { nodesOf } from "../../columns/type-tree.ts";
import { rootOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { inferJsonJob } from "../../formats/json/infer-job.ts";
import { typeOfJsonNumbers } from "../../formats/json/numbers.ts";
import { jsonScratch, parseJsonJob } from "../../formats/json/parse-job.ts";
import { type JsonPlan, type JsonRequest, planOf } from "../../formats/json/plan.ts";
import { RowShape } from "../../formats/json/shape.ts";
import { lineAt, type TextChunk } from "../../formats/text/chunk.ts";
import type { TextEncoding } from "../../formats/text/decode.ts";
import { errorAtLine } from "../../formats/text/errors.ts";
import { MISFIT, NEW_KEY } from "../../kernels/layout/json.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { columnsOfShape, TOO_MANY_KEYS } from "./inferred-columns.ts";
import { problemOf } from "./ndjson/errors.ts";
import { type Inference, sampleInputs } from "./ndjson/sample.ts";
import {
  type GivenTypes,
  labelOf,
  readableFields,
  type Source,
  type SourceMemo,
  type SourceOpener,
} from "./source.ts";
import { openTextInputs, type TextInput, type TextOrigin } from "./text/inputs.ts";
import { isLineEnd } from "./text/line-ends.ts";
import { type InferencePass, type ParsedBatch, textScan } from "./text/text-scan.ts";

/** A guess at the fraction of the text that is values rather than keys. */
const VALUE_FRACTION = 1 / 2;

/** No string of JSON has a line end in it. */
function findRowsEnd(machine: Machine, { address, size }: Extent): number {
  return machine.bytes(address, size).findLastIndex(isLineEnd) + 1;
}

function firstLine(machine: Machine, start: number, end: number): Buffer {
  const text = Buffer.from(machine.view.buffer, start, end - start);
  const length = text.findIndex(isLineEnd);
  return length < 0 ? text : text.subarray(0, length);
}

interface Reading extends JsonRequest {
  readonly plan: JsonPlan;
  readonly shape: RowShape;
}

async function parse(scope: TaskScope, reading: Reading, chunk: TextChunk): Promise<ParsedBatch> {
  const { plan, shape, schema, given, mayReadAgain } = reading;
  const { fault, ...parsed } = await scope.run(parseJsonJob, { plan, chunk });
  if (fault === undefined) return parsed;
  const { code } = fault;
  const column = fault.column === undefined ? undefined : schema[fault.column].name;
  const isInferred = column === undefined || !given.has(column);
  if (mayReadAgain && isInferred && (code === MISFIT || code === NEW_KEY))
    return { ...parsed, isContradicted: true };

  const start = chunk.text.address + parsed.bytes;
  const line = firstLine(scope.machine, start, chunk.text.address + chunk.text.size);
  const type = fault.node === undefined ? undefined : nodesOf(rootOf(schema))[fault.node].type;
  const problem = problemOf({ line, code, at: fault.at - start, column, type }, shape, given);
  throw errorAtLine(chunk.label, lineAt(scope.machine, chunk, start), problem);
}

/** From the first row, since a type that the rows so far did fit does not say what else they fit. */
async function inferAll(
  scope: TaskScope,
  pass: InferencePass,
  inputs: readonly TextInput[],
  sample: RowShape,
  given: ReadonlySet<string>,
): Promise<RowShape> {
  const shape = new RowShape();
  shape.merge(sample);
  const parsers = inputs.map((input) => ({
    input,
    findRowsEnd,
    parse: (chunk: TextChunk) => scope.run(inferJsonJob, { ...chunk, given }),
  }));
  for await (const outcome of pass(parsers)) shape.merge(outcome);
  return shape;
}

async function open(inputs: readonly TextInput[], types: GivenTypes, memo: SourceMemo): Promise<Source> {
  const given = new Set(types.keys());
  const { shape, rows } = (memo.learned as Inference | undefined) ?? (await sampleInputs(inputs, given));
  const columns = columnsOfShape(shape, typeOfJsonNumbers, types);
  const isRepeatable = inputs.every((input) => input.isRepeatable);
  return {
    columns,
    mayHaveMoreColumns: rows < Infinity,
    async scan({ columns: requested, wantsAllColumns, rowLimit }) {
      if (wantsAllColumns && shape.hasTooManyColumns) {
        const remedy =
          "Name those that you need with select(), or put keys that are data under one key, and give that a map in schema";
        throw new SpillwayError(
          "INVALID_INPUT",
          `Cannot read ${labelOf(inputs)}: its lines have ${TOO_MANY_KEYS}. ${remedy}.`,
        );
      }
      const schema = readableFields(columns, requested);
      const mayWiden =
        wantsAllColumns || schema.some(({ name, type }) => !given.has(name) && type.kind !== "string");
      const mayReadAgain = isRepeatable && mayWiden && rowLimit > rows;
      const read = new Set(requested);
      const passedOver = wantsAllColumns
        ? columns.filter((_, index) => !read.has(index)).map(({ name }) => name)
        : [];
      const request = { schema, given, wantsAllColumns, passedOver, mayReadAgain };
      const reading = { ...request, plan: planOf(request), shape };
      return textScan({
        inputs,
        schema,
        rowLimit,
        wantedFraction: (VALUE_FRACTION * schema.length) / Math.max(columns.length, 1),
        isTentative: mayReadAgain,
        ...jsonScratch(reading.plan),
        parsers: (scope) =>
          inputs.map((input) => ({ input, findRowsEnd, parse: (chunk) => parse(scope, reading, chunk) })),
        async inferAgain(scope, pass) {
          memo.learned = {
            shape: await inferAll(scope, pass, inputs, shape, given),
            rows: rowLimit,
          } satisfies Inference;
        },
      });
    },
  };
}

/** Lines that are each one object of JSON. Several files are read as one. */
export function ndjsonSource(
  origin: TextOrigin,
  types: GivenTypes,
  encoding: TextEncoding | undefined,
): SourceOpener {
  return {
    label: "paths" in origin ? origin.paths[0] : "NDJSON",
    open: async (scope, memo) => open(await openTextInputs(scope, origin, encoding), types, memo),
  };
}
