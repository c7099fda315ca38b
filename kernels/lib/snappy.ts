// Snappy's format: a stream of elements, each of which starts with a tag.

// The low two bits of a tag. The copies differ in the bytes that their distance takes: 1, 2 or 4.
export const LITERAL: u32 = 0;
export const NEAR_COPY: u32 = 1;
export const TWO_BYTE_COPY: u32 = 2;
export const FAR_COPY: u32 = 3;

/** A literal's tag holds a length below this. From here on it says how many bytes of length follow. */
export const LONG_LITERAL: u32 = 60;
export const LONGEST_COPY: u32 = 64;
