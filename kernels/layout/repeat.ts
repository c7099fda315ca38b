// How far the rows of a batch have been repeated: the row, in 32 bits, and its copies so far, in 64.
export const REPEAT_ROW = 0;
export const REPEAT_COPIES = 8;
export const REPEAT_SIZE = 16;
