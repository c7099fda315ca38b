/** See layout/stream.ts. */
@unmanaged
export class Stream {
  input: usize;
  inputEnd: usize;
  isLast: u32;
  history: usize;
  output: usize;
  outputEnd: usize;
  pending: u32;
  reach: u32;
}

const VECTOR: u32 = 16;

/** Repeats earlier output, which may overlap what is written. Writes up to 32 bytes too far. */
// @inline
export function copyBack(to: usize, distance: u32, length: u32): void {
  const from = to - distance;
  v128.store(to, v128.load(from));
  if (length <= min(distance, VECTOR)) return;
  let done = min(distance, VECTOR);
  let step = distance;
  if (distance < VECTOR) {
    // Each store makes `step` more bytes right, so the pattern doubles until it fills a vector.
    for (step <<= 1; step < VECTOR && done < length; step <<= 1) {
      v128.store(to + done, v128.load(from));
      done += step;
    }
  }
  for (; done < length; done += VECTOR) v128.store(to + done, v128.load(to + done - step));
}

/** Copies up to `length` bytes from the input to the output, and says how many. */
export function passThrough(stream: Stream, length: u32): u32 {
  const passed = min<u32>(length, min(stream.inputEnd - stream.input, stream.outputEnd - stream.output));
  memory.copy(stream.output, stream.input, passed);
  stream.input += passed;
  stream.output += passed;
  return passed;
}
