// What turns the leaves of a nested Parquet column back into rows. All fields have 32 bits.

// A page's repetition or definition levels: a place in their runs (see runs.ts), and then this.
/** Set for the deprecated BIT_PACKED, which has no runs. */
export const LEVELS_ARE_BITS = 32;
export const LEVELS_SIZE = 48;

// A queue holds what has been decoded of a leaf. A slot is a pair of levels, and has a value if it is defined.
/** The addresses of a byte for each slot. */
export const QUEUE_REPETITIONS = 0;
export const QUEUE_DEFINITIONS = 4;
export const QUEUE_VALUES = 8;
export const QUEUE_OFFSETS = 12;
/** 0 for values that are found through offsets. */
export const QUEUE_WIDTH = 16;
export const QUEUE_SLOT_COUNT = 20;
export const QUEUE_VALUE_COUNT = 24;
/** The values of queued slots that are still in the page. */
export const QUEUE_OWED = 28;
/** Set once the chunk's last slot is queued. */
export const QUEUE_HAS_ENDED = 32;
/** The first slot and value of the next row. */
export const QUEUE_SLOT = 36;
export const QUEUE_VALUE = 40;
/** How far beyond those the rows that are being written have come. */
export const QUEUE_TRIAL_SLOT = 44;
export const QUEUE_TRIAL_VALUE = 48;
/** Its place among the column's leaves. */
export const QUEUE_LEAF = 52;
export const QUEUE_SIZE = 64;

// A column is a tree of parts, each followed by those inside it. A map is a list of structs.
export const PART_KIND = 0;
/** The definition level from which it is not null, and the least that it can have. */
export const PART_DEFINED = 4;
export const PART_LEAST = 8;
/** For a list, the repetition level of each item but the first. */
export const PART_REPETITION = 12;
/** The address of its first leaf's queue. */
export const PART_QUEUE = 16;
/** The address after the last part inside it. */
export const PART_END = 20;
export const PART_SIZE = 24;

export const LEAF_PART = 0;
export const LIST_PART = 1;
export const STRUCT_PART = 2;

// Why a row was not written. Any other outcome is the length of a row that did not fit.
export const LEAVES_DISAGREE = -1;
export const ROW_TOO_LONG = -2;
/** Less the place of the leaf whose queue ran out. */
export const QUEUE_RAN_OUT = -3;
