// LZ4's blocks and frames, each whole and in the pool: for spill files and Arrow. The package lz4js compresses, and
// a kernel decodes.

import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import { type Extension, extensionOf } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { CompressBlock } from "./lz4-compressor.ts";

const LZ4: Extension<CompressBlock> = { name: "lz4" };

/** Must come before the first job that compresses. Decoding is a kernel, and needs nothing. */
export async function installLz4(scope: TaskScope): Promise<void> {
  const { source } = await importLazily(() => import("../../generated/lz4.ts"));
  scope.install({ name: LZ4.name, source });
}

/** Writes one block. Gives its length, or undefined if it has no match or does not fit. */
export function lz4Compress(machine: Machine, from: Extent, to: Extent): number | undefined {
  const compress = extensionOf(machine, LZ4);
  const length = compress(machine.bytes(from.address, from.size), machine.bytes(to.address, to.size));
  // A typed array drops writes past its end, so a block that is too long has done no harm.
  return length > 0 && length <= to.size ? length : undefined;
}

/** The bytes written, or undefined if the block is damaged or cut short, or they do not fit. */
export function lz4Decompress(machine: Machine, from: Extent, to: Extent): number | undefined {
  const length = machine.kernels.lz4DecodeBlock(to.address, to.size, from.address, from.size);
  return length < 0 ? undefined : length;
}

const MAGIC = 0x184d2204;
/** The version, a reserved bit and the flag of a dictionary, which nothing here could supply. */
const FIXED_FLAGS = { mask: 0xc3, value: 0x40 };
const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const STORED = 2 ** 31;
const WORD_BYTES = 4;
const MOST_BYTES_PER_BYTE = 255;

interface FrameBlock extends Extent {
  readonly isStored: boolean;
}

/** One frame of the LZ4 frame format, whose blocks may refer to those before them. */
interface Lz4Frame {
  readonly blocks: readonly FrameBlock[];
  readonly hasBlockChecksums: boolean;
  readonly checksum: number | undefined;
  readonly statedBytes: number | undefined;
  readonly maxContentBytes: number;
}

/** Undefined unless `from` begins with a whole frame. */
export function readLz4Frame({ kernels, view }: Machine, from: Extent): Lz4Frame | undefined {
  const end = from.address + from.size;
  const descriptor = from.address + WORD_BYTES;
  if (descriptor + 2 > end || view.getUint32(from.address, true) !== MAGIC) return undefined;
  const flags = view.getUint8(descriptor);
  const descriptorBytes = flags & CONTENT_SIZE ? 10 : 2;
  const check = (kernels.xxHash32(descriptor, descriptorBytes) >> 8) & 0xff;
  let at = descriptor + descriptorBytes;
  if ((flags & FIXED_FLAGS.mask) !== FIXED_FLAGS.value || view.getUint8(at++) !== check) return undefined;

  const blocks: FrameBlock[] = [];
  const hasBlockChecksums = (flags & BLOCK_CHECKSUMS) !== 0;
  for (;;) {
    if (at + WORD_BYTES > end) return undefined;
    const header = view.getUint32(at, true);
    at += WORD_BYTES;
    if (header === 0) break;
    blocks.push({ address: at, size: header % STORED, isStored: header >= STORED });
    at += (header % STORED) + (hasBlockChecksums ? WORD_BYTES : 0);
  }
  const hasChecksum = (flags & CONTENT_CHECKSUM) !== 0;
  if (hasChecksum && at + WORD_BYTES > end) return undefined;
  const maxBlockBytes = 4 ** (4 + ((view.getUint8(descriptor + 1) >> 4) & 7));
  return {
    blocks,
    hasBlockChecksums,
    checksum: hasChecksum ? view.getInt32(at, true) : undefined,
    statedBytes: flags & CONTENT_SIZE ? Number(view.getBigUint64(descriptor + 2, true)) : undefined,
    maxContentBytes: total(blocks, ({ size, isStored }) =>
      isStored ? size : Math.min(size * MOST_BYTES_PER_BYTE, maxBlockBytes),
    ),
  };
}

/** The bytes written, or undefined if the frame is damaged or they do not fit. */
export function lz4DecompressFrame(machine: Machine, from: Extent, to: Extent): number | undefined {
  const { kernels, view } = machine;
  const frame = readLz4Frame(machine, from);
  if (frame === undefined) return undefined;
  let written = 0;
  for (const { address, size, isStored } of frame.blocks) {
    const [at, room] = [to.address + written, to.size - written];
    if (frame.hasBlockChecksums && kernels.xxHash32(address, size) !== view.getInt32(address + size, true)) {
      return undefined;
    }
    const length = isStored ? size : kernels.lz4DecodeLinkedBlock(to.address, at, room, address, size);
    if (length < 0 || length > room) return undefined;
    if (isStored) kernels.copyBytes(at, address, size);
    written += length;
  }
  const isIntact = frame.checksum === undefined || frame.checksum === kernels.xxHash32(to.address, written);
  return isIntact && written === (frame.statedBytes ?? written) ? written : undefined;
}
