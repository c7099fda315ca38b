// Shares out a record batch's buffers among its columns, and checks that their sizes and contents are sound.

import { bitmapBytes, OFFSET_BYTES } from "../../columns/batch.ts";
import { VIEW_SIZE } from "../../kernels/layout/arrow.ts";
import type { Machine } from "../../runtime/machine.ts";
import {
  type ArrayFormat,
  buffersOf,
  formatsIn,
  type IndexFormat,
  type IpcColumn,
  type SkippedFormat,
} from "./array-format.ts";
import {
  type BatchMessage,
  getInt64,
  MalformedIpc,
  type Message,
  malformedColumn,
  type Span,
} from "./message.ts";

/** One column of one batch, or a child of one. A buffer that it lacks is empty. */
export interface IpcArray<Format extends ArrayFormat = ArrayFormat> {
  /** The column's. */
  readonly name: string;
  readonly format: Format;
  readonly rows: number;
  /** Of its own bitmap, so 0 for a format that has none. */
  readonly nullCount: number;
  readonly validity: Span;
  readonly offsets: Span;
  readonly values: Span;
  /** What views point into. */
  readonly data: readonly Span[];
  readonly children: readonly IpcArray[];
}

export interface LocatedBatch {
  readonly batch: BatchMessage;
  /** By column. A dictionary batch has one, or none if no column that is read uses it. */
  readonly arrays: readonly (IpcArray | undefined)[];
}

export const NO_BUFFER: Span = { offset: 0, length: 0 };
const NONE: readonly never[] = [];

function mismatch(): MalformedIpc {
  return new MalformedIpc("a batch does not have the columns and buffers that the schema calls for");
}

/** Hands out a batch's nodes and buffers in order. */
class Locator {
  readonly #batch: BatchMessage;
  #node = 0;
  #buffer = 0;
  #view = 0;

  constructor(batch: BatchMessage) {
    this.#batch = batch;
  }

  get isAtEnd(): boolean {
    return this.#node === this.#batch.nodes.length && this.#buffer === this.#batch.buffers.length;
  }

  skip({ nodes, buffers, views }: SkippedFormat): undefined {
    this.#node += nodes;
    this.#buffer += buffers;
    for (let left = views; left > 0; left--) this.#takeData();
  }

  take(name: string, format: ArrayFormat): IpcArray {
    const { nodes, buffers } = this.#batch;
    const names = buffersOf(format);
    if (this.#node >= nodes.length) throw mismatch();
    const { rows, nullCount } = nodes[this.#node++];
    const array = {
      name,
      format,
      rows,
      nullCount: names[0] === "validity" ? nullCount : 0,
      validity: NO_BUFFER,
      offsets: NO_BUFFER,
      values: NO_BUFFER,
      data: NONE as readonly Span[],
      children: NONE as readonly IpcArray[],
    };
    for (const buffer of names) array[buffer] = buffers[this.#buffer++];
    if (format.kind === "views") array.data = this.#takeData();
    if ("children" in format) array.children = format.children.map((child) => this.take(name, child));
    return array;
  }

  #takeData(): readonly Span[] {
    const first = this.#buffer;
    this.#buffer += this.#batch.variadicCounts?.[this.#view++] ?? 0;
    return this.#batch.buffers.slice(first, this.#buffer);
  }
}

/** Shares out a batch's nodes and buffers among its columns. A skipped column gets `undefined`. */
export function locateArrays(batch: BatchMessage, columns: readonly IpcColumn[]): (IpcArray | undefined)[] {
  const locator = new Locator(batch);
  const arrays = columns.map(({ name, format }) =>
    format.kind === "skipped" ? locator.skip(format) : locator.take(name, format),
  );
  if (!locator.isAtEnd) throw mismatch();
  return arrays;
}

function locateEntries(batch: BatchMessage, columns: readonly IpcColumn[]): (IpcArray | undefined)[] {
  for (const { name, format: root } of columns) {
    for (const format of formatsIn(root)) {
      if (format.kind === "indices" && format.dictionaryId === batch.dictionary?.id) {
        return locateArrays(batch, [{ name, format: format.entries }]);
      }
    }
  }
  return [];
}

/** For either kind of batch in a stream whose schema has been read. */
export function locateMessage(message: Message, columns: readonly IpcColumn[]): LocatedBatch {
  if (message.kind === "schema") throw new MalformedIpc("it has a second schema");
  return { batch: message, arrays: (message.dictionary ? locateEntries : locateArrays)(message, columns) };
}

// Every reader of IPC checks with these: a whole array where it lies, or some rows that it has copied out.

/** Rows of an array that are in the pool. */
interface RowRange {
  readonly rows: number;
  /** Starts at the first of the rows. 0 without nulls. */
  readonly validity: number;
}

export function checkSpans(batch: BatchMessage): void {
  for (const { offset, length } of batch.buffers) {
    if (length < 0 || (length > 0 && (offset < 0 || offset + length > batch.bodyBytes))) {
      throw new MalformedIpc("a buffer lies outside the body of its batch");
    }
  }
}

/** Checks all that the metadata alone can show. After it, the fixed-width buffers are safe to read. */
export function checkBounds(batch: BatchMessage, arrays: readonly (IpcArray | undefined)[]): void {
  checkSpans(batch);
  if (batch.nodes.length > 0 && batch.nodes[0].rows !== batch.rows) {
    throw new MalformedIpc(`a batch of ${batch.rows} rows has a column of ${batch.nodes[0].rows}`);
  }
  for (const array of arrays) {
    if (array === undefined) continue;
    checkRows(array, batch.rows);
    checkSizes(array);
  }
}

export function checkRows(array: IpcArray, rows: number): void {
  if (array.rows !== rows) throw malformedColumn(array.name, `has ${array.rows} rows in a batch of ${rows}`);
}

function isShort({ format, rows, offsets, values }: IpcArray): boolean {
  switch (format.kind) {
    case "offsets":
    case "list":
    case "map":
      return rows > 0 && offsets.length < (rows + 1) * format.width;
    case "listView":
      return Math.min(offsets.length, values.length) < rows * format.width;
    case "union":
      return values.length < rows || (format.isDense && offsets.length < rows * OFFSET_BYTES);
    case "bits":
      return values.length < bitmapBytes(rows);
    case "views":
      return values.length < rows * VIEW_SIZE;
    default:
      return "width" in format && values.length < rows * format.width;
  }
}

export function checkOwnSizes(array: IpcArray): void {
  const { name, rows, nullCount, validity } = array;
  if (nullCount < 0 || nullCount > rows || rows > Number.MAX_SAFE_INTEGER)
    throw malformedColumn(name, `claims ${nullCount} nulls in ${rows} rows`);
  if (isShort(array) || (nullCount > 0 && validity.length < bitmapBytes(rows))) {
    throw malformedColumn(name, `has a buffer too short for its ${rows} rows`);
  }
}

function checkSizes(array: IpcArray): void {
  checkOwnSizes(array);
  for (const child of array.children) checkSizes(child);
}

/** An array that claims no nulls may leave its bitmap out. If it has one, the two must agree. */
export function hasBitmap({ rows, validity }: IpcArray): boolean {
  return rows > 0 && validity.length >= bitmapBytes(rows);
}

export function checkNullCount({ name, nullCount }: IpcArray, found: number): void {
  if (found !== nullCount) throw malformedColumn(name, `claims ${nullCount} nulls and has ${found}`);
}

export function readOffset(view: DataView, at: number, width: number): number {
  if (width === 2) return view.getInt16(at, true);
  return width === OFFSET_BYTES ? view.getInt32(at, true) : getInt64(view, at);
}

/** Checks the first and last offsets of some rows. */
export function checkOffsetRange({ name, values }: IpcArray, first: number, last: number): void {
  if (first < 0 || last > values.length) throw malformedColumn(name, "has an offset outside its buffer");
  if (last < first) throw malformedColumn(name, "has offsets that go backwards");
}

/** Checks `rows + 1` offsets, and gives the first and the last. */
export function checkOffsets(
  { kernels, view }: Machine,
  array: IpcArray,
  offsets: number,
  width: number,
  rows: number,
): { first: number; last: number } {
  const first = readOffset(view, offsets, width);
  const last = readOffset(view, offsets + rows * width, width);
  checkOffsetRange(array, first, last);
  if (!kernels.offsetsAscend(offsets, width, rows)) {
    throw malformedColumn(array.name, "has offsets that go backwards");
  }
  return { first, last };
}

/** The offsets must have been checked. The bytes of a null may be anything. */
export function checkText(
  { kernels, view }: Machine,
  { name }: IpcArray,
  { rows, validity }: RowRange,
  { offsets, width, values }: { offsets: number; width: number; values: number },
): void {
  const first = readOffset(view, offsets, width);
  const last = readOffset(view, offsets + rows * width, width);
  const isAllText =
    width === OFFSET_BYTES &&
    kernels.isUtf8(values + first, last - first) &&
    kernels.offsetsOnCharacterBoundaries(offsets, rows, values);
  if (!isAllText && !kernels.eachValueIsUtf8(offsets, width, rows, values, validity)) {
    throw malformedColumn(name, "has a string that is not UTF-8");
  }
}

export function checkIndices(
  { kernels }: Machine,
  { name }: IpcArray,
  { rows, validity }: RowRange,
  { indices, format, entries }: { indices: number; format: IndexFormat; entries: number },
): void {
  const firstNegative = format.signed ? 2 ** (8 * format.width - 1) : Infinity;
  if (!kernels.indicesBelow(indices, format.width, rows, validity, Math.min(entries, firstNegative))) {
    throw malformedColumn(name, `has an index outside its dictionary of ${entries} values`);
  }
}

/** How many values each dictionary has, by its id. */
export type DictionarySizes = ReadonlyMap<number, number>;

function checkArray(machine: Machine, array: IpcArray, body: number, sizes?: DictionarySizes): void {
  const { format, rows } = array;
  if (rows === 0) return;
  const range = { rows, validity: hasBitmap(array) ? body + array.validity.offset : 0 };
  checkNullCount(array, range.validity && rows - machine.kernels.countSetBits(range.validity, rows));
  const values = body + (array.values.length && array.values.offset);
  if (format.kind === "offsets") {
    const offsets = body + array.offsets.offset;
    checkOffsets(machine, array, offsets, format.width, rows);
    if (format.isText) checkText(machine, array, range, { offsets, width: format.width, values });
  } else if (format.kind === "indices") {
    const entries = sizes?.get(format.dictionaryId) ?? 0;
    checkIndices(machine, array, range, { indices: values, format, entries });
  }
}

/** Checks a batch whose body is in the pool: its flat arrays wholly, and the others as far as `checkBounds` does. */
export function checkBatch(
  machine: Machine,
  batch: BatchMessage,
  arrays: readonly (IpcArray | undefined)[],
  body: number,
  sizes?: DictionarySizes,
): void {
  checkBounds(batch, arrays);
  for (const array of arrays) if (array) checkArray(machine, array, body, sizes);
}
