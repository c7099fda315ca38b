// A decoder does no I/O. It is given bytes that are at hand, or says which ones it needs.

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** The bytes of a file that a decoder will need, all of which can be read without waiting. */
export interface FileBytes {
  /** Names it in errors. */
  readonly path: string;
  /** Fills `to` from `position` on, or throws. */
  read(to: Uint8Array, position: number): void;
}

/** A decoder that yields each range that it needs, and is given all of that. */
export type Decoding<Result> = Generator<ByteRange, Result, Buffer>;

export function decodeFrom<Result>(file: FileBytes, decoding: Decoding<Result>): Result {
  let step = decoding.next();
  while (!step.done) {
    const bytes = Buffer.allocUnsafe(step.value.end - step.value.start);
    file.read(bytes, step.value.start);
    step = decoding.next(bytes);
  }
  return step.value;
}
