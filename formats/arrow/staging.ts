// Imports the Arrow arrays that are not flat: lists, structs, unions, views, runs and wide decimals.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  bytesOf,
  type ColumnBuffers,
  OFFSET_BYTES,
  offsetAt,
  readColumn,
} from "../../columns/batch.ts";
import { WIDE_DECIMAL_BYTES, widthOf } from "../../columns/types.ts";
import * as layout from "../../kernels/layout/arrow.ts";
import { MALFORMED, VIEW_BUFFER, VIEW_LENGTH, VIEW_OFFSET, VIEW_SIZE } from "../../kernels/layout/arrow.ts";
import { BYTES, COUNT_SIZE } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB, pieceSize, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import {
  type FlatFormat,
  type IndexFormat,
  type ListFormat,
  storageOfFormat,
  storedFormat,
  type UnionFormat,
  valueFormatOf,
  type WideFormat,
} from "./array-format.ts";
import {
  type ArrayPiece,
  type FlatArray,
  importColumn,
  isFlatArray,
  measureStrings,
} from "./import-values.ts";
import {
  type BufferId,
  flatArrayInPool,
  type ImportScratch,
  type InputArray,
  readValidity,
} from "./input-array.ts";
import { checkText, NO_BUFFER, readOffset } from "./locate-arrays.ts";
import { malformedColumn, tooManyDigits } from "./message.ts";

/** Where an import works. Plain data, so a job can take it. */
export interface ImportSpace {
  /** By id: the batch that holds each dictionary. */
  readonly dictionaries: ReadonlyMap<number, number>;
  readonly scratch: ImportScratch;
  readonly staging: Extent;
}

/** Some rows of an array. */
export interface ArrayRows<Array extends InputArray = InputArray> {
  readonly array: Array;
  readonly start: number;
  readonly rows: number;
}

/** Asks for fewer rows, or else a larger staging area. */
export class StagingFull extends Error {
  /** What the area must hold at least. */
  readonly bytes: number;
  readonly pieceBytes: number;

  constructor(bytes: number, pieceBytes: number) {
    super("The staging area is full.");
    this.bytes = bytes;
    this.pieceBytes = pieceBytes;
  }
}

/**
 * A stack in which rows of an array become a batch of one column. A nested array's children go first, just the
 * rows that it uses, and are then encoded into it. So no array has to be in memory as a whole.
 */
export class StagingStack {
  readonly machine: Machine;
  top: number;

  readonly #space: ImportSpace;

  constructor(machine: Machine, space: ImportSpace) {
    this.machine = machine;
    this.top = space.staging.address;
    this.#space = space;
  }

  get room(): number {
    return this.#space.staging.address + this.#space.staging.size - this.top;
  }

  take(bytes: number): number {
    this.require(bytes);
    this.top += pieceSize(bytes);
    return this.top - pieceSize(bytes);
  }

  /** Drops all that was taken from `mark` on but this batch, which moves down to there. */
  keepOnly(batch: number, mark: number): number {
    const bytes = bytesOf(this.machine, batch);
    if (batch !== mark) this.machine.kernels.copyBytes(mark, batch, bytes);
    this.top = mark + pieceSize(bytes);
    return mark;
  }

  /** Brings in the rows' part of a buffer that has `width` bytes for each. */
  load({ array, start, rows }: ArrayRows, buffer: BufferId, width: number): number {
    const address = this.take(rows * width);
    array.read(buffer, start * width, rows * width, address);
    return address;
  }

  /** 0 if none of the rows can be null. */
  loadValidity({ array, start, rows }: ArrayRows): number {
    return (
      array.nullCount && readValidity(this.machine, array, start, rows, this.take(bitmapBytes(rows) + 2))
    );
  }

  /** The rows must fit in the scratch. */
  pieceOf(part: ArrayRows<FlatArray>, dictionaries = this.#space.dictionaries): ArrayPiece {
    const { format } = part.array;
    const dictionary = format.kind === "indices" ? (dictionaries.get(format.dictionaryId) ?? 0) : 0;
    return { ...part, dictionary, scratch: this.#space.scratch };
  }

  flatBatch({ array, start, rows }: ArrayRows<FlatArray>, dictionaries = this.#space.dictionaries): number {
    const storage = storageOfFormat(array.format);
    this.require(batchBytesFor([storage], rows));
    const step = this.#space.scratch.rows;
    const pieces: ArrayPiece[] = [];
    for (let row = 0; row < rows; row += step) {
      pieces.push(
        this.pieceOf({ array, start: start + row, rows: Math.min(step, rows - row) }, dictionaries),
      );
    }
    const stringBytes = storage === BYTES ? total(pieces, (piece) => measureStrings(this.machine, piece)) : 0;
    return this.#batch(batchBytesFor([storage], rows, stringBytes), rows, (builder) =>
      importColumn(this.machine, builder, storage, pieces),
    );
  }

  /** A batch of values that take at most `bytes`. `fill` writes them, and their offsets but the first. */
  bytesBatch(
    rows: number,
    bits: number,
    bytes: number,
    fill: (offsets: number, values: number) => void,
  ): number {
    const { machine } = this;
    return this.#batch(batchBytesFor([BYTES], rows, bytes), rows, (builder) => {
      const validity =
        bits && machine.kernels.countSetBits(bits, rows) < rows ? builder.take(bitmapBytes(rows)) : 0;
      if (validity) machine.kernels.copyBytes(validity, bits, bitmapBytes(rows));
      const offsets = builder.take((rows + 1) * OFFSET_BYTES);
      machine.setU32(offsets, 0);
      fill(offsets, builder.next);
      return { validity, offsets, values: builder.take(offsetAt(machine, offsets, rows)) };
    });
  }

  #batch(size: number, rows: number, build: (builder: BatchBuilder) => ColumnBuffers): number {
    const address = this.take(size);
    const builder = new BatchBuilder(this.machine, { address, size }, 1);
    builder.setColumn(0, build(builder));
    builder.finish(rows);
    return address;
  }

  require(bytes: number): void {
    const missing = pieceSize(bytes) - this.room;
    if (missing > 0) throw new StagingFull(this.#space.staging.size + missing, bytes);
  }
}

type StageChild = (part: ArrayRows) => number;

const NO_ROW = 2 ** 32 - 1;
const BYTE_VALUES = 256;

/** Stages a child's rows and fills in its entry. `first` is what its parent's offsets call the first of them. */
function addChild(
  { machine }: StagingStack,
  entry: number,
  part: ArrayRows,
  first: number,
  stage: StageChild,
): void {
  const { format } = part.array;
  const width = widthOf(storageOfFormat(format));
  machine.setU32(entry + layout.CHILD_BATCH, stage(part));
  machine.setU32(entry + layout.CHILD_WIDTH, width);
  machine.setU32(
    entry + layout.CHILD_PREFIX,
    width > 0 || "children" in valueFormatOf(format) ? 0 : COUNT_SIZE,
  );
  machine.setU32(entry + layout.CHILD_FIRST, first);
}

function encode(
  staging: StagingStack,
  rows: number,
  validity: number,
  kernel: (toOffsets: number, toBytes: number) => number,
): number {
  return staging.bytesBatch(rows, validity, kernel(0, 0), kernel);
}

/** The rows' offsets, which count from the child's row `base`. */
function loadLists(
  staging: StagingStack,
  part: ArrayRows,
  format: ListFormat,
): { offsets: number; sizes: number; width: number; base: number } {
  if (format.kind === "fixedList") {
    // Every item takes a byte at least, so lists that pass this have offsets of 32 bits.
    staging.require(part.rows * format.size);
    const offsets = staging.take((part.rows + 1) * OFFSET_BYTES);
    staging.machine.kernels.fillEvenOffsets(offsets, format.size, part.rows);
    return { offsets, sizes: 0, width: OFFSET_BYTES, base: part.start * format.size };
  }
  const { width } = format;
  const sizes = format.kind === "listView" ? staging.load(part, "values", width) : 0;
  const offsets = staging.load({ ...part, rows: part.rows + (sizes ? 0 : 1) }, "offsets", width);
  return { offsets, sizes, width, base: 0 };
}

function stageLists(staging: StagingStack, part: ArrayRows, format: ListFormat, stage: StageChild): number {
  const { machine } = staging;
  const { kernels, view } = machine;
  const { array, rows } = part;
  const [items] = array.children;
  const validity = staging.loadValidity(part);
  const { offsets, sizes, width, base } = loadLists(staging, part, format);
  const range = staging.take(2 * Float64Array.BYTES_PER_ELEMENT);
  // apache-arrow's builders leave out the items of fixed-size lists that are null and come last.
  const itemCount = format.kind === "fixedList" ? rows * format.size : items.rows;
  if (!kernels.findListRange(range, offsets, sizes, width, validity, rows, itemCount)) {
    throw malformedColumn(array.name, "has a list that goes backwards or lies outside its items");
  }
  const [first, end] = [view.getFloat64(range, true), view.getFloat64(range + 8, true)];
  const child = staging.take(layout.CHILD_SIZE);
  addChild(staging, child, { array: items, start: base + first, rows: end - first }, first, stage);
  if (format.kind === "map") {
    const hasNullEntry = readColumn(machine, machine.getU32(child + layout.CHILD_BATCH), 0).validity !== 0;
    if (hasNullEntry || items.children[0]?.nullCount > 0)
      throw malformedColumn(array.name, "has a map with a null key");
  }
  return encode(staging, rows, validity, (toOffsets, toBytes) =>
    kernels.encodeArrowLists(toOffsets, toBytes, child, validity, rows, offsets, sizes, width),
  );
}

function stageStructs(staging: StagingStack, part: ArrayRows, stage: StageChild): number {
  const { array, rows } = part;
  const count = array.children.length;
  const validity = staging.loadValidity(part);
  const children = staging.take(count * layout.CHILD_SIZE);
  for (const [index, child] of array.children.entries()) {
    addChild(staging, children + index * layout.CHILD_SIZE, { ...part, array: child }, 0, stage);
  }
  return encode(staging, rows, validity, (toOffsets, toBytes) =>
    staging.machine.kernels.encodeArrowStructs(toOffsets, toBytes, children, validity, rows, count),
  );
}

function stageUnions(staging: StagingStack, part: ArrayRows, format: UnionFormat, stage: StageChild): number {
  const { machine } = staging;
  const { array, start, rows } = part;
  const validity = staging.loadValidity(part);
  const choices = staging.load(part, "values", 1);
  const offsets = format.isDense ? staging.load(part, "offsets", OFFSET_BYTES) : 0;
  const childOfId = staging.take(BYTE_VALUES);
  const children = staging.take(format.typeIds.length * layout.CHILD_SIZE);
  machine.kernels.fillBytes(childOfId, layout.NO_CHILD, BYTE_VALUES);
  for (const [index, id] of format.typeIds.entries()) {
    machine.view.setUint8(childOfId + id, index);
    machine.setU32(children + index * layout.CHILD_SIZE + layout.CHILD_FIRST, NO_ROW);
    machine.setU32(children + index * layout.CHILD_SIZE + layout.CHILD_END, 0);
  }
  if (!machine.kernels.resolveUnionChoices(choices, childOfId, children, validity, rows, offsets)) {
    throw malformedColumn(array.name, "has a union with an unknown type id or a negative offset");
  }
  for (const [index, child] of array.children.entries()) {
    const entry = children + index * layout.CHILD_SIZE;
    const end = machine.getU32(entry + layout.CHILD_END);
    const first = Math.min(machine.getU32(entry + layout.CHILD_FIRST), end);
    addChild(
      staging,
      entry,
      { array: child, start: (offsets ? 0 : start) + first, rows: end - first },
      first,
      stage,
    );
  }
  return encode(staging, rows, validity, (toOffsets, toBytes) =>
    machine.kernels.encodeArrowUnions(toOffsets, toBytes, children, validity, rows, choices, offsets),
  );
}

const WINDOW_BYTES = 256 * KiB;
/** A window that gave fewer strings was not worth reading. */
const LEAST_STRINGS_PER_WINDOW = 16;
/** After such a window, this many strings are read one by one. */
const SINGLE_READS = 1024;

function outsideBuffers(name: string): Error {
  return malformedColumn(name, "has a view that lies outside its buffers");
}

/** Views may point anywhere. Mostly they point near each other, so the data is read a window at a time. */
function copyLongStrings(
  staging: StagingStack,
  { array, rows }: ArrayRows,
  views: number,
  offsets: number,
  values: number,
): void {
  const { machine, top: window } = staging;
  const { kernels } = machine;
  const room = Math.min(staging.room, WINDOW_BYTES);
  let singleReads = 0;
  for (
    let row = kernels.nextLongView(views, 0, rows);
    row < rows;
    row = kernels.nextLongView(views, row + 1, rows)
  ) {
    const view = views + row * VIEW_SIZE;
    const length = machine.getU32(view + VIEW_LENGTH);
    const buffer = machine.getU32(view + VIEW_BUFFER);
    const offset = machine.getU32(view + VIEW_OFFSET);
    const bufferBytes = array.data.at(buffer)?.length ?? 0;
    if (offset + length > bufferBytes) throw outsideBuffers(array.name);
    if (length > room || singleReads-- > 0) {
      array.read(buffer, offset, length, values + offsetAt(machine, offsets, row));
      continue;
    }
    const start = bufferBytes <= room ? 0 : offset;
    const size = Math.min(room, bufferBytes - start);
    array.read(buffer, start, size, window);
    const rowOffset = offsets + row * OFFSET_BYTES;
    const copied = kernels.copyViewsFrom(rowOffset, values, view, rows - row, buffer, window, start, size);
    singleReads = copied < LEAST_STRINGS_PER_WINDOW ? SINGLE_READS : 0;
  }
}

function stageViews(staging: StagingStack, part: ArrayRows, isText: boolean): number {
  const { machine } = staging;
  const { array, rows } = part;
  const validity = staging.loadValidity(part);
  const views = staging.load(part, "values", VIEW_SIZE);
  const bytes = machine.kernels.measureViews(views, validity, rows);
  if (
    bytes === MALFORMED ||
    (rows === 1 && bytes > VIEW_SIZE && !array.data.some(({ length }) => length >= bytes))
  ) {
    throw outsideBuffers(array.name);
  }
  return staging.bytesBatch(rows, validity, bytes, (offsets, values) => {
    machine.kernels.placeViews(offsets, values, views, rows);
    copyLongStrings(staging, part, views, offsets, values);
    if (isText) checkText(machine, array, { rows, validity }, { offsets, width: OFFSET_BYTES, values });
  });
}

const INDEX_BYTES = 4;

/** The rows as they now lie in the staging area, at `values`. */
function converted(
  { machine }: StagingStack,
  { array, rows }: ArrayRows,
  format: FlatFormat & { width: number },
  { validity, values }: { validity: number; values: number },
): ArrayRows<FlatArray> {
  const buffers = {
    validity: { offset: validity, length: validity && bitmapBytes(rows) },
    offsets: NO_BUFFER,
    values: { offset: values, length: rows * format.width },
  };
  return { array: flatArrayInPool(machine, array.name, format, rows, buffers), start: 0, rows };
}

function stageDecimals(
  staging: StagingStack,
  part: ArrayRows,
  { width, fitWidth, storage, range }: WideFormat,
): number {
  const toWidth = widthOf(storage) || WIDE_DECIMAL_BYTES;
  const validity = staging.loadValidity(part);
  const from = staging.load(part, "values", width);
  const values = staging.take(part.rows * toWidth);
  if (!staging.machine.kernels.resizeIntegers(values, toWidth, from, width, fitWidth, validity, part.rows)) {
    throw tooManyDigits(part.array.name);
  }
  return staging.flatBatch(
    converted(staging, part, { kind: "fixed", width: toWidth, storage, range }, { validity, values }),
  );
}

/** The number of the run that a row is in. */
function findRun(staging: StagingStack, ends: InputArray, width: number, row: number): number {
  const end = staging.take(width);
  let [low, high] = [0, ends.rows];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    ends.read("values", middle * width, width, end);
    if (readOffset(staging.machine.view, end, width) > row) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The values of the runs serve as a dictionary. */
function stageRuns(staging: StagingStack, part: ArrayRows): number {
  const { array, start, rows } = part;
  const [ends, runValues] = array.children;
  const width = widthOf(storageOfFormat(ends.format));
  const first = findRun(staging, ends, width, start);
  const most = Math.min(rows, ends.rows - first);
  const loaded = staging.load({ array: ends, start: first, rows: most }, "values", width);
  const indices = staging.take(rows * INDEX_BYTES);
  const runs = staging.machine.kernels.expandRunEnds(indices, loaded, width, most, start, rows);
  if (runs === 0 || ends.nullCount > 0)
    throw malformedColumn(array.name, "has runs that do not cover its rows in order");
  const entries = stageArray(staging, { array: runValues, start: first, rows: runs });
  const format: IndexFormat = {
    kind: "indices",
    width: INDEX_BYTES,
    signed: false,
    dictionaryId: 0,
    entries: runValues.format,
  };
  return staging.flatBatch(
    converted(staging, part, format, { validity: 0, values: indices }),
    new Map([[0, entries]]),
  );
}

function decode(staging: StagingStack, part: ArrayRows): number {
  const { array, rows } = part;
  const { format } = array;
  if (rows === 0) {
    return staging.flatBatch({ ...part, array: { ...array, format: storedFormat(storageOfFormat(format)) } });
  }
  if (isFlatArray(array)) return staging.flatBatch({ ...part, array });
  const stage = (child: ArrayRows): number => stageArray(staging, child);
  switch (format.kind) {
    case "wide":
      return stageDecimals(staging, part, format);
    case "views":
      return stageViews(staging, part, format.isText);
    case "union":
      return stageUnions(staging, part, format, stage);
    case "list":
    case "listView":
    case "fixedList":
    case "map":
      return stageLists(staging, part, format, stage);
    case "struct":
      return stageStructs(staging, part, stage);
    default:
      return stageRuns(staging, part);
  }
}

/** Reads and checks the rows, and leaves them on top of the staging area as a batch of one column. */
export function stageArray(staging: StagingStack, part: ArrayRows): number {
  const { array, start, rows } = part;
  if (rows > 0 && start + rows > array.rows)
    throw malformedColumn(array.name, "refers to rows past the end of a child");
  const mark = staging.top;
  return staging.keepOnly(decode(staging, part), mark);
}
