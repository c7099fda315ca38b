import { BATCH_COLUMNS, COLUMN_OFFSETS, COLUMN_SIZE, COLUMN_VALIDITY, COLUMN_VALUES } from "../layout/batch";

// @inline
export function entryOf(batch: usize, column: u32): usize {
  return batch + BATCH_COLUMNS + column * COLUMN_SIZE;
}

// @inline
export function validityOf(batch: usize, column: u32): usize {
  const position = load<u32>(entryOf(batch, column), COLUMN_VALIDITY);
  return position === 0 ? 0 : batch + position;
}

// @inline
export function offsetsOf(batch: usize, column: u32): usize {
  return batch + load<u32>(entryOf(batch, column), COLUMN_OFFSETS);
}

// @inline
export function valuesOf(batch: usize, column: u32): usize {
  return batch + load<u32>(entryOf(batch, column), COLUMN_VALUES);
}

/** The length of the value whose offset lies at `offset`. */
// @inline
export function lengthAt(offset: usize): u32 {
  return load<u32>(offset, 4) - load<u32>(offset);
}
