// The caller's plain objects as a source. They are made into batches on the calling thread, as they come.

import {
  type Batch,
  batchBytesFor,
  batchFromCells,
  type ColumnCells,
  cellBytesFor,
  emptyCells,
  fixedRowBytes,
  maxBatchRows,
} from "../../../columns/batch.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import {
  type DataType,
  type Field,
  MAX_NESTING,
  MAX_VALUE_BYTES,
  type Schema,
  type Storage,
  storageOf,
  storagesOf,
  widthOf,
} from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { SPAN_LENGTH, SPAN_SIZE } from "../../../kernels/layout/batch.ts";
import type { Block, Extent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { type CallerInput, CallerItems, DATA_LABEL, fedBy, reserveBatch } from "../caller/input.ts";
import { schemaEntry } from "../inferred-columns.ts";
import { type GivenTypes, readableFields, type ScanOperator, type TableSource } from "../source.ts";
import {
  BufferFull,
  describeValue,
  fixedWriter,
  type InputRow,
  isNull,
  isRow,
  kindOf,
  Misfit,
  UNREADABLE,
  ValueBuffer,
  variableEncoder,
} from "./encoders.ts";
import { RowInference, type RowSample } from "./inference.ts";

const UNWANTED = -1;
const UNKNOWN = -2;
const { hasOwnProperty: hasOwnKey } = Object.prototype;

type WriteCell = (cells: number, row: number, value: unknown) => void;

interface StageSetting {
  readonly schema: Schema;
  readonly given: GivenTypes;
  /** Set when any other key with a value is a `Misfit`. */
  readonly knownKeys: ReadonlySet<string> | undefined;
  readonly batchBytes: number;
}

/** Takes rows apart as they come, so that none is looked at again once the next has been asked for. */
class RowStage {
  rows = 0;

  readonly #machine: Machine;
  readonly #setting: StageSetting;
  readonly #storages: Storage[];
  readonly #writers: WriteCell[];
  readonly #columns: Map<string, number>;
  readonly #cellSpace: Extent;
  readonly #maxRows: number;
  readonly #rowBytes: number;
  /** What a batch has for its rows, beside its header and padding. */
  readonly #room: number;
  /** The keys of the last row and their columns, since the next most likely has the same. */
  readonly #lastKeys: string[] = [];
  readonly #lastColumns: number[] = [];
  #cells: ColumnCells[] = [];
  #values: ValueBuffer;

  constructor(machine: Machine, setting: StageSetting, cellSpace: Extent, valueSpace: Extent) {
    const { schema, batchBytes } = setting;
    this.#machine = machine;
    this.#setting = setting;
    this.#storages = storagesOf(schema);
    this.#writers = schema.map((field) => this.#writerOf(field));
    this.#columns = new Map(schema.map(({ name }, column) => [name, column]));
    this.#cellSpace = cellSpace;
    this.#maxRows = maxBatchRows(this.#storages, batchBytes);
    this.#rowBytes = fixedRowBytes(this.#storages);
    this.#room = batchBytes - batchBytesFor(this.#storages, 0);
    this.#values = new ValueBuffer(machine, valueSpace);
    this.clear(valueSpace);
  }

  get isFull(): boolean {
    return this.rows >= this.#maxRows || this.#values.used > this.#valueRoom();
  }

  get batchBytes(): number {
    return batchBytesFor(this.#storages, this.rows, this.#values.used);
  }

  clear(valueSpace: Extent): void {
    this.rows = 0;
    this.#cells = emptyCells(this.#machine, this.#cellSpace, this.#storages, this.#maxRows);
    this.#values = new ValueBuffer(this.#machine, valueSpace);
  }

  /** Throws a `Misfit` or `BufferFull`, after which the rows before it can still be written. */
  add(row: InputRow): void {
    const values = this.#values;
    const { used } = values;
    // Only a batch of one row may be larger than others.
    if (this.rows > 0) values.limit = Math.min(values.limit, this.#valueRoom());
    let place = 0;
    let name = "";
    try {
      for (name in row) {
        if (hasOwnKey.call(row, name)) this.#addCell(this.#columnAt(place++, name), row[name]);
      }
    } catch (thrown) {
      values.used = used;
      throw thrown instanceof Misfit ? thrown.within(row, name) : thrown;
    }
    this.rows++;
  }

  writeBatch(block: Extent): void {
    batchFromCells(this.#machine, this.#cells, this.rows, block);
  }

  /** What the values of any length may take if there is to be one more row. */
  #valueRoom(): number {
    return this.#room - Math.ceil((this.rows + 1) * this.#rowBytes);
  }

  #columnAt(place: number, name: string): number {
    if (this.#lastKeys[place] !== name) {
      const isUnknown = this.#setting.knownKeys?.has(name) === false;
      this.#lastKeys[place] = name;
      this.#lastColumns[place] = this.#columns.get(name) ?? (isUnknown ? UNKNOWN : UNWANTED);
    }
    return this.#lastColumns[place];
  }

  #addCell(column: number, value: unknown): void {
    if (column === UNWANTED || isNull(value)) return;
    if (column === UNKNOWN) throw new Misfit(value, undefined);
    const { view } = this.#machine;
    const { validity, values } = this.#cells[column];
    this.#writers[column](values, this.rows, value);
    const byte = validity + (this.rows >> 3);
    view.setUint8(byte, view.getUint8(byte) | (1 << (this.rows & 7)));
  }

  #writerOf({ name, type }: Field): WriteCell {
    const { view } = this.#machine;
    const readsText = this.#setting.given.has(name);
    const width = widthOf(storageOf({ type }));
    if (width > 0) {
      const write = fixedWriter(type, readsText);
      return (cells, row, value) => {
        if (!write(view, cells + row * width, value)) throw new Misfit(value, type);
      };
    }
    const encode = variableEncoder(type, readsText);
    return (cells, row, value) => {
      const out = this.#values;
      const start = out.used;
      encode(out, value);
      view.setUint32(cells + row * SPAN_SIZE, out.address + start, true);
      view.setUint32(cells + row * SPAN_SIZE + SPAN_LENGTH, out.used - start, true);
    };
  }
}

function rowError(row: number, problem: string): SpillwayError {
  return new SpillwayError("INVALID_INPUT", `InputRow ${row} of ${DATA_LABEL} ${problem}.`);
}

function notARow(row: number, item: unknown): SpillwayError {
  return rowError(row, `is ${describeValue(item)}. Every row must be an object`);
}

function rowTooLarge(row: number): SpillwayError {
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

function misfitError(row: number, misfit: Misfit, column: MisfitColumn): SpillwayError {
  const { value, type, path } = misfit;
  const cause = type ? `which does not fit ${exactTypeName(type)}` : "which is a new key";
  const problem = flawOf(misfit) ?? `${cause}. ${remedyOf(misfit, column)}`;
  return rowError(row, `has ${describeValue(value)} in ${pathText(path)}, ${problem}`);
}

/** The rows of a slow source are handed on after this long, however few they are. */
const BATCH_MS = 50;

interface BatcherSetting extends Omit<StageSetting, "batchBytes"> {
  readonly rowLimit: number;
  explain(misfit: Misfit, row: InputRow, number: number): Error;
}

function cellBytes(schema: Schema, { batchBytes }: Sizing): number {
  const storages = storagesOf(schema);
  return cellBytesFor(storages, maxBatchRows(storages, batchBytes));
}

/** Turns the caller's rows into batches. */
export class RowBatcher {
  readonly #context: OperatorContext;
  readonly #setting: BatcherSetting;
  readonly #cells: Block;
  readonly #values: Block;
  readonly #stage: RowStage;
  #rowsTaken = 0;
  /** A row that the stage had no room for. */
  #leftOver: InputRow | undefined;
  #bytesWanted = 0;

  static minimumBytes(schema: Schema, sizing: Sizing): number {
    return blockSize(cellBytes(schema, sizing)) + 2 * blockSize(sizing.batchBytes);
  }

  static async open(context: OperatorContext, setting: BatcherSetting): Promise<RowBatcher> {
    const { reservation, sizing } = context;
    const cells = await reservation.reserve(cellBytes(setting.schema, sizing), "converting the input");
    const values = await reservation.reserve(sizing.batchBytes, "converting the input");
    return new RowBatcher(context, setting, cells, values);
  }

  private constructor(context: OperatorContext, setting: BatcherSetting, cells: Block, values: Block) {
    const { scope, sizing } = context;
    this.#context = context;
    this.#setting = setting;
    this.#cells = cells;
    this.#values = values;
    scope.signal.throwIfAborted();
    this.#stage = new RowStage(scope.machine, { ...setting, batchBytes: sizing.batchBytes }, cells, values);
  }

  get hasAllRows(): boolean {
    return this.#rowsTaken >= this.#setting.rowLimit;
  }

  /** The items must be closed when the query stops, before its blocks are released. */
  async *read(items: CallerItems): AsyncIterable<Batch> {
    // Once the query has stopped, the stage's blocks may be another's.
    this.#context.scope.signal.throwIfAborted();
    const take = (item: unknown): boolean => this.#take(item);
    const takeOne = (item: unknown): boolean => {
      this.#take(item);
      return false;
    };
    for (let hasMore = true; hasMore && !this.hasAllRows; ) {
      if (this.#stage.rows === 0) {
        // One unbroken wait, so that the pool can tell a query that is stuck on its caller.
        hasMore = await this.#context.waitForCaller(items.feed(takeOne));
      } else {
        if (!this.#stage.isFull) hasMore = await this.#context.waitForCaller(items.feed(take, BATCH_MS));
        yield await this.#finishBatch();
      }
      if (this.#leftOver) yield* this.#takeLeftOver(this.#leftOver);
    }
    if (this.#stage.rows > 0) yield await this.#finishBatch();
  }

  release(): void {
    this.#cells.release();
    this.#values.release();
  }

  /** Whether there is use and room for another row. */
  #take(item: unknown): boolean {
    if (!isRow(item)) throw notARow(this.#rowsTaken + 1, item);
    try {
      this.#stage.add(item);
    } catch (thrown) {
      if (thrown instanceof Misfit) throw this.#setting.explain(thrown, item, this.#rowsTaken + 1);
      if (!(thrown instanceof BufferFull)) throw thrown;
      this.#leftOver = item;
      this.#bytesWanted = thrown.bytes;
      return false;
    }
    this.#rowsTaken++;
    return !this.hasAllRows && !this.#stage.isFull;
  }

  /** Starts the next batch with the row, or makes it a batch of its own if it is larger than one. */
  async *#takeLeftOver(row: InputRow): AsyncIterable<Batch> {
    const { reservation, scope } = this.#context;
    let space = this.#values;
    while (!this.#fitsAlone(row, space)) {
      if (this.#bytesWanted > MAX_VALUE_BYTES) throw rowTooLarge(this.#rowsTaken + 1);
      if (space !== this.#values) space.release();
      const bytes = Math.max(this.#bytesWanted, Math.min(1.5 * space.size, MAX_VALUE_BYTES));
      space = await reservation.reserve(bytes, "one row of the input");
      scope.signal.throwIfAborted();
    }
    if (space === this.#values) return;
    const batch = await this.#finishBatch();
    space.release();
    yield batch;
  }

  #fitsAlone(row: InputRow, space: Block): boolean {
    this.#stage.clear(space);
    this.#leftOver = undefined;
    this.#take(row);
    return this.#stage.rows > 0;
  }

  async #finishBatch(): Promise<Batch> {
    const { rows, batchBytes } = this.#stage;
    const block = await reserveBatch(this.#context, batchBytes);
    this.#context.scope.signal.throwIfAborted();
    this.#stage.writeBatch(block);
    this.#stage.clear(this.#values);
    return { block, rows };
  }
}

/** All the rows of an array or a set, which are left where they are, or else the first of a stream. */
export type RowStart = { readonly all: readonly unknown[] | ReadonlySet<unknown> } | RowSample;

/** A guess, for sizing batches. */
const STRING_BYTES_PER_COLUMN = 16;

function estimateSize(
  start: RowStart,
  schema: Schema,
): Pick<ScanOperator, "estimatedBytes" | "estimatedRows"> {
  if (!("all" in start)) return { estimatedBytes: undefined };
  const rows = "size" in start.all ? start.all.size : start.all.length;
  const stringBytes = rows * schema.length * STRING_BYTES_PER_COLUMN;
  return { estimatedBytes: batchBytesFor(storagesOf(schema), rows, stringBytes), estimatedRows: rows };
}

async function infer(scope: TaskScope, rows: Iterable<unknown>, given: GivenTypes): Promise<RowInference> {
  const inference = new RowInference(given);
  const items = new CallerItems(rows);
  scope.defer(() => items.close());
  await items.feed((row) => {
    inference.addRow(row);
    return true;
  });
  scope.signal.throwIfAborted();
  return inference;
}

function explainer(inference: RowInference, schema: Schema, given: GivenTypes): BatcherSetting["explain"] {
  return (misfit, row, number) => {
    const name = String(misfit.path[0]);
    const known = schema.find((field) => field.name === name)?.type;
    const needed = inference.typeWith(name, row[name]);
    const wider = known && exactTypeName(known) === exactTypeName(needed) ? undefined : needed;
    return misfitError(number, misfit, { name, isGiven: given.has(name), wider });
  };
}

/** The caller's plain objects. An array's types are inferred from all its rows, so it is never read again. */
export async function objectsSource(
  scope: TaskScope,
  { start, claim }: CallerInput<RowStart>,
  given: GivenTypes,
): Promise<TableSource> {
  const firstRows = "all" in start ? start.all : start.rows;
  const inference = await infer(scope, firstRows, given);
  const { columns } = inference;
  return {
    columns,
    mayHaveMoreColumns: "rows" in start,
    wholeBytes: "rows" in start ? start.wholeBytes : undefined,
    whyText: async (column) => inference.whyText(columns[column].name),
    async scan({ columns: requested, wantsAllColumns, rowLimit }) {
      if (wantsAllColumns) inference.checkWidth();
      const schema = readableFields(columns, requested);
      const knownKeys = wantsAllColumns ? new Set(columns.map(({ name }) => name)) : undefined;
      const setting = { schema, given, knownKeys, rowLimit, explain: explainer(inference, schema, given) };
      return {
        name: "Scan",
        detail: DATA_LABEL,
        schema,
        inputs: [],
        ...estimateSize(start, schema),
        minimumBytes: (sizing) => RowBatcher.minimumBytes(schema, sizing),
        ...fedBy(async function* (context) {
          const rest = claim(context.scope);
          const batcher = await RowBatcher.open(context, setting);
          const first = new CallerItems(firstRows);
          context.scope.defer(() => first.close());
          yield* batcher.read(first);
          if ("rows" in start && !batcher.hasAllRows) {
            if (start.failure) throw start.failure.thrown;
            yield* batcher.read(rest);
          }
          batcher.release();
        }),
      };
    },
  };
}
