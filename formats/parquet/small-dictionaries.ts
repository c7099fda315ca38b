// Reads small dictionary pages while a query is planned, so that their columns can travel as codes.

import { isUtf8 } from "node:buffer";
import { DICTIONARY_LIMITS } from "../../columns/dictionary.ts";
import { KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { zlib } from "../codecs/zlib.ts";
import type { Decoding } from "../file-bytes.ts";
import type { Chunk } from "./chunk.ts";
import { Codec, LENGTH_PREFIX_BYTES, PageType } from "./metadata.ts";
import { decompressBytes } from "./page-body.ts";
import { parsePageHeader } from "./page-header.ts";

/** No dictionary within the limits has a larger page. */
export const SMALL_DICTIONARY_BYTES =
  DICTIONARY_LIMITS.totalBytes + LENGTH_PREFIX_BYTES * DICTIONARY_LIMITS.entries + KiB;

const LITERAL = 0;
const NEAR_COPY = 1;
const LONG_LITERAL = 60;

const LONGEST_LENGTH_BYTES = 5;

/** The uncompressed length that a stream begins with, or NaN. */
function statedSnappyLength(stream: Uint8Array): number {
  for (let at = 0, length = 0; at < Math.min(stream.length, LONGEST_LENGTH_BYTES); at++) {
    length += (stream[at] & 127) * 128 ** at;
    if (stream[at] < 128) return length;
  }
  return Number.NaN;
}

/**
 * For the few bytes that are read while a query is planned, when there is no pool for the kernel to work in.
 * False unless `from` is sound and fills `to` exactly.
 */
export function snappyDecompressBytes(from: Buffer, to: Uint8Array): boolean {
  if (statedSnappyLength(from) !== to.length) return false;
  let input = from.findIndex((byte) => byte < 128) + 1;
  let output = 0;
  while (input < from.length) {
    const tag = from[input++];
    const kind = tag & 3;
    const size = (tag >> 2) + 1;
    const trailerBytes = kind === LITERAL ? Math.max(size - LONG_LITERAL, 0) : 2 ** (kind - 1);
    if (input + trailerBytes > from.length) return false;
    const trailer = trailerBytes && from.readUIntLE(input, trailerBytes);
    input += trailerBytes;
    if (kind === LITERAL) {
      const length = trailerBytes ? trailer + 1 : size;
      if (input + length > from.length || output + length > to.length) return false;
      output += from.copy(to, output, input, input + length);
      input += length;
    } else {
      const end = output + (kind === NEAR_COPY ? ((tag >> 2) & 7) + 4 : size);
      const distance = kind === NEAR_COPY ? (tag >> 5) * 256 + trailer : trailer;
      if (distance === 0 || distance > output || end > to.length) return false;
      for (; output < end; output++) to[output] = to[output - distance];
    }
  }
  return output === to.length;
}

function decompress(machine: Machine, codec: number, stored: Buffer, length: number): Buffer | undefined {
  if (codec === Codec.none) return stored;
  const body = Buffer.allocUnsafe(length);
  const isSound =
    codec === Codec.snappy
      ? snappyDecompressBytes(stored, body)
      : decompressBytes(machine, codec, stored, body);
  return isSound ? body : undefined;
}

function splitEntries(body: Buffer, count: number, isText: boolean): string[] | undefined {
  const entries: string[] = [];
  for (let end = 0; entries.length < count; ) {
    const start = end + LENGTH_PREFIX_BYTES;
    if (start > body.length) return undefined;
    end = start + body.readUInt32LE(end);
    if (end > Math.min(body.length, start + DICTIONARY_LIMITS.entryBytes)) return undefined;
    if (isText && !isUtf8(body.subarray(start, end))) return undefined;
    entries.push(body.toString("latin1", start, end));
  }
  return entries;
}

/** The entries of the dictionary page that these bytes begin with. Unset if it is too large, or damaged. */
function readEntries(machine: Machine, bytes: Buffer, chunk: Chunk, isText: boolean): string[] | undefined {
  const page = parsePageHeader(bytes, 0);
  if (page?.type !== PageType.dictionary) return undefined;
  const isSmall = page.count <= DICTIONARY_LIMITS.entries && page.uncompressedBytes <= SMALL_DICTIONARY_BYTES;
  if (!(isSmall && page.end <= bytes.length)) return undefined;
  const stored = bytes.subarray(page.start, page.end);
  if (page.checksum !== undefined && page.checksum !== zlib().crc32(stored)) return undefined;
  const body = decompress(machine, chunk.codec, stored, page.uncompressedBytes);
  return body && splitEntries(body, page.count, isText);
}

/** A chunk's dictionary as one string, for `entriesIn`. False if it is too large, or damaged: the scan then says how. */
export function* readSmallDictionary(
  machine: Machine,
  chunk: Chunk,
  isText: boolean,
): Decoding<string | false> {
  const { start, dictionaryBytes } = chunk;
  if (dictionaryBytes === 0) return "";
  const entries = readEntries(machine, yield { start, end: start + dictionaryBytes }, chunk, isText);
  return entries?.map((entry) => String.fromCharCode(entry.length) + entry).join("") ?? false;
}

/** An entry has a character for each byte. */
export function entriesIn(dictionary: string): string[] {
  const entries: string[] = [];
  for (let at = 0; at < dictionary.length; at += 1 + dictionary.charCodeAt(at))
    entries.push(dictionary.slice(at + 1, at + 1 + dictionary.charCodeAt(at)));
  return entries;
}
