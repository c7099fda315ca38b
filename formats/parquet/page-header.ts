// Reads the header that precedes each page.

import { MiB } from "../../memory/sizes.ts";
import type { FileBytes } from "../file-bytes.ts";
import { DATA_PAGE, DATA_PAGE_V2, DICTIONARY_PAGE, Encoding, PAGE_HEADER, PageType } from "./metadata.ts";
import type { Levels } from "./schema.ts";
import type { FieldUses } from "./thrift.ts";
import { fieldUses, ThriftCursor } from "./thrift.ts";

const USUAL_HEADER_BYTES = 256;
/** A header holds the page's least and greatest values, and so can be long. */
const MAX_HEADER_BYTES = 16 * MiB;

/** Where each of a header's numbers is put. */
const At = {
  type: 0,
  uncompressedBytes: 1,
  storedBytes: 2,
  checksum: 3,
  count: 4,
  encoding: 5,
  /** The encoding of the levels in version 1, and their bytes in version 2. */
  definition: 6,
  repetition: 7,
  isCompressed: 8,
  end: 9,
} as const;

/** Those of another type than the page's are skipped. */
function detailsOf(type: number, uses: Readonly<Record<number, FieldUses[number]>>): FieldUses[number] {
  const details = fieldUses(uses);
  return (cursor, numbers) =>
    numbers[At.type] === type || Number.isNaN(numbers[At.type])
      ? cursor.readFields(details, numbers)
      : cursor.skip();
}

const HEADER_USES = fieldUses({
  [PAGE_HEADER.type]: At.type,
  [PAGE_HEADER.uncompressedBytes]: At.uncompressedBytes,
  [PAGE_HEADER.storedBytes]: At.storedBytes,
  [PAGE_HEADER.checksum](cursor, numbers) {
    const checksum = cursor.value();
    if (typeof checksum === "number") numbers[At.checksum] = checksum >>> 0;
  },
  [PAGE_HEADER.data]: detailsOf(PageType.data, {
    [DATA_PAGE.count]: At.count,
    [DATA_PAGE.encoding]: At.encoding,
    [DATA_PAGE.definitionEncoding]: At.definition,
    [DATA_PAGE.repetitionEncoding]: At.repetition,
  }),
  [PAGE_HEADER.dictionary]: detailsOf(PageType.dictionary, {
    [DICTIONARY_PAGE.count]: At.count,
    [DICTIONARY_PAGE.encoding]: At.encoding,
  }),
  [PAGE_HEADER.dataV2]: detailsOf(PageType.dataV2, {
    [DATA_PAGE_V2.count]: At.count,
    [DATA_PAGE_V2.encoding]: At.encoding,
    [DATA_PAGE_V2.definitionBytes]: At.definition,
    [DATA_PAGE_V2.repetitionBytes]: At.repetition,
    [DATA_PAGE_V2.isCompressed](cursor, numbers) {
      numbers[At.isCompressed] = Number(cursor.value() !== false);
    },
  }),
});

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
  const cursor = new ThriftCursor(bytes);
  const numbers = new Array<number>(At.end).fill(Number.NaN);
  try {
    cursor.readFields(HEADER_USES, numbers);
  } catch {
    return undefined;
  }
  const start = position + cursor.offset;
  const levels = (number: number): PageHeader["levels"][keyof Levels] =>
    numbers[At.type] === PageType.dataV2
      ? { encoding: Encoding.rle, bytes: number }
      : { encoding: number, bytes: 0 };
  return {
    type: numbers[At.type],
    start,
    end: start + numbers[At.storedBytes],
    uncompressedBytes: numbers[At.uncompressedBytes],
    checksum: numbers[At.checksum] >= 0 ? numbers[At.checksum] : undefined,
    count: numbers[At.count],
    encoding: numbers[At.encoding],
    levels: { definition: levels(numbers[At.definition]), repetition: levels(numbers[At.repetition]) },
    isCompressed: numbers[At.isCompressed] !== 0,
  };
}

const usualBytes = new Uint8Array(USUAL_HEADER_BYTES);

/** Undefined unless a whole page lies between `position` and `end`. */
export function readPageHeader(file: FileBytes, position: number, end: number): PageHeader | undefined {
  for (let length = USUAL_HEADER_BYTES; length <= MAX_HEADER_BYTES; length *= 16) {
    const size = Math.min(length, end - position);
    const bytes = size === USUAL_HEADER_BYTES ? usualBytes : new Uint8Array(size);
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
