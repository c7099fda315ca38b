import type { Extent } from "../memory/free-list.ts";
import type { Machine } from "../runtime/machine.ts";

/** Bytes in the pool, or a few on the heap. */
export type Piece = Extent | Uint8Array;

/** An open file as a worker knows it. The path is the one that the user gave. */
export interface OutputFile {
  readonly descriptor: number;
  readonly path: string;
}

/** One file or stream that a result goes to. */
export interface Output {
  /** How many bytes it has been given. */
  position: number;
  /** Set if a task may write to it directly, in room that has been added to `position`. */
  readonly file?: OutputFile;
  /**
   * Appends the pieces, which must stay as they are until it resolves. It may be called again before that,
   * and the bytes keep the order of the calls. Awaiting it is the back-pressure.
   */
  write(pieces: readonly Piece[]): Promise<void>;
}

export function sizeOf(piece: Piece): number {
  return "address" in piece ? piece.size : piece.length;
}

/** A view, not a copy. */
export function bytesOfPiece(machine: Machine, piece: Piece): Uint8Array {
  return "address" in piece ? machine.bytes(piece.address, piece.size) : piece;
}
