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
