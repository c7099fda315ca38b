import { pieceSize } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { zlib } from "../../codecs/node-zlib.ts";
import { PAGE_HEADER } from "../structs.ts";
import { type Compressor, compress, mostCompressedBytes } from "./compression.ts";
import { type Fields, i32, struct } from "./thrift.ts";

const MOST_HEADER_BYTES = 40;

/** A header and a compressed body, as they go into the file. */
export interface Page extends Extent {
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
  header: Fields<typeof PAGE_HEADER>,
  body: Extent,
  room: number,
): Page {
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
