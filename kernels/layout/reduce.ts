/** With few groups, rows take turns among this many copies of the states. */
export const STATE_COPIES = 4;

// What `tallyRows` adds up for each group.
export const TALLY_COUNTS = 0;
export const TALLY_LENGTHS = 1;
/** Keeps the greatest length, in place of a sum. */
export const TALLY_LONGEST = 2;

// How `combineValues` makes one of two.
export const COMBINE_AND = 0;
export const COMBINE_OR = 1;
export const COMBINE_XOR = 2;
export const COMBINE_PRODUCT = 3;
/** A sum of floats that keeps what rounding takes from it. */
export const COMBINE_SUM = 4;

/** A pick of strings compares them whole. Otherwise they are structs, and it is given their first member's storage. */
export const BY_WHOLE = -1;
/** A sketch of distinct values has 2 to this power rows. */
export const SKETCH_BITS = 14;
