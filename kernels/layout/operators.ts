// What the kernels of sorts, aggregates, joins and windows share with their operators.

// A sort entry is 64 bits: key bits from the top down, and the row's ref at the bottom, which makes equal
// keys keep their order. The highest bit stays clear, since SIMD compares only signed 64-bit lanes.
export const ENTRY_BITS = 63;
export const ENTRY_SIZE = 8;

/** The widest digit of a radix pass. Its counters stay in the first-level cache. */
export const DIGIT_BITS = 11;
/** Two passes are counted at once. */
export const DIGIT_COUNTS_SIZE = 2 * (4 << DIGIT_BITS);

/** Room for a `SortState`. */
export const SORT_STATE_SIZE = 96;

// A round is cut from a table of candidates: sorted rows of a run that are in memory and not yet in a round.
// Their fields have 32 bits.
export const CANDIDATE_BATCH = 0;
export const CANDIDATE_START = 4;
export const CANDIDATE_END = 8;
/** 1 if more of the run follows that is not among the candidates, so that nothing after its end is safe. */
export const CANDIDATE_IS_FRONTIER = 12;
/** Where the candidate ends in the round. During the search, in a round that is known to fit. */
export const CANDIDATE_CUT = 16;
/** Where it ends in a round that is known to be too full. */
export const CANDIDATE_HIGH = 20;
export const CANDIDATE_TRIAL = 24;
/** Its rows up to here are known to come before all that is not in view. Kept from round to round. */
export const CANDIDATE_SAFE = 28;
export const CANDIDATE_SIZE = 32;

// What is unread of a run on disk. The positions in its file are float64s.
export const UNREAD_POSITION = 0;
export const UNREAD_END = 8;
export const UNREAD_FD = 16;
/** The run's latest window, or 0 if the merge has used that up. */
export const UNREAD_LAST_BATCH = 20;
export const UNREAD_SIZE = 24;

// A sample of runs: a row, and how many rows have its keys. These fields have 32 bits.

export const SAMPLE_BATCH = 0;
export const SAMPLE_ROW = 4;
export const SAMPLE_COUNT = 8;
export const SAMPLE_SIZE = 12;

// The states of folds, which see each group's values in order.
/** Room for a `FoldCursor`. */
export const FOLD_CURSOR_SIZE = 64;
/** Holds the lower of a quantile's two values, since the upper may come in the next batch. */
export const QUANTILE_STATE_SIZE = 16;

// The forms of a quantile's result.
/** One of the values. */
export const AS_IT_IS = 0;
/** A float64: the point between two values, divided by `unit`. */
export const AS_FLOAT = 1;
/** That point exactly, times the fraction's denominator. */
export const AS_DECIMAL = 2;
/** That point times `unit`, to the nearest whole number. */
export const AS_TICKS = 3;

// A slot of a table of groups has two 32-bit fields.
/** Its group's number plus one, so that an empty slot is 0. */
export const SLOT_GROUP = 0;
export const SLOT_HASH = 4;
export const SLOT_SIZE = 8;
/** The table is never more than half full. */
export const SLOTS_PER_GROUP = 2;

/** Room for a `GroupHashTable`. */
export const GROUP_TABLE_SIZE = 64;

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

// Picks and sketches.
/** A pick of strings compares them whole. Otherwise they are structs, and it is given their first member's storage. */
export const BY_WHOLE = -1;
/** A sketch of distinct values has 2 to this power rows. */
export const SKETCH_BITS = 14;

// The index of a join's build rows: buckets of hashes, or a bitmap of dense keys.
/** Room for a `JoinIndex`. */
export const JOIN_INDEX_SIZE = 48;

/** A bucket is one cache line: eight hashes, and then the first row of each. */
export const BUCKET_SIZE = 64;
export const BUCKET_ROWS = 32;

/** A word of a dense index has a bit for each of 32 keys, and then the number of keys in the words before. */
export const DENSE_WORD_SIZE = 8;
export const DENSE_WORD_KEYS = 32;
export const DENSE_RANK = 4;

// For each slice of a table, the addresses of its rows' 32-bit links and of their one-byte marks.
export const NOTES_LINKS = 0;
export const NOTES_MARKS = 4;
export const NOTES_SIZE = 8;

// Where a walk over probe rows has got to, and whether it left a row unfinished on the way.
export const WALK_ROW = 0;
export const WALK_LEFT_SOME = 4;
export const WALK_SIZE = 8;

// Which rows are wanted: a bit for each value of a mark.
export const UNMARKED = 1 << 0;
export const MARKED = 1 << 1;

// Windows and range joins name the rows of a table by 64-bit numbers. Those that JavaScript reads or passes are float64s.

// The bits that say how a search compares.
export const SEARCH_DESCENDING = 1;
export const SEARCH_NULLS_FIRST = 2;
/** It finds the first row after the target, and not the first that is not before it. */
export const SEARCH_PASSES_EQUAL = 4;

// The frames of windows.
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
