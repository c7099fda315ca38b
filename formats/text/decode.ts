// Tells an input's encoding from its first bytes, and turns it into valid UTF-8.

import { isUtf8 } from "node:buffer";
import { KiB } from "../../memory/sizes.ts";
import { UndecodableText } from "./bad-rows.ts";

const LONGEST_CHARACTER = 4;
/** Half of a pair, which UTF-8 cannot hold. */
export const LONE_SURROGATE = /\p{Surrogate}/u;

/** As its first byte claims. */
function characterLength(first: number): number {
  return first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : LONGEST_CHARACTER;
}

/** The length without a last character that is cut short. */
export function wholeCharacters(bytes: Uint8Array): number {
  for (let back = 1; back < LONGEST_CHARACTER && back <= bytes.length; back++) {
    const byte = bytes[bytes.length - back];
    if (byte < 0x80) break;
    if (characterLength(byte) > back) return bytes.length - back;
  }
  return bytes.length;
}

/** The name that `TextDecoder` has for it, such as `"windows-1252"`. */
export type TextEncoding = string;

/** Stands for UTF-8 whose rows are checked one by one, so that a bad byte costs only its row. */
export const UNCHECKED_UTF8: TextEncoding = "unchecked utf-8";
export const UNDECODABLE_REASON = "it has bytes that are not UTF-8, so the input may need { encoding }";
/** No UTF-8 has this byte or those above it, which the readers use as marks. */
const BAD_BYTE = 0xf8;

/** Enough for `encodingOf`. */
export const MARK_BYTES = 4;
/** A step with a fault is decoded again byte by byte, which takes a few milliseconds over this much. */
const STEP_BYTES = 16 * KiB;
const BYTE_ORDER_MARKS: readonly (readonly [TextEncoding, string])[] = [
  ["utf-8", "\xef\xbb\xbf"],
  ["utf-16le", "\xff\xfe"],
  ["utf-16be", "\xfe\xff"],
];
/** Two characters of ASCII in UTF-16, which would pass for UTF-8 with a NUL beside each. */
const UNMARKED_UTF16 = /^(?:([^\0]\0){2}|(?:\0[^\0]){2})/;
/** Left alone, these would be blamed on their encoding. */
const PACKERS = new Map([
  ["\xfd7zX", "xz"],
  ["\x04\x22\x4d\x18", "lz4"],
  ["PK\x03\x04", "zip, as a workbook is"],
]);

/** A byte-order mark overrules what was given. */
export function encodingOf(
  start: Buffer,
  given: TextEncoding | undefined,
): { encoding: TextEncoding; markBytes: number; problem?: string } {
  const text = start.toString("latin1", 0, MARK_BYTES);
  const [encoding, mark] = BYTE_ORDER_MARKS.find(([, mark]) => text.startsWith(mark)) ?? [
    given === UNCHECKED_UTF8 ? undefined : given,
    "",
  ];
  const found = { encoding: encoding ?? "utf-8", markBytes: mark.length };
  if (text === "\xff\xfe\0\0") return { problem: "it is UTF-32. Convert it to UTF-8.", ...found };
  const packer = PACKERS.get(text);
  if (packer) return { problem: `it is packed with ${packer}. Unpack it, or save it as text.`, ...found };
  const wide = encoding === undefined && UNMARKED_UTF16.exec(text);
  if (!wide) return found;
  const remedy = `If it is UTF-16, pass { encoding: "utf-16${wide[1] ? "le" : "be"}" }.`;
  return { problem: `every other byte is zero, which is not UTF-8 text. ${remedy}`, ...found };
}

export function undecodable(encoding: TextEncoding): UndecodableText {
  return new UndecodableText(
    `it has bytes that are not ${encoding.toUpperCase()}. Name the encoding that it was saved in with { encoding }, ` +
      "such as windows-1252, windows-1251 or shift_jis.",
  );
}

/** Without bytes, the input has ended. Gives nothing for bytes that do not decode. */
function decodeNext(decoder: TextDecoder, bytes?: Buffer): string | undefined {
  try {
    // Without `stream`, Node 20 would also take Windows-1252 for Latin-1.
    return decoder.decode(bytes, { stream: bytes !== undefined });
  } catch {
    return undefined;
  }
}

function textBeforeFault(decoder: TextDecoder, bytes: Buffer): string {
  let text = "";
  for (let at = 0; at < bytes.length; at++) {
    const character = decodeNext(decoder, bytes.subarray(at, at + 1));
    if (character === undefined) break;
    text += character;
  }
  return text;
}

async function* decode(
  pieces: AsyncIterable<Buffer> | Iterable<Buffer>,
  encoding: TextEncoding,
): AsyncGenerator<Buffer, void> {
  // A decoder that fails does not say where, and loses its state. So a twin keeps a step behind, to find the line.
  const [decoder, twin] = [0, 1].map(() => new TextDecoder(encoding, { fatal: true, ignoreBOM: true }));
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; at += STEP_BYTES) {
      const step = piece.subarray(at, at + STEP_BYTES);
      const text = decodeNext(decoder, step);
      yield Buffer.from(text ?? textBeforeFault(twin, step));
      if (text === undefined) throw undecodable(encoding);
      decodeNext(twin, step);
    }
  }
  if (decodeNext(decoder) === undefined) throw undecodable(encoding);
}

/** Valid UTF-8 is handed on as it is. */
async function* checkUtf8(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const piece of pieces) {
    rest = rest.length > 0 ? Buffer.concat([rest, piece]) : piece;
    const text = rest.subarray(0, wholeCharacters(rest));
    if (!isUtf8(text)) break;
    yield text;
    // A copy, since the next piece may take this one's place.
    rest = Buffer.from(rest.subarray(text.length));
  }
  if (rest.length > 0) yield* decode([rest], "utf-8");
}

async function* withoutMarks(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  for await (const piece of pieces)
    yield [0xfd, 0xfe, 0xff].some((mark) => piece.includes(mark))
      ? Buffer.from(piece.map((byte) => Math.min(byte, BAD_BYTE)))
      : piece;
}

/** Takes bytes that are cut anywhere, and have no mark. Gives all the text before a fault, and then throws. */
export function toUtf8(
  pieces: AsyncIterable<Buffer>,
  encoding: TextEncoding,
  given: TextEncoding | undefined,
): AsyncGenerator<Buffer, void> {
  if (encoding !== "utf-8") return decode(pieces, encoding);
  return given === UNCHECKED_UTF8 ? withoutMarks(pieces) : checkUtf8(pieces);
}
