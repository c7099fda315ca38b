// Compresses a page's body, and puts its header before it.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { pieceSize } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { zlib } from "../../codecs/zlib.ts";
import { zstdCompress } from "../../codecs/zstd.ts";
import { PAGE_HEADER } from "../metadata.ts";
import { i32, type StructFields, struct } from "./thrift.ts";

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
function compress(machine: Machine, { compression, table }: Compressor, from: Extent, to: number): number {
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

const MOST_HEADER_BYTES = 40;

/** A header and a compressed body, as they go into the file. */
export interface EncodedPage extends Extent {
  /** With the header. */
  readonly uncompressedBytes: number;
}

/** The room in which `writePage` can make a page of such a body. */
export function pageRoom(bodyBytes: number): number {
  return pieceSize(MOST_HEADER_BYTES + mostCompressedBytes(bodyBytes));
}

/** @param header all but the sizes and the checksum */
export function writePage(
  machine: Machine,
  compressor: Compressor,
  header: StructFields<typeof PAGE_HEADER>,
  body: Extent,
  room: number,
): EncodedPage {
  const start = room + MOST_HEADER_BYTES;
  const storedBytes = compress(machine, compressor, body, start);
  const { bytes } = struct(PAGE_HEADER, {
    uncompressedBytes: i32(body.size),
    storedBytes: i32(storedBytes),
    checksum: i32(zlib().crc32(machine.bytes(start, storedBytes)) | 0),
    ...header,
  });
  const address = start - bytes.length;
  machine.bytes(address, bytes.length).set(bytes);
  return { address, size: bytes.length + storedBytes, uncompressedBytes: bytes.length + body.size };
}
