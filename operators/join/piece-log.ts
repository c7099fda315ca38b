import { append, readExactly } from "../../spill/file-io.ts";
import { spillCorruptError } from "../../spill/spill-errors.ts";
import { SpillFile } from "../../spill/spill-file.ts";
import type { OperatorContext } from "../operator.ts";

/** One batch of a spilled run. */
export interface Piece {
  readonly fd: number;
  readonly position: number;
  readonly rows: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

export const PIECES_PER_PAGE = 64;
export const NO_PAGE = -1;

interface Page {
  readonly pieces: readonly Piece[];
  /** The position of the page before it in its list. */
  readonly previous: number;
}

// A page is an array of floats: its pieces, the position of the one before, and a checksum of all that.
const NUMBERS_PER_PIECE = 4;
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
  write({ pieces, previous }: Page): number {
    const { tail, size } = this.#open();
    const numbers = pieces.flatMap(({ fd, position, rows, bytes }) => [fd, position, rows, bytes]);
    const page = Float64Array.of(...numbers, previous, 0);
    page[CHECKSUM] = checksumOf(page, size);
    append(tail, new Uint8Array(page.buffer));
    this.#context.spilled.spilledBytes += page.byteLength;
    return size;
  }

  read(at: number): Page {
    const { fd, folder } = this.#open().tail;
    const page = new Float64Array(CHECKSUM + 1);
    readExactly(fd, folder, at, new Uint8Array(page.buffer));
    if (page[CHECKSUM] !== checksumOf(page, at)) {
      throw spillCorruptError(folder, at, "a list of batches does not match its checksum");
    }
    const pieces = Array.from({ length: PIECES_PER_PAGE }, (_, index) => {
      const [fd, position, rows, bytes] = page.subarray(index * NUMBERS_PER_PIECE);
      return { fd, position, rows, bytes };
    });
    return { pieces, previous: page[PREVIOUS] };
  }

  #open(): SpillFile {
    // After the query's end, the descriptor may belong to someone else.
    this.#context.scope.signal.throwIfAborted();
    this.#file ??= new SpillFile(this.#context.spillSpace);
    return this.#file;
  }
}

const NONE = new Float64Array(0);

/**
 * Up to two pages of pieces, as numbers. As objects they would each outlive a few garbage collections, and
 * V8 answers that by growing the host's heap.
 */
export class PieceList {
  length = 0;
  #numbers = NONE;

  push({ fd, position, rows, bytes }: Piece): void {
    if (this.#numbers === NONE) this.#numbers = new Float64Array(2 * PIECES_PER_PAGE * NUMBERS_PER_PIECE);
    this.#numbers.set([fd, position, rows, bytes], this.length++ * NUMBERS_PER_PIECE);
  }

  slice(start = 0, end = Infinity): Piece[] {
    const numbers = this.#numbers;
    const pieces: Piece[] = [];
    for (let index = start; index < Math.min(end, this.length); index++) {
      const at = index * NUMBERS_PER_PIECE;
      pieces.push({
        fd: numbers[at],
        position: numbers[at + 1],
        rows: numbers[at + 2],
        bytes: numbers[at + 3],
      });
    }
    return pieces;
  }

  remove(start: number, end: number): void {
    this.#numbers.copyWithin(start * NUMBERS_PER_PIECE, end * NUMBERS_PER_PIECE);
    this.length -= end - start;
  }
}
