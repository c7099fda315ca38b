// Whole zstd frames, by node:zlib where it has zstd and by the package zstd-codec elsewhere. What is too long to be
// held whole goes to the kernel in decoders.ts.

import { ZSTD_BLOCK_BYTES } from "../../kernels/layout/codecs.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import { type Extension, extensionOf } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { decodeInto, moveOutput, SPARE_OUTPUT_BYTES, zlib } from "./zlib.ts";

// The framing of RFC 8878. Neither library can be trusted to notice a frame that is cut short.
const FRAME_MAGIC = 0xfd2fb528;
/** The low four bits may be anything. */
const SKIPPABLE_MAGIC = 0x184d2a50;
const SINGLE_SEGMENT = 0x20;
const HAS_CHECKSUM = 0x04;
const BLOCK_HEADER_BYTES = 3;
const REPEATED_BLOCK = 1;

interface ZstdFrame {
  readonly bytes: Uint8Array;
  /** Of its content; `Infinity` where it does not say. */
  readonly statedBytes: number;
  /** Exact where the frame states it. */
  readonly maxContentBytes: number;
}

/** Bytes past the end count as zeros. */
function littleEndian(bytes: Uint8Array, at: number, length: number): number {
  let value = 0;
  for (let byte = length - 1; byte >= 0; byte--) value = value * 256 + (bytes[at + byte] ?? 0);
  return value;
}

function firstFrame(bytes: Uint8Array): ZstdFrame | undefined {
  const descriptor = bytes[4];
  const single = (descriptor & SINGLE_SEGMENT) !== 0;
  const sizeAt = 5 + (single ? 0 : 1) + [0, 1, 2, 4][descriptor & 3];
  const sizeBytes = [single ? 1 : 0, 2, 4, 8][descriptor >> 6];
  const stated = sizeBytes ? littleEndian(bytes, sizeAt, sizeBytes) + (sizeBytes === 2 ? 256 : 0) : Infinity;

  let end = sizeAt + sizeBytes;
  let blocks = 0;
  for (let last = false; !last; blocks++) {
    if (!(end + BLOCK_HEADER_BYTES <= bytes.length)) return undefined;
    const header = littleEndian(bytes, end, BLOCK_HEADER_BYTES);
    last = (header & 1) === 1;
    end += BLOCK_HEADER_BYTES + (((header >> 1) & 3) === REPEATED_BLOCK ? 1 : header >> 3);
  }
  if (descriptor & HAS_CHECKSUM) end += 4;
  if (end > bytes.length) return undefined;

  return {
    bytes: bytes.subarray(0, end),
    statedBytes: stated,
    maxContentBytes: Math.min(stated, blocks * ZSTD_BLOCK_BYTES),
  };
}

/** The frames that hold data; undefined unless `bytes` is a series of whole frames. */
export function splitFrames(bytes: Uint8Array): ZstdFrame[] | undefined {
  const frames: ZstdFrame[] = [];
  let at = 0;
  while (at < bytes.length) {
    const magic = littleEndian(bytes, at, 4);
    if (magic - (magic % 16) === SKIPPABLE_MAGIC) {
      at += 8 + littleEndian(bytes, at + 4, 4);
      continue;
    }
    const frame = magic === FRAME_MAGIC ? firstFrame(bytes.subarray(at)) : undefined;
    if (frame === undefined) return undefined;
    frames.push(frame);
    at += frame.bytes.length;
  }
  return at > 0 && at === bytes.length ? frames : undefined;
}

/** One frame at a time. Each gives the bytes written, or undefined if `to` is too small or the frame damaged. */
export interface ZstdLibrary {
  compress(from: Uint8Array, to: Uint8Array, level: number): number | undefined;
  decompress(frame: ZstdFrame, to: Uint8Array): number | undefined;
}

/** What node:zlib gained in Node 22.15, and the types for Node 20 lack. */
interface ZstdZlib {
  readonly constants: { readonly ZSTD_c_compressionLevel: number; readonly ZSTD_d_windowLogMax: number };
  zstdCompressSync(input: Uint8Array, options: object): Uint8Array;
  zstdDecompressSync(input: Uint8Array, options: object): Uint8Array;
}

/** The format's largest window, which zlib refuses unless it is asked. */
const WINDOW_LOG_MAX = 31;

function libraryOf(zlib: ZstdZlib): ZstdLibrary {
  return {
    compress(from, to, level) {
      const params = { [zlib.constants.ZSTD_c_compressionLevel]: level };
      return moveOutput(
        zlib.zstdCompressSync(from, { params, chunkSize: from.length + SPARE_OUTPUT_BYTES }),
        to,
      );
    },
    decompress({ bytes, maxContentBytes }, to) {
      const params = { [zlib.constants.ZSTD_d_windowLogMax]: WINDOW_LOG_MAX };
      return decodeInto(to.subarray(0, maxContentBytes), (limits) =>
        zlib.zstdDecompressSync(bytes, { ...limits, params }),
      );
    },
  };
}

export function nativeZstd(): ZstdLibrary | undefined {
  const library: object = zlib();
  return "zstdCompressSync" in library ? libraryOf(library as ZstdZlib) : undefined;
}

const ZSTD: Extension<ZstdLibrary> = { name: "zstd" };

function libraryFor(machine: Machine): ZstdLibrary {
  return nativeZstd() ?? extensionOf(machine, ZSTD);
}

/** The compressor's tables lie outside the pool, and grow with the level and the frame. */
function frameBytesAt(level: number): number {
  return level <= 3 ? MiB : 256 * KiB;
}

/** Must come before the first job that uses zstd. */
export async function installZstd(scope: TaskScope): Promise<void> {
  if (nativeZstd()) return;
  const { source } = await importLazily(() => import("../../generated/zstd.ts"));
  scope.install({ name: ZSTD.name, source });
}

/** The bytes written, or undefined if they do not fit. A long input becomes several frames. */
export function zstdCompress(machine: Machine, from: Extent, to: Extent, level: number): number | undefined {
  const library = libraryFor(machine);
  let read = 0;
  let written = 0;
  do {
    const input = machine.bytes(from.address + read, Math.min(from.size - read, frameBytesAt(level)));
    const length = library.compress(input, machine.bytes(to.address + written, to.size - written), level);
    if (length === undefined) return undefined;
    read += input.length;
    written += length;
  } while (read < from.size);
  return written;
}

/**
 * For short frames, where there is no block for the state of a `Decoder`. Gives the bytes written, or undefined
 * if the input is damaged or cut short, or they do not fit.
 */
export function zstdDecompress(machine: Machine, from: Extent, to: Extent): number | undefined {
  return zstdDecompressBytes(
    machine,
    machine.bytes(from.address, from.size),
    machine.bytes(to.address, to.size),
  );
}

/** The same, for bytes that need not lie in the pool. */
export function zstdDecompressBytes(machine: Machine, from: Uint8Array, to: Uint8Array): number | undefined {
  const library = libraryFor(machine);
  const frames = splitFrames(from);
  if (frames === undefined) return undefined;
  let written = 0;
  for (const frame of frames) {
    const length = library.decompress(frame, to.subarray(written));
    if (length === undefined || (frame.statedBytes < Infinity && length !== frame.statedBytes))
      return undefined;
    written += length;
  }
  return written;
}
