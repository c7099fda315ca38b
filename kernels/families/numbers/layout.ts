// What `combineWords` does with two integers.
export const SHIFT_LEFT = 0;
export const SHIFT_RIGHT = 1;
export const COMMON_DIVISOR = 2;
/** Of the first, within the mask that the second is. */
export const COUNT_BITS = 3;

// What `combineBits` does.
export const BIT_AND = 0;
export const BIT_OR = 1;
export const BIT_XOR = 2;

// The table of powers.ts, in floats. A pair of them is a number to some 85 bits, as their sum.
export const TABLE_STEPS = 128;
/** A pair for ln 2. Its first is a multiple of 2^-35, so that products with exponents are exact. */
export const TABLE_LN2 = 0;
/** For each step j from 0, a pair for 2^(j / TABLE_STEPS). */
export const TABLE_POWERS = 16;
/** For each step j from `FIRST_STEP` to twice that: nearly TABLE_STEPS / j, in 9 bits, and such a pair for the log of one over that. */
export const TABLE_LOGS = TABLE_POWERS + 16 * TABLE_STEPS;
export const FIRST_STEP = 96;
