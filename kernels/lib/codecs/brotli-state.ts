import { Stream } from "./stream";

@unmanaged
export class Brotli extends Stream {
  copyLeft: u32;
  /** Or the number of a word. */
  distance: u32;
  phase: u32;
  /** Where in the input's first byte it goes on. */
  bit: u32;
  written: u32;
  isFinal: u32;
  metaBlockLeft: u32;
  insertLeft: u32;
  reusesDistance: u32;
  /** Where the latest is, in the ring of four distances. */
  latest: u32;
  postfixBits: u32;
  directCodes: u32;
}

/** Literals, commands and distances each come in blocks, whose types choose their codes. */
@unmanaged
export class Blocks {
  types: u32;
  type: u32;
  previous: u32;
  left: u32;
}

// The phases. Each step gives the next, or `INVALID`.
export const START: u32 = 0;
export const HEADER: u32 = 1;
export const SKIPPED: u32 = 2;
export const STORED: u32 = 3;
export const COMMAND: u32 = 4;
export const LITERALS: u32 = 5;
export const DISTANCE: u32 = 6;
export const COPY: u32 = 7;
export const WORD: u32 = 8;
export const FINISHED: u32 = 9;
export const INVALID: u32 = 10;

export const ROOT_BITS: u32 = 8;
export const COMMAND_SYMBOLS: u32 = 704;
// What each kind of prefix code takes at most.
export const LITERAL_CODE_BYTES: u32 = 1088;
export const COMMAND_CODE_BYTES: u32 = 1984;
export const DISTANCE_CODE_BYTES: u32 = 1616;

// What follows the fields of `Blocks`.
export const COUNT_CODE = 16;
export const TYPE_CODE = COUNT_CODE + 640;
const BLOCKS_BYTES = TYPE_CODE + 1104;

// What the state holds after its fields.
export const DISTANCES = 96;
export const LITERAL_BLOCKS = DISTANCES + 16;
export const COMMAND_BLOCKS = LITERAL_BLOCKS + BLOCKS_BYTES;
export const DISTANCE_BLOCKS = COMMAND_BLOCKS + BLOCKS_BYTES;
/** For each mode, what the last byte adds to a literal's context, and then what the one before it does. */
export const CONTEXTS = DISTANCE_BLOCKS + BLOCKS_BYTES;
export const LENGTHS = CONTEXTS + 4 * 512;
export const LENGTH_CODE = LENGTHS + COMMAND_SYMBOLS;
export const MODES = LENGTH_CODE + 640;
export const LITERAL_MAP = MODES + 256;
export const DISTANCE_MAP = LITERAL_MAP + 256 * 64;
export const LITERAL_CODES = DISTANCE_MAP + 256 * 4;
export const COMMAND_CODES = LITERAL_CODES + 256 * LITERAL_CODE_BYTES;
export const DISTANCE_CODES = COMMAND_CODES + 256 * COMMAND_CODE_BYTES;
