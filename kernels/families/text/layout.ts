// How `padTexts` pads. Only the first two cut a text that is too long.
export const PAD_START = 0;
export const PAD_END = 1;
export const ALIGN_RIGHT = 2;
export const ALIGN_LEFT = 3;
/** As `ALIGN_RIGHT`, but after any minus sign. */
export const ALIGN_DIGITS = 4;

/** In a table of bytes, one that is left out. UTF-8 never has it. */
export const DROPPED = 255;

// The algorithms of `digestSpans`.
export const MD5 = 0;
export const SHA1 = 1;
export const SHA256 = 2;
/** The data of a digest has room for this many bytes of its first state, and then the constants of its rounds. */
export const DIGEST_STATE_BYTES = 32;
