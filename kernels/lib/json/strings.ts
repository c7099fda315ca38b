import { BAD_SYNTAX, HALF_PAIR } from "../../layout/json";
import {
  BACKSLASH,
  BACKSPACE,
  FORM_FEED,
  LINE_FEED,
  QUOTE,
  RETURN,
  SLASH,
  SMALL_B,
  SMALL_F,
  SMALL_N,
  SMALL_R,
  SMALL_T,
  SMALL_U,
  SPACE,
  TAB,
} from "../ascii";
import { byteAt } from "../text/characters";
import { storeCharacter } from "../text/code-points";
import { hexAt } from "../text/hex";
import { fail } from "./parser";

const UNIT_ESCAPE_BYTES: usize = 6;
const HIGH_SURROGATES: u32 = 0xd800;
const LOW_SURROGATES: u32 = 0xdc00;
const SURROGATES: u32 = 0x400;

/** A bit for each of 16 bytes that is a quote, a backslash or a control character. */
// @inline
export function specialsAt(at: usize): i32 {
  const bytes = v128.load(at);
  const marks = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)));
  return i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(<i8>SPACE))));
}

/** The first of those. A line end is one, so this never leaves the line. */
// @inline
export function findSpecial(at: usize): usize {
  let found: i32 = 0;
  do {
    found = specialsAt(at);
    at += 16;
  } while (found === 0);
  return at - 16 + ctz(found);
}

/** What a backslash and this character stand for; 0 for nothing. */
export function shortEscape(character: u32): u32 {
  if (character === QUOTE || character === BACKSLASH || character === SLASH) return character;
  if (character === SMALL_N) return LINE_FEED;
  if (character === SMALL_T) return TAB;
  if (character === SMALL_R) return RETURN;
  if (character === SMALL_B) return BACKSPACE;
  return character === SMALL_F ? FORM_FEED : 0;
}

/** From a string's first special character. */
export function skipEscapes(parser: usize, at: usize): usize {
  while (byteAt(at) === BACKSLASH) {
    const isUnit = byteAt(at + 1) === SMALL_U;
    if (isUnit ? hexAt(at + 2, 4) < 0 : shortEscape(byteAt(at + 1)) === 0) break;
    at = findSpecial(at + (isUnit ? UNIT_ESCAPE_BYTES : 2));
  }
  return byteAt(at) === QUOTE ? at + 1 : fail(parser, BAD_SYNTAX, at);
}

// @inline
export function skipString(parser: usize, quote: usize): usize {
  const at = findSpecial(quote + 1);
  return byteAt(at) === QUOTE ? at + 1 : skipEscapes(parser, at);
}

/** Writes the text of a string that has been checked. That is never longer, but may overrun by a vector. */
export function decodeString(parser: usize, quote: usize, to: usize): usize {
  for (let at = quote + 1; ; ) {
    const length = findSpecial(at) - at;
    for (let done: usize = 0; done < length; done += 16) v128.store(to + done, v128.load(at + done));
    to += length;
    at += length;
    if (byteAt(at) === QUOTE) break;
    if (byteAt(at + 1) !== SMALL_U) {
      store<u8>(to++, shortEscape(byteAt(at + 1)));
      at += 2;
      continue;
    }
    let code = <u32>hexAt(at + 2, 4);
    if (code - HIGH_SURROGATES < 2 * SURROGATES) {
      const next = at + UNIT_ESCAPE_BYTES;
      const isEscape = byteAt(next) === BACKSLASH && byteAt(next + 1) === SMALL_U;
      const low = <u32>hexAt(next + 2, 4) - LOW_SURROGATES;
      if (code >= LOW_SURROGATES || !isEscape || low >= SURROGATES) return fail(parser, HALF_PAIR, at);
      code = 0x10000 + (code - HIGH_SURROGATES) * SURROGATES + low;
      at = next;
    }
    to = storeCharacter(to, code);
    at += UNIT_ESCAPE_BYTES;
  }
  return to;
}
