// Bytes as text and back, and their digests.

import { isUtf8 } from "node:buffer";
import { kernelsOf } from "../../../generated/families/text-kernels.ts";
import { DIGEST_STATE_BYTES, DROPPED, MD5, SHA1, SHA256 } from "../../../kernels/families/text/layout.ts";
import { I128 } from "../../../kernels/layout/batch.ts";
import { STATE_HEAP_IS_FULL } from "../../../kernels/layout/vectors.ts";
import { defineByRow, readBytes, readInteger } from "../../by-row.ts";
import { castTo } from "../../casts/cast.ts";
import { CHECK_BYTES } from "../../casts/text.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { asCount, asText, constantText, signature } from "../../scalar/inputs.ts";
import { fitsPattern, ifNoneNull } from "../../spark-spelling.ts";
import { literalOf } from "../../types/constants.ts";
import {
  BINARY,
  formOf,
  INT64,
  isExactNumber,
  isWholeNumber,
  STRING,
  scaleOf,
  UINT64,
} from "../../types/exact-types.ts";
import { widen } from "../../types/widen.ts";
import { asBytes } from "./strings.ts";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const ALPHANUMERICS = `${LETTERS}${LETTERS.toLowerCase()}0123456789`;
const BASE64 = `${ALPHANUMERICS}+/`;

/** For each byte, its place in one of the alphabets. */
function digitsOf(...alphabets: string[]): Uint8Array {
  const digits = new Uint8Array(256).fill(DROPPED);
  for (const alphabet of alphabets)
    for (const [digit, byte] of Buffer.from(alphabet).entries()) digits[byte] = digit;
  return digits;
}

/** The detail is whether it is in lower case. */
const TO_HEX = defineOperation<boolean>({
  name: "toHex",
  spark: ({ detail }, { inputs: [bytes] }) => (detail ? `lower(hex(${bytes}))` : `hex(${bytes})`),
  run: ({ machine, state, to, inputs: [bytes], detail, rows }) =>
    kernelsOf(machine).hexOfBytes(state, to.values, bytes.values, detail, rows),
});

const TO_BITS = defineByRow("toBits", [readBytes], () => (bytes) => {
  const bits = Buffer.alloc(8 * bytes.length, "0");
  for (let bit = 0; bit < bits.length; bit++)
    bits[bit] += (bytes[Math.floor(bit / 8)] >> (7 - (bit % 8))) & 1;
  return bits;
});

const TO_BASE64 = defineOperation({
  name: "toBase64",
  spark: "replace(base64($0), STRING(X'0d0a'))",
  run: ({ machine, state, to, inputs: [bytes], data, rows }) =>
    kernelsOf(machine).base64OfBytes(state, to.values, bytes.values, data, rows),
});

/** The detail is the bits of a digit. */
const FROM_DIGITS = defineOperation<number>({
  name: "fromDigits",
  spark: ({ detail }, spark) => {
    if (detail === 1) return undefined;
    const [text] = spark.inputs;
    const isValid =
      detail === 4
        ? fitsPattern(text, "[0-9a-fA-F]*", spark)
        : `length(${text}) % 4 = 0 AND ${fitsPattern(text, "[0-9a-zA-Z+/]*={0,2}", spark)}`;
    return `IF(NOT (${isValid}), ${spark.fail("INVALID_INPUT")}, ${detail === 4 ? "unhex" : "unbase64"}(${text}))`;
  },
  run: ({ machine, state, to, inputs: [text], data, detail, rows }) =>
    kernelsOf(machine).bytesOfDigits(state, to.values, text.values, data, detail, rows),
});

function decoding(...alphabets: string[]): Binder {
  const detail = Math.log2(alphabets[0].length);
  return signature(FROM_DIGITS, [asText], BINARY, { detail, data: digitsOf(...alphabets), mayFail: true });
}

/** The detail is whether a negative number stands for its bits. */
const WORD_DIGITS = defineOperation<boolean>({
  name: "wordDigits",
  spark: ({ detail }, spark) => {
    const [word, radix, length] = spark.inputs;
    const isBad = `${radix} NOT BETWEEN 2 AND 36 OR ${length} NOT BETWEEN 0 AND 64${detail ? "" : ` OR ${word} < 0`}`;
    const digits = spark.sharing(
      `conv(hex(BIGINT(${word})), 16, INT(${radix}))`,
      (text) => `lpad(${text}, greatest(length(${text}), INT(${length})), '0')`,
    );
    return ifNoneNull(spark, `IF(${isBad}, ${spark.fail("INVALID_INPUT")}, ${digits})`);
  },
  run: ({ machine, state, to, inputs: [word, radix, length], detail, rows }) =>
    kernelsOf(machine).digitsOfWords(
      state,
      to.values,
      word.values,
      radix.values,
      length.values,
      detail,
      rows,
    ),
});

const WIDE_DIGITS = defineByRow(
  "wideDigits",
  [readInteger],
  (radix: number) => (value) => BigInt.asUintN(128, value).toString(radix).toUpperCase(),
);

function inRadix(radix: number, ofBytes: Binder): Binder {
  return (what, [input], setting) => {
    if (!isExactNumber(input.type) || scaleOf(input.type) > 0) return ofBytes(what, [input], setting);
    const template = `${what.slice(0, -1)}$0)`;
    return formOf(input.type) === I128
      ? callOf(WIDE_DIGITS, STRING, [input], { detail: radix, template })
      : callOf(WORD_DIGITS, STRING, [input, literalOf(radix), literalOf(0)], { detail: true, template });
  };
}

const toBase: Binder = (what, [number, radix, length = literalOf(0)]) => {
  // A count would take the nearest int64 for a number that is none.
  const word = isWholeNumber(number.type) ? widen(number, INT64) : number;
  return signature(WORD_DIGITS, [asCount], STRING, { detail: false, mayFail: true })(what, [
    word,
    radix,
    length,
  ]);
};

const ESCAPE_URL = defineOperation({
  name: "escapeUrl",
  spark: "replace(replace(replace(url_encode($0), '+', '%20'), '*', '%2A'), '%7E', '~')",
  run: ({ machine, state, to, inputs: [text], data, rows }) =>
    kernelsOf(machine).escapeForUrls(state, to.values, text.values, data, rows),
});

const UNESCAPE_URL = defineOperation({
  name: "unescapeUrl",
  run({ machine, kernels, state, to, inputs: [text], rows }) {
    kernelsOf(machine).unescapeUrls(state, to.values, text.values, rows);
    if (machine.getU32(state + STATE_HEAP_IS_FULL) === 0) kernels.checkSpans(state, to.values, 0, rows);
  },
});

/** The detail is what each byte that is no part of a character becomes. */
const MEND_UTF8 = defineByRow("mendUtf8", [readBytes], (replacement: string) => (bytes) => {
  if (isUtf8(bytes)) return bytes;
  const mended = Buffer.alloc(bytes.length);
  let end = 0;
  for (let at = 0; at < bytes.length; ) {
    const character = bytes.subarray(at, at + Math.max(Math.clz32(~(bytes[at] << 24)), 1));
    const isWhole = isUtf8(character);
    end += isWhole ? character.copy(mended, end) : mended.write(replacement, end);
    at += isWhole ? character.length : 1;
  }
  return mended.subarray(0, end);
});

const decode: Binder = (what, [bytes, given = literalOf("strict")]) => {
  const mode = constantText(given)?.toLowerCase();
  if (mode === "strict")
    return signature(CHECK_BYTES, [asBytes], STRING, { detail: {}, mayFail: true })(what, [bytes]);
  if (mode !== "replace" && mode !== "ignore")
    throw wrongType(what, "'strict', 'replace' or 'ignore'", given);
  return signature(MEND_UTF8, [asBytes], STRING, { detail: mode === "replace" ? "?" : "" })(what, [bytes]);
};

/** The detail and the data are in kernels/families/text/layout.ts. */
const DIGEST = defineOperation<number>({
  name: "digest",
  spark: ({ detail }, { inputs: [bytes] }) =>
    `unhex(${detail === SHA256 ? `sha2(${bytes}, 256)` : `${detail === MD5 ? "md5" : "sha1"}(${bytes})`})`,
  run: ({ machine, state, to, inputs: [bytes], detail, data, rows }) =>
    kernelsOf(machine).digestSpans(state, to.values, bytes.values, detail, data, rows),
});

/** The first state and the constants of the rounds, as the standards define them. Words are cut to 32 bits. */
function digestData(kind: number): Uint8Array {
  const words = new Uint32Array(DIGEST_STATE_BYTES / 4 + 80);
  const rounds = words.subarray(DIGEST_STATE_BYTES / 4);
  words.set([0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0]);
  if (kind === MD5) rounds.set(rounds.map((_, step) => Math.abs(Math.sin(step + 1)) * 2 ** 32));
  else if (kind === SHA1)
    rounds.set(rounds.map((_, step) => Math.sqrt([2, 3, 5, 10][Math.floor(step / 20)]) * 2 ** 30));
  else {
    const primes: number[] = [];
    for (let number = 2; primes.length < 64; number++)
      if (primes.every((prime) => number % prime)) primes.push(number);
    words.set(primes.slice(0, 8).map((prime) => Math.sqrt(prime) * 2 ** 32));
    rounds.set(primes.map((prime) => Math.cbrt(prime) * 2 ** 32));
  }
  return new Uint8Array(words.buffer);
}

function digestOf(kind: number, what: string, inputs: readonly Expression[]): Expression {
  return signature(DIGEST, [asBytes], BINARY, { detail: kind, data: digestData(kind) })(what, inputs);
}

function hexDigest(kind: number): Binder {
  return (what, inputs) =>
    callOf(TO_HEX, STRING, [digestOf(kind, what, inputs)], { detail: true, template: "$0" });
}

const WORD_AT = defineByRow(
  "wordAt",
  [readBytes],
  (offset: number) => (bytes) => bytes.readBigUInt64LE(offset),
);

function md5Word(offset: number): Binder {
  return (what, inputs) =>
    callOf(WORD_AT, UINT64, [digestOf(MD5, what, inputs)], { detail: offset, template: "$0" });
}

export const ENCODING_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["encode"],
    arity: [1, 1],
    doc: "The UTF-8 of a string, as a binary.",
    bind: (what, [text]) => castTo(asText(what, text), BINARY),
  },
  {
    names: ["decode"],
    arity: [1, 2],
    doc: "A binary of UTF-8 as a string. Other bytes are an error; with `'replace'` each is a `?`, and with `'ignore'` left out.",
    bind: decode,
  },
  {
    names: ["hex", "to_hex"],
    arity: [1, 1],
    doc: "The bytes of a string or a binary, or an integer, in hexadecimal. A negative one is in two's complement, of 64 or 128 bits.",
    bind: inRadix(16, signature(TO_HEX, [asBytes], STRING, { detail: false })),
  },
  {
    names: ["unhex", "from_hex"],
    arity: [1, 1],
    doc: "The binary that hexadecimal digits spell.",
    bind: decoding("0123456789abcdef", "0123456789ABCDEF"),
  },
  {
    names: ["bin", "to_binary"],
    arity: [1, 1],
    doc: "As `hex`, in zeros and ones.",
    bind: inRadix(2, signature(TO_BITS, [asBytes], STRING, {})),
  },
  {
    names: ["unbin", "from_binary"],
    arity: [1, 1],
    doc: "The binary that zeros and ones spell.",
    bind: decoding("01"),
  },
  {
    names: ["to_base"],
    arity: [2, 3],
    doc: "An integer that is not negative in a radix from 2 to 36, perhaps with zeros up to a length of at most 64.",
    bind: toBase,
  },
  {
    names: ["to_base64", "base64"],
    arity: [1, 1],
    doc: "The bytes of a binary or a string in Base64.",
    bind: signature(TO_BASE64, [asBytes], STRING, { data: Buffer.from(BASE64) }),
  },
  {
    names: ["from_base64"],
    arity: [1, 1],
    doc: "The binary that padded Base64 spells.",
    bind: decoding(BASE64),
  },
  {
    names: ["url_encode"],
    arity: [1, 1],
    doc: "Writes each byte as `%` and two digits, but for ASCII letters, digits and `-._~`.",
    bind: signature(ESCAPE_URL, [asText], STRING, { data: digitsOf(`${ALPHANUMERICS}-._~`) }),
  },
  {
    names: ["url_decode"],
    arity: [1, 1],
    doc: "Reads each `%` with two digits as a byte; they must make UTF-8. A `+` stays.",
    bind: signature(UNESCAPE_URL, [asText], STRING, { mayFail: true }),
  },
  {
    names: ["md5"],
    arity: [1, 1],
    doc: "The MD5 digest of a string or a binary, in hexadecimal.",
    bind: hexDigest(MD5),
  },
  {
    names: ["md5_number_upper"],
    arity: [1, 1],
    doc: "The first 8 bytes of the MD5 digest, as a little-endian uint64.",
    bind: md5Word(0),
  },
  { names: ["md5_number_lower"], arity: [1, 1], doc: "The same of its last 8 bytes.", bind: md5Word(8) },
  { names: ["sha1"], arity: [1, 1], doc: "As `md5`, by SHA-1.", bind: hexDigest(SHA1) },
  { names: ["sha256"], arity: [1, 1], doc: "As `md5`, by SHA-256.", bind: hexDigest(SHA256) },
];
