// The members of parquet.thrift's enums that the reader tells apart.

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
  0: "PLAIN",
  3: "RLE",
  4: "BIT_PACKED",
  5: "DELTA_BINARY_PACKED",
  6: "DELTA_LENGTH_BYTE_ARRAY",
  7: "DELTA_BYTE_ARRAY",
  9: "BYTE_STREAM_SPLIT",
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
