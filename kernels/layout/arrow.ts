// What the kernels that read and write Arrow share with their callers.

// The Arrow array that a node of a type tree is shredded into. The arrays lie in the order of the nodes and are
// as large, so one distance leads from any node to its array.
export const SHRED_ROWS = 0;
export const SHRED_NULLS = 4;
/** How much of its values buffer a string or binary array has filled. */
export const SHRED_BYTES = 8;
/** Of one value in Arrow; 0 for values of any length, and for bools. */
export const SHRED_WIDTH = 12;
// The addresses of its buffers. A union's values are its type ids.
export const SHRED_VALIDITY = 16;
export const SHRED_OFFSETS = 20;
export const SHRED_VALUES = 24;

// A child of a nested Arrow array, as the kernels that encode its parent know it. The fields are 32-bit.
/** A batch of one column, with the child's rows from `CHILD_FIRST` up to `CHILD_END`. */
export const CHILD_BATCH = 0;
/** Of its storage; 0 for values of any length. */
export const CHILD_WIDTH = 4;
/** The size of the length that goes before each value: strings have one, and nested values none. */
export const CHILD_PREFIX = 8;
export const CHILD_FIRST = 12;
export const CHILD_END = 16;
export const CHILD_SIZE = 20;

/** In the table that gives a union's child for each byte that a type id may be. */
export const NO_CHILD = 255;

// A view of a string. One that is short lies in the view itself, after its length.
export const VIEW_LENGTH = 0;
export const VIEW_INLINE = 4;
export const VIEW_BUFFER = 8;
export const VIEW_OFFSET = 12;
export const VIEW_SIZE = 16;
export const MAX_INLINE_BYTES = 12;

/** What a kernel returns in place of a size, for input that is not valid. */
export const MALFORMED = -1;
