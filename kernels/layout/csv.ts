// A column of a chunk is a table of fields: the address of each one's text, and its length under some flags.
// A null has no length and no flags.
export const FIELD_START = 0;
export const FIELD_LENGTH = 4;
export const FIELD_SIZE = 8;
export const LENGTH_MASK = 0x1fffffff;
export const QUOTED = 0x20000000;
/** It holds a quote or an escape, so some of its bytes are not part of its value. */
export const ESCAPED = 0x40000000;

/** Stands for the quote where there is none, since no UTF-8 has this byte. */
export const NO_QUOTE = 0xff;
/** What begins a comment is passed as one number, with its first byte lowest. */
export const MOST_COMMENT_BYTES = 8;

// The work area, in which kernels leave what they find, as 32-bit fields.
export const WORK_ROWS = 0;
/** The address at which splitting stopped: the start of a row. */
export const WORK_STOP = 4;
/** The number of fields in a ragged row, or the address of a bad quote. */
export const WORK_FAULT = 8;
export const WORK_NULLS = 12;
/** Set when a value was converted that may change what is inferred of its column. */
export const WORK_UNUSUAL = 16;
/** How many floats were left undecided. Their rows are listed from `WORK_SIZE` on. */
export const WORK_UNDECIDED = 20;
export const WORK_FIELD = 24;
export const WORK_VALUE = 32;
export const WORK_MOMENT = 48;
export const WORK_EVIDENCE = 64;
/** The address of the last row that was split. */
export const WORK_LAST_ROW = 92;
/** A tally for each decimal mark. */
export const WORK_TALLIES = 96;
export const WORK_TEXT = 144;
export const WORK_TEXT_SIZE = 256;
export const WORK_SIZE = WORK_TEXT + WORK_TEXT_SIZE;

// A tally of a column's numbers is float64s.
export const TALLY_COUNT = 0;
export const TALLY_SUM = 1;
/** The sum without signs, which bounds the error of the other. */
export const TALLY_MAGNITUDE = 2;
export const TALLY_WORDS = 3;

// Why splitting stopped.
export const SPLIT = 0;
export const RAGGED = 1;
export const UNCLOSED_QUOTE = 2;
export const TEXT_AFTER_QUOTE = 3;
export const ROWS_IN_QUOTES = 4;

// What a column of a fixed width is converted to.
export const TO_NULL = 0;
export const TO_BOOL = 1;
export const TO_SIGNED = 2;
export const TO_UNSIGNED = 3;
export const TO_FLOAT = 4;
export const TO_DECIMAL = 5;
export const TO_DATE = 6;
export const TO_TIMESTAMP = 7;
export const TO_ZONED_TIMESTAMP = 8;
export const TO_TIME = 9;

// How numbers are spelled, as flags.
export const DECIMAL_COMMA = 1;
/**
 * Thousands may be set apart, by the other of point and comma, a space or an apostrophe;
 * a minus may be U+2212, and an exponent Fortran's `D`.
 */
export const GROUPED = 2;

// The evidence on a column is 32-bit words: three of flags, which add up by OR, and four that are maximums.
export const GENERAL_FLAGS = 0;
/** For numbers with a decimal point. Each word for a decimal comma follows its like. */
export const NUMBER_FLAGS = 1;
export const WHOLE_DIGITS = 3;
export const SCALE = 5;
export const EVIDENCE_WORDS = 7;

// General flags.
export const SEEN_VALUE = 1;
/** `""` or spaces, which are null in any column but one of strings. */
export const SEEN_BLANK = 2;
export const NOT_BOOL = 4;
export const NOT_DAY_FIRST = 8;
export const NOT_MONTH_FIRST = 16;
export const ORDER_MATTERS = 32;
export const SEEN_TIME = 64;
export const SEEN_ZONED = 128;
export const SEEN_UNZONED = 256;
export const SEEN_NANOS = 512;
export const BEYOND_NANOS = 1024;

// Number flags.
export const NOT_NUMBER = 1;
export const NOT_INTEGER = 2;
export const BEYOND_INT64 = 4;
export const NOT_FLOAT = 8;
export const SEEN_DIGITS = 16;
export const SEEN_NON_FINITE = 32;
export const SEEN_DECIMAL_MARK = 64;
export const SEEN_GROUPS = 128;
/** A minus or an exponent that only `GROUPED` reads. */
export const SEEN_RARE_SIGN = 256;
/** A plus or a zero in front, as in a telephone number or a postcode. Only a given type makes that a number. */
export const SEEN_CODE = 512;
/** Thousands set apart by a space or an apostrophe, which goes with either decimal mark. */
export const SEEN_SPACED_GROUPS = 1024;
/** Some value is not four groups of digits, as 192.168.100.200 is. */
export const NOT_ADDRESS = 2048;
/** As `7` and `1.200`. Nothing prints fractions both ways, so together they hint at thousands. */
export const SEEN_SMALL_INTEGER = 4096;
export const SEEN_PADDED_FRACTION = 8192;

// How rows are split, as flags.
/** The writer may never quote, so quotes around whole rows are two strays. */
export const DOUBTS_QUOTES = 1;
export const PADS_ROWS = 2;
/** A stray quote costs only its own row. */
export const SKIPS_ROWS = 4;

// A bad row is struck out with bytes that no UTF-8 has. Its line ends stay, so that other rows keep their numbers.
export const STRUCK = 0xfe;
export const LAST_STRUCK = 0xfd;
