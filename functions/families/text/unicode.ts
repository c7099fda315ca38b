// Code points, normal forms and graphemes, by the runtime's Unicode data. Only text that is not ASCII needs that.

import { kernelsOf } from "../../../generated/families/text-kernels.ts";
import { COALESCE } from "../../branching.ts";
import type { RowResult } from "../../by-row.ts";
import { defineByRow, RowFault, readNumber, readText } from "../../by-row.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, Operation, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asCount, asText, signature } from "../../scalar/inputs.ts";
import { INT32, STRING } from "../../types/exact-types.ts";
import { inPieces, left, right } from "./strings.ts";

/** The detail is the result for an empty string. */
const FIRST_CODE_POINT = defineOperation<number>({
  name: "firstCodePoint",
  spark: ({ detail }, { inputs: [text] }) => `IF(${text} = '', ${detail}, ascii(${text}))`,
  run: ({ machine, to, inputs: [text], detail, rows }) =>
    kernelsOf(machine).firstCodePoints(to.values, text.values, detail, rows),
});

const CHARACTER = defineOperation({
  name: "character",
  spark: (_, { inputs: [code], fail }) =>
    `IF(${code} NOT BETWEEN 0 AND ${0x10ffff} OR ${code} BETWEEN ${0xd800} AND ${0xdfff}, ${fail("INVALID_INPUT")}, decode(unhex('0000FEFF' || lpad(hex(${code}), 8, '0')), 'UTF-32'))`,
  run: ({ machine, state, to, inputs: [code], rows }) =>
    kernelsOf(machine).charactersOf(state, to.values, code.values, rows),
});

const REVERSE_CODE_POINTS = defineOperation({
  name: "reverseCodePoints",
  run: ({ machine, state, to, inputs: [text], rows }) =>
    kernelsOf(machine).reverseCodePoints(state, to.values, text.values, rows),
});

const UNLESS_ASCII = defineOperation({
  name: "unlessAscii",
  nulls: "adds",
  run({ machine, kernels, to, inputs: [text], rows }) {
    kernels.copyBytes(to.values, text.values, rows * to.width);
    kernelsOf(machine).markNonAscii(to.validity, text.values, rows);
  },
});

/** `plain` gives the result for ASCII, and wherever `operation` gives null. Inputs after the first are counts. */
function beyondAscii(
  operation: Operation,
  plain: (what: string, inputs: readonly Expression[]) => Expression,
  mayFail = false,
): Binder {
  return (what, [givenText, ...givenCounts]) => {
    const text = asText(what, givenText);
    const counts = givenCounts.map((count) => asCount(what, count));
    const usual = plain(what, [text, ...counts]);
    const special = callOf(
      operation,
      usual.type,
      [callOf(UNLESS_ASCII, STRING, [text], { template: "$0" }), ...counts],
      { mayFail },
    );
    return callOf(COALESCE, usual.type, [special, usual], { template: "$0" });
  };
}

/** The runtime puts a run of marks in order in time that grows with its square. */
const MOST_MARKS = 1000;
const TOO_MANY_MARKS = new RegExp(`(?<!\\p{M})\\p{M}{${MOST_MARKS + 1}}`, "u");

const NORMALIZE = defineByRow(
  "nfc_normalize",
  [readText],
  () => (text) =>
    text.length > MOST_MARKS && TOO_MANY_MARKS.test(text) ? RowFault.MALFORMED : text.normalize(),
);

/** Unlike `replace`, this leaves no tree of parts on the heap. */
const withoutMarks = (text: string): string => text.split(/\p{M}+/u).join("");

/** Marks that stand alone go first, so that no long run of them is normalized. */
const STRIP_ACCENTS = defineByRow(
  "strip_accents",
  [readText],
  () => (text) => inPieces(text, (piece) => withoutMarks(withoutMarks(piece).normalize("NFD"))).normalize(),
);

/** Any grapheme of several code points has one of these: marks, joiners, parts of flags and of Hangul, and a few letters. */
const MAY_JOIN =
  /[\r\p{M}\p{Cf}\p{Emoji_Modifier}\p{RI}\u0d4e\u0e33\u0eb3\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff\uff9e\uff9f\u{11000}-\u{16fff}]/u;

/** A segmenter takes time in the length of its text for each segment, so it is given this much at a time. */
const SEGMENTED_LENGTH = 256;

let segmenter: Intl.Segmenter | undefined;

function* graphemesOf(text: string): Generator<string> {
  segmenter ??= new Intl.Segmenter("en");
  for (let at = 0, length = SEGMENTED_LENGTH; at < text.length; ) {
    const start = at;
    for (const { segment } of segmenter.segment(text.slice(start, start + length))) {
      // What follows the piece, or half a surrogate pair at its end, may belong to this one.
      if (start + length < text.length && at + segment.length >= start + length - 1) break;
      yield segment;
      at += segment.length;
      if (length > SEGMENTED_LENGTH) break;
    }
    length = at === start ? 2 * length : SEGMENTED_LENGTH;
  }
}

function graphemeCount(text: string): number {
  let count = 0;
  for (const _ of graphemesOf(text)) count++;
  return count;
}

/** From the grapheme at `first`, counted from 0, to that before `end`. */
function graphemesBetween(text: string, first: number, end: number): string {
  let [place, from, to] = [0, 0, 0];
  for (const { length } of graphemesOf(text)) {
    if (place >= end) break;
    to += length;
    if (place++ < first) from = to;
  }
  return text.slice(from, to);
}

function byGraphemes(name: string, compute: (text: string, ...counts: number[]) => RowResult): Operation {
  return defineByRow<[string, ...number[]]>(
    name,
    [readText, readNumber],
    () =>
      (text, ...counts) =>
        MAY_JOIN.test(text) ? compute(text, ...counts) : null,
  );
}

const REVERSE = byGraphemes("reverse", (text) => {
  const bytes = Buffer.alloc(Buffer.byteLength(text));
  let at = bytes.length;
  for (const grapheme of graphemesOf(text)) {
    at -= Buffer.byteLength(grapheme);
    bytes.write(grapheme, at);
  }
  return bytes;
});

const LENGTH = byGraphemes("length_grapheme", graphemeCount);

const LEFT = byGraphemes("left_grapheme", (text, count) =>
  graphemesBetween(text, 0, count < 0 ? graphemeCount(text) + count : count),
);

const RIGHT = byGraphemes("right_grapheme", (text, count) =>
  graphemesBetween(text, count < 0 ? -count : graphemeCount(text) - count, Infinity),
);

const SUBSTRING = byGraphemes("substring_grapheme", (text, start, length = Infinity) => {
  const place = start < 0 ? graphemeCount(text) + start : start - 1;
  return graphemesBetween(text, place + Math.min(length, 0), place + Math.max(length, 0));
});

export const UNICODE_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["ascii"],
    arity: [1, 1],
    doc: "The number of the first code point, or 0 for an empty string.",
    bind: signature(FIRST_CODE_POINT, [asText], INT32, { detail: 0 }),
  },
  {
    names: ["unicode", "ord"],
    arity: [1, 1],
    doc: "As `ascii`, but -1 for an empty string.",
    bind: signature(FIRST_CODE_POINT, [asText], INT32, { detail: -1 }),
  },
  {
    names: ["chr"],
    arity: [1, 1],
    doc: "The code point that has this number.",
    bind: signature(CHARACTER, [asCount], STRING, { mayFail: true }),
  },
  {
    names: ["nfc_normalize"],
    arity: [1, 1],
    doc: `In Unicode's composed normal form. More than ${MOST_MARKS} combining marks in a row are an error.`,
    bind: beyondAscii(NORMALIZE, (_, [text]) => text, true),
  },
  {
    names: ["strip_accents"],
    arity: [1, 1],
    doc: "Without accents and other combining marks.",
    bind: beyondAscii(STRIP_ACCENTS, (_, [text]) => text),
  },
  {
    names: ["length_grapheme"],
    arity: [1, 1],
    doc: "The number of graphemes, such as a letter with its accents or a flag. In ASCII text, each byte is one.",
    bind: beyondAscii(LENGTH, (_, inputs) => bindCall("length", inputs)),
  },
  {
    names: ["reverse"],
    arity: [1, 1],
    doc: "The graphemes, last first.",
    bind: beyondAscii(REVERSE, signature(REVERSE_CODE_POINTS, [asText], STRING, {})),
  },
  { names: ["left_grapheme"], arity: [2, 2], doc: "As `left`, in graphemes.", bind: beyondAscii(LEFT, left) },
  {
    names: ["right_grapheme"],
    arity: [2, 2],
    doc: "As `right`, in graphemes.",
    bind: beyondAscii(RIGHT, right),
  },
  {
    names: ["substring_grapheme"],
    arity: [2, 3],
    doc: "As `substring`, in graphemes.",
    bind: beyondAscii(SUBSTRING, (_, inputs) => bindCall("substring", inputs)),
  },
];
