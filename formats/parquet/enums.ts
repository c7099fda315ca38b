// The members of parquet.thrift's enums that are read or written.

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
