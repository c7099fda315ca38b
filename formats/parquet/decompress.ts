import { MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { BROTLI, type Decoder, GZIP, HADOOP_LZ4, LZ4, SNAPPY, ZSTD } from "../codecs/decoders.ts";
import { zlib } from "../codecs/node-zlib.ts";
import { decodeInto } from "../codecs/zlib-output.ts";
import { zstdDecompressBytes } from "../codecs/zstd.ts";
import { nativeZstd } from "../codecs/zstd-native.ts";
import { Codec } from "./enums.ts";

export const DECODERS: Record<number, Decoder | undefined> = {
  [Codec.snappy]: SNAPPY,
  [Codec.gzip]: GZIP,
  [Codec.brotli]: BROTLI,
  [Codec.lz4]: HADOOP_LZ4,
  [Codec.zstd]: ZSTD,
  [Codec.lz4Raw]: LZ4,
};

/**
 * node:zlib is faster at Brotli and zstd, whose pages of the usual sizes are held whole anyway. It makes its
 * output outside the pool, so it gets no larger ones.
 */
export function suitsZlib(codec: number, pageBytes: number): boolean {
  return (
    pageBytes <= 4 * MiB && (codec === Codec.brotli || (codec === Codec.zstd && nativeZstd() !== undefined))
  );
}

/** For bytes that need not lie in the pool, and so not for LZ4. False unless `from` fills `to` exactly. */
export function decompressBytes(machine: Machine, codec: number, from: Uint8Array, to: Uint8Array): boolean {
  if (codec === Codec.zstd) return zstdDecompressBytes(machine, from, to) === to.length;
  if (codec !== Codec.gzip && codec !== Codec.brotli) return false;
  const decode = codec === Codec.gzip ? zlib().unzipSync : zlib().brotliDecompressSync;
  return decodeInto(to, (limits) => decode(from, limits)) === to.length;
}
