import { append, readExactly } from "../../spill/file-io.ts";
import { spillCorruptError } from "../../spill/spill-errors.ts";
import { SpillFile } from "../../spill/spill-file.ts";
import type { OperatorContext } from "../operator.ts";

/** A piece is listed as numbers. As objects they would outlive garbage collections, and V8 would grow the host's heap. */
export const NUMBERS_PER_PIECE = 4;
export const PIECES_PER_PAGE = 64;
export const NO_PAGE = -1;

// A page is an array of floats: its pieces, the position of the page before it in its list, and a checksum of all that.
const PREVIOUS = PIECES_PER_PAGE * NUMBERS_PER_PIECE;
const CHECKSUM = PREVIOUS + 1;
const SCRAMBLER = 0x85ebca77;

function checksumOf(page: Float64Array, position: number): number {
  return new Int32Array(page.buffer, 0, 2 * CHECKSUM).reduce((sum, word) => {
    const mixed = Math.imul(sum ^ word, SCRAMBLER);
    return mixed ^ (mixed >>> 15);
  }, position + 1);
}

/**
 * Keeps long lists of pieces on disk, so that the heap does not grow with the input. A page never changes,
 * so lists may share it, and is so small that a job would take longer to send than it does to write.
 */
export class PieceLog {
  readonly #context: OperatorContext;
  #file: SpillFile | undefined;

  constructor(context: OperatorContext) {
    this.#context = context;
    context.scope.defer(() => this.#file?.close());
  }

  /** Gives the position of the page, which must be full. */
  write(numbers: readonly number[], previous: number): number {
    const { tail, size } = this.#open();
    const page = Float64Array.of(...numbers, previous, 0);
    page[CHECKSUM] = checksumOf(page, size);
    append(tail, new Uint8Array(page.buffer));
    this.#context.spilled.spilledBytes += page.byteLength;
    return size;
  }

  read(at: number): [numbers: number[], previous: number] {
    const { fd, folder } = this.#open().tail;
    const page = new Float64Array(CHECKSUM + 1);
    readExactly(fd, folder, at, new Uint8Array(page.buffer));
    if (page[CHECKSUM] === checksumOf(page, at)) return [[...page.subarray(0, PREVIOUS)], page[PREVIOUS]];
    throw spillCorruptError(folder, at, "a list of batches does not match its checksum");
  }

  #open(): SpillFile {
    // After the query's end, the descriptor may belong to someone else.
    this.#context.scope.signal.throwIfAborted();
    this.#file ??= new SpillFile(this.#context.spillSpace);
    return this.#file;
  }
}
