import { installLz4, lz4Compress, lz4Decompress } from "../formats/codecs/lz4.ts";
import { installZstd, zstdCompress, zstdDecompress } from "../formats/codecs/zstd.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import type { SpillCompression } from "./spill-space.ts";

/** Both directions give the bytes written, or undefined if they cannot. */
export interface SpillCodec {
  compress(machine: Machine, from: Extent, to: Extent): number | undefined;
  decompress(machine: Machine, from: Extent, to: Extent): number | undefined;
}

/** Sections are short, and on short text this level saves about 2% more than the usual 3. */
const ZSTD_LEVEL = 5;

export const SPILL_CODECS: Partial<Record<SpillCompression, SpillCodec>> = {
  lz4: { compress: lz4Compress, decompress: lz4Decompress },
  zstd: {
    compress: (machine, from, to) => zstdCompress(machine, from, to, ZSTD_LEVEL),
    decompress: zstdDecompress,
  },
};

/** Must come before the first job. As a member of `SpillCodec` it would bring every codec into the worker's script. */
export async function installCodec(scope: TaskScope, compression: SpillCompression): Promise<void> {
  if (compression === "lz4") await installLz4(scope);
  if (compression === "zstd") await installZstd(scope);
}
