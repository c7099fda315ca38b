import { blockSize } from "../../../memory/sizes.ts";
import { textRoom } from "./lanes.ts";

export interface ChunkSizes {
  /** The most text in a chunk, unless one row is longer. */
  readonly textBytes: number;
  /** 0 for a pass that makes no batches. */
  readonly outputBytes: number;
  readonly maxRows: number;
  scratchBytes(textBytes: number): number;
}

export function workBytes(sizes: ChunkSizes, textBytes: number): number {
  const most = Math.max(textBytes, sizes.textBytes);
  return textRoom(most) + sizes.scratchBytes(most);
}

export function chunkMinimumBytes(sizes: ChunkSizes): number {
  return blockSize(workBytes(sizes, 0)) + blockSize(sizes.outputBytes);
}
