// The headers of a Brotli stream and of its meta-blocks, taken from the bit reader.
import { highestBit, takeBits, takePadding } from "./bits";
import {
  Blocks,
  Brotli,
  COMMAND,
  COMMAND_BLOCKS,
  COMMAND_CODE_BYTES,
  COMMAND_CODES,
  COMMAND_SYMBOLS,
  CONTEXTS,
  COUNT_CODE,
  DISTANCE_BLOCKS,
  DISTANCE_CODE_BYTES,
  DISTANCE_CODES,
  DISTANCE_MAP,
  DISTANCES,
  FINISHED,
  HEADER,
  INVALID,
  LENGTH_CODE,
  LENGTHS,
  LITERAL_BLOCKS,
  LITERAL_CODE_BYTES,
  LITERAL_CODES,
  LITERAL_MAP,
  MODES,
  ROOT_BITS,
  SKIPPED,
  STORED,
  TYPE_CODE,
} from "./brotli-state";
import { buildLoneCode, buildPrefixCode, takeSymbol } from "./prefix-codes";

const LENGTH_ORDER = memory.data<u8>([1, 2, 3, 4, 0, 5, 17, 6, 16, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
const LENGTH_SYMBOLS: u32 = 18;
const REPEAT_LENGTH: u32 = 16;
const COUNT_SYMBOLS: u32 = 26;
// biome-ignore format: a table
const BLOCK_COUNTS = memory.data<u32>([
  1, 5, 9, 13, 17, 25, 33, 41, 49, 65, 81, 97, 113, 145, 177, 209, 241, 305, 369, 497, 753, 1265, 2289,
  4337, 8433, 16625, 16793841,
]);
/** RFC 7932, section 7.1: kinds of space and punctuation, then digits, and vowels and consonants in either case. */
// biome-ignore format: a table
const ASCII_CLASSES = memory.data<u8>([
  0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 3, 4,
  3, 3, 5, 3, 4, 6, 7, 3, 3, 8, 3, 9, 3, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 8, 8, 6, 10, 7, 3, 3, 12,
  13, 13, 13, 12, 13, 13, 13, 12, 13, 13, 13, 13, 13, 12, 13, 13, 13, 13, 13, 12, 13, 13, 13, 13, 13, 6, 3,
  7, 3, 3, 3, 14, 15, 15, 15, 14, 15, 15, 15, 14, 15, 15, 15, 15, 15, 14, 15, 15, 15, 15, 15, 14, 15, 15,
  15, 15, 15, 6, 3, 7, 3, 0,
]);
const DIGIT: u32 = 11;
const SMALL_VOWEL: u32 = 14;

/** `ranges` has the least value of each symbol, and then one more. */
// @inline
export function takeInRange(ranges: usize, symbol: u32): u32 {
  const least = load<u32>(ranges + 4 * symbol);
  return least + takeBits(ctz(load<u32>(ranges + 4 * symbol, 4) - least));
}

function buildContexts(contexts: usize): void {
  memory.fill(contexts, 0, 1024);
  for (let byte: u32 = 0; byte < 256; byte++) {
    const at = contexts + byte;
    const kind = byte < 128 ? <u32>load<u8>(ASCII_CLASSES + byte) : 0;
    const broadKind = kind >= SMALL_VOWEL ? 3 : kind >= DIGIT || byte >= 224 ? 2 : u32(kind > 2);
    const magnitude =
      byte < 128
        ? u32(byte > 0) + u32(byte > 15) + u32(byte > 63)
        : 4 + u32(byte > 191) + u32(byte > 239) + u32(byte > 254);
    store<u8>(at, byte & 63);
    store<u8>(at, byte >> 2, 512);
    store<u8>(at, byte < 128 ? 4 * kind : ((byte >> 5) & 2) | (byte & 1), 1024);
    store<u8>(at, broadKind, 1024 + 256);
    store<u8>(at, magnitude << 3, 1536);
    store<u8>(at, magnitude, 1536 + 256);
  }
}

export function readStreamHeader(stream: Brotli): u32 {
  let windowBits: u32 = 16;
  if (takeBits(1)) {
    const large = takeBits(3);
    const small = large ? 0 : takeBits(3);
    if (small === 1) return INVALID;
    windowBits = small ? 8 + small : 17 + large;
  }
  stream.reach = (1 << windowBits) - 16;
  v128.store(changetype<usize>(stream), i32x4(4, 16, 15, 11), DISTANCES);
  buildContexts(changetype<usize>(stream) + CONTEXTS);
  return HEADER;
}

function readSimpleCode(lengths: usize, code: usize, symbols: u32): bool {
  const count = takeBits(2) + 1;
  let listed: u64 = 0;
  for (let index: u32 = 0; index < count; index++)
    listed |= (<u64>takeBits(highestBit(symbols - 1) + 1)) << (<u64>(16 * index));
  // The lengths of their codes, a digit each from the right.
  let shape: u32 = count < 3 ? 0x11 : count === 3 ? 0x221 : takeBits(1) ? 0x3321 : 0x2222;
  for (let index: u32 = 0; index < count; index++, shape >>= 4) {
    const symbol = <u32>(listed >> <u64>(16 * index)) & 0xffff;
    if (symbol >= symbols || load<u8>(lengths + symbol) !== 0) return false;
    store<u8>(lengths + symbol, shape & 15);
  }
  if (count === 1) buildLoneCode(code, ROOT_BITS, <u32>listed);
  else buildPrefixCode(code, ROOT_BITS, lengths, symbols);
  return true;
}

/** The code in which the lengths of another are written. */
function readLengthCode(lengths: usize, code: usize, skipped: u32): bool {
  let unused = 32;
  let count = 0;
  let last: u32 = 0;
  for (let index = skipped; index < LENGTH_SYMBOLS && unused > 0; index++) {
    const bits = takeBits(2);
    if (bits === 0) continue;
    const length: u32 = bits < 3 ? 5 - bits : takeBits(1) ? 1 + 4 * takeBits(1) : 2;
    last = load<u8>(LENGTH_ORDER + index);
    store<u8>(lengths + last, length);
    unused -= 32 >> length;
    count++;
  }
  if (count !== 1) return buildPrefixCode(code, ROOT_BITS, lengths, LENGTH_SYMBOLS) === 0;
  buildLoneCode(code, ROOT_BITS, last);
  return true;
}

function readCode(state: usize, code: usize, symbols: u32): bool {
  const lengths = state + LENGTHS;
  memory.fill(lengths, 0, COMMAND_SYMBOLS);
  const skipped = takeBits(2);
  if (skipped === 1) return readSimpleCode(lengths, code, symbols);
  if (!readLengthCode(lengths, state + LENGTH_CODE, skipped)) return false;
  let done: u32 = 0;
  let lastLength: u32 = 8;
  let lastSymbol: u32 = 0;
  let run: u32 = 0;
  for (let unused = 1 << 15; unused > 0 && done < symbols; ) {
    const symbol = takeSymbol(state + LENGTH_CODE, ROOT_BITS);
    let count: u32 = 1;
    if (symbol >= REPEAT_LENGTH) {
      // Repeats that follow one another are the digits of one count.
      const before = symbol === lastSymbol ? run : 0;
      run = (before ? (before - 2) << (symbol - 14) : 0) + takeBits(symbol - 14) + 3;
      count = run - before;
    }
    const length = symbol < REPEAT_LENGTH ? symbol : symbol === REPEAT_LENGTH ? lastLength : 0;
    if (count > symbols - done) return false;
    for (const end = done + count; done < end; done++) store<u8>(lengths + done, length);
    if (length > 0) {
      lastLength = length;
      unused -= count << (15 - length);
    }
    lastSymbol = symbol;
  }
  return buildPrefixCode(code, ROOT_BITS, lengths, done) === 0;
}

function readCodes(state: usize, codes: usize, count: u32, codeBytes: u32, symbols: u32): bool {
  for (let index: u32 = 0; index < count; index++)
    if (!readCode(state, codes + index * codeBytes, symbols)) return false;
  return true;
}

/** From 1 to 256. */
function takeCount(): u32 {
  if (!takeBits(1)) return 1;
  const bits = takeBits(3);
  return (1 << bits) + takeBits(bits) + 1;
}

export function takeBlockCount(blocks: usize): u32 {
  return takeInRange(BLOCK_COUNTS, takeSymbol(blocks + COUNT_CODE, ROOT_BITS));
}

function readBlocks(state: usize, address: usize): bool {
  const blocks = changetype<Blocks>(address);
  blocks.types = takeCount();
  blocks.type = 0;
  blocks.previous = 1;
  blocks.left = u32.MAX_VALUE;
  if (blocks.types === 1) return true;
  if (
    !readCode(state, address + TYPE_CODE, blocks.types + 2) ||
    !readCode(state, address + COUNT_CODE, COUNT_SYMBOLS)
  )
    return false;
  blocks.left = takeBlockCount(address);
  return true;
}

function undoMoveToFront(list: usize, map: usize, size: u32): void {
  for (let index: u32 = 0; index < 256; index++) store<u8>(list + index, index);
  for (let at = map; at < map + size; at++) {
    let place = list + load<u8>(at);
    store<u8>(at, load<u8>(place));
    for (; place > list; place--) store<u8>(place, load<u8>(place - 1));
    store<u8>(list, load<u8>(at));
  }
}

/** Which code serves each context of each type of block. Gives the number of codes, or 0. */
function readContextMap(state: usize, map: usize, size: u32): u32 {
  const codes = takeCount();
  memory.fill(map, 0, size);
  if (codes === 1) return codes;
  const runSymbols = takeBits(1) ? takeBits(4) + 1 : 0;
  // The codes of commands come later, so their place is free.
  const code = state + COMMAND_CODES;
  if (!readCode(state, code, codes + runSymbols)) return 0;
  let done: u32 = 0;
  while (done < size) {
    const symbol = takeSymbol(code, ROOT_BITS);
    if (symbol > runSymbols) store<u8>(map + done++, symbol - runSymbols);
    else done += (1 << symbol) + takeBits(symbol);
  }
  if (takeBits(1)) undoMoveToFront(state + LENGTHS, map, size);
  return done === size ? codes : 0;
}

function readAllCodes(stream: Brotli): bool {
  const state = changetype<usize>(stream);
  if (
    !readBlocks(state, state + LITERAL_BLOCKS) ||
    !readBlocks(state, state + COMMAND_BLOCKS) ||
    !readBlocks(state, state + DISTANCE_BLOCKS)
  )
    return false;
  stream.postfixBits = takeBits(2);
  stream.directCodes = takeBits(4) << stream.postfixBits;
  const literalTypes = changetype<Blocks>(state + LITERAL_BLOCKS).types;
  const commandTypes = changetype<Blocks>(state + COMMAND_BLOCKS).types;
  const distanceTypes = changetype<Blocks>(state + DISTANCE_BLOCKS).types;
  for (let type: u32 = 0; type < literalTypes; type++) store<u8>(state + type, takeBits(2), MODES);
  const literalCodes = readContextMap(state, state + LITERAL_MAP, 64 * literalTypes);
  const distanceCodes = readContextMap(state, state + DISTANCE_MAP, 4 * distanceTypes);
  const distanceSymbols = 16 + stream.directCodes + (48 << stream.postfixBits);
  return (
    min(literalCodes, distanceCodes) > 0 &&
    readCodes(state, state + LITERAL_CODES, literalCodes, LITERAL_CODE_BYTES, 256) &&
    readCodes(state, state + COMMAND_CODES, commandTypes, COMMAND_CODE_BYTES, COMMAND_SYMBOLS) &&
    readCodes(state, state + DISTANCE_CODES, distanceCodes, DISTANCE_CODE_BYTES, distanceSymbols)
  );
}

export function readMetaBlockHeader(stream: Brotli): u32 {
  stream.isFinal = takeBits(1);
  if (stream.isFinal && takeBits(1)) return FINISHED;
  const nibbles = takeBits(2) + 4;
  if (nibbles === 7) {
    const reserved = takeBits(1);
    const bytes = takeBits(2);
    stream.metaBlockLeft = bytes ? takeBits(8 * bytes) + 1 : 0;
    return takePadding() | reserved ? INVALID : SKIPPED;
  }
  stream.metaBlockLeft = takeBits(4 * nibbles) + 1;
  if (!stream.isFinal && takeBits(1)) return takePadding() ? INVALID : STORED;
  return readAllCodes(stream) ? COMMAND : INVALID;
}
