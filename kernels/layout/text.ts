// What the kernels that parse and print text share with their callers: values, the printer, CSV and JSON.

// What the parsers of values in text report.
export const PARSED = 0;
/** The text does not spell such a value. */
export const MALFORMED = 1;
export const OUT_OF_RANGE = 2;
/** It has more digits than the type keeps. A float is stored all the same, correctly rounded. */
export const INEXACT = 3;
/** A well-formed float that is left to `readFloat` in formats/text/chunk.ts. Nothing is stored. */
export const UNDECIDED = 4;

// How dates are spelled, as flags. With none, only dates that begin with their year or name their month are read.
export const DAY_FIRST = 1;
export const MONTH_FIRST = 2;
/** A year may have two digits, and is then one of 1969 to 2068. */
export const SHORT_YEARS = 4;
/** Nothing stands between the parts, as in 20260304. */
export const COMPACT = 8;
/** A year may have five or six digits with no sign, which could as well begin a serial number. */
export const FAR_YEARS = 16;

// A moment as `parseMoment` leaves it.
/** 64 bits, since 1970 in UTC. */
export const MOMENT_SECONDS = 0;
export const MOMENT_NANOS = 8;
export const MOMENT_FLAGS = 12;
export const MOMENT_SIZE = 16;
export const HAS_TIME = 1;
export const HAS_ZONE = 2;

// A block that text is formatted in starts with the printer: the state of the job that works in it.
/** Once the text reaches this address, the printer must move on. */
export const PRINTER_LIMIT = 0;
export const PRINTER_PHASE = 4;
/** A 64-bit float: how much of the current row's text earlier jobs have given. */
export const PRINTER_SKIP = 8;
/** Before a job, the end of its block; after it, the end of its text. */
export const PRINTER_END = 16;
/** The next byte of the nested value that is being read. */
export const PRINTER_SOURCE = 20;
/** The address of the powers of ten. */
export const PRINTER_POWERS = 24;
/** A byte, or NO_DELIMITER. */
export const PRINTER_DELIMITER = 28;
/** One of the ESCAPE constants. */
export const PRINTER_ESCAPES = 32;
export const PRINTER_HAS_ONE_COLUMN = 36;
/** The column that holds `""` in a row of nulls, or NO_COLUMN. */
export const PRINTER_MARKED_COLUMN = 40;
/** Whether a float that is a safe integer is written without `.0`. */
export const PRINTER_DROPS_POINT = 44;
/** Text that belongs to another job is written here, over and over. */
export const PRINTER_WASTE = 64;
export const WASTE_BYTES = 448;
/** The most that is written, or used as scratch, between two looks at the limit. */
export const PRINT_SLACK = 256;
export const PRINTER_TEXT = PRINTER_WASTE + WASTE_BYTES + PRINT_SLACK;

// Which text gets an apostrophe: none, what a spreadsheet would run, or all that begins as a formula may.
export const ESCAPE_NOTHING = 0;
export const ESCAPE_FORMULAS = 1;
export const ESCAPE_LOOKALIKES = 2;

// Values that stand for none.
export const NO_COLUMN = 0x7fff_ffff;
/** Rows are JSON objects. */
export const NO_DELIMITER = 256;
/** In place of a batch's address: the one row that holds the columns' names. */
export const HEADER_BATCH = 0;

/** A scale further from 0 than the digits of the widest decimal is written as an exponent. */
export const LONGEST_SCALE = 76;

// The leading 128 bits of each power of ten, rounded up, as little-endian integers.
export const LEAST_POWER = -292;
export const GREATEST_POWER = 324;
export const POWER_SIZE = 16;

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
export const MAY_NEVER_QUOTE = 1;
export const PADS_ROWS = 2;
/** A stray quote costs only its own row. */
export const SKIPS_ROWS = 4;

// A bad row is struck out with bytes that no UTF-8 has. Its line ends stay, so that other rows keep their numbers.
export const STRUCK = 0xfe;
export const LAST_STRUCK = 0xfd;

// How an input's rows are laid out: an object on each line, objects with any blanks between and within them, or one array of them.
export const JSON_LINES = 0;
export const JSON_OBJECTS = 1;
export const JSON_ARRAY = 2;

// Why a JSON kernel gave 0.
export const BAD_SYNTAX = 1;
export const TOO_DEEP = 2;
export const REPEATED_KEY = 3;
/** An escape is half of a surrogate pair. */
export const HALF_PAIR = 4;
export const NEW_KEY = 5;
export const MISFIT = 6;
export const NO_ROOM = 7;

// What the kernels share while they parse a chunk. A field is 32 bits unless it says otherwise.
export const JSON_FAULT = 0;
/** The place in the text. */
export const JSON_FAULT_AT = 4;
/** 64 bits: bit `n` says that the byte `n` is a blank within a row. */
export const JSON_BLANKS = 8;
/** A hash table of the members of all structs, and its size less one. */
export const JSON_MEMBERS = 16;
export const JSON_MEMBERS_MASK = 20;
/** Room to undo the escapes of a key, and its size. */
export const JSON_KEY = 24;
export const JSON_KEY_ROOM = 28;
/** Where the output must end. It moves down as room is taken from the top. */
export const JSON_LIMIT = 32;
/** The last of a chain of undecided floats. */
export const JSON_UNDECIDED = 36;
/** 16 bytes for the parsers of dates. */
export const JSON_MOMENT = 40;
/** That of a `MISFIT`. */
export const JSON_FAULT_NODE = 56;
/** From a node of the type tree to its notes. */
export const JSON_NOTES_DISTANCE = 60;
export const JSON_SIZE = 64;

// The notes on a node, which are no larger than a node.
export const NOTE_FLAGS = 0;
export const NOTE_PARENT = 4;
/** Where a member's span lies among those of its struct. */
export const NOTE_SLOT = 8;
/** The member that came after this one the last time, and the one that came first in this struct. */
export const NOTE_NEXT_GUESS = 12;
export const NOTE_FIRST_GUESS = 16;
/** A struct's room for the spans of its members. */
export const NOTE_SPANS = 20;
export const NOTE_PRECISION = 24;
/** Of the root: bit `n % 32` says that a new key of `n` bytes is not skipped if it may be a member in another case. */
export const NOTE_CASE_LENGTHS = 28;

// The flags of `NOTE_FLAGS`.
/** The caller gave the type, so strings are converted to it. */
export const IS_GIVEN = 1;
export const SKIPS_NEW_KEYS = 2;
export const SKIPS_NEW_NULLS = 4;

// A value's text begins at the address in the first field, which is 0 for a missing key.
export const TEXT_END = 4;
export const TEXT_SPAN_SIZE = 8;

// A float that is left to JavaScript. It begins as the span of its text does.
export const FLOAT_TARGET = 8;
export const FLOAT_NODE = 12;
export const FLOAT_PREVIOUS = 16;
export const FLOAT_SIZE = 20;
