// What the kernels that read and write Parquet share with their callers.

// Levels, queues and parts turn the leaves of a nested column back into rows. All their fields have 32 bits.

// A page's repetition or definition levels: a place in their runs (the `RUNS` fields below), and then this.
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

// What `PART_KIND` may be.
export const LEAF_PART = 0;
export const LIST_PART = 1;
export const STRUCT_PART = 2;

// Why a row was not written. Any other outcome is the length of a row that did not fit.
export const LEAVES_DISAGREE = -1;
export const ROW_TOO_LONG = -2;
/** Less the place of the leaf whose queue ran out. */
export const QUEUE_RAN_OUT = -3;

// A place in Parquet's DELTA_BINARY_PACKED integers, as 32-bit fields. All zeros is the start.
/** The values in a miniblock; 0 until the header has been read. */
export const DELTAS_MINIBLOCK = 0;
export const DELTAS_MINIBLOCKS = 4;
/** The value before the next, in 64 bits. */
export const DELTAS_LAST = 8;
export const DELTAS_LEFT = 16;
/** The values of the current block that have been given. */
export const DELTAS_IN_BLOCK = 20;
/** The bytes that the last call was done with. They end where a block starts. */
export const DELTAS_READ = 24;
export const DELTAS_SIZE = 32;

// What joining prefixes to suffixes keeps between calls, and what it reports.
/** The length of the last string, with which the output ends. */
export const JOIN_LAST_LENGTH = 0;
export const JOIN_READ = 4;
export const JOIN_WRITTEN = 8;
export const JOIN_SIZE = 16;

// How a plain Parquet value becomes what its column stores.
export const AS_IS = 0;
export const FROM_INT32 = 1;
export const FROM_BIG_ENDIAN = 2;
export const FROM_FLOAT16 = 3;
export const FROM_INTERVAL = 4;
export const INT96_TO_NANOSECONDS = 5;
export const INT96_TO_MICROSECONDS = 6;
/** For the null type, which no value fits. */
export const TO_NOTHING = 7;

// A place in Parquet's mix of repeated and bit-packed runs, as 32-bit fields.
export const RUNS_BIT_WIDTH = 0;
/** The values that remain in the current run. */
export const RUNS_LEFT = 4;
export const RUNS_IS_PACKED = 8;
/** What a repeated run repeats. */
export const RUNS_VALUE = 12;
/** Where in its byte the next packed value starts. */
export const RUNS_BIT = 16;
/** The bytes that the last call was done with. */
export const RUNS_READ = 20;
export const RUNS_SIZE = 32;

/** The Parquet kernels may write this far past the end of unpacked runs, and of strings. */
export const DECODE_SLACK = 64;

/** Levels and dictionary indexes are unpacked this many at a time, which keeps them in the fastest cache. */
export const STEP_VALUES = 4096;

// A sink takes the levels and the PLAIN values of one leaf of a column. Each node of the column's type tree
// has one, in the same order. Its fields are 32 bits wide.
export const SINK_CONVERSION = 0;
/** Of a value as it is written; 0 for one of any length, which follows its 32-bit length. */
export const SINK_WIDTH = 4;
/** The addresses of the 16-bit levels and of the values. While the last is 0, the sink only counts. */
export const SINK_REPETITIONS = 8;
export const SINK_DEFINITIONS = 12;
export const SINK_VALUES = 16;
export const SINK_LEVEL_COUNT = 20;
export const SINK_VALUE_COUNT = 24;
export const SINK_VALUE_BYTES = 28;
export const SINK_FAULT = 32;
/** 1 if the node adds no definition level. It is set for every node, and the fields before it for leaves. */
export const SINK_IS_REQUIRED = 36;
export const SINK_SIZE = 48;

// Why a sink could not take a value.
export const FAULT_OVERFLOW = 1;
export const FAULT_NULL_KEY = 2;
export const FAULT_INTERVAL = 3;
export const FAULT_NULL_IN_VARIANT = 4;

// How a stored value becomes a PLAIN one.
export const CONVERT_COPY = 0;
export const CONVERT_TO_INT32 = 1;
export const CONVERT_TO_MILLISECONDS = 2;
export const CONVERT_TO_BIG_ENDIAN = 3;
export const CONVERT_TO_INTERVAL = 4;

// How PLAIN values compare.
export const ORDER_SIGNED = 0;
export const ORDER_UNSIGNED = 1;
export const ORDER_FLOAT = 2;
export const ORDER_BYTES = 3;
export const ORDER_SIGNED_BYTES = 4;
/** Such values get no bounds. */
export const ORDER_NONE = 5;

// The least and the greatest value of a column chunk, each a 32-bit length and the value's first bytes.
export const BOUNDS_STATE = 0;
export const BOUNDS_LEAST = 4;
export const BOUNDS_GREATEST = 76;
export const BOUNDS_SIZE = 160;
/** Where the bytes lie in either. */
export const BOUND_VALUE = 4;
/** One more than is written, which shows that a value was longer. */
export const BOUND_KEPT_BYTES = 65;

// What `BOUNDS_STATE` may be.
export const BOUNDS_EMPTY = 0;
export const BOUNDS_KNOWN = 1;
export const BOUNDS_HAVE_NAN = 2;

// A column chunk's dictionary: 32-bit fields, and then its entries as a PLAIN page has them.
export const DICTIONARY_COUNT = 0;
export const DICTIONARY_BYTES = 4;
/** A power of two, at most 2^15. */
export const DICTIONARY_MOST_COUNT = 8;
export const DICTIONARY_MOST_BYTES = 12;
/** The address of two 16-bit slots for each possible entry, and after those a 32-bit position for each. */
export const DICTIONARY_TABLE = 16;
/** Tasks take turns by this word. Kernels do not read it. */
export const DICTIONARY_LOCK = 20;
export const DICTIONARY_ENTRIES = 32;

/** Levels, codes and values are followed by this much room that kernels may write to. */
export const PAGE_SLACK = 48;
