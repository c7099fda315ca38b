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
