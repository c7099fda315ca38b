// Expressions work on vectors: the values of a few thousand rows in one of five forms, named by the storage
// that they resemble. U8 is a bool, 0 or 1. I64 is any integer, decimal or time that fits, and I128 any
// other. F64 is either float. BYTES is a span (see cells.ts), so that a part of a string is not a copy.
//
// Validity is a vector of bools, or the address 0 when no row is null. The value of a null is arbitrary, but
// its span can be read. Kernels compute every row, null or not.

/** Vectors have room for a multiple of this many rows, so a kernel may round its count up. */
export const ROWS_PER_STEP = 16;

// The state of an evaluation, in 32-bit fields. New strings are put on its heap.
export const STATE_HEAP_NEXT = 0;
export const STATE_HEAP_END = 4;
export const STATE_HEAP_IS_FULL = 8;
export const STATE_HAS_FAULTS = 12;
/** A byte for each row: 0, or the reason that it could not be computed. */
export const STATE_FAULTS = 16;

export const FAULT_OVERFLOW = 1;
export const FAULT_DIVISION_BY_ZERO = 2;
export const FAULT_MALFORMED = 3;
/** The query may not have such a row. The step's detail says why. */
export const FAULT_REFUSED = 4;
/** The query asked to fail. The step's first input is the message. */
export const FAULT_RAISED = 5;
/** A step's marks are a byte for each row: its fault or 0, and this bit if a result depends on the row. */
export const MARK_REACHED = 128;

// Which rows of an earlier input leave a later one to decide the result.
export const WHERE_TRUE = 0;
export const WHERE_NOT_TRUE = 1;
export const WHERE_NOT_FALSE = 2;
export const WHERE_NULL = 3;
export const WHERE_ANY = 4;

export const ADD = 0;
export const SUBTRACT = 1;
export const MULTIPLY = 2;
/** Of integers, towards zero. */
export const DIVIDE = 3;
export const REMAINDER = 4;
/** Of floats: the quotient without its fraction. */
export const DIVIDE_WHOLE = 5;

/** Half-way goes away from zero. */
export const TO_NEAREST = 0;
export const DOWNWARDS = 1;
export const UPWARDS = 2;
