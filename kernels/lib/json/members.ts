import {
  BAD_SYNTAX,
  JSON_KEY,
  JSON_KEY_ROOM,
  JSON_MEMBERS,
  JSON_MEMBERS_MASK,
  NEW_KEY,
  NOTE_CASE_LENGTHS,
  NOTE_FIRST_GUESS,
  NOTE_NEXT_GUESS,
  NOTE_PARENT,
  NOTE_SLOT,
  REPEATED_KEY,
  SKIPS_NEW_KEYS,
  SKIPS_NEW_NULLS,
  TEXT_END,
  TEXT_SPAN_SIZE,
} from "../../layout/json";
import { NODE_NAME, NODE_NAME_LENGTH } from "../../layout/nested";
import { CLOSE_BRACE, COMMA, LOWER_CASE, QUOTE } from "../ascii";
import { areSameBytes } from "../bytes";
import { GOLDEN_64 } from "../multipliers";
import { byteAt } from "../text/characters";
import { childCountOf, firstChild, nextSibling } from "../type-tree";
import { fail, hasFlag, notesOf } from "./parser";
import { decodeString, findSpecial, skipEscapes } from "./strings";
import { isNullAt, skipBlanks, skipColon, skipValue } from "./syntax";

// @inline
export function hashKey(seed: u32, key: usize, length: u32): u32 {
  let hash = <u64>seed;
  let left = length;
  for (; left >= 8; left -= 8, key += 8) hash = rotl<u64>((hash ^ load<u64>(key)) * GOLDEN_64, 29);
  hash = (hash ^ (load<u64>(key) & (((<u64>1) << (<u64>(8 * left))) - 1))) * GOLDEN_64;
  return <u32>(((hash ^ (hash >> 32)) * GOLDEN_64) >> 32);
}

// @inline
function isNamed(member: usize, key: usize, length: u32): bool {
  if (load<u32>(member, NODE_NAME_LENGTH) !== length) return false;
  return areSameBytes(load<u32>(member, NODE_NAME), key, length);
}

/** The place in the table that has the member, or else is free for it. */
function slotOf(parser: usize, struct: usize, key: usize, length: u32): usize {
  let slot: usize = 0;
  for (let index = hashKey(struct, key, length); ; index++) {
    slot = load<u32>(parser, JSON_MEMBERS) + ((index & load<u32>(parser, JSON_MEMBERS_MASK)) << 2);
    const member = load<u32>(slot);
    if (member === 0) break;
    if (load<u32>(notesOf(parser, member), NOTE_PARENT) === struct && isNamed(member, key, length)) break;
  }
  return slot;
}

export function listMembers(parser: usize, struct: usize): void {
  let member = firstChild(struct);
  for (let index: u32 = 0; index < childCountOf(struct); index++, member = nextSibling(member)) {
    store<u32>(
      slotOf(parser, struct, load<u32>(member, NODE_NAME), load<u32>(member, NODE_NAME_LENGTH)),
      member,
    );
    store<u32>(notesOf(parser, member), struct, NOTE_PARENT);
    store<u32>(notesOf(parser, member), index * TEXT_SPAN_SIZE, NOTE_SLOT);
  }
}

// @inline
function mayBeSkipped(parser: usize, struct: usize, value: usize): bool {
  return hasFlag(parser, struct, isNullAt(value) ? SKIPS_NEW_KEYS | SKIPS_NEW_NULLS : SKIPS_NEW_KEYS);
}

/** Beyond ASCII, any letter is taken for any other. Whoever is told of the key looks closer. */
// @inline
function foldedAt(at: usize): u32 {
  return min<u32>(byteAt(at) | LOWER_CASE, 0x80);
}

function mayBeInOtherCase(struct: usize, key: usize, length: u32): bool {
  let member = firstChild(struct);
  for (let left = childCountOf(struct); left > 0; left--, member = nextSibling(member)) {
    if (load<u32>(member, NODE_NAME_LENGTH) !== length) continue;
    const name: usize = load<u32>(member, NODE_NAME);
    let same: u32 = 0;
    while (same < length && foldedAt(name + same) === foldedAt(key + same)) same++;
    if (same === length) return true;
  }
  return false;
}

/** Checks the object at `brace`, and notes in `spans` where the value of each of the struct's members is. */
export function findMembers(parser: usize, struct: usize, brace: usize, spans: usize): usize {
  for (let index: u32 = 0; index < childCountOf(struct); index++)
    store<u64>(spans + index * TEXT_SPAN_SIZE, 0);
  let guess = notesOf(parser, struct) + NOTE_FIRST_GUESS;
  let at = skipBlanks(parser, brace + 1);
  if (byteAt(at) === CLOSE_BRACE) return at + 1;
  while (byteAt(at) === QUOTE) {
    const quote = at;
    let key = quote + 1;
    let keyEnd = findSpecial(key);
    at = keyEnd + 1;
    if (byteAt(keyEnd) !== QUOTE) {
      at = skipEscapes(parser, keyEnd);
      if (at === 0) return 0;
      // With no room, the key is too long for any name, with its escapes or without.
      keyEnd = at;
      if (at - quote <= load<u32>(parser, JSON_KEY_ROOM)) {
        key = load<u32>(parser, JSON_KEY);
        keyEnd = decodeString(parser, quote, key);
        if (keyEnd === 0) return 0;
      }
    }
    let member: usize = load<u32>(guess);
    if (member === 0 || !isNamed(member, key, keyEnd - key))
      member = load<u32>(slotOf(parser, struct, key, keyEnd - key));

    const value = skipColon(parser, at);
    at = value === 0 ? 0 : skipValue(parser, value);
    if (at === 0) return 0;
    if (member !== 0) {
      const notes = notesOf(parser, member);
      const span = spans + load<u32>(notes, NOTE_SLOT);
      if (load<u32>(span) !== 0) return fail(parser, REPEATED_KEY, quote);
      store<u32>(span, value);
      store<u32>(span, at, TEXT_END);
      store<u32>(guess, member);
      guess = notes + NOTE_NEXT_GUESS;
    } else if (!mayBeSkipped(parser, struct, value)) {
      return fail(parser, NEW_KEY, quote);
    } else if ((load<u32>(notesOf(parser, struct), NOTE_CASE_LENGTHS) >> <u32>(keyEnd - key)) & 1) {
      if (mayBeInOtherCase(struct, key, keyEnd - key)) return fail(parser, NEW_KEY, quote);
    }
    at = skipBlanks(parser, at);
    if (byteAt(at) === CLOSE_BRACE) return at + 1;
    if (byteAt(at) !== COMMA) break;
    at = skipBlanks(parser, at + 1);
  }
  return fail(parser, BAD_SYNTAX, at);
}
