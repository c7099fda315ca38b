import { nodesOf } from "../../columns/type-tree.ts";
import { rootOf } from "../../columns/types.ts";
import type { inferJsonJob } from "../../formats/json/infer-job.ts";
import { typeOfJsonNumbers } from "../../formats/json/numbers.ts";
import { jsonScratch, type parseJsonJob } from "../../formats/json/parse-job.ts";
import { parserBytes } from "../../formats/json/parser-state.ts";
import { type JsonPlan, type JsonRequest, lengthBit, planOf } from "../../formats/json/plan.ts";
import { errorInJson } from "../../formats/json/problems.ts";
import { RowShape } from "../../formats/json/shape.ts";
import type { ChunkPlace } from "../../formats/text/chunk.ts";
import { lineAt } from "../../formats/text/chunk.ts";
import { JSON_LINES, MISFIT, NEW_KEY, REPEATED_KEY } from "../../kernels/layout/json.ts";
import type { Machine } from "../../runtime/machine.ts";
import { columnsOfShape, refuseDataAsColumns } from "./inferred-columns.ts";
import { rowCheckOf } from "./ndjson/bad-rows.ts";
import { problemOf } from "./ndjson/errors.ts";
import type { Inference } from "./ndjson/inference.ts";
import { hasJsonRows, JsonInput, jsonSources, type NdjsonSettings } from "./ndjson/json-input.ts";
import { allBeginWith, newInference, sampleInputs } from "./ndjson/sample.ts";
import { whyText } from "./ndjson/why-text.ts";
import {
  type GivenTypes,
  labelOf,
  readableFields,
  type Source,
  type SourceMemo,
  type SourceOpener,
} from "./source.ts";
import { openTextInputs, type TextOrigin } from "./text/inputs.ts";
import { isLineEnd } from "./text/row-cutter.ts";
import { Contradiction } from "./text/text-reader.ts";
import { type InferencePass, textScan } from "./text/text-scan.ts";

/** A guess at the fraction of the text that is values rather than keys. */
const VALUE_FRACTION = 1 / 2;

function rowAt(machine: Machine, start: number, end: number, layout: number): Buffer {
  const text = Buffer.from(machine.view.buffer, start, end - start);
  const length = layout === JSON_LINES ? text.findIndex(isLineEnd) : -1;
  return length < 0 ? text : text.subarray(0, length);
}

interface Reading extends JsonRequest {
  readonly shape: RowShape;
}

function refuse(
  machine: Machine,
  reading: Reading,
  layout: number,
  { fault, bytes }: ReturnType<typeof parseJsonJob.run>,
  chunk: ChunkPlace,
): void {
  const { shape, schema, given, mayReadAgain, mindsCase } = reading;
  if (fault === undefined) return;
  const { code } = fault;
  const column = fault.column === undefined ? undefined : schema[fault.column].name;
  const isInferred = column === undefined || !given.has(column);
  // A key that is passed over only to mind case may come twice, and the next attempt does not look at it.
  const mayPass = code === MISFIT || code === NEW_KEY || (code === REPEATED_KEY && mindsCase);
  if (mayReadAgain && isInferred && mayPass) throw new Contradiction();
  const start = chunk.text.address + bytes;
  const row = rowAt(machine, start, chunk.text.address + chunk.text.size, layout);
  const type = fault.node === undefined ? undefined : nodesOf(rootOf(schema))[fault.node].type;
  const problem = problemOf({ row, layout, code, at: fault.at - start, column, type }, shape, given);
  const at = Math.max(fault.at, start);
  const position = chunk.position + at - chunk.text.address;
  throw errorInJson({ label: chunk.label, layout, line: lineAt(machine, chunk, at), position }, problem);
}

/** From the first row, since a type that the rows so far did fit does not say what else they fit. */
async function inferAll(
  pass: InferencePass,
  inputs: readonly JsonInput[],
  given: ReadonlySet<string>,
): Promise<Inference> {
  const inference = newInference(inputs, given);
  let [index, seen] = [0, new RowShape()];
  const parsers = inputs.map((input, own) => ({
    ...input.parser(jsonSources.infer, { given }),
    note(outcome: ReturnType<typeof inferJsonJob.run>): void {
      if (own !== index) {
        inference.add(index, seen);
        [index, seen] = [own, new RowShape()];
      }
      seen.merge(outcome);
    },
  }));
  await pass(parsers);
  inference.add(index, seen);
  return inference;
}

/** One for each input. Those that spell the columns alike share theirs. */
function plansOf(request: JsonRequest, inputs: readonly JsonInput[], { spellings }: Inference): JsonPlan[] {
  const plans = new Map<string, JsonPlan>();
  return inputs.map((_, index) => {
    const keys = spellings.get(index);
    const known = JSON.stringify([...(keys ?? [])]);
    const plan = plans.get(known) ?? planOf(request, (name) => keys?.get(name) ?? name);
    plans.set(known, plan);
    return plan;
  });
}

async function open(
  inputs: readonly JsonInput[],
  types: GivenTypes,
  settings: NdjsonSettings,
  memo: SourceMemo,
): Promise<Source> {
  const given = new Set(types.keys());
  const inference = (memo.learned as Inference | undefined) ?? (await sampleInputs(inputs, given));
  const { shape, rows } = inference;
  const columns = columnsOfShape(shape, typeOfJsonNumbers, types);
  const texts = inputs.map(({ input }) => input);
  const isRepeatable = texts.every((input) => input.isRepeatable);
  return {
    columns,
    mayHaveMoreColumns: rows < Infinity,
    async whyText(column, fields = []) {
      const { name } = columns[column];
      const seen = given.has(name) ? undefined : shape.columns.get(name);
      return seen && whyText(seen, [name], fields);
    },
    async scan({ columns: requested, wantsAllColumns, rowLimit }) {
      if (wantsAllColumns) refuseDataAsColumns(labelOf(texts), shape, types);
      const schema = readableFields(columns, requested);
      const mayWiden =
        wantsAllColumns || schema.some(({ name, type }) => !given.has(name) && type.kind !== "string");
      const names = schema.map(({ name }) => name);
      const goesBeyondSample = isRepeatable && rowLimit > rows;
      // An input may have a column under a key in another case. A look at each can rule that out, and spare a first pass.
      const mindsCase =
        goesBeyondSample &&
        inputs.length > 1 &&
        (mayWiden || inference.spellings.size > 0 || !(await allBeginWith(inputs, names)));
      const mayReadAgain = mindsCase || (goesBeyondSample && mayWiden);
      const read = new Set(requested);
      const lengths = mindsCase ? names.reduce((bits, name) => bits | lengthBit(name), 0) : 0;
      const passedOver = columns
        .filter(({ name }, index) => !read.has(index) && (wantsAllColumns || lengths & lengthBit(name)))
        .map(({ name }) => name);
      const reading = { schema, given, wantsAllColumns, passedOver, mayReadAgain, mindsCase, shape };
      const plans = plansOf(reading, inputs, inference);
      const { scratchBytes, maxRows } = jsonScratch(
        plans.reduce((most, plan) => (parserBytes(plan) > parserBytes(most) ? plan : most)),
      );
      return textScan({
        inputs: texts,
        settings,
        schema,
        rowLimit,
        wantedFraction: (VALUE_FRACTION * schema.length) / Math.max(columns.length, 1),
        isTentative: mayReadAgain,
        scratchBytes: (textBytes) => Math.max(scratchBytes(textBytes), inputs[0].check?.scratchBytes ?? 0),
        maxRows,
        parsers: ({ machine }) =>
          inputs.map((input, index) => ({
            ...input.parser(jsonSources.parse, { plan: plans[index] }),
            refuse: (outcome: ReturnType<typeof parseJsonJob.run>, chunk: ChunkPlace) =>
              refuse(machine, reading, input.layout, outcome, chunk),
          })),
        async inferAgain(pass) {
          const learned = await inferAll(pass, inputs, given);
          learned.rows = rowLimit;
          memo.learned = learned;
        },
      });
    },
  };
}

/** Objects of JSON, one after another or in an array. Several files are read as one. */
export function ndjsonSource(origin: TextOrigin, types: GivenTypes, settings: NdjsonSettings): SourceOpener {
  return {
    label: "paths" in origin ? origin.paths[0] : "NDJSON",
    async open(scope, memo) {
      const inputs: JsonInput[] = [];
      const check = settings.onBadRow === "error" ? undefined : rowCheckOf(types);
      for (const input of await openTextInputs(scope, origin, settings.encoding, hasJsonRows))
        inputs.push(await JsonInput.open(input, settings, check));
      return open(inputs, types, settings, memo);
    },
  };
}
