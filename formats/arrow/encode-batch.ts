// Writes the head of a record batch's message.
//
// The flatbuffer always has one shape, so that its size is known before the body is built: the root's offset, a
// Message, perhaps a DictionaryBatch, a RecordBatch, the nodes and the buffers. Each table follows its vtable, which
// gives its own size, the table's, and the place of each field in the table.

import { arrowBuffersOf, type ExportedArray } from "../../columns/arrow-layout.ts";
import { nodesOf } from "../../columns/type-tree.ts";
import type { Schema } from "../../columns/types.ts";
import {
  type BatchMessage,
  HEADER_TYPE,
  IPC_ALIGNMENT,
  METADATA_V5,
  PAIR_BYTES,
  PREFIX_BYTES,
  padded,
  type Span,
  setInt64,
  viewOf,
  writePrefix,
} from "./message.ts";

const VTABLE_BYTES = 12;
const TABLE_BYTES = 20;
const MESSAGE = { version: 16, headerType: 18, header: 4, bodyLength: 8 };
const DICTIONARY_BATCH = { id: 8, data: 4, isDelta: 16 };
const RECORD_BATCH = { length: 8, nodes: 4, buffers: 16 };
const MESSAGE_FIELDS = Object.values(MESSAGE);
const DICTIONARY_BATCH_FIELDS = Object.values(DICTIONARY_BATCH);
const RECORD_BATCH_FIELDS = Object.values(RECORD_BATCH);

interface HeadShape {
  readonly nodes: number;
  readonly buffers: number;
  readonly isDictionary?: boolean;
  /** Zeros at the end of the head, which readers pass over. */
  readonly spareBytes?: number;
}

/** The size of a batch's prefix and metadata, and so where its body starts. */
export function batchHeadBytes({ nodes, buffers, isDictionary, spareBytes = 0 }: HeadShape): number {
  const tables = (isDictionary ? 3 : 2) * (VTABLE_BYTES + TABLE_BYTES);
  // The root's offset, two lengths, and the padding before the second.
  const words = 4 * 4;
  return padded(PREFIX_BYTES + words + tables + (nodes + buffers) * PAIR_BYTES + spareBytes);
}

function link(view: DataView, pointer: number, target: number): void {
  view.setUint32(pointer, target - pointer, true);
}

/** Starts a table after its vtable at `at`, and points `pointer` at it. */
function startTable(view: DataView, at: number, fields: readonly number[], pointer: number): number {
  const table = at + VTABLE_BYTES;
  view.setUint16(at, 4 + 2 * fields.length, true);
  view.setUint16(at + 2, TABLE_BYTES, true);
  for (let field = 0; field < fields.length; field++) view.setUint16(at + 4 + 2 * field, fields[field], true);
  view.setInt32(table, VTABLE_BYTES, true);
  link(view, pointer, table);
  return table;
}

function startVector(view: DataView, at: number, length: number, pointer: number): number {
  view.setUint32(at, length, true);
  link(view, pointer, at);
  return at + 4;
}

function writePair(view: DataView, at: number, first: number, second: number): number {
  setInt64(view, at, first);
  setInt64(view, at + 8, second);
  return at + PAIR_BYTES;
}

/** Writes every byte of the head of an uncompressed batch at `at`, and returns its size. */
export function writeBatchHead(view: DataView, at: number, batch: BatchMessage, spareBytes = 0): number {
  const { nodes, buffers, dictionary } = batch;
  const isDictionary = dictionary !== undefined;
  const headBytes = batchHeadBytes({
    nodes: nodes.length,
    buffers: buffers.length,
    isDictionary,
    spareBytes,
  });
  for (let word = 0; word < headBytes; word += 4) view.setUint32(at + word, 0);
  writePrefix(view, at, headBytes);

  const root = at + PREFIX_BYTES;
  let table = startTable(view, root + 4, MESSAGE_FIELDS, root);
  view.setInt16(table + MESSAGE.version, METADATA_V5, true);
  view.setUint8(table + MESSAGE.headerType, HEADER_TYPE[isDictionary ? "dictionaryBatch" : "recordBatch"]);
  setInt64(view, table + MESSAGE.bodyLength, batch.bodyBytes);
  let pointer = table + MESSAGE.header;
  if (isDictionary) {
    table = startTable(view, table + TABLE_BYTES, DICTIONARY_BATCH_FIELDS, pointer);
    setInt64(view, table + DICTIONARY_BATCH.id, dictionary.id);
    view.setUint8(table + DICTIONARY_BATCH.isDelta, Number(dictionary.isDelta));
    pointer = table + DICTIONARY_BATCH.data;
  }
  table = startTable(view, table + TABLE_BYTES, RECORD_BATCH_FIELDS, pointer);
  setInt64(view, table + RECORD_BATCH.length, batch.rows);

  let next = startVector(view, table + TABLE_BYTES, nodes.length, table + RECORD_BATCH.nodes);
  for (const { rows, nullCount } of nodes) next = writePair(view, next, rows, nullCount);
  next = startVector(view, next + 4, buffers.length, table + RECORD_BATCH.buffers);
  for (const { offset, length } of buffers) next = writePair(view, next, offset, length);
  return headBytes;
}

/** The size of the body, from a head that `writeBatchHead` wrote for a body below 4 GiB. */
export function bodyBytesOfOwnHead(view: DataView, at: number): number {
  return view.getUint32(at + PREFIX_BYTES + 4 + VTABLE_BYTES + MESSAGE.bodyLength, true);
}

const ZEROS = new Uint8Array(IPC_ALIGNMENT);

/** A record batch's message. The body is the arrays' own buffers and their padding, in order. */
export function exportBatch(
  schema: Schema,
  rows: number,
  arrays: readonly ExportedArray[],
): { head: Uint8Array; body: Uint8Array[]; bodyBytes: number } {
  const buffers: Span[] = [];
  const body: Uint8Array[] = [];
  let bodyBytes = 0;
  for (const [node, { type }] of schema.flatMap(nodesOf).entries()) {
    for (const name of arrowBuffersOf(type)) {
      const bytes = arrays[node][name];
      const padding = padded(bytes.length) - bytes.length;
      buffers.push({ offset: bodyBytes, length: bytes.length });
      if (bytes.length > 0) body.push(bytes);
      if (padding > 0) body.push(ZEROS.subarray(0, padding));
      bodyBytes += bytes.length + padding;
    }
  }
  const head = new Uint8Array(batchHeadBytes({ nodes: arrays.length, buffers: buffers.length }));
  writeBatchHead(viewOf(head), 0, { kind: "batch", rows, nodes: arrays, buffers, bodyBytes });
  return { head, body, bodyBytes };
}
