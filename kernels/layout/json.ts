// How an input's rows are laid out: an object on each line, objects with any blanks between and within them, or one array of them.
export const JSON_LINES = 0;
export const JSON_OBJECTS = 1;
export const JSON_ARRAY = 2;

// Why a JSON kernel gave 0.
export const BAD_SYNTAX = 1;
export const TOO_DEEP = 2;
export const REPEATED_KEY = 3;
/** An escape is half of a surrogate pair. */
export const HALF_PAIR = 4;
export const NEW_KEY = 5;
export const MISFIT = 6;
export const NO_ROOM = 7;

// What the kernels share while they parse a chunk. A field is 32 bits unless it says otherwise.
export const JSON_FAULT = 0;
/** The place in the text. */
export const JSON_FAULT_AT = 4;
/** 64 bits: bit `n` says that the byte `n` is a blank within a row. */
export const JSON_BLANKS = 8;
/** A hash table of the members of all structs, and its size less one. */
export const JSON_MEMBERS = 16;
export const JSON_MEMBERS_MASK = 20;
/** Room to undo the escapes of a key, and its size. */
export const JSON_KEY = 24;
export const JSON_KEY_ROOM = 28;
/** Where the output must end. It moves down as room is taken from the top. */
export const JSON_LIMIT = 32;
/** The last of a chain of undecided floats. */
export const JSON_UNDECIDED = 36;
/** 16 bytes for the parsers of dates. */
export const JSON_MOMENT = 40;
/** That of a `MISFIT`. */
export const JSON_FAULT_NODE = 56;
/** From a node of the type tree to its notes. */
export const JSON_NOTES_DISTANCE = 60;
export const JSON_SIZE = 64;

// The notes on a node, which are no larger than a node.
export const NOTE_FLAGS = 0;
export const NOTE_PARENT = 4;
/** Where a member's span lies among those of its struct. */
export const NOTE_SLOT = 8;
/** The member that came after this one the last time, and the one that came first in this struct. */
export const NOTE_NEXT_GUESS = 12;
export const NOTE_FIRST_GUESS = 16;
/** A struct's room for the spans of its members. */
export const NOTE_SPANS = 20;
export const NOTE_PRECISION = 24;
/** Of the root: bit `n % 32` says that a new key of `n` bytes is not skipped if it may be a member in another case. */
export const NOTE_CASE_LENGTHS = 28;

/** The caller gave the type, so strings are converted to it. */
export const IS_GIVEN = 1;
export const SKIPS_NEW_KEYS = 2;
export const SKIPS_NEW_NULLS = 4;

// A value's text begins at the address in the first field, which is 0 for a missing key.
export const TEXT_END = 4;
export const TEXT_SPAN_SIZE = 8;

// A float that is left to JavaScript. It begins as the span of its text does.
export const FLOAT_TARGET = 8;
export const FLOAT_NODE = 12;
export const FLOAT_PREVIOUS = 16;
export const FLOAT_SIZE = 20;
