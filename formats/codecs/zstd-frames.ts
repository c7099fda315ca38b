import { ZSTD_BLOCK_BYTES } from "../../kernels/layout/codecs.ts";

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
