// What parquet.thrift defines, as far as it is read or written: the members of its enums, and the numbers of its
// fields.

import { SpillwayError } from "../../errors/spillway-error.ts";

export const PhysicalType = {
  boolean: 0,
  int32: 1,
  int64: 2,
  int96: 3,
  float: 4,
  double: 5,
  byteArray: 6,
  fixedLengthByteArray: 7,
} as const;

/** The annotations from before logical types, which older readers go by. */
// biome-ignore format: a list of words
export const ConvertedType = {
  utf8: 0, map: 1, mapKeyValue: 2, list: 3, enum: 4, decimal: 5, date: 6,
  timeMillis: 7, timeMicros: 8, timestampMillis: 9, timestampMicros: 10,
  uint8: 11, uint16: 12, uint32: 13, uint64: 14, int8: 15, int16: 16, int32: 17, int64: 18,
  json: 19, bson: 20, interval: 21,
} as const;

export const Repetition = { required: 0, optional: 1, repeated: 2 } as const;
export const PageType = { data: 0, dictionary: 2, dataV2: 3 } as const;
export const Codec = { none: 0, snappy: 1, gzip: 2, brotli: 4, lz4: 5, zstd: 6, lz4Raw: 7 } as const;

export const Encoding = {
  plain: 0,
  plainDictionary: 2,
  rle: 3,
  bitPacked: 4,
  deltaBinaryPacked: 5,
  deltaLengthByteArray: 6,
  deltaByteArray: 7,
  rleDictionary: 8,
  byteStreamSplit: 9,
} as const;

export const ENCODINGS: readonly number[] = Object.values(Encoding);

const CODEC_NAMES = ["no codec", "Snappy", "gzip", "LZO", "Brotli", "LZ4", "zstd", "LZ4"];

const ENCODING_NAMES: Record<number, string> = {
  [Encoding.plain]: "PLAIN",
  [Encoding.rle]: "RLE",
  [Encoding.bitPacked]: "BIT_PACKED",
  [Encoding.deltaBinaryPacked]: "DELTA_BINARY_PACKED",
  [Encoding.deltaLengthByteArray]: "DELTA_LENGTH_BYTE_ARRAY",
  [Encoding.deltaByteArray]: "DELTA_BYTE_ARRAY",
  [Encoding.byteStreamSplit]: "BYTE_STREAM_SPLIT",
};

export function codecName(codec: number): string {
  return CODEC_NAMES[codec] ?? `codec ${codec}`;
}

export function encodingName(encoding: number): string {
  return ENCODING_NAMES[encoding] ?? `number ${encoding}`;
}

export function usesDictionary(encoding: number): boolean {
  return encoding === Encoding.plainDictionary || encoding === Encoding.rleDictionary;
}

// The fields of parquet.thrift's structs and unions that are read or written, with their numbers.

/** In ascending order, which is the order that they are written in. */
export type FieldNumbers = Readonly<Record<string, number>>;

export const FILE_METADATA = {
  version: 1,
  schema: 2,
  rows: 3,
  rowGroups: 4,
  keyValues: 5,
  createdBy: 6,
  columnOrders: 7,
};
export const KEY_VALUE = { key: 1, value: 2 };
export const COLUMN_ORDER = { byType: 1, totalOrder: 2 };

export const SCHEMA_ELEMENT = {
  physicalType: 1,
  typeLength: 2,
  repetition: 3,
  name: 4,
  childCount: 5,
  convertedType: 6,
  scale: 7,
  precision: 8,
  logicalType: 10,
};
export const LOGICAL_TYPE = {
  string: 1,
  map: 2,
  list: 3,
  enum: 4,
  decimal: 5,
  date: 6,
  time: 7,
  timestamp: 8,
  integer: 10,
  null: 11,
  json: 12,
  bson: 13,
  uuid: 14,
  float16: 15,
  variant: 16,
  geometry: 17,
  geography: 18,
};
export const VARIANT_TYPE = { version: 1 };
/** Of geography too. */
export const GEOMETRY_TYPE = { crs: 1, edges: 2 };
export const DECIMAL_TYPE = { scale: 1, precision: 2 };
export const INTEGER_TYPE = { bits: 1, signed: 2 };
/** Of timestamps too. */
export const TIME_TYPE = { isUtc: 1, unit: 2 };
export const TIME_UNIT = { ms: 1, us: 2, ns: 3 };

export const ROW_GROUP = { chunks: 1, uncompressedBytes: 2, rows: 3, start: 5, storedBytes: 6 };
export const COLUMN_CHUNK = { filePath: 1, fileOffset: 2, metadata: 3, encryption: 8 };
export const COLUMN_METADATA = {
  physicalType: 1,
  encodings: 2,
  path: 3,
  codec: 4,
  count: 5,
  uncompressedBytes: 6,
  storedBytes: 7,
  dataStart: 9,
  dictionaryStart: 11,
  statistics: 12,
  pageCounts: 13,
};
export const PAGE_COUNT = { type: 1, encoding: 2, count: 3 };
export const STATISTICS = {
  deprecatedGreatest: 1,
  deprecatedLeast: 2,
  nulls: 3,
  distinct: 4,
  greatest: 5,
  least: 6,
  isGreatestExact: 7,
  isLeastExact: 8,
  nans: 9,
};

export const PAGE_HEADER = {
  type: 1,
  uncompressedBytes: 2,
  storedBytes: 3,
  checksum: 4,
  data: 5,
  dictionary: 7,
  dataV2: 8,
};
export const DATA_PAGE = { count: 1, encoding: 2, definitionEncoding: 3, repetitionEncoding: 4 };
export const DICTIONARY_PAGE = { count: 1, encoding: 2 };
export const DATA_PAGE_V2 = {
  count: 1,
  encoding: 4,
  definitionBytes: 5,
  repetitionBytes: 6,
  isCompressed: 7,
};

export function unreadable(path: string, problem: string, cause?: unknown): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}.`,
    cause ? { cause } : undefined,
  );
}

export function damaged(path: string, problem: string): SpillwayError {
  return unreadable(path, `${problem}. The file is damaged: write or fetch it again`);
}

/** Of the length that precedes a plain string, and a page's runs of levels or booleans. */
export const LENGTH_PREFIX_BYTES = 4;

/** The bits that Parquet packs a level or an index into, when none is above `highest`. */
export function bitWidth(highest: number): number {
  return 32 - Math.clz32(highest);
}
