// The codecs whose pages are decoded whole.

import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import { hadoopLz4Decompress, lz4Decompress } from "../codecs/lz4.ts";
import { zlib } from "../codecs/node-zlib.ts";
import { decodeInto } from "../codecs/zlib-output.ts";
import { zstdDecompressBytes } from "../codecs/zstd.ts";
import { Codec } from "./enums.ts";

export function isStreamed(codec: number): boolean {
  return codec === Codec.none || codec === Codec.snappy;
}

/** For bytes that need not lie in the pool, and so not for LZ4. False unless `from` fills `to` exactly. */
export function decompressBytes(machine: Machine, codec: number, from: Uint8Array, to: Uint8Array): boolean {
  if (codec === Codec.zstd) return zstdDecompressBytes(machine, from, to) === to.length;
  if (codec !== Codec.gzip && codec !== Codec.brotli) return false;
  const decode = codec === Codec.gzip ? zlib().unzipSync : zlib().brotliDecompressSync;
  return decodeInto(to, (limits) => decode(from, limits)) === to.length;
}

export function decompressPage(machine: Machine, codec: number, from: Extent, to: Extent): boolean {
  // Writers have meant either framing by the older of the two LZ4 codecs.
  if (codec === Codec.lz4 && hadoopLz4Decompress(machine, from, to) === to.size) return true;
  if (codec === Codec.lz4 || codec === Codec.lz4Raw) return lz4Decompress(machine, from, to) === to.size;
  return decompressBytes(
    machine,
    codec,
    machine.bytes(from.address, from.size),
    machine.bytes(to.address, to.size),
  );
}
