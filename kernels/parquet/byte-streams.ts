/** BYTE_STREAM_SPLIT keeps each of a value's `width` bytes in a stream of its own, `stride` apart. */
export function joinByteStreams(to: usize, from: usize, stride: u32, width: u32, count: u32): void {
  const end = to + count * width;
  let byte: u32 = 0;
  for (; byte + 4 <= width; byte += 4) {
    let input = from + byte * stride;
    for (let at = to + byte; at < end; at += width) {
      const low = <u32>load<u8>(input) | ((<u32>load<u8>(input + stride)) << 8);
      const high = <u32>load<u8>(input + 2 * stride) | ((<u32>load<u8>(input + 3 * stride)) << 8);
      store<u32>(at, low | (high << 16));
      input++;
    }
  }
  for (; byte < width; byte++) {
    let input = from + byte * stride;
    for (let at = to + byte; at < end; at += width) store<u8>(at, load<u8>(input++));
  }
}
