// Odd numbers with no pattern in their bits. Multiplying by one spreads a word over the high bits of a hash.

/** 2^32 and 2^64 over the golden ratio. */
export const GOLDEN_32: u32 = 0x9e3779b1;
export const GOLDEN_64: u64 = 0x9e3779b97f4a7c15;
/** A large prime, for a second round. */
export const SCRAMBLER: u32 = 0x85ebca77;
