// How batches, their values and their types lie in memory. Files in this folder are read by both the kernels and the
// TypeScript that calls them.

// A batch starts with a header of 32-bit fields, which is followed by one entry for each column.
export const BATCH_ROWS = 0;
export const BATCH_COLUMN_COUNT = 4;
/** From the batch's first byte to the end of its last buffer. */
export const BATCH_BYTES = 8;
export const BATCH_COLUMNS = 12;

// A column's entry. Positions count from the batch's start, so a batch can be moved; 0 is no buffer.
export const COLUMN_VALIDITY = 0;
export const COLUMN_OFFSETS = 4;
export const COLUMN_VALUES = 8;
export const COLUMN_SIZE = 12;

/** A kernel that copies whole vectors may write this far past the end of a buffer. */
export const WRITE_SLACK = 32;

// How a column's values are stored: their width in bytes, and flags that say how they compare.
export const WIDTH_MASK = 31;
export const SIGNED = 32;
export const FLOATING = 64;

/** Values of any length, found through 32-bit offsets. */
export const BYTES = 0;
export const U8 = 1;
export const U16 = 2;
export const U32 = 4;
export const U64 = 8;
export const I8 = SIGNED | 1;
export const I16 = SIGNED | 2;
export const I32 = SIGNED | 4;
export const I64 = SIGNED | 8;
export const I128 = SIGNED | 16;
export const F32 = FLOATING | 4;
export const F64 = FLOATING | 8;

// A slice is a range of rows in a batch, as three 32-bit fields. In a table of slices, a row is named by
// a 32-bit ref: the slice's index shifted left by `rowBits`, plus the row's distance from the slice's start.
export const SLICE_BATCH = 0;
export const SLICE_START = 4;
export const SLICE_END = 8;
export const SLICE_SIZE = 12;

// A source is where one column of one slice lies. A table of them is built before a column is visited.
export const SOURCE_VALUES = 0;
export const SOURCE_OFFSETS = 4;
export const SOURCE_VALIDITY = 8;
export const SOURCE_FIRST_BIT = 12;
export const SOURCE_SIZE = 16;

// Readers that meet values row by row first put them into cells: for each column a validity bitmap, and an
// array of its fixed-width values or of spans. The cells of nulls are zero.

/** A span is the address of a value's bytes, and their length. */
export const SPAN_LENGTH = 4;
export const SPAN_SIZE = 8;

// A key list is a 32-bit count, and then an entry of 32-bit fields for each key.
export const KEY_COUNT = 0;
export const KEY_ENTRIES = 4;

export const KEY_COLUMN = 0;
export const KEY_STORAGE = 4;
export const KEY_DESCENDING = 8;
export const KEY_NULLS_FIRST = 12;
export const KEY_SIZE = 16;

// What is known of the order of a picked column's refs. The more there is, the less a gather has to do.

export const SCATTERED = 0;
/** The table has one slice and the refs ascend, as they do after a filter. */
export const FILTERED = 1;
/** The values have been moved to the table's first rows, in order. The refs then serve only validity. */
export const VALUES_MOVED = 2;
/** The refs name every row of the table in turn. */
export const UNMOVED = 3;

// How far the rows of a batch have been repeated: the row, in 32 bits, and its copies so far, in 64.
export const REPEAT_ROW = 0;
export const REPEAT_COPIES = 8;
export const REPEAT_SIZE = 16;

// A nested column is stored as a string column is, with one encoded value a row. So it sorts along, groups
// and spills with no code of its own. The encoding has no padding and no choices: equal values are equal
// bytes. Numbers are little-endian and unaligned.
//
//   fixed width   the value, in its storage's width
//   bytes         a 32-bit length, and the bytes
//   list, map     a 32-bit count, and that many elements; a map's are structs, never null
//   struct        an element for each member
//   union         a byte that is the member's index, and an element
//   element       ABSENT for a null; else PRESENT, and the value
//
// A row that is itself null is empty, and marked in the column's validity bitmap.
export const ABSENT = 0;
export const PRESENT = 1;
export const COUNT_SIZE = 4;

// Kernels know a type as a tree of nodes with 32-bit fields, each node followed by those of its children.
export const NODE_KIND = 0;
/** For a leaf; BYTES for any other node. */
export const NODE_STORAGE = 4;
/** A decimal's scale, the digits after the second of a time's unit, or the bytes of an interval. */
export const NODE_DETAIL = 8;
export const NODE_CHILD_COUNT = 12;
/** The address after its last descendant, which is that of its next sibling. */
export const NODE_END = 16;
/** The address and length of its name, in UTF-8. */
export const NODE_NAME = 20;
export const NODE_NAME_LENGTH = 24;
/** 1 for a timestamp that has a time zone. */
export const NODE_IS_ZONED = 28;
export const NODE_SIZE = 32;

// What `NODE_KIND` may be.
export const KIND_NULL = 0;
export const KIND_BOOL = 1;
export const KIND_INT = 2;
export const KIND_FLOAT = 3;
export const KIND_DECIMAL = 4;
export const KIND_DATE = 5;
export const KIND_TIMESTAMP = 6;
export const KIND_TIME = 7;
export const KIND_DURATION = 8;
export const KIND_STRING = 9;
export const KIND_BINARY = 10;
export const KIND_UUID = 11;
export const KIND_INTERVAL = 12;
export const KIND_WIDE_DECIMAL = 13;
// Kinds from here on have children.
export const KIND_LIST = 14;
export const KIND_MAP = 15;
export const KIND_STRUCT = 16;
export const KIND_UNION = 17;
