// Rows of a table are named by 64-bit numbers. Those that JavaScript reads or passes are float64s.

// The bits that say how a search compares.
export const SEARCH_DESCENDING = 1;
export const SEARCH_NULLS_FIRST = 2;
/** It finds the first row after the target, and not the first that is not before it. */
export const SEARCH_PASSES_EQUAL = 4;

/** The bits of a sort entry that say which end of which frame it is. */
export const END_BITS = 18;

/** Room for a `Sliding`, whose frame is up to three ranges. */
export const SLIDING_SIZE = 112;
// What it takes besides for each row: an id, and for each id a row, a count, and its part of the tree.
export const SLIDING_ROW_SIZE = 16;
export const SLIDING_FLOAT_SUM_ROW_SIZE = 28;

// A range join's state, which ends with room for a link from each row of a block.
export const RANGES_LINKS = 64;

// A list of probes: how many, the rows that their ranges span as float64s, and the probes in 32 bits each.
export const PROBES_COUNT = 0;
export const PROBES_START = 8;
export const PROBES_END = 16;
export const PROBES_ITEMS = 24;
