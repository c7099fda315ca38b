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
