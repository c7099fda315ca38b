// DELTA_BYTE_ARRAY stores each string as what it adds to the one before.
import { JOIN_LAST_LENGTH, JOIN_READ, JOIN_WRITTEN } from "../layout/deltas";
import { copyWithSlack } from "../lib/bytes";

const DAMAGED = -1;

/**
 * Writes plain values, each a prefix of the one before it and a suffix from the input. With a `size` they
 * must all have it; with 0 each follows its length. Says how many the input held and the room took, or -1.
 */
export function joinPrefixes(
  state: usize,
  prefixes: usize,
  suffixes: usize,
  count: u32,
  size: u32,
  from: usize,
  fromEnd: usize,
  to: usize,
  toEnd: usize,
): i32 {
  const gap: u32 = size === 0 ? 4 : 0;
  let lastLength = load<u32>(state, JOIN_LAST_LENGTH);
  let input = from;
  let output = to;
  let done: u32 = 0;
  for (; done < count; done++) {
    const prefix = load<u32>(prefixes + (done << 2));
    const suffix = load<u32>(suffixes + (done << 2));
    if (prefix > lastLength) return DAMAGED;
    if (suffix > <u32>(fromEnd - input) || gap + prefix + suffix > <u32>(toEnd - output)) break;
    if (size !== 0 && prefix + suffix !== size) return DAMAGED;
    if (prefix > 0) copyWithSlack(output + gap, output - lastLength, prefix);
    lastLength = prefix + suffix;
    if (gap !== 0) store<u32>(output, lastLength);
    copyWithSlack(output + gap + prefix, input, suffix);
    input += suffix;
    output += gap + lastLength;
  }
  store<u32>(state, lastLength, JOIN_LAST_LENGTH);
  store<u32>(state, <u32>(input - from), JOIN_READ);
  store<u32>(state, <u32>(output - to), JOIN_WRITTEN);
  return done;
}
