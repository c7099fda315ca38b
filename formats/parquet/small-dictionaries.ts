// Reads small dictionary pages while a query is planned, so that their columns can travel as codes.

import { isUtf8 } from "node:buffer";
import { DICTIONARY_LIMITS } from "../../columns/dictionary.ts";
import { STREAM_SLACK } from "../../kernels/layout/codecs.ts";
import { type Arena, KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { withPlanningMemory } from "../../runtime/machine.ts";
import { decodeAll } from "../codecs/decoders.ts";
import { zlib } from "../codecs/zlib.ts";
import type { Decoding } from "../file-bytes.ts";
import type { Chunk } from "./chunk.ts";
import { Codec, LENGTH_PREFIX_BYTES, PageType } from "./metadata.ts";
import { DECODERS } from "./page-body.ts";
import { parsePageHeader } from "./page-header.ts";

/** No dictionary within the limits has a larger page. */
export const SMALL_DICTIONARY_BYTES =
  DICTIONARY_LIMITS.totalBytes + LENGTH_PREFIX_BYTES * DICTIONARY_LIMITS.entries + KiB;

/** Unset if it is damaged. */
function decompress(
  machine: Machine,
  arena: Arena,
  codec: number,
  stored: Buffer,
  length: number,
): Buffer | undefined {
  if (codec === Codec.none) return stored;
  const decoder = DECODERS[codec];
  if (decoder === undefined) return undefined;
  const [state, input, body] = [decoder.stateBytes, stored.length, length + STREAM_SLACK].map((size) =>
    arena.take(size),
  );
  machine.bytes(input, stored.length).set(stored);
  const written = decodeAll(
    machine,
    decoder,
    state,
    { address: input, size: stored.length },
    { address: body, size: length },
  );
  return written === length ? Buffer.from(machine.bytes(body, length)) : undefined;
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
function readEntries(bytes: Buffer, chunk: Chunk, isText: boolean): string[] | undefined {
  const page = parsePageHeader(bytes, 0);
  if (page?.type !== PageType.dictionary) return undefined;
  const isSmall = page.count <= DICTIONARY_LIMITS.entries && page.uncompressedBytes <= SMALL_DICTIONARY_BYTES;
  if (!(isSmall && page.end <= bytes.length)) return undefined;
  const stored = bytes.subarray(page.start, page.end);
  if (page.checksum !== undefined && page.checksum !== zlib().crc32(stored)) return undefined;
  const body = withPlanningMemory((machine, arena) =>
    decompress(machine, arena, chunk.codec, stored, page.uncompressedBytes),
  );
  return body && splitEntries(body, page.count, isText);
}

/** A chunk's dictionary as one string, for `entriesIn`. False if it is too large, or damaged: the scan then says how. */
export function* readSmallDictionary(chunk: Chunk, isText: boolean): Decoding<string | false> {
  const { start, dictionaryBytes } = chunk;
  if (dictionaryBytes === 0) return "";
  const entries = readEntries(yield { start, end: start + dictionaryBytes }, chunk, isText);
  return entries?.map((entry) => String.fromCharCode(entry.length) + entry).join("") ?? false;
}

/** An entry has a character for each byte. */
export function entriesIn(dictionary: string): string[] {
  const entries: string[] = [];
  for (let at = 0; at < dictionary.length; at += 1 + dictionary.charCodeAt(at))
    entries.push(dictionary.slice(at + 1, at + 1 + dictionary.charCodeAt(at)));
  return entries;
}
