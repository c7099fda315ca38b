import { TEXT_SLACK } from "../../../formats/text/chunk.ts";
import { blockSize } from "../../../memory/sizes.ts";

export interface ChunkSizes {
  /** The most text in a chunk, unless one row is longer. */
  readonly textBytes: number;
  /** 0 for a pass that makes no batches. */
  readonly outputBytes: number;
  readonly maxRows: number;
  scratchBytes(textBytes: number): number;
}

export function textRoom(textBytes: number): number {
  return blockSize(textBytes + TEXT_SLACK);
}

/** For the text, and then the scratch. */
export function workBytes(sizes: ChunkSizes, textBytes: number): number {
  const most = Math.max(textBytes, sizes.textBytes);
  return textRoom(most) + sizes.scratchBytes(most);
}

/** What a task works in. A pass that makes no batches fits in the first of the two, with its sink. */
export function chunkTaskBytes(sizes: ChunkSizes): [work: number, output: number] {
  return [
    blockSize(workBytes(sizes, 0)) + (sizes.outputBytes && 2 * blockSize(0)),
    blockSize(sizes.outputBytes),
  ];
}
