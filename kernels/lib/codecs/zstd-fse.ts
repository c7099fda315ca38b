// Finite State Entropy, which codes the sequences of a block and the weights of its Huffman tree.
import { highestBit, isOverrun, takeBits, takePadding } from "./bits";

// A table has an entry for each state. Its symbol stands for a least value and a count of bits to add to that.
export const ENTRY_BYTES: u32 = 8;
export const ENTRY_VALUE = 0;
export const ENTRY_VALUE_BITS = 4;
/** The next state is likewise a least one and some bits. */
export const ENTRY_STATE_BITS = 5;
export const ENTRY_STATE = 6;

/** The share of a symbol that is rarer than one state in the table. */
const RARE = -1;
const LEAST_ACCURACY: u32 = 5;

/**
 * `shares` has 16 bits for each symbol, which count its states, and is used up. `values` has each symbol's least
 * value and then one more; without it, a symbol stands for itself.
 */
export function buildFseTable(table: usize, accuracy: u32, shares: usize, symbols: u32, values: usize): void {
  const size: u32 = 1 << accuracy;
  let firstRare = size;
  for (let symbol: u32 = 0; symbol < symbols; symbol++)
    if (load<i16>(shares + 2 * symbol) === RARE) store<u32>(table + --firstRare * ENTRY_BYTES, symbol);
  for (let symbol: u32 = 0, state: u32 = 0; symbol < symbols; symbol++) {
    const share = <i32>load<i16>(shares + 2 * symbol);
    store<i16>(shares + 2 * symbol, abs(share));
    for (let placed = 0; placed < share; placed++) {
      store<u32>(table + state * ENTRY_BYTES, symbol);
      do state = (state + (size >> 1) + (size >> 3) + 3) & (size - 1);
      while (state >= firstRare);
    }
  }
  for (let entry = table, end = table + size * ENTRY_BYTES; entry < end; entry += ENTRY_BYTES) {
    const symbol = load<u32>(entry);
    const rank = <u32>load<u16>(shares + 2 * symbol);
    store<u16>(shares + 2 * symbol, rank + 1);
    const bits = accuracy - highestBit(rank);
    store<u8>(entry, bits, ENTRY_STATE_BITS);
    store<u16>(entry, (rank << bits) - size, ENTRY_STATE);
    if (values === 0) continue;
    const least = load<u32>(values + 4 * symbol);
    store<u32>(entry, least, ENTRY_VALUE);
    store<u8>(entry, ctz(load<u32>(values + 4 * symbol, 4) - least), ENTRY_VALUE_BITS);
  }
}

/** Takes a table's description from the bit reader. Gives its accuracy, or -1. */
export function readFseTable(
  table: usize,
  mostAccuracy: u32,
  shares: usize,
  symbols: u32,
  values: usize,
): i32 {
  const accuracy = LEAST_ACCURACY + takeBits(4);
  if (accuracy > mostAccuracy) return -1;
  memory.fill(shares, 0, 2 * symbols);
  for (let left: u32 = 1 << accuracy, symbol: u32 = 0; left > 0; ) {
    if (symbol >= symbols) return -1;
    const bits = highestBit(left + 1);
    const longValues = left + 2 - (1 << bits);
    const low = takeBits(bits);
    const share = <i32>(low + (low + longValues >= <u32>(1 << bits) ? takeBits(1) * longValues : 0)) - 1;
    store<i16>(shares + 2 * symbol++, share);
    left -= abs(share);
    for (let zeros: u32 = share === 0 ? 3 : 0; zeros === 3 && symbol < symbols; symbol += zeros)
      zeros = takeBits(2);
  }
  takePadding();
  if (isOverrun()) return -1;
  buildFseTable(table, accuracy, shares, symbols, values);
  return accuracy;
}
