import { FlatTable } from "./flat-table.ts";
import type { Frame } from "./framing.ts";
import { getInt64 } from "./int64.ts";
import { damagedMetadata, MalformedIpc } from "./malformed.ts";
import {
  type BatchMessage,
  CODECS,
  type Codec,
  type FieldNode,
  HEADER_TYPE,
  METADATA_V4,
  METADATA_V5,
  type Message,
  PAIR_BYTES,
  type Span,
} from "./message.ts";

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
export function decodeMessage(view: DataView, at: number, frame: Frame): Message {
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
