import { byteAt } from "../../lib/text/characters";
import { decodeCodePoint } from "../../lib/text/code-points";
import { spanLength, spanStart } from "../../lib/vectors/state";

export function firstCodePoints(to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = spanStart(texts, row);
    const first = spanLength(texts, row) === 0 ? 0 : byteAt(at);
    store<i64>(to + (row << 3), first < 0x80 ? first : decodeCodePoint(at, min<u32>(clz(~(first << 24)), 4)));
  }
}
