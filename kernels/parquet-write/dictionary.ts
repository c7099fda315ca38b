import {
  DICTIONARY_BYTES,
  DICTIONARY_COUNT,
  DICTIONARY_ENTRIES,
  DICTIONARY_MOST_BYTES,
  DICTIONARY_MOST_COUNT,
  DICTIONARY_TABLE,
} from "../layout/parquet-write";
import { areSameBytes, copyWithSlack } from "../lib/bytes";
import { GOLDEN_64 } from "../lib/multipliers";

// @inline
function stir(hash: u64, word: u64): u64 {
  const product = (hash ^ word) * GOLDEN_64;
  return product ^ (product >> 32);
}

// @inline
function hashOf(value: usize, size: u32): u64 {
  let hash: u64 = 0;
  for (; size > 8; size -= 8) {
    hash = stir(hash, load<u64>(value));
    value += 8;
  }
  return stir(hash, load<u64>(value) << (<u64>(64 - 8 * size))) * GOLDEN_64;
}

/** A value up to this size is covered by three words, which overlap. So it takes no loop whose end must be guessed. */
const SHORT_BYTES: u32 = 24;

/** The first, middle or last word of a short value. */
// @inline
function wordOf(value: usize, size: u32, place: u32): u64 {
  const offset = ((max<u32>(size, 8) - 8) * place) >> 1;
  return load<u64>(value + offset) << (<u64>(64 - 8 * min<u32>(size, 8)));
}

/** `wordBytes` is a constant: the width where that is 4 or 8, and otherwise 0. */
// @inline
function encode(dictionary: usize, codes: usize, value: usize, count: u32, width: u32, wordBytes: u32): bool {
  const mostCount = load<u32>(dictionary, DICTIONARY_MOST_COUNT);
  const slots = <usize>load<u32>(dictionary, DICTIONARY_TABLE);
  const positions = slots + 4 * mostCount;
  const entries = dictionary + DICTIONARY_ENTRIES;
  const shift = <u64>(63 - ctz(mostCount));
  for (const end = codes + 2 * count; codes < end; codes += 2) {
    const size = wordBytes !== 0 ? wordBytes : width !== 0 ? width : 4 + load<u32>(value);
    const isShort = wordBytes === 0 && size <= SHORT_BYTES;
    const first = isShort ? wordOf(value, size, 0) : 0;
    const middle = isShort ? wordOf(value, size, 1) : 0;
    const last = isShort ? wordOf(value, size, 2) : 0;
    const hash = isShort ? stir(stir(stir(0, first), middle), last) * GOLDEN_64 : hashOf(value, size);
    let slot = <u32>(hash >> shift);
    // A slot holds its entry's code plus one.
    let held = <u32>load<u16>(slots + 2 * slot);
    while (held !== 0) {
      if (wordBytes === 4) {
        if (load<u32>(entries + 4 * (held - 1)) === load<u32>(value)) break;
      } else if (wordBytes === 8) {
        if (load<u64>(entries + 8 * (held - 1)) === load<u64>(value)) break;
      } else {
        const entry = entries + load<u32>(positions + 4 * (held - 1));
        if (isShort) {
          const ends = (wordOf(entry, size, 0) ^ first) | (wordOf(entry, size, 2) ^ last);
          if ((ends | (wordOf(entry, size, 1) ^ middle)) === 0) break;
        } else if (areSameBytes(entry, value, size)) break;
      }
      slot = (slot + 1) & (2 * mostCount - 1);
      held = load<u16>(slots + 2 * slot);
    }
    if (held === 0) {
      const bytes = load<u32>(dictionary, DICTIONARY_BYTES);
      held = load<u32>(dictionary, DICTIONARY_COUNT) + 1;
      if (held > mostCount || bytes + size > load<u32>(dictionary, DICTIONARY_MOST_BYTES)) return false;
      copyWithSlack(entries + bytes, value, size);
      if (wordBytes === 0) store<u32>(positions + 4 * (held - 1), bytes);
      store<u16>(slots + 2 * slot, held);
      store<u32>(dictionary, held, DICTIONARY_COUNT);
      store<u32>(dictionary, bytes + size, DICTIONARY_BYTES);
    }
    store<u16>(codes, held - 1);
    value += size;
  }
  return true;
}

/** Gives each PLAIN value its 16-bit code, and adds those that are new. False once the dictionary is full. */
export function parquetFindCodes(
  dictionary: usize,
  codes: usize,
  values: usize,
  count: u32,
  width: u32,
): bool {
  if (width === 4) return encode(dictionary, codes, values, count, width, 4);
  if (width === 8) return encode(dictionary, codes, values, count, width, 8);
  return encode(dictionary, codes, values, count, width, 0);
}

/**
 * Copies the entries of any length that the codes name, each once, and returns their bytes.
 *
 * @param seen a zero bit for each entry
 */
export function parquetListEntries(to: usize, dictionary: usize, codes: usize, count: u32, seen: usize): u32 {
  const positions =
    load<u32>(dictionary, DICTIONARY_TABLE) + 4 * load<u32>(dictionary, DICTIONARY_MOST_COUNT);
  let bytes: u32 = 0;
  for (const end = codes + 2 * count; codes < end; codes += 2) {
    const code = <u32>load<u16>(codes);
    const bits = <u32>load<u8>(seen + (code >> 3));
    if ((bits >> (code & 7)) & 1) continue;
    store<u8>(seen + (code >> 3), bits | (1 << (code & 7)));
    const entry = dictionary + DICTIONARY_ENTRIES + load<u32>(positions + 4 * code);
    copyWithSlack(to + bytes, entry, 4 + load<u32>(entry));
    bytes += 4 + load<u32>(entry);
  }
  return bytes;
}
