// Decodes the metadata of IPC messages, with every position checked, and finds a batch's arrays where they lie in
// the pool.

import { writeColumn, writeHeader } from "../../columns/batch.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { IpcColumn } from "./array-format.ts";
import { checkBatch, type DictionarySizes, type LocatedBatch, locateMessage } from "./locate-arrays.ts";
import {
  type BatchMessage,
  CODECS,
  type Codec,
  damagedMetadata,
  type FieldNode,
  getInt64,
  HEADER_TYPE,
  MARKER_BYTES,
  MalformedIpc,
  METADATA_V4,
  METADATA_V5,
  type Message,
  type MessageFrame,
  PAIR_BYTES,
  PREFIX_BYTES,
  readFrame,
  type Span,
} from "./message.ts";

/** A table in a flatbuffer, read with every position checked. Fields go by their number in the schema. */
export class FlatTable {
  readonly #view: DataView;
  readonly #start: number;
  readonly #end: number;
  readonly #table: number;
  readonly #vtable: number;
  readonly #vtableBytes: number;

  /** The flatbuffer lies from `start` to `end`, and the offset of the table at `pointer`: by default, the root's. */
  constructor(view: DataView, start: number, end: number, pointer = start) {
    this.#view = view;
    this.#start = start;
    this.#end = end;
    this.#table = this.#follow(pointer);
    this.#vtable = this.#table - view.getInt32(this.#table, true);
    this.#vtableBytes = view.getUint16(this.#checked(this.#vtable, 2), true);
    this.#checked(this.#vtable, this.#vtableBytes);
  }

  has(field: number): boolean {
    return this.#find(field, 0) !== 0;
  }

  uint8(field: number): number {
    const at = this.#find(field, 1);
    return at && this.#view.getUint8(at);
  }

  int16(field: number): number {
    const at = this.#find(field, 2);
    return at && this.#view.getInt16(at, true);
  }

  int64(field: number): number {
    const at = this.#find(field, 8);
    return at && getInt64(this.#view, at);
  }

  table(field: number): FlatTable {
    const at = this.#find(field, 4);
    if (at === 0) throw damagedMetadata();
    return new FlatTable(this.#view, this.#start, this.#end, at);
  }

  /** A vector of structs or numbers. An absent one is empty. */
  vector<Item>(field: number, itemBytes: number, read: (view: DataView, at: number) => Item): Item[] {
    const pointer = this.#find(field, 4);
    if (pointer === 0) return [];
    const vector = this.#follow(pointer);
    const length = this.#view.getUint32(vector, true);
    const first = this.#checked(vector + 4, length * itemBytes);
    const items = new Array<Item>(length);
    for (let index = 0; index < length; index++) items[index] = read(this.#view, first + index * itemBytes);
    return items;
  }

  tables(field: number): FlatTable[] {
    return this.vector(field, 4, (view, at) => new FlatTable(view, this.#start, this.#end, at));
  }

  /** Whether a string field holds this ASCII text. */
  hasText(field: number, text: string): boolean {
    const pointer = this.#find(field, 4);
    if (pointer === 0 || this.#view.getUint32(this.#follow(pointer), true) !== text.length) return false;
    return String.fromCharCode(...this.vector(field, 1, (view, at) => view.getUint8(at))) === text;
  }

  /** 0 for a field that is absent. */
  #find(field: number, bytes: number): number {
    const slot = 4 + 2 * field;
    const offset = slot + 2 <= this.#vtableBytes ? this.#view.getUint16(this.#vtable + slot, true) : 0;
    return offset && this.#checked(this.#table + offset, bytes);
  }

  #follow(pointer: number): number {
    return this.#checked(pointer + this.#view.getUint32(this.#checked(pointer, 4), true), 4);
  }

  #checked(at: number, bytes: number): number {
    if (at < this.#start || at + bytes > this.#end) throw damagedMetadata();
    return at;
  }
}

// The numbers of the fields in Message.fbs.
const MESSAGE = { version: 0, headerType: 1, header: 2, bodyLength: 3, customMetadata: 4 };
const RECORD_BATCH = { length: 0, nodes: 1, buffers: 2, compression: 3, variadicBufferCounts: 4 };
const DICTIONARY_BATCH = { id: 0, data: 1, isDelta: 2 };
const BODY_COMPRESSION = { codec: 0, method: 1 };
const KEY_VALUE = { key: 0, value: 1 };

/** How Arrow 0.17, the first to write Feather files as IPC, named its codec. */
const EARLY_COMPRESSION = "ARROW:experimental_compression";

function asCount(value: number): number {
  if (value < 0 || value > Number.MAX_SAFE_INTEGER) throw damagedMetadata();
  return value;
}

function readCount(view: DataView, at: number): number {
  return asCount(getInt64(view, at));
}

function readNode(view: DataView, at: number): FieldNode {
  return { rows: getInt64(view, at), nullCount: getInt64(view, at + 8) };
}

function readSpan(view: DataView, at: number): Span {
  return { offset: getInt64(view, at), length: getInt64(view, at + 8) };
}

function known(codec: Codec | undefined): Codec {
  if (codec === undefined) throw new MalformedIpc("its batches are compressed in a way that is not known");
  return codec;
}

function readCodec(message: FlatTable, batch: FlatTable): Codec | undefined {
  if (batch.has(RECORD_BATCH.compression)) {
    const compression = batch.table(RECORD_BATCH.compression);
    const isByBuffer = compression.uint8(BODY_COMPRESSION.method) === 0;
    return known(isByBuffer ? CODECS.at(compression.uint8(BODY_COMPRESSION.codec)) : undefined);
  }
  if (message.int16(MESSAGE.version) !== METADATA_V4) return undefined;
  const pair = message
    .tables(MESSAGE.customMetadata)
    .find((table) => table.hasText(KEY_VALUE.key, EARLY_COMPRESSION));
  return (
    pair &&
    known(
      CODECS.find((codec) =>
        [codec, codec.toUpperCase()].some((name) => pair.hasText(KEY_VALUE.value, name)),
      ),
    )
  );
}

function readBatch(
  message: FlatTable,
  batch: FlatTable,
  bodyBytes: number,
  dictionary: BatchMessage["dictionary"],
): BatchMessage {
  return {
    kind: "batch",
    rows: asCount(batch.int64(RECORD_BATCH.length)),
    nodes: batch.vector(RECORD_BATCH.nodes, PAIR_BYTES, readNode),
    buffers: batch.vector(RECORD_BATCH.buffers, PAIR_BYTES, readSpan),
    bodyBytes,
    dictionary,
    variadicCounts: batch.vector(RECORD_BATCH.variadicBufferCounts, 8, readCount),
    codec: readCodec(message, batch),
  };
}

export function checkVersion(version: number): void {
  if (version !== METADATA_V4 && version !== METADATA_V5) {
    throw new MalformedIpc(`a message has metadata version ${version + 1}, and only 4 and 5 can be read`);
  }
}

/** Decodes the metadata of the message at `at`, whose whole head must be there. */
export function decodeMessage(view: DataView, at: number, frame: MessageFrame): Message {
  const message = new FlatTable(view, at + frame.prefixBytes, at + frame.headBytes);
  checkVersion(message.int16(MESSAGE.version));
  const bodyBytes = asCount(message.int64(MESSAGE.bodyLength));
  const header = message.table(MESSAGE.header);
  switch (message.uint8(MESSAGE.headerType)) {
    case HEADER_TYPE.schema:
      return { kind: "schema", bodyBytes };
    case HEADER_TYPE.recordBatch:
      return readBatch(message, header, bodyBytes, undefined);
    case HEADER_TYPE.dictionaryBatch:
      return readBatch(message, header.table(DICTIONARY_BATCH.data), bodyBytes, {
        id: header.int64(DICTIONARY_BATCH.id),
        isDelta: header.uint8(DICTIONARY_BATCH.isDelta) !== 0,
      });
    default:
      throw new MalformedIpc("a message is neither a schema, a dictionary nor a record batch");
  }
}

export type DecodedMessage =
  /** Call again once at least `bytes` of the message are there. */
  | { readonly kind: "incomplete"; readonly bytes: number }
  /** The next message starts `bytes` further on. */
  | { readonly kind: "end"; readonly bytes: number }
  | DecodedBatch;

interface DecodedBatch extends LocatedBatch {
  readonly kind: "batch";
  readonly bytes: number;
  readonly body: number;
}

interface DecoderOptions {
  /** Turn it off only for what is trusted, or is checked later, as a compressed batch must be. */
  readonly validate?: boolean;
  /** For reading from the middle of a stream: the dictionaries that came before. */
  readonly dictionarySizes?: DictionarySizes;
}

/**
 * Decodes the messages that follow a stream's schema, where they lie in the pool. It copies nothing: the
 * arrays that it gives point into the input.
 */
export class IpcDecoder {
  readonly #machine: Machine;
  readonly #columns: readonly IpcColumn[];
  readonly #validate: boolean;
  readonly #dictionarySizes: Map<number, number>;

  constructor(
    machine: Machine,
    columns: readonly IpcColumn[],
    { validate = true, dictionarySizes }: DecoderOptions = {},
  ) {
    this.#machine = machine;
    this.#columns = columns;
    this.#validate = validate;
    this.#dictionarySizes = new Map(dictionarySizes);
  }

  /** Decodes the message at `address`. The bytes `available` there may stop anywhere, in it or after it. */
  decode(address: number, available: number): DecodedMessage {
    const { view } = this.#machine;
    const frame = readFrame(view, address, available);
    if (frame === undefined)
      return { kind: "incomplete", bytes: available < MARKER_BYTES ? MARKER_BYTES : PREFIX_BYTES };
    if (frame.endsStream) return { kind: "end", bytes: frame.headBytes };
    if (available < frame.headBytes) return { kind: "incomplete", bytes: frame.headBytes };
    const message = decodeMessage(view, address, frame);
    const bytes = frame.headBytes + message.bodyBytes;
    if (available < bytes) return { kind: "incomplete", bytes };

    const { batch, arrays } = locateMessage(message, this.#columns);
    const body = address + frame.headBytes;
    if (this.#validate && batch.codec === undefined)
      checkBatch(this.#machine, batch, arrays, body, this.#dictionarySizes);
    if (batch.dictionary) {
      const { id, isDelta } = batch.dictionary;
      this.#dictionarySizes.set(id, batch.rows + (isDelta ? (this.#dictionarySizes.get(id) ?? 0) : 0));
    }
    return { kind: "batch", bytes, body, batch, arrays };
  }
}

/**
 * Makes a pool batch of a body that was written from one, and copies nothing. The header goes to `batch`,
 * below the body: the message's own head always has room for it.
 */
export function pointBatchAtBody(machine: Machine, batch: number, decoded: DecodedBatch): void {
  const { batch: message, arrays, body } = decoded;
  let columnCount = 0;
  for (const array of arrays) {
    if (array === undefined) continue;
    writeColumn(machine, batch, columnCount++, {
      validity: array.nullCount > 0 ? body + array.validity.offset : 0,
      offsets: array.format.kind === "offsets" ? body + array.offsets.offset : 0,
      values: body + array.values.offset,
    });
  }
  writeHeader(machine, batch, { rows: message.rows, columnCount, bytes: body + message.bodyBytes - batch });
}
