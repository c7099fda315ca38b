import { leafBufferBytes, scratchBytes } from "../../../formats/parquet/buffer-sizes.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import type { Shortage } from "../../../formats/parquet/interruption.ts";
import type { LeafChunk } from "../../../formats/parquet/leaf-chunk.ts";
import { assemblyBytes } from "../../../formats/parquet/nested-rows.ts";
import { BUFFER_KINDS, bufferIndex, SCRATCH_BYTES } from "../../../formats/parquet/workspace.ts";
import type { Outlook } from "../../../memory/claim.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import type { Need } from "../../../runtime/task.ts";
import type { ScanPlan } from "./plan.ts";

/** The next row group's pages are likely to be a little larger than those that caused a shortage. */
export const HEADROOM = 1 + 1 / 16;
/** The place in `CursorBuffers` of the scratch that all leaves share. */
const SCRATCH = 0;

interface ChunkNeeds {
  /** All that they depend on besides the chunk. */
  readonly reading: string;
  readonly scratch: number;
  /** In the order of `BUFFER_KINDS`. */
  readonly buffers: readonly number[];
}

/** Lasts for as long as a footer keeps the chunk. */
const knownNeeds = new WeakMap<Chunk, ChunkNeeds>();

function needsOf(leaf: LeafChunk, leafCount: number): ChunkNeeds {
  const { chunk, format, codes } = leaf;
  const reading = `${leafCount} ${format.storage} ${codes?.length}`;
  const known = knownNeeds.get(chunk);
  if (known?.reading === reading) return known;
  const wanted = leafBufferBytes(leaf, leafCount);
  const buffers = BUFFER_KINDS.map((kind) => wanted[kind]);
  const needs = { reading, scratch: scratchBytes(chunk), buffers };
  knownNeeds.set(chunk, needs);
  return needs;
}

/** The sizes of a task's buffers that serve every row group. Those that it can do without have 0. */
export class CursorSizes {
  readonly bytes: number[];
  readonly purposes: readonly string[];
  /** What the pages that outgrew these sizes are a sign of. */
  outlook: Outlook = { valueBytes: 0 };

  private constructor(bytes: number[], purposes: readonly string[]) {
    this.bytes = bytes;
    this.purposes = purposes;
  }

  static of({ label, formats, nestings, leaves, groups }: ScanPlan): CursorSizes {
    const purposes = [
      `a compressed page of ${label}`,
      ...formats.flatMap(({ name }) =>
        BUFFER_KINDS.map(() => `a page, dictionary or value of column "${name}" in ${label}`),
      ),
    ];
    const bytes = purposes.map((_, index) => (index === SCRATCH ? SCRATCH_BYTES : 0));
    for (const [place, leafIn] of leaves.entries()) {
      const first = bufferIndex(place, BUFFER_KINDS[0]);
      for (const group of groups) {
        const needs = needsOf(leafIn(group.index), leaves.length);
        bytes[SCRATCH] = Math.max(bytes[SCRATCH], needs.scratch);
        for (let kind = 0; kind < needs.buffers.length; kind++)
          bytes[first + kind] = Math.max(bytes[first + kind], needs.buffers[kind]);
      }
    }
    bytes[SCRATCH] += total(nestings, (root) => (root ? assemblyBytes(root) : 0));
    return new CursorSizes(
      bytes.map((size) => size && blockSize(size)),
      purposes,
    );
  }

  get totalBytes(): number {
    return total(this.bytes, (bytes) => bytes);
  }

  get largestPurpose(): string {
    return this.purposes[this.bytes.indexOf(this.bytes.reduce((a, b) => Math.max(a, b)))];
  }

  /** Without the scratch that all leaves share. */
  get leafBytes(): number {
    return this.totalBytes - this.bytes[SCRATCH];
  }

  /** For the leaves from `start` up to `end` alone. */
  part(start: number, end: number): CursorSizes {
    const [from, to] = [start, end].map((leaf) => bufferIndex(leaf, BUFFER_KINDS[0]));
    const kept = <Item>(items: readonly Item[]): Item[] => [items[SCRATCH], ...items.slice(from, to)];
    const part = new CursorSizes(kept(this.bytes), kept(this.purposes));
    part.outlook = this.outlook;
    return part;
  }

  /** Gives what a task must reserve. */
  grow({ buffer, bytes, outlook }: Shortage): Need {
    this.outlook = outlook ?? { valueBytes: this.outlook.valueBytes };
    this.bytes[buffer] = Math.max(this.bytes[buffer], blockSize(bytes * HEADROOM));
    return { bytes: this.bytes[buffer], purpose: this.purposes[buffer], outlook: this.outlook };
  }
}
