// @inline
export function getBit(bits: usize, index: u32): u32 {
  return (<u32>load<u8>(bits + (index >> 3)) >> (index & 7)) & 1;
}

// @inline
export function setBit(bits: usize, index: u32): void {
  const at = bits + (index >> 3);
  store<u8>(at, <u32>load<u8>(at) | (1 << (index & 7)));
}

// @inline
export function clearBit(bits: usize, index: u32): void {
  const at = bits + (index >> 3);
  store<u8>(at, <u32>load<u8>(at) & ~(1 << (index & 7)));
}

/** A column with no nulls has no validity bitmap, and 0 for its address. */
// @inline
export function isValid(validity: usize, index: u32): bool {
  return validity === 0 || getBit(validity, index) !== 0;
}

// @inline
export function bitmapBytes(count: u32): u32 {
  return (count + 7) >> 3;
}
