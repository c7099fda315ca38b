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
