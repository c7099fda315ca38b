// Encodes a file's footer: an entry for each row group, with the statistics of its column chunks.

import { nodesOf } from "../../../columns/type-tree.ts";
import type { Metadata, Schema } from "../../../columns/types.ts";
import * as layout from "../../../kernels/layout/parquet.ts";
import { total } from "../../../memory/sizes.ts";
import { importLazily } from "../../../runtime/import-lazily.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { pastPrefix } from "../file-footer.ts";
import {
  COLUMN_CHUNK,
  COLUMN_METADATA,
  COLUMN_ORDER,
  Codec,
  Encoding,
  FILE_METADATA,
  KEY_VALUE,
  PAGE_COUNT,
  PageType,
  ROW_GROUP,
  STATISTICS,
} from "../metadata.ts";
import { ARROW_SCHEMA_KEY } from "../schema.ts";
import type { DataPage } from "./data-page.ts";
import type { Compression, EncodedPage } from "./page.ts";
import type { FileSchema, WrittenLeaf } from "./schema.ts";
import { binary, bool, type Encoded, emptyStruct, i32, i64, list, struct } from "./thrift.ts";

export const MAGIC: Uint8Array = Buffer.from("PAR1");
const FORMAT_VERSION = 1;
/** Some readers trust statistics only from a writer that names itself in this form. */
const CREATED_BY = "spillway version 0.1.0";

/** One leaf's pages in one row group. */
export interface WrittenChunk {
  readonly leaf: WrittenLeaf;
  readonly dictionary: EncodedPage | undefined;
  readonly pages: readonly DataPage[];
  readonly statistics: Encoded;
}

/** In the file's order. */
export function pagesOf({ dictionary, pages }: WrittenChunk): readonly EncodedPage[] {
  return dictionary ? [dictionary, ...pages] : pages;
}

function storedBytes(chunk: WrittenChunk): number {
  return total(pagesOf(chunk), ({ size }) => size);
}

function uncompressedBytes(chunk: WrittenChunk): number {
  return total(pagesOf(chunk), (page) => page.uncompressedBytes);
}

function encodeChunk(chunk: WrittenChunk, compression: Compression, position: number): Encoded {
  const { leaf, dictionary, pages } = chunk;
  const coded = total(pages, (page) => Number(page.usesDictionary));
  const pageCounts = [
    { type: PageType.dictionary, encoding: Encoding.plain, count: dictionary ? 1 : 0 },
    { type: PageType.data, encoding: Encoding.rleDictionary, count: coded },
    { type: PageType.data, encoding: Encoding.plain, count: pages.length - coded },
  ].filter(({ count }) => count > 0);
  const encodings = new Set([Encoding.rle, ...pageCounts.map(({ encoding }) => encoding)]);
  const metadata = struct(COLUMN_METADATA, {
    physicalType: i32(leaf.format.physical),
    encodings: list([...encodings].map(i32)),
    path: list(leaf.path.map(binary)),
    codec: i32(Codec[compression]),
    count: i64(total(pages, ({ levels }) => levels)),
    uncompressedBytes: i64(uncompressedBytes(chunk)),
    storedBytes: i64(storedBytes(chunk)),
    dataStart: i64(position + (dictionary?.size ?? 0)),
    dictionaryStart: dictionary && i64(position),
    statistics: chunk.statistics,
    pageCounts: list(
      pageCounts.map(({ type, encoding, count }) =>
        struct(PAGE_COUNT, { type: i32(type), encoding: i32(encoding), count: i32(count) }),
      ),
    ),
  });
  return struct(COLUMN_CHUNK, { fileOffset: i64(0), metadata });
}

/** The footer's entry for chunks that lie one after another from `start`. */
export function encodeRowGroup(
  chunks: readonly WrittenChunk[],
  compression: Compression,
  rows: number,
  start: number,
): Encoded {
  let end = start;
  const columns = chunks.map((chunk) => {
    const position = end;
    end += storedBytes(chunk);
    return encodeChunk(chunk, compression, position);
  });
  const { type, bytes } = struct(ROW_GROUP, {
    chunks: list(columns),
    uncompressedBytes: i64(total(chunks, uncompressedBytes)),
    rows: i64(rows),
    start: i64(start),
    storedBytes: i64(end - start),
  });
  // A small Buffer would keep alive the whole slab that it was cut from.
  return { type, bytes: new Uint8Array(bytes) };
}

/** Arrow's readers restore from its schema what Parquet's types leave out: durations, and the names of zones. */
export async function keyValuesFor(
  schema: Schema,
  metadata: Metadata = new Map(),
): Promise<Encoded | undefined> {
  const isLost = schema
    .flatMap(nodesOf)
    .some(({ type }) => type.kind === "duration" || (type.kind === "timestamp" && type.timezone));
  const pairs = new Map(metadata);
  if (isLost) {
    const { encodeSchema } = await importLazily(() => import("../../arrow/encode-schema.ts"));
    pairs.set(ARROW_SCHEMA_KEY, Buffer.from(encodeSchema(schema, "standard", metadata)).toString("base64"));
  }
  if (pairs.size === 0) return undefined;
  return list(
    [...pairs].map(([key, value]) => struct(KEY_VALUE, { key: binary(key), value: binary(value) })),
  );
}

/** All that follows the last row group. */
export function encodeFooter(
  { elements, leaves }: FileSchema,
  content: { rows: number; groups: readonly Encoded[]; keyValues: Encoded | undefined },
): Uint8Array[] {
  const orderOfType = struct(COLUMN_ORDER, { byType: emptyStruct() });
  const { bytes } = struct(FILE_METADATA, {
    version: i32(FORMAT_VERSION),
    schema: list(elements),
    rows: i64(content.rows),
    rowGroups: list(content.groups),
    keyValues: content.keyValues,
    createdBy: binary(CREATED_BY),
    columnOrders: list(leaves.flat().map(() => orderOfType)),
  });
  const length = Buffer.alloc(4);
  length.writeUInt32LE(bytes.length);
  return [bytes, length, MAGIC];
}

const MOST_BOUND_BYTES = layout.BOUND_KEPT_BYTES - 1;
const LAST_CODE_POINT = 0x10ffff;
const SURROGATES = { first: 0xd800, after: 0xe000 };
const SIGN_BIT = 0x80;

function readBound(machine: Machine, bound: number): Buffer {
  return Buffer.from(machine.bytes(bound + layout.BOUND_VALUE, machine.getU32(bound)));
}

/** A prefix is a lower bound. That of a text ends between characters. */
function shorten(value: Buffer, isText: boolean): Buffer {
  let length = MOST_BOUND_BYTES;
  while (isText && (value[length] & 0xc0) === 0x80) length--;
  return value.subarray(0, length);
}

/** As `pastPrefix`, but what it gives is text too. */
function textPastPrefix(prefix: Buffer): Buffer | undefined {
  const points = Array.from(prefix.toString(), (character) => character.codePointAt(0) ?? 0);
  const last = points.findLastIndex((point) => point < LAST_CODE_POINT);
  if (last < 0) return undefined;
  const next = points[last] + 1 === SURROGATES.first ? SURROGATES.after : points[last] + 1;
  return Buffer.from(String.fromCodePoint(...points.slice(0, last), next));
}

/** Either zero may stand for both, so the least is written as -0 and the greatest as +0. */
function signZero(float: Buffer, sign: number): void {
  const last = float.length - 1;
  if (float.every((byte, at) => byte === 0 || (at === last && byte === SIGN_BIT))) float[last] = sign;
}

/** Widens the first of these bounds to hold the others, and gives its address. */
export function uniteBounds(
  machine: Machine,
  { format }: WrittenLeaf,
  [united, ...others]: readonly number[],
): number {
  const isBytes = format.order === layout.ORDER_BYTES || format.order === layout.ORDER_SIGNED_BYTES;
  for (const bounds of others) {
    const state = machine.getU32(bounds + layout.BOUNDS_STATE);
    if (state === layout.BOUNDS_HAVE_NAN) machine.setU32(united + layout.BOUNDS_STATE, state);
    if (state !== layout.BOUNDS_KNOWN) continue;
    for (const bound of [bounds + layout.BOUNDS_LEAST, bounds + layout.BOUNDS_GREATEST]) {
      // With its length, a bound is a PLAIN value of any width.
      const [value, length] = [bound + layout.BOUND_VALUE, machine.getU32(bound)];
      const start = isBytes ? bound : value;
      machine.kernels.parquetWidenBounds(
        united,
        start,
        value + length - start,
        isBytes ? 0 : length,
        format.order,
      );
    }
  }
  return united;
}

/**
 * A chunk with a NaN gets no bounds. Readers that sort NaN above all numbers would otherwise skip the chunk
 * when they look for it.
 */
export function encodeStatistics(
  machine: Machine,
  leaf: WrittenLeaf,
  bounds: number,
  nullCount: number,
): Encoded {
  const nulls = i64(nullCount);
  if (machine.getU32(bounds + layout.BOUNDS_STATE) !== layout.BOUNDS_KNOWN)
    return struct(STATISTICS, { nulls });
  const least = readBound(machine, bounds + layout.BOUNDS_LEAST);
  const greatest = readBound(machine, bounds + layout.BOUNDS_GREATEST);
  if (leaf.format.order === layout.ORDER_FLOAT) {
    signZero(least, SIGN_BIT);
    signZero(greatest, 0);
  }
  const isExact = (bound: Buffer): boolean => bound.length <= MOST_BOUND_BYTES;
  const above = leaf.isText ? textPastPrefix : pastPrefix;
  const upper = isExact(greatest) ? greatest : above(shorten(greatest, leaf.isText));
  if (upper === undefined) return struct(STATISTICS, { nulls });
  return struct(STATISTICS, {
    nulls,
    greatest: binary(upper),
    least: binary(shorten(least, leaf.isText)),
    isGreatestExact: bool(isExact(greatest)),
    isLeastExact: bool(isExact(least)),
    nans: leaf.format.order === layout.ORDER_FLOAT ? i64(0) : undefined,
  });
}
