// Whether strings have a part, or fit a pattern. See layout/vectors.ts.
import { COUNT_SIZE } from "../layout/nested";
import { NO_ESCAPE } from "../layout/vector-text";
import { FAULT_MALFORMED, STATE_HEAP_IS_FULL } from "../layout/vectors";
import { PERCENT, UNDERSCORE } from "../lib/ascii";
import { areSameBytes } from "../lib/bytes";
import { byteAt } from "../lib/text/characters";
import { countCodePoints, nextCodePoint, previousCodePoint } from "../lib/text/code-points";
import { findPart, MOST_COMPARISONS } from "../lib/vectors/search";
import { markFault, spanEnd, spanLength, spanStart } from "../lib/vectors/state";
import { findStretch } from "../lib/vectors/wildcard-search";

export function textsContain(to: usize, texts: usize, parts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(parts, row);
    const found = findPart(spanStart(texts, row), spanEnd(texts, row), spanStart(parts, row), length);
    store<bool>(to + row, found !== 0 || length === 0);
  }
}

export function textsHaveAffix(to: usize, texts: usize, affixes: usize, isSuffix: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(affixes, row);
    const at = isSuffix ? spanEnd(texts, row) - length : spanStart(texts, row);
    const fits = length <= spanLength(texts, row);
    store<bool>(to + row, fits && areSameBytes(at, spanStart(affixes, row), length));
  }
}

/**
 * For a pattern whose only wildcard is `%`. `parts` is the text around those, each piece after its 32-bit
 * length: the prefix, the suffix, and then `innerCount` pieces that must lie in turn between the two.
 */
export function textsHaveParts(to: usize, texts: usize, parts: usize, innerCount: u32, rows: u32): void {
  const prefixLength = load<u32>(parts);
  const prefix = parts + COUNT_SIZE;
  const suffixLength = load<u32>(prefix + prefixLength);
  const suffix = prefix + prefixLength + COUNT_SIZE;
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(texts, row);
    const end = spanEnd(texts, row) - suffixLength;
    let matches =
      spanLength(texts, row) >= prefixLength + suffixLength &&
      areSameBytes(start, prefix, prefixLength) &&
      areSameBytes(end, suffix, suffixLength);
    let at = start + prefixLength;
    let part = suffix + suffixLength;
    for (let left = innerCount; matches && left > 0; left--) {
      const length = load<u32>(part);
      const found = findPart(at, end, part + COUNT_SIZE, length);
      matches = found !== 0;
      at = found + length;
      part += COUNT_SIZE + length;
    }
    store<bool>(to + row, matches);
  }
}

/** How many bytes from `pattern` on stand for themselves. */
// @inline
function plainLength(pattern: usize, patternEnd: usize, escaper: u32): u32 {
  let at = pattern;
  while (at < patternEnd && byteAt(at) !== PERCENT && byteAt(at) !== UNDERSCORE && byteAt(at) !== escaper)
    at++;
  return at - pattern;
}

/**
 * A mismatch goes back only to the last `%`, which then takes more of the text. Whatever an earlier one could
 * take, that one can too. So each stretch between two is searched for once, and the work is near linear.
 */
function isLike(state: usize, at: usize, end: usize, pattern: usize, patternEnd: usize, escaper: u32): bool {
  let searchStart: usize = 0;
  let compared: u64 = 0;
  let retryPattern: usize = 0;
  let retryAt: usize = 0;
  let plain: u32 = 0;
  while (at < end || pattern < patternEnd) {
    if (pattern < patternEnd) {
      const isEscaped = byteAt(pattern) === escaper;
      pattern += <usize>isEscaped;
      const wanted = byteAt(pattern++);
      if (wanted === PERCENT && !isEscaped) {
        if (pattern === patternEnd) return true;
        retryPattern = pattern;
        retryAt = at;
        searchStart = at;
        compared = 0;
        plain = plainLength(pattern, pattern + min(patternEnd - pattern, end - at), escaper);
        continue;
      }
      if (at === end) return false;
      if (wanted === UNDERSCORE && !isEscaped) {
        at = nextCodePoint(at, end);
        continue;
      }
      if (wanted === byteAt(at++)) continue;
    } else if (retryPattern !== 0) {
      // The last stretch has matched too early. It can only be at the very end.
      let count = countCodePoints(retryAt, at);
      for (at = end; count > 0; count--) at = previousCodePoint(retryAt, at);
      pattern = retryPattern;
      retryPattern = 0;
      continue;
    }
    if (retryPattern === 0) return false;
    compared += at - retryAt;
    retryAt = nextCodePoint(retryAt, end);
    if (compared > MOST_COMPARISONS * (at - searchStart))
      retryAt = findStretch(state, retryAt, end, retryPattern, patternEnd, escaper);
    if (retryAt !== 0) retryAt = findPart(retryAt, end, retryPattern, plain);
    if (retryAt === 0) return false;
    at = retryAt + plain;
    pattern = retryPattern + plain;
  }
  return true;
}

// @inline
function endsInEscape(pattern: usize, patternEnd: usize, escaper: u32): bool {
  let at = patternEnd;
  while (at > pattern && byteAt(at - 1) === escaper) at--;
  return ((patternEnd - at) & 1) !== 0;
}

export function textsAreLike(
  state: usize,
  to: usize,
  texts: usize,
  patterns: usize,
  escaper: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows && load<u32>(state, STATE_HEAP_IS_FULL) === 0; row++) {
    const pattern = spanStart(patterns, row);
    const patternEnd = spanEnd(patterns, row);
    const isMalformed = escaper !== NO_ESCAPE && endsInEscape(pattern, patternEnd, escaper);
    if (isMalformed) markFault(state, row, FAULT_MALFORMED);
    const start = spanStart(texts, row);
    store<bool>(
      to + row,
      !isMalformed && isLike(state, start, spanEnd(texts, row), pattern, patternEnd, escaper),
    );
  }
}
