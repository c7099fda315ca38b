import { nodesOf } from "../../../columns/type-tree.ts";
import type { Metadata, Schema } from "../../../columns/types.ts";
import { total } from "../../../memory/sizes.ts";
import { importLazily } from "../../../runtime/import-lazily.ts";
import { ARROW_SCHEMA_KEY } from "../arrow-hints.ts";
import { Codec, Encoding, PageType } from "../enums.ts";
import {
  COLUMN_CHUNK,
  COLUMN_METADATA,
  COLUMN_ORDER,
  FILE_METADATA,
  KEY_VALUE,
  PAGE_COUNT,
  ROW_GROUP,
} from "../structs.ts";
import type { Compression } from "./compression.ts";
import type { DataPage } from "./data-page.ts";
import type { Page } from "./page.ts";
import type { FileSchema, Leaf } from "./schema.ts";
import { binary, type Encoded, emptyStruct, i32, i64, list, struct } from "./thrift.ts";

export const MAGIC: Uint8Array = Buffer.from("PAR1");
const FORMAT_VERSION = 1;
/** Some readers trust statistics only from a writer that names itself in this form. */
const CREATED_BY = "spillway version 0.1.0";

/** One leaf's pages in one row group. */
export interface Chunk {
  readonly leaf: Leaf;
  readonly dictionary: Page | undefined;
  readonly pages: readonly DataPage[];
  readonly statistics: Encoded;
}

/** In the file's order. */
export function pagesOf({ dictionary, pages }: Chunk): readonly Page[] {
  return dictionary ? [dictionary, ...pages] : pages;
}

function storedBytes(chunk: Chunk): number {
  return total(pagesOf(chunk), ({ size }) => size);
}

function uncompressedBytes(chunk: Chunk): number {
  return total(pagesOf(chunk), (page) => page.uncompressedBytes);
}

function encodeChunk(chunk: Chunk, compression: Compression, position: number): Encoded {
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
  chunks: readonly Chunk[],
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
