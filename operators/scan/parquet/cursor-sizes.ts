import { leafBufferBytes, oversizeBytes, scratchBytes } from "../../../formats/parquet/buffer-sizes.ts";
import type { Shortage } from "../../../formats/parquet/interruption.ts";
import { assemblyBytes } from "../../../formats/parquet/nested-rows.ts";
import { BUFFER_KINDS, bufferIndex, SCRATCH_BYTES } from "../../../formats/parquet/workspace.ts";
import type { Outlook } from "../../../memory/claim.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import type { Need } from "../../../runtime/task.ts";
import type { ScanPlan } from "./plan.ts";

/** The next row group's pages are likely to be a little larger than those that caused a shortage. */
const HEADROOM = 1 + 1 / 16;
/** The place in `LaneBuffers` of the scratch that all leaves share. */
const SCRATCH = 0;

/** The sizes of a lane's buffers that serve every row group. Those that it can do without have 0. */
export class LaneSizes {
  readonly bytes: number[];
  readonly purposes: readonly string[];
  /** What the pages that outgrew these sizes are a sign of. */
  outlook: Outlook = { valueBytes: 0 };
  /** The most that the footer shows a page to need besides. */
  oversizeBytes = 0;

  private constructor(bytes: number[], purposes: readonly string[]) {
    this.bytes = bytes;
    this.purposes = purposes;
  }

  static of({ label, formats, nestings, leaves, groups }: ScanPlan): LaneSizes {
    const purposes = [
      `a compressed page of ${label}`,
      ...formats.flatMap(({ name }) =>
        BUFFER_KINDS.map(() => `a page, dictionary or value of column "${name}" in ${label}`),
      ),
    ];
    const bytes = purposes.map((_, index) => (index === SCRATCH ? SCRATCH_BYTES : 0));
    let oversize = 0;
    for (const [place, leafIn] of leaves.entries()) {
      for (const group of groups) {
        const leaf = leafIn(group.index);
        bytes[SCRATCH] = Math.max(bytes[SCRATCH], scratchBytes(leaf.chunk));
        oversize = Math.max(oversize, oversizeBytes(leaf.chunk));
        const wanted = leafBufferBytes(leaf, leaves.length);
        for (const kind of BUFFER_KINDS) {
          const index = bufferIndex(place, kind);
          bytes[index] = Math.max(bytes[index], wanted[kind]);
        }
      }
    }
    bytes[SCRATCH] += total(nestings, (root) => (root ? assemblyBytes(root) : 0));
    const sizes = new LaneSizes(
      bytes.map((size) => size && blockSize(size)),
      purposes,
    );
    sizes.oversizeBytes = oversize;
    return sizes;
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
  part(start: number, end: number): LaneSizes {
    const [from, to] = [start, end].map((leaf) => bufferIndex(leaf, BUFFER_KINDS[0]));
    const kept = <Item>(items: readonly Item[]): Item[] => [items[SCRATCH], ...items.slice(from, to)];
    const part = new LaneSizes(kept(this.bytes), kept(this.purposes));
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
