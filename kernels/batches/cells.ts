import { SPAN_LENGTH, SPAN_SIZE } from "../layout/cells";
import { copyWithSlack } from "../lib/bytes";

/** Makes a string column of the bytes that spans point to, and gives their length in all. */
export function joinSpans(offsets: usize, values: usize, spans: usize, rows: u32): u32 {
  let length: u32 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    const span = spans + row * SPAN_SIZE;
    store<u32>(offsets + (row << 2), length);
    copyWithSlack(values + length, load<u32>(span), load<u32>(span, SPAN_LENGTH));
    length += load<u32>(span, SPAN_LENGTH);
  }
  store<u32>(offsets + (rows << 2), length);
  return length;
}
