import {
  type ArrayFormat,
  buffersOf,
  formatsIn,
  type IpcColumn,
  type SkippedFormat,
} from "./array-format.ts";
import { MalformedIpc } from "./malformed.ts";
import type { BatchMessage, Message, Span } from "./message.ts";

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
