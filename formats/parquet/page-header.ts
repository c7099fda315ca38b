// Reads the header that precedes each page.

import { MiB } from "../../memory/sizes.ts";
import type { FileBytes } from "../file-bytes.ts";
import { DATA_PAGE, DATA_PAGE_V2, Encoding, PAGE_HEADER, PageType } from "./metadata.ts";
import type { Levels } from "./schema.ts";
import { asCount, asStruct, keysOf, parseStruct } from "./thrift.ts";

const USUAL_HEADER_BYTES = 256;
/** A header holds the page's least and greatest values, and so can be long. */
const MAX_HEADER_BYTES = 16 * MiB;

const PAGE = keysOf(PAGE_HEADER);
/** A dictionary page has its count and its encoding where these are. */
const V1 = keysOf(DATA_PAGE);
const V2 = keysOf(DATA_PAGE_V2);

export interface PageHeader {
  readonly type: number;
  /** The body's place in the file. */
  readonly start: number;
  readonly end: number;
  readonly uncompressedBytes: number;
  readonly checksum: number | undefined;
  /** Rows, or a dictionary's entries. */
  readonly count: number;
  readonly encoding: number;
  /** In version 2 the levels come first, and are never compressed. In version 1 their `bytes` are 0. */
  readonly levels: Record<keyof Levels, { readonly encoding: number; readonly bytes: number }>;
  readonly isCompressed: boolean;
}

export function levelBytesOf({ levels }: PageHeader): number {
  return levels.repetition.bytes + levels.definition.bytes;
}

/** `bytes` lie at `position` in the file. Undefined if the header is malformed or cut short. */
export function parsePageHeader(bytes: Uint8Array, position: number): PageHeader | undefined {
  const parsed = parseStruct(bytes);
  if (parsed === undefined) return undefined;
  const page = parsed.struct;
  const type = asCount(page[PAGE.type]);
  const isV2 = type === PageType.dataV2;
  const details = asStruct(
    page[isV2 ? PAGE.dataV2 : type === PageType.dictionary ? PAGE.dictionary : PAGE.data],
  );
  const checksum = page[PAGE.checksum];
  const start = position + parsed.length;
  const levels = (encoding: unknown, bytes: unknown): PageHeader["levels"][keyof Levels] =>
    isV2 ? { encoding: Encoding.rle, bytes: asCount(bytes) } : { encoding: asCount(encoding), bytes: 0 };
  return {
    type,
    start,
    end: start + asCount(page[PAGE.storedBytes]),
    uncompressedBytes: asCount(page[PAGE.uncompressedBytes]),
    checksum: typeof checksum === "number" ? checksum >>> 0 : undefined,
    count: asCount(details[isV2 ? V2.count : V1.count]),
    encoding: asCount(details[isV2 ? V2.encoding : V1.encoding]),
    levels: {
      definition: levels(details[V1.definitionEncoding], details[V2.definitionBytes]),
      repetition: levels(details[V1.repetitionEncoding], details[V2.repetitionBytes]),
    },
    isCompressed: !isV2 || details[V2.isCompressed] !== false,
  };
}

/** Undefined unless a whole page lies between `position` and `end`. */
export function readPageHeader(file: FileBytes, position: number, end: number): PageHeader | undefined {
  for (let length = USUAL_HEADER_BYTES; length <= MAX_HEADER_BYTES; length *= 16) {
    const bytes = Buffer.allocUnsafe(Math.min(length, end - position));
    file.read(bytes, position);
    const header = parsePageHeader(bytes, position);
    if (header) {
      const holdsLevels =
        levelBytesOf(header) <= Math.min(header.end - header.start, header.uncompressedBytes);
      return header.end <= end && holdsLevels ? header : undefined;
    }
    if (bytes.length < length) break;
  }
  return undefined;
}
