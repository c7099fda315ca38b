import { isAscii, isUtf8 } from "node:buffer";
import { UndecodableText } from "./errors.ts";
import { characterLength, LONE_SURROGATE, validLength, wholeCharacters } from "./utf8.ts";

const TEXT_ENCODINGS = ["utf-8", "utf-16le", "utf-16be", "windows-1252"] as const;
export type TextEncoding = (typeof TEXT_ENCODINGS)[number];

/** Enough for `sniffEncoding`. */
export const SNIFF_BYTES = 4;

const BYTE_ORDER_MARKS: readonly (readonly [TextEncoding, string])[] = [
  ["utf-8", "\xef\xbb\xbf"],
  ["utf-16le", "\xff\xfe"],
  ["utf-16be", "\xfe\xff"],
];
/** Where Windows-1252 differs from Latin-1, from 0x80 on. Some versions of `TextDecoder` get these wrong. */
const WINDOWS_CHARACTERS = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
/** UTF-8 that no Western text spells by chance, and bytes that Windows-1252 does not use. */
const NOT_WINDOWS =
  /[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|(?:[\xc4-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){2}|\xf0\x9f[\x80-\xbf]{2}|[\x81\x8d\x8f\x90\x9d]/;
const LONGEST_NOT_WINDOWS = 6;

/** A byte-order mark overrules what was given. Without either, only UTF-16 shows this early, by its zeros. */
export function sniffEncoding(
  start: Buffer,
  given: TextEncoding | undefined,
): { encoding: TextEncoding | undefined; markBytes: number } {
  const text = start.toString("latin1", 0, SNIFF_BYTES);
  const marked = BYTE_ORDER_MARKS.find(([, mark]) => text.startsWith(mark));
  if (marked) return { encoding: marked[0], markBytes: marked[1].length };
  const zeros = [...text].map((character) => Number(character === "\0")).join("");
  const wide = zeros === "0101" ? "utf-16le" : zeros === "1010" ? "utf-16be" : undefined;
  return { encoding: given ?? wide, markBytes: 0 };
}

interface Step {
  readonly text: Buffer;
  /** The other bytes wait for those after them. */
  readonly used: number;
  /** What is wrong with the bytes after the text. */
  readonly fault?: string;
}

function fromUtf8(bytes: Buffer, isLast: boolean): Step {
  const used = isLast ? bytes.length : wholeCharacters(bytes);
  const valid = validLength(bytes.subarray(0, used));
  return {
    text: bytes.subarray(0, valid),
    used,
    fault: valid < used ? "it has bytes that are not UTF-8" : undefined,
  };
}

function fromUtf16(bytes: Buffer, isLast: boolean, isBigEndian: boolean): Step {
  const even = bytes.subarray(0, bytes.length - (bytes.length % 2));
  const whole = (isBigEndian ? Buffer.from(even).swap16() : even).toString("utf16le");
  const bad = whole.search(LONE_SURROGATE);
  const text = bad < 0 ? whole : whole.slice(0, bad);
  const used = 2 * text.length;
  const isFaulty = isLast ? used < bytes.length : text.length < whole.length - 1;
  return { text: Buffer.from(text), used, fault: isFaulty ? "it has bytes that are not UTF-16" : undefined };
}

function fromWindows(bytes: Buffer, isLast: boolean, isGuess: boolean): Step {
  const latin = bytes.toString("latin1");
  const bad = isGuess ? latin.search(NOT_WINDOWS) : -1;
  let used = bad < 0 ? bytes.length : bad;
  const mayGoOn = (): boolean => bytes[used - 1] >= 0x80 && bytes.length - used < LONGEST_NOT_WINDOWS;
  while (isGuess && bad < 0 && !isLast && mayGoOn()) used--;
  const text = latin
    .slice(0, used)
    .replace(/[\x80-\x9f]/g, (byte) => WINDOWS_CHARACTERS[byte.charCodeAt(0) - 0x80]);
  return {
    text: Buffer.from(text),
    used,
    fault: bad < 0 ? undefined : "it is neither all UTF-8 nor all Windows-1252",
  };
}

/** Turns bytes that are cut anywhere into UTF-8. With no encoding, the first character beyond ASCII decides. */
export class Utf8Converter {
  #encoding: TextEncoding | undefined;
  #isGuess = false;
  #waiting: Buffer = Buffer.alloc(0);

  constructor(encoding: TextEncoding | undefined) {
    this.#encoding = encoding;
  }

  /** Gives all the text before a fault, and then throws. */
  *convert(piece: Buffer, isLast: boolean): Iterable<Buffer> {
    const bytes = this.#waiting.length > 0 ? Buffer.concat([this.#waiting, piece]) : piece;
    const { text, used, fault } = this.#step(bytes, isLast);
    this.#waiting = bytes.subarray(used);
    if (text.length > 0) yield text;
    if (fault)
      throw new UndecodableText(
        `${fault}. Mend it, or pass { encoding }, one of ${TEXT_ENCODINGS.join(", ")}.`,
      );
  }

  #step(bytes: Buffer, isLast: boolean): Step {
    if (this.#encoding === undefined) {
      if (isAscii(bytes)) return { text: bytes, used: bytes.length };
      const first = bytes.findIndex((byte) => byte >= 0x80);
      const end = first + characterLength(bytes[first]);
      if (end > bytes.length && !isLast) return { text: bytes.subarray(0, first), used: first };
      this.#encoding = isUtf8(bytes.subarray(first, end)) ? "utf-8" : "windows-1252";
      this.#isGuess = true;
    }
    if (this.#encoding === "utf-8") return fromUtf8(bytes, isLast);
    if (this.#encoding === "windows-1252") return fromWindows(bytes, isLast, this.#isGuess);
    return fromUtf16(bytes, isLast, this.#encoding === "utf-16be");
  }
}
