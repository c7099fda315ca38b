import { MiB } from "../../memory/sizes.ts";
import { Encoding, PageType } from "./enums.ts";
import { type ParquetFile, readAt } from "./file.ts";
import type { Levels } from "./schema.ts";
import { DATA_PAGE, DATA_PAGE_V2, DICTIONARY_PAGE, PAGE_HEADER } from "./structs.ts";
import { asCount, type Named, named, parseStruct } from "./thrift.ts";

const USUAL_HEADER_BYTES = 256;
/** A header holds the page's least and greatest values, and so can be long. */
const MAX_HEADER_BYTES = 16 * MiB;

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

/** What the header of any kind of page may say of its contents. */
type Details = Named<typeof DATA_PAGE & typeof DATA_PAGE_V2>;

function detailsOf(type: number, page: Named<typeof PAGE_HEADER>): Details {
  if (type === PageType.dictionary) return named(DICTIONARY_PAGE, page.dictionary);
  return type === PageType.dataV2 ? named(DATA_PAGE_V2, page.dataV2) : named(DATA_PAGE, page.data);
}

/** `bytes` lie at `position` in the file. Undefined if the header is malformed or cut short. */
export function parsePageHeader(bytes: Uint8Array, position: number): PageHeader | undefined {
  const parsed = parseStruct(bytes);
  if (parsed === undefined) return undefined;
  const page = named(PAGE_HEADER, parsed.struct);
  const type = asCount(page.type);
  const details = detailsOf(type, page);
  const start = position + parsed.length;
  const levels = (encoding: unknown, bytes: unknown): PageHeader["levels"][keyof Levels] =>
    type === PageType.dataV2
      ? { encoding: Encoding.rle, bytes: asCount(bytes) }
      : { encoding: asCount(encoding), bytes: 0 };
  return {
    type,
    start,
    end: start + asCount(page.storedBytes),
    uncompressedBytes: asCount(page.uncompressedBytes),
    checksum: typeof page.checksum === "number" ? page.checksum >>> 0 : undefined,
    count: asCount(details.count),
    encoding: asCount(details.encoding),
    levels: {
      definition: levels(details.definitionEncoding, details.definitionBytes),
      repetition: levels(details.repetitionEncoding, details.repetitionBytes),
    },
    isCompressed: details.isCompressed !== false,
  };
}

/** Undefined unless a whole page lies between `position` and `end`. */
export function readPageHeader(file: ParquetFile, position: number, end: number): PageHeader | undefined {
  for (let length = USUAL_HEADER_BYTES; length <= MAX_HEADER_BYTES; length *= 16) {
    const bytes = Buffer.allocUnsafe(Math.min(length, end - position));
    readAt(file, bytes, position);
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
