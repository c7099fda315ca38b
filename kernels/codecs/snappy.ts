import { DAMAGED, ENDED, PAUSED, TOO_FAR } from "../layout/stream";
import { copyBack, Stream } from "../lib/codecs/stream";
import { FAR_COPY, LITERAL, LONG_LITERAL, LONGEST_COPY, NEAR_COPY } from "../lib/snappy";

@unmanaged
class Snappy extends Stream {
  /** Set once the length that starts the stream has been passed. */
  isStarted: u32;
  literalLeft: u32;
}

const VECTOR: u32 = 16;
const LONGEST_LENGTH_BITS: u64 = 35;

// @inline
function copyApart(to: usize, from: usize, length: u32): void {
  v128.store(to, v128.load(from));
  if (length > VECTOR) {
    v128.store(to, v128.load(from, 16), 16);
    v128.store(to, v128.load(from, 32), 32);
    v128.store(to, v128.load(from, 48), 48);
  }
}

/** What a run of equal 64-bit values compresses to. */
// @inline
function repeatWord(to: usize): void {
  const words = v128.load64_splat(to - 8);
  v128.store(to, words);
  v128.store(to, words, 16);
  v128.store(to, words, 32);
  v128.store(to, words, 48);
}

/** False unless the stream begins with the length that is expected. */
function passLength(stream: Snappy): bool {
  let length: u64 = 0;
  for (let shift: u64 = 0; shift < LONGEST_LENGTH_BITS && stream.input < stream.inputEnd; shift += 7) {
    const byte = <u64>load<u8>(stream.input++);
    length |= (byte & 127) << shift;
    if (byte < 128) return length === <u64>stream.pending;
  }
  return false;
}

export function decodeSnappy(state: usize): u32 {
  const stream = changetype<Snappy>(state);
  if (!stream.isStarted && !passLength(stream)) return DAMAGED;
  stream.isStarted = 1;
  const fromEnd = stream.inputEnd;
  const toEnd = stream.outputEnd;
  const history = stream.history;
  let input = stream.input;
  let output = stream.output;
  let literal = stream.literalLeft;
  const fastInputEnd = fromEnd - 2 * VECTOR;
  const fastOutputEnd = toEnd - VECTOR - LONGEST_COPY;

  while (true) {
    if (literal !== 0) {
      const length = min(literal, <u32>min(fromEnd - input, toEnd - output));
      memory.copy(output, input, length);
      input += length;
      output += length;
      literal -= length;
      if (literal !== 0) break;
    }

    // The usual elements, far from both ends: perhaps a short literal, and then a copy.
    while (input < fastInputEnd) {
      if (output >= fastOutputEnd) break;
      let tag = <u32>load<u8>(input);
      if ((tag & 3) === LITERAL) {
        const length = (tag >> 2) + 1;
        v128.store(output, v128.load(input, 1));
        // Each tag waits for the one before, and a shift gives it sooner than a load.
        tag = <u32>(load<u64>(input, 2) >> <u64>(tag << 1)) & 255;
        if (length > 8) {
          if (length > VECTOR) break;
          tag = load<u8>(input + length, 1);
        }
        output += length;
        input += 1 + length;
        if ((tag & 3) === LITERAL) break;
      }
      if ((tag & 3) === FAR_COPY) break;
      // The two common kinds of copy take one path, since their order defeats branch prediction.
      const trailer = <u32>load<u16>(input, 1);
      const length = select<u32>(((tag >> 2) & 7) + 4, (tag >> 2) + 1, tag & NEAR_COPY);
      const distance = select<u32>(((tag & 0xe0) << 3) | (trailer & 255), trailer, tag & NEAR_COPY);
      if (distance > <u32>(output - history)) break;
      if (distance >= length) copyApart(output, output - distance, length);
      else if (distance === 8) repeatWord(output);
      else break;
      output += length;
      input += 1 + (tag & 3);
    }

    if (input >= fromEnd) break;
    const tag = <u32>load<u8>(input);
    const kind = tag & 3;
    const size = tag >> 2;
    const trailerBytes = kind === LITERAL ? max(size + 1, LONG_LITERAL) - LONG_LITERAL : 1 << (kind - 1);
    if (trailerBytes >= <u32>(fromEnd - input)) break;
    const trailer = <u32>(load<u64>(input, 1) & (((<u64>1) << (<u64>(trailerBytes << 3))) - 1));
    if (kind === LITERAL) {
      literal = (size < LONG_LITERAL ? size : min(trailer, u32.MAX_VALUE - 1)) + 1;
    } else {
      const length = kind === NEAR_COPY ? (size & 7) + 4 : size + 1;
      const distance = kind === NEAR_COPY ? ((tag >> 5) << 8) | trailer : trailer;
      if (distance - 1 >= <u32>(output - history)) return TOO_FAR;
      if (length > <u32>(toEnd - output)) break;
      copyBack(output, distance, length);
      output += length;
    }
    input += 1 + trailerBytes;
  }

  stream.literalLeft = literal;
  stream.input = input;
  stream.output = output;
  return stream.isLast && input === fromEnd && literal === 0 ? ENDED : PAUSED;
}
