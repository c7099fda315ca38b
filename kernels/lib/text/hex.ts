import { LOWER_CASE, MINUS, SMALL_A } from "../ascii";
import { byteAt, digitAt } from "./characters";

/** A backslash and an x. */
const BYTE_ESCAPE: u32 = 0x785c;
export const UUID_BYTES: u32 = 16;
const UUID_CHARACTERS: usize = 36;
/** A bit for each byte of a UUID that follows a hyphen. */
export const UUID_HYPHENS: u32 = (1 << 4) | (1 << 6) | (1 << 8) | (1 << 10);

/** Negative if they are not all hexadecimal digits. */
export function hexAt(at: usize, digits: u32): i32 {
  let value: i32 = 0;
  for (const end = at + digits; at < end; at++) {
    const letter = (byteAt(at) | LOWER_CASE) - SMALL_A;
    if (digitAt(at) > 9 && letter > 5) return -1;
    value = (value << 4) | (digitAt(at) <= 9 ? digitAt(at) : letter + 10);
  }
  return value;
}

// These give the end of what they write, and may write over the text itself.

/** `\xNN` is a byte, and any other character its UTF-8. */
export function unescapeBinary(at: usize, end: usize, to: usize): usize {
  for (; at < end; to++) {
    const escaped = end - at >= 4 && <u32>load<u16>(at) === BYTE_ESCAPE ? hexAt(at + 2, 2) : -1;
    store<u8>(to, escaped < 0 ? byteAt(at) : escaped);
    at += escaped < 0 ? 1 : 4;
  }
  return to;
}

/** 0 for anything else. */
export function parseUuid(at: usize, end: usize, to: usize): usize {
  if (end - at !== UUID_CHARACTERS) return 0;
  for (let index: u32 = 0; index < UUID_BYTES; index++, at += 2) {
    if (((UUID_HYPHENS >> index) & 1) !== 0 && byteAt(at++) !== MINUS) return 0;
    const byte = hexAt(at, 2);
    if (byte < 0) return 0;
    store<u8>(to++, byte);
  }
  return to;
}
