import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { zlib } from "../../codecs/node-zlib.ts";
import { zstdCompress } from "../../codecs/zstd.ts";

export type Compression = "snappy" | "zstd" | "gzip" | "none";

export interface Compressor {
  readonly compression: Compression;
  /** The address of `SNAPPY_TABLE_BYTES` of scratch. */
  readonly table: number;
}

const ZSTD_LEVEL = 3;

/** No codec makes more of `bytes`, or writes further. */
export function mostCompressedBytes(bytes: number): number {
  return bytes + Math.ceil(bytes / 64) + 96;
}

function gzip(machine: Machine, from: Extent, to: number): number {
  const packed = zlib().gzipSync(machine.bytes(from.address, from.size));
  machine.bytes(to, mostCompressedBytes(from.size)).set(packed);
  return packed.length;
}

function zstd(machine: Machine, from: Extent, to: number): number {
  const length = zstdCompress(
    machine,
    from,
    { address: to, size: mostCompressedBytes(from.size) },
    ZSTD_LEVEL,
  );
  if (length === undefined) throw new SpillwayError("INTERNAL", "zstd could not compress a page.");
  return length;
}

/** Returns the bytes written. */
export function compress(
  machine: Machine,
  { compression, table }: Compressor,
  from: Extent,
  to: number,
): number {
  switch (compression) {
    case "snappy":
      return machine.kernels.snappyCompress(to, from.address, from.size, table);
    case "zstd":
      return zstd(machine, from, to);
    case "gzip":
      return gzip(machine, from, to);
    case "none":
      machine.kernels.copyBytes(to, from.address, from.size);
      return from.size;
  }
}
