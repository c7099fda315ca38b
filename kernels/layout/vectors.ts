// Expressions work on vectors: the values of a few thousand rows in one of five forms, named by the storage
// that they resemble. U8 is a bool, 0 or 1. I64 is any integer, decimal or time that fits, and I128 any
// other. F64 is either float. BYTES is a span (see batch.ts), so that a part of a string is not a copy.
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

// Why a row could not be computed.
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

// The operators of arithmetic.
export const ADD = 0;
export const SUBTRACT = 1;
export const MULTIPLY = 2;
/** Of integers, towards zero. */
export const DIVIDE = 3;
export const REMAINDER = 4;
/** Of floats: the quotient without its fraction. */
export const DIVIDE_WHOLE = 5;

// How a number is rounded.
/** Half-way goes away from zero. */
export const TO_NEAREST = 0;
export const DOWNWARDS = 1;
export const UPWARDS = 2;

// A case table has a byte for each block of code points, which is the number of its page. The pages follow:
// for each code point of a block, what to add to its low 16 bits. Page 0 changes nothing.
export const CASE_BLOCK_BITS = 6;
export const CASE_BLOCK_SIZE = 1 << CASE_BLOCK_BITS;
/** Unicode keeps its alphabets in the first two planes. */
export const CASED_CODE_POINTS = 0x20000;
export const CASE_PAGES = CASED_CODE_POINTS >> CASE_BLOCK_BITS;

/** The escape character of a pattern that has none. No byte equals it. */
export const NO_ESCAPE = 256;

// Periods that days fall into. Each is numbered, so that the next has a number one greater.
export const PERIOD_DAY = 0;
/** From Monday. */
export const PERIOD_WEEK = 1;
export const PERIOD_MONTH = 2;
export const PERIOD_QUARTER = 3;
export const PERIOD_YEAR = 4;
/** Whole weeks, of which the first has 4 January. */
export const PERIOD_ISO_YEAR = 5;
// The year without its last digits.
export const PERIOD_DECADE = 6;
export const PERIOD_CENTURY = 7;
export const PERIOD_MILLENNIUM = 8;

// The other numbers that a day has.
export const DAY_OF_MONTH = 9;
export const DAY_OF_YEAR = 10;
/** Sunday is 0. */
export const DAY_OF_WEEK = 11;
/** Sunday is 7. */
export const ISO_DAY_OF_WEEK = 12;
export const ISO_WEEK_OF_YEAR = 13;
export const MONTH_OF_YEAR = 14;
export const QUARTER_OF_YEAR = 15;
// The first of each begins with the year 1, and the one before it is -1.
export const CENTURY_OF_ERA = 16;
export const MILLENNIUM_OF_ERA = 17;
