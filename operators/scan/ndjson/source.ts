// JSON as a source: infers its columns from a sample, says why one became text, and makes its scans.

import { nodesOf } from "../../../columns/type-tree.ts";
import { type DataType, rootOf } from "../../../columns/types.ts";
import {
  countLineEnds,
  type Inferred,
  type inferJsonJob,
  ShapeReader,
  wholeWords,
} from "../../../formats/json/infer.ts";
import {
  type JsonRequest,
  jsonScratch,
  lengthBit,
  type parseJsonJob,
  parserBytes,
  planOf,
} from "../../../formats/json/parse-job.ts";
import { errorInJson } from "../../../formats/json/problems.ts";
import {
  type Cell,
  LIST,
  LONG_NUMBER,
  NUMBER,
  RowShape,
  type Shape,
  STRING,
  STRUCT,
  typeOfJsonNumbers,
  typeOfShape,
} from "../../../formats/json/shape.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/bad-rows.ts";
import { type ChunkPlace, isLineEnd, lineAt } from "../../../formats/text/chunk.ts";
import { type LazyList, NumberList, ValueTable } from "../../../io/compact-lists.ts";
import { JSON_LINES, MISFIT, NEW_KEY, REPEATED_KEY } from "../../../kernels/layout/text.ts";
import { KiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { Pace } from "../../../runtime/waiting.ts";
import { columnsOfShape, refuseDataAsColumns, schemaEntry } from "../inferred-columns.ts";
import {
  type GivenTypes,
  labelOf,
  readableFields,
  type SourceMemo,
  type SourceOpener,
  type TableSource,
} from "../source.ts";
import { openTextInputs, type TextOrigin } from "../text/inputs.ts";
import { Contradiction, type InferencePass, textScan } from "../text/text-scan.ts";
import type { TextHead } from "../text/text-stream.ts";
import { problemOf, rowCheckOf, withoutBadRows } from "./bad-rows.ts";
import { FIRST_ROWS_BYTES, hasJsonRows, JsonInput, jsonSources, type NdjsonSettings } from "./json-input.ts";

/** For each column that an input has in another case, its key there. */
type Spellings = ReadonlyMap<string, string>;

/** The shape of the first rows of the inputs. Their keys are matched without regard to case. */
class Inference {
  readonly shape = new RowShape();
  /** The first is that of no column. */
  readonly spellings = new ValueTable<[string, string][], Spellings>((pairs) => new Map(pairs));
  /** For each input, the number of its spellings. */
  readonly spellingsOf = new NumberList();
  /** How many rows it holds for; `Infinity` for all. */
  rows = 0;
  /** The columns so far, by their names in lower case. */
  readonly #known = new Map<string, Set<string>>();

  /** @param names columns that there are whatever the inputs have */
  constructor(names: Iterable<string>) {
    this.spellings.add([]);
    for (const name of names) this.#know(name);
  }

  /** Takes all that was seen of the next input. Two of its keys never share a column, and the same case goes first. */
  add(input: number, seen: RowShape): void {
    const spellings = new Map<string, string>();
    for (const key of seen.columns.keys()) {
      const alike = this.#known.get(key.toLowerCase());
      if (alike === undefined || alike.has(key)) continue;
      const name = [...alike].find((name) => !seen.columns.has(name) && !spellings.has(name));
      if (name !== undefined) spellings.set(name, key);
    }
    const names = new Map([...spellings].map(([name, key]) => [key, name]));
    this.shape.merge(seen, names);
    for (const key of seen.columns.keys()) if (this.shape.columns.has(key)) this.#know(key);
    if (spellings.size > 0) this.spellingsOf.set(input, this.spellings.add([...spellings]));
  }

  #know(name: string): void {
    const folded = name.toLowerCase();
    this.#known.set(folded, (this.#known.get(folded) ?? new Set<string>()).add(name));
  }
}

/** The same whatever the limit, so that the types are too. */
const SAMPLE_BYTES = 256 * KiB;
/** Code that runs for the first time takes a few milliseconds over this much. */
const STEP_BYTES = 16 * KiB;

function wholeLines(text: Buffer): Buffer {
  return text.subarray(0, Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1);
}

/** Gives the event loop its turns as it goes. */
async function inferHead(
  { text: head, isWhole }: TextHead,
  shape: RowShape,
  { input: { label }, firstLine: line, skippedBytes: position, layout, check }: JsonInput,
  given: ReadonlySet<string>,
): Promise<Inferred> {
  const all = isWhole ? head : layout === JSON_LINES ? wholeLines(head) : wholeWords(head);
  const { text, isFirst } = check
    ? withoutBadRows(all, layout, check, isWhole)
    : { text: all, isFirst: true };
  const reader = new ShapeReader(
    text,
    { label, line, position, layout, given, isFirst, isLast: isWhole },
    shape,
  );
  const pace = new Pace();
  for (let done = 0; ; await pace.giveTurnIfOwed()) {
    const { rows, bytes, error, isCut } = reader.read(done + STEP_BYTES);
    if (isCut || bytes === text.length) return { rows, bytes };
    if (error) return { rows, bytes, error };
    done = bytes;
  }
}

/** With several inputs, a name in `schema` is one more that their keys may match. */
function newInference(inputs: LazyList<JsonInput>, given: ReadonlySet<string>): Inference {
  return new Inference(inputs.length > 1 ? given : []);
}

/** Stops at the first fault, which is left for a scan that gets that far unless no row comes before it. */
async function sampleInputs(inputs: LazyList<JsonInput>, given: ReadonlySet<string>): Promise<Inference> {
  const inference = newInference(inputs, given);
  let bytesLeft = SAMPLE_BYTES;
  for (const [index, input] of inputs.entries()) {
    if (bytesLeft <= 0) return inference;
    const head = await input.head(bytesLeft);
    const { text, isWhole, failure } = head;
    const { label } = input.input;
    const seen = new RowShape();
    const { rows, error } = await inferHead(head, seen, input, given);
    inference.add(index, seen);
    inference.rows += rows;
    bytesLeft -= text.length;
    if (inference.rows === 0 && error && !(input.check && input.layout === JSON_LINES)) throw error;
    if (inference.rows === 0 && failure) {
      const { thrown } = failure;
      throw thrown instanceof UndecodableText
        ? errorAtLine(label, input.firstLine + countLineEnds(text.toString("latin1")), thrown.message)
        : thrown;
    }
    if (error || !isWhole) return inference;
  }
  inference.rows = Infinity;
  return inference;
}

/** Whether each input has all these keys near its start. Then no key in another case can stand for one. */
async function allBeginWith(inputs: LazyList<JsonInput>, keys: readonly string[]): Promise<boolean> {
  for (const input of keys.length > 0 ? inputs : []) {
    const head = await input.head(FIRST_ROWS_BYTES);
    const seen = new RowShape();
    const { rows } = await inferHead(head, seen, input, new Set());
    const isEmpty = head.isWhole && rows === 0;
    if (!isEmpty && !keys.every((key) => seen.columns.has(key))) return false;
  }
  return true;
}

const FLOAT: DataType = { kind: "float", bits: 64 };
/** What a string of JSON may spell, and `schema` converts it to. */
const SPELLINGS: readonly (readonly [RegExp, DataType])[] = [
  [/^"-?\d+"$/, { kind: "int", bits: 64, signed: true }],
  [/^"-?\d*\.?\d+(?:e[-+]?\d+)?"$/i, FLOAT],
  [/^"\d{4}-\d\d-\d\d"$/, { kind: "date" }],
  [/^"\d{4}-\d\d-\d\d[T ]\d\d:/, { kind: "timestamp", unit: "us" }],
  [/^"(?:true|false)"$/, { kind: "bool" }],
];

function placeOf({ label, line }: Cell): string {
  return `line ${line} of ${label}`;
}

/** @param path the column, and then the fields on the way to the shape */
function whyLeafIsText({ kinds, firsts = new Map() }: Shape, path: readonly string[]): string {
  const convert = (type: DataType): string =>
    path.length === 1 ? `pass ${schemaEntry(path[0], type)}` : "give the column its type in schema";
  const others = [...firsts].flatMap(([kind, cell]) => (kind === STRING || kind === LONG_NUMBER ? [] : cell));
  // A string among other values is the odd one out even where it comes first.
  const odd = firsts.get(STRING) ?? others[1] ?? firsts.get(LONG_NUMBER) ?? others[0];
  const cause = `Column "${path.join(".")}" is text because of ${odd.text} on ${placeOf(odd)}`;
  if (kinds === NUMBER) return `${cause}, which no type holds exactly. To round it, ${convert(FLOAT)}.`;
  const beside = kinds === STRING ? "" : `, beside ${others[0].text} on ${placeOf(others[0])}`;
  const spelt = SPELLINGS.find(([pattern]) => pattern.test(odd.text))?.[1];
  const nested = kinds & (LIST | STRUCT);
  if (spelt && !nested) {
    const type = spelt.kind === "int" && kinds & NUMBER ? FLOAT : spelt;
    return `${cause}${beside}. To convert such strings, ${convert(type)}.`;
  }
  const skip = nested ? "" : ", or take such values as null with SQL's TRY_CAST";
  return `${cause}${beside}. Mend that line${skip}.`;
}

/** For a column, or else for the first of its fields that is text and has one of the names. */
function whyText(shape: Shape, path: readonly string[], fields: readonly string[]): string | undefined {
  if (shape.kinds === LIST || (shape.kinds === STRUCT && shape.isMap))
    return shape.item && whyText(shape.item, [...path, "item"], fields);
  if (shape.kinds !== STRUCT)
    return typeOfShape(shape, typeOfJsonNumbers).kind === "string" ? whyLeafIsText(shape, path) : undefined;
  return [...(shape.members ?? [])]
    .filter(([name]) => fields.includes(name))
    .map(([name, member]) => whyText(member, [...path, name], fields))
    .find(Boolean);
}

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
  inputs: LazyList<JsonInput>,
  given: ReadonlySet<string>,
): Promise<Inference> {
  const inference = newInference(inputs, given);
  let [index, seen] = [0, new RowShape()];
  const parsers = inputs.map((input, own) => ({
    note(outcome: ReturnType<typeof inferJsonJob.run>): void {
      if (own !== index) {
        inference.add(index, seen);
        [index, seen] = [own, new RowShape()];
      }
      seen.merge(outcome);
    },
    ...input.parser(jsonSources.infer, { given }),
  }));
  await pass(parsers);
  inference.add(index, seen);
  return inference;
}

async function open(
  inputs: LazyList<JsonInput>,
  types: GivenTypes,
  settings: NdjsonSettings,
  memo: SourceMemo,
): Promise<TableSource> {
  const given = new Set(types.keys());
  const inference = (memo.learned as Inference | undefined) ?? (await sampleInputs(inputs, given));
  const { shape, rows } = inference;
  const columns = columnsOfShape(shape, typeOfJsonNumbers, types);
  const texts = inputs.map(({ input }) => input);
  const isRepeatable = texts.at(0).isRepeatable;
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
        (mayWiden || inference.spellingsOf.length > 0 || !(await allBeginWith(inputs, names)));
      const mayReadAgain = mindsCase || (goesBeyondSample && mayWiden);
      const read = new Set(requested);
      const lengths = mindsCase ? names.reduce((bits, name) => bits | lengthBit(name), 0) : 0;
      const passedOver = columns
        .filter(({ name }, index) => !read.has(index) && (wantsAllColumns || lengths & lengthBit(name)))
        .map(({ name }) => name);
      const reading = { schema, given, wantsAllColumns, passedOver, mayReadAgain, mindsCase, shape };
      const plans = [...inference.spellings.values].map((keys) =>
        planOf(reading, (name) => keys.get(name) ?? name),
      );
      const { scratchBytes, maxRows } = jsonScratch(
        plans.reduce((most, plan) => (parserBytes(plan) > parserBytes(most) ? plan : most)),
      );
      return textScan({
        inputs: texts,
        settings,
        schema,
        rowLimit,
        wantedFraction: (VALUE_FRACTION * schema.length) / Math.max(columns.length, 1),
        isProvisional: mayReadAgain,
        scratchBytes: (textBytes) => Math.max(scratchBytes(textBytes), inputs.at(0).check?.scratchBytes ?? 0),
        maxRows,
        parsers: ({ machine }) =>
          inputs.map((input, index) => ({
            refuse: (outcome: ReturnType<typeof parseJsonJob.run>, chunk: ChunkPlace) =>
              refuse(machine, reading, input.layout, outcome, chunk),
            ...input.parser(jsonSources.parse, { plan: plans[inference.spellingsOf.at(index)] }),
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
    label: "paths" in origin ? origin.paths.at(0) : "NDJSON",
    async open(scope, memo) {
      const check = settings.onBadRow === "error" ? undefined : rowCheckOf(types);
      const texts = await openTextInputs(scope, origin, settings.encoding, hasJsonRows);
      const inputs = await JsonInput.openAll(texts, settings, check);
      return open(inputs, types, settings, memo);
    },
  };
}
