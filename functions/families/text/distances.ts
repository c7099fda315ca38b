// How alike two strings are. As in DuckDB, these compare bytes of UTF-8.

import type { DataType } from "../../../columns/types.ts";
import { FAULT_REFUSED } from "../../../kernels/layout/vectors.ts";
import { defineByRow, RowFault, readBytes, readNumber } from "../../by-row.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { asFloat, asText, signature } from "../../scalar/inputs.ts";
import type { Spelling } from "../../spark-spelling.ts";
import { FLOAT64, INT64 } from "../../types/exact-types.ts";

/** Of the product of two lengths, since a row cannot be interrupted. */
const MOST_PAIRS = 2 ** 24;
const TOO_LONG = new RowFault(FAULT_REFUSED);
const FAR = 2 ** 30;

type Measure = (a: Buffer, b: Buffer, least?: number) => number;

function limited(name: string, type: DataType, prepare: () => Measure, spark?: Spelling<string>): Binder {
  const operation = defineByRow<[Buffer, Buffer, number], string>(
    name,
    [readBytes, readBytes, readNumber],
    () => {
      const measure = prepare();
      return (a, b, least) => (a.length * b.length > MOST_PAIRS ? TOO_LONG : measure(a, b, least));
    },
    spark,
  );
  const detail = `${name}() takes strings whose lengths in bytes multiply to at most ${MOST_PAIRS}. Use left() first.`;
  return signature(operation, [asText, asText, asFloat], type, { detail, mayFail: true });
}

/** Myers's method, for a `b` of 1 to 32 bytes: a bit for each says whether the distance rises or falls there. */
function shortDistance(a: Buffer, b: Buffer, placesOf: Int32Array): number {
  for (let j = 0; j < b.length; j++) placesOf[b[j]] |= 1 << j;
  const last = b.length - 1;
  let distance = b.length;
  for (let i = 0, rises = -1, falls = 0; i < a.length; i++) {
    const same = placesOf[a[i]] | falls;
    const level = (((same & rises) + rises) ^ rises) | same;
    const up = falls | ~(level | rises);
    const down = level & rises;
    distance += ((up >>> last) & 1) - ((down >>> last) & 1);
    falls = level & ((up << 1) | 1);
    rises = (down << 1) | ~(level | (up << 1) | 1);
  }
  for (let j = 0; j < b.length; j++) placesOf[b[j]] = 0;
  return distance;
}

const levenshteinInSpark: Spelling<string> = ({ detail }, { inputs, fail }) => {
  const [a, b] = inputs.map((text) => `decode(BINARY(${text}), 'ISO-8859-1')`);
  return `IF(BIGINT(length(${a})) * length(${b}) > ${MOST_PAIRS}, ${fail("INVALID_QUERY", detail)}, levenshtein(${a}, ${b}))`;
};

function levenshtein(): Measure {
  const placesOf = new Int32Array(256);
  const row = new Int32Array(Math.sqrt(MOST_PAIRS) + 1);
  return (first, second) => {
    const [a, b] = first.length < second.length ? [second, first] : [first, second];
    if (b.length > 0 && b.length <= 32) return shortDistance(a, b, placesOf);
    for (let j = 0; j <= b.length; j++) row[j] = j;
    for (let i = 0; i < a.length; i++) {
      const byte = a[i];
      let diagonal = i;
      let before = i + 1;
      row[0] = before;
      for (let j = 1; j <= b.length; j++) {
        const above = row[j];
        before = Math.min(diagonal + Number(byte !== b[j - 1]), above + 1, before + 1);
        row[j] = before;
        diagonal = above;
      }
    }
    return row[b.length];
  };
}

/** Zhao and Sahni's method: a swap can only be best if its bytes are neighbours in one string, so three rows will do. */
function damerauLevenshtein(): Measure {
  const rows = Array.from({ length: 4 }, () => new Int32Array(Math.sqrt(MOST_PAIRS) + 1));
  const lastRowOf = new Int32Array(256);
  return (first, second) => {
    const [a, b] = first.length < second.length ? [second, first] : [first, second];
    // `beforeMatch` has, for each column, the distance before the last byte of `a` that matched it and the column before.
    let [row, above, twoAbove, beforeMatch] = rows;
    for (let j = 0; j <= b.length; j++) row[j] = j;
    above.fill(FAR, 0, b.length + 1);
    lastRowOf.fill(0);
    for (let i = 1; i <= a.length; i++) {
      [row, above, twoAbove] = [twoAbove, row, above];
      row[0] = i;
      for (let j = 1, matched = 0; j <= b.length; j++) {
        const isSame = a[i - 1] === b[j - 1];
        const seen = lastRowOf[b[j - 1]];
        let best = Math.min(above[j - 1] + Number(!isSame), above[j] + 1, row[j - 1] + 1);
        if (isSame) {
          matched = j;
          beforeMatch[j] = j > 1 ? above[j - 2] : FAR;
        } else if (seen > 0 && matched > 0) {
          if (matched === j - 1) best = Math.min(best, beforeMatch[j] + i - seen);
          else if (seen === i - 1) best = Math.min(best, twoAbove[matched - 1] + j - matched);
        }
        row[j] = best;
      }
      lastRowOf[a[i - 1]] = i;
    }
    return row[b.length];
  };
}

function jaro(a: Buffer, b: Buffer): number {
  const reach = Math.max((Math.max(a.length, b.length) >> 1) - 1, 0);
  const isTaken = new Uint8Array(b.length);
  const matches: number[] = [];
  for (let i = 0; i < a.length; i++) {
    for (let j = Math.max(i - reach, 0); j <= i + reach && j < b.length; j++) {
      if (isTaken[j] || a[i] !== b[j]) continue;
      isTaken[j] = 1;
      matches.push(a[i]);
      break;
    }
  }
  let misplaced = 0;
  for (let j = 0, match = 0; j < b.length; j++) if (isTaken[j] && b[j] !== matches[match++]) misplaced++;
  const count = matches.length;
  return count && (count / a.length + count / b.length + (count - (misplaced >> 1)) / count) / 3;
}

function jaroWinkler(a: Buffer, b: Buffer): number {
  const similarity = jaro(a, b);
  let prefix = 0;
  while (prefix < Math.min(a.length, 4) && a[prefix] === b[prefix]) prefix++;
  return similarity > 0.7 ? similarity + prefix * 0.1 * (1 - similarity) : similarity;
}

function withCutoff(measure: Measure): () => Measure {
  return () =>
    (a, b, least = 0) => {
      const similarity = measure(a, b);
      return similarity < least ? 0 : similarity;
    };
}

const HAMMING = defineByRow(
  "hamming",
  [readBytes, readBytes],
  () => (a, b) =>
    a.length !== b.length || a.length === 0
      ? RowFault.MALFORMED
      : a.reduce((count, byte, at) => count + Number(byte !== b[at]), 0),
);

const JACCARD = defineByRow("jaccard", [readBytes, readBytes], () => (a, b) => {
  if (a.length === 0 || b.length === 0) return RowFault.MALFORMED;
  const [own, other] = [new Set(a), new Set(b)];
  const shared = [...own].filter((byte) => other.has(byte)).length;
  return shared / (own.size + other.size - shared);
});

export const DISTANCE_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["levenshtein", "editdist3"],
    arity: [2, 2],
    doc: "The fewest bytes to insert, delete or replace to make one string of the other. Their lengths may multiply to 2^24.",
    bind: limited("levenshtein", INT64, levenshtein, levenshteinInSpark),
  },
  {
    names: ["damerau_levenshtein"],
    arity: [2, 2],
    doc: "As `levenshtein`, where swapping two neighbours also counts as one.",
    bind: limited("damerau_levenshtein", INT64, damerauLevenshtein),
  },
  {
    names: ["jaro_similarity"],
    arity: [2, 3],
    doc: "Jaro's similarity of the bytes, from 0 to 1; 0 if it is below a third argument. It has the limit of `levenshtein`.",
    bind: limited("jaro_similarity", FLOAT64, withCutoff(jaro)),
  },
  {
    names: ["jaro_winkler_similarity"],
    arity: [2, 3],
    doc: "As `jaro_similarity`, but higher for strings that start alike.",
    bind: limited("jaro_winkler_similarity", FLOAT64, withCutoff(jaroWinkler)),
  },
  {
    names: ["hamming", "mismatches"],
    arity: [2, 2],
    doc: "At how many bytes two strings differ. They must have one length, which is not 0.",
    bind: signature(HAMMING, [asText], INT64, { mayFail: true }),
  },
  {
    names: ["jaccard"],
    arity: [2, 2],
    doc: "Of the distinct bytes of two strings, the share that both have. Neither may be empty.",
    bind: signature(JACCARD, [asText], FLOAT64, { mayFail: true }),
  },
];
