const LITERAL = 0;
const NEAR_COPY = 1;
const LONG_LITERAL = 60;

const LONGEST_LENGTH_BYTES = 5;

/** The uncompressed length that a stream begins with, or NaN. */
function statedSnappyLength(stream: Uint8Array): number {
  for (let at = 0, length = 0; at < Math.min(stream.length, LONGEST_LENGTH_BYTES); at++) {
    length += (stream[at] & 127) * 128 ** at;
    if (stream[at] < 128) return length;
  }
  return Number.NaN;
}

/**
 * For the few bytes that are read while a query is planned, when there is no pool for the kernel to work in.
 * False unless `from` is sound and fills `to` exactly.
 */
export function snappyDecompressBytes(from: Buffer, to: Uint8Array): boolean {
  if (statedSnappyLength(from) !== to.length) return false;
  let input = from.findIndex((byte) => byte < 128) + 1;
  let output = 0;
  while (input < from.length) {
    const tag = from[input++];
    const kind = tag & 3;
    const size = (tag >> 2) + 1;
    const trailerBytes = kind === LITERAL ? Math.max(size - LONG_LITERAL, 0) : 2 ** (kind - 1);
    if (input + trailerBytes > from.length) return false;
    const trailer = trailerBytes && from.readUIntLE(input, trailerBytes);
    input += trailerBytes;
    if (kind === LITERAL) {
      const length = trailerBytes ? trailer + 1 : size;
      if (input + length > from.length || output + length > to.length) return false;
      output += from.copy(to, output, input, input + length);
      input += length;
    } else {
      const end = output + (kind === NEAR_COPY ? ((tag >> 2) & 7) + 4 : size);
      const distance = kind === NEAR_COPY ? (tag >> 5) * 256 + trailer : trailer;
      if (distance === 0 || distance > output || end > to.length) return false;
      for (; output < end; output++) to[output] = to[output - distance];
    }
  }
  return output === to.length;
}
