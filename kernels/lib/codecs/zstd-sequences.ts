// The sequences section of a zstd block. Each sequence copies some literals, and then earlier output.
import {
  addressOf,
  bitPosition,
  bitsAt,
  isOverrun,
  maskedBits,
  positionOf,
  startBits,
  takeBits,
} from "./bits";
import { copyBack } from "./stream";
import {
  buildFseTable,
  ENTRY_BYTES,
  ENTRY_STATE,
  ENTRY_STATE_BITS,
  ENTRY_VALUE,
  ENTRY_VALUE_BITS,
  readFseTable,
} from "./zstd-fse";
import {
  ACCURACIES,
  endMark,
  LITERAL_LENGTH_TABLE,
  MATCH_LENGTH_TABLE,
  OFFSET_TABLE,
  SHARES,
  Zstd,
} from "./zstd-state";

// RFC 8878, section 3.1.1.3.2: the least value of each symbol, and its share in the table that needs no description.
// biome-ignore format: a table
const LITERAL_LENGTHS = memory.data<u32>([
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 24, 28, 32, 40, 48, 64, 128, 256,
  512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072,
]);
// biome-ignore format: a table
const MATCH_LENGTHS = memory.data<u32>([
  3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
  31, 32, 33, 34, 35, 37, 39, 41, 43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051, 4099, 8195, 16387,
  32771, 65539, 131075,
]);
// biome-ignore format: a table
const OFFSETS = memory.data<u32>([
  1 << 0, 1 << 1, 1 << 2, 1 << 3, 1 << 4, 1 << 5, 1 << 6, 1 << 7, 1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12,
  1 << 13, 1 << 14, 1 << 15, 1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22, 1 << 23, 1 <<
  24, 1 << 25, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30, 1 << 31, 0,
]);
// biome-ignore format: a table
const LITERAL_LENGTH_SHARES = memory.data<i16>([
  4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1,
  -1, -1,
]);
// biome-ignore format: a table
const MATCH_LENGTH_SHARES = memory.data<i16>([
  1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
  1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
]);
// biome-ignore format: a table
const OFFSET_SHARES = memory.data<i16>([
  1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, 0, 0, 0,
]);

// How a table is given.
const PREDEFINED: u32 = 0;
const ONE_SYMBOL: u32 = 1;
const DESCRIBED: u32 = 2;

/** The tables come in the order of literal lengths, offsets and match lengths. Gives the accuracy, or -1. */
function readTable(
  state: usize,
  index: u32,
  modes: u32,
  table: usize,
  symbols: u32,
  values: usize,
  predefined: usize,
): i32 {
  const mode = (modes >> (6 - 2 * index)) & 3;
  const shares = state + SHARES;
  const isOffsets = values === OFFSETS;
  let accuracy = <i32>load<u8>(state + index, ACCURACIES) - 1;
  if (mode === PREDEFINED) {
    accuracy = isOffsets ? 5 : 6;
    memory.copy(shares, predefined, 2 * symbols);
    buildFseTable(table, accuracy, shares, symbols, values);
  } else if (mode === ONE_SYMBOL) {
    const symbol = takeBits(8);
    if (symbol >= symbols) return -1;
    accuracy = 0;
    store<i16>(shares, 1);
    buildFseTable(table, accuracy, shares, 1, values + 4 * symbol);
  } else if (mode === DESCRIBED) {
    accuracy = readFseTable(table, isOffsets ? 8 : 9, shares, symbols, values);
  }
  store<u8>(state + index, accuracy + 1, ACCURACIES);
  return accuracy;
}

// @inline
function nextEntry(state: usize, table: usize, entry: usize, bits: u64, count: u32): usize {
  return state + table + (<u32>load<u16>(entry, ENTRY_STATE) + maskedBits(bits, count)) * ENTRY_BYTES;
}

function runSequences(stream: Zstd, count: u32, end: usize, limit: usize): bool {
  const state = changetype<usize>(stream);
  const modes = takeBits(8);
  const literalAccuracy = readTable(
    state,
    0,
    modes,
    state + LITERAL_LENGTH_TABLE,
    36,
    LITERAL_LENGTHS,
    LITERAL_LENGTH_SHARES,
  );
  const offsetAccuracy = readTable(state, 1, modes, state + OFFSET_TABLE, 32, OFFSETS, OFFSET_SHARES);
  const matchAccuracy = readTable(
    state,
    2,
    modes,
    state + MATCH_LENGTH_TABLE,
    53,
    MATCH_LENGTHS,
    MATCH_LENGTH_SHARES,
  );
  const start = bitPosition();
  let position = endMark(addressOf(start), end);
  if ((literalAccuracy | offsetAccuracy | matchAccuracy) < 0 || modes & 3 || position === 0) return false;

  position -= literalAccuracy;
  let literalEntry =
    state + LITERAL_LENGTH_TABLE + maskedBits(bitsAt(position), literalAccuracy) * ENTRY_BYTES;
  position -= offsetAccuracy;
  let offsetEntry = state + OFFSET_TABLE + maskedBits(bitsAt(position), offsetAccuracy) * ENTRY_BYTES;
  position -= matchAccuracy;
  let matchEntry = state + MATCH_LENGTH_TABLE + maskedBits(bitsAt(position), matchAccuracy) * ENTRY_BYTES;

  let output = stream.output;
  let literals = stream.literals;
  let offset = stream.first;
  const floor = output - <u32>min<u64>(output - stream.history, stream.frameBytes);
  while (position >= start) {
    const offsetBits = <u32>load<u8>(offsetEntry, ENTRY_VALUE_BITS);
    const matchBits = <u32>load<u8>(matchEntry, ENTRY_VALUE_BITS);
    const literalBits = <u32>load<u8>(literalEntry, ENTRY_VALUE_BITS);
    position -= offsetBits;
    const code = load<u32>(offsetEntry, ENTRY_VALUE) + maskedBits(bitsAt(position), offsetBits);
    position -= matchBits + literalBits;
    const lengths = bitsAt(position);
    const literalLength = load<u32>(literalEntry, ENTRY_VALUE) + maskedBits(lengths, literalBits);
    const matchLength = load<u32>(matchEntry, ENTRY_VALUE) + maskedBits(lengths >> literalBits, matchBits);

    // The three lowest codes name the latest offsets.
    const latest = offset;
    if (code > 3) {
      offset = code - 3;
      stream.third = stream.second;
      stream.second = latest;
    } else {
      const age = code - u32(literalLength !== 0);
      if (age > 0) {
        offset = age === 1 ? stream.second : age === 2 ? stream.third : latest - 1;
        if (age > 1) stream.third = stream.second;
        stream.second = latest;
      }
    }

    if (literalLength > stream.literalsEnd - literals || literalLength + matchLength > limit - output)
      return false;
    v128.store(output, v128.load(literals));
    for (let done: u32 = 16; done < literalLength; done += 16)
      v128.store(output + done, v128.load(literals + done));
    literals += literalLength;
    output += literalLength;
    if (offset - 1 >= output - floor) return false;
    copyBack(output, offset, matchLength);
    output += matchLength;

    if (--count === 0) break;
    const offsetStateBits = <u32>load<u8>(offsetEntry, ENTRY_STATE_BITS);
    const matchStateBits = <u32>load<u8>(matchEntry, ENTRY_STATE_BITS);
    const literalStateBits = <u32>load<u8>(literalEntry, ENTRY_STATE_BITS);
    position -= offsetStateBits + matchStateBits + literalStateBits;
    const states = bitsAt(position);
    offsetEntry = nextEntry(state, OFFSET_TABLE, offsetEntry, states, offsetStateBits);
    matchEntry = nextEntry(state, MATCH_LENGTH_TABLE, matchEntry, states >> offsetStateBits, matchStateBits);
    literalEntry = nextEntry(
      state,
      LITERAL_LENGTH_TABLE,
      literalEntry,
      states >> (offsetStateBits + matchStateBits),
      literalStateBits,
    );
  }
  stream.output = output;
  stream.literals = literals;
  stream.first = offset;
  return position === start;
}

/** Writes the block's output, which must end by `limit`. False if the section is damaged. */
export function readSequences(stream: Zstd, from: usize, end: usize, limit: usize): bool {
  startBits(positionOf(from), end);
  const first = takeBits(8);
  const count =
    first < 128 ? first : first < 255 ? ((first - 128) << 8) + takeBits(8) : takeBits(16) + 0x7f00;
  if (isOverrun() || (count > 0 && !runSequences(stream, count, end, limit))) return false;
  const rest = stream.literalsEnd - stream.literals;
  if (rest > limit - stream.output) return false;
  memory.copy(stream.output, stream.literals, rest);
  stream.output += rest;
  return true;
}
