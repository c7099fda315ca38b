import { expect, test } from "vitest";
import { Dictionary } from "../../../columns/dictionary.ts";
import { referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { KiB, MiB } from "../../../memory/sizes.ts";
import { checkJoin, KINDS, referenceJoin } from "../../support/join-rig.ts";

const INT32 = { kind: "int", bits: 32, signed: true };
const SMALL = { limit: 4 * MiB, batchBytes: 16 * KiB };

/** A key and a word, as codes and as strings. */
function coded(words, count) {
  const dictionary = new Dictionary(words.map((word) => Buffer.from(word)));
  const schema = [
    { name: "key", type: INT32 },
    { name: "word", type: { kind: "string" }, dictionary },
  ];
  const rows = Array.from({ length: count }, (_, row) => [
    row % 97,
    row % 11 ? (row * 7) % words.length : null,
  ]);
  const plain = rows.map(([key, code]) => [key, code === null ? null : String(dictionary.entries[code])]);
  return { schema, rows, plain: { schema, rows: plain } };
}

// A code means another word on each side, and the right side's take two bytes.
const left = coded(["", "w1", "w150", "w2", "w27 is a good deal longer than the others are"], 150);
const right = coded(
  Array.from({ length: 300 }, (_, word) => `w${word}`),
  200,
);
const condition = bindCall(
  "lt",
  [left, right].map(({ schema }) => referenceTo(schema[1])),
);
const passes = ([, a], [, b]) => a !== null && b !== null && a < b;

test.each(KINDS)("a %s join compares codes as strings, and decodes them when shrunk or not", async (how) => {
  const expected = referenceJoin({ how, left: left.plain, right: right.plain, passes });
  const setting = { how, left, right, condition, decodes: true, expected, harness: SMALL };
  expect((await checkJoin({ ...setting, build: "left" })).spillCount).toBe(0);
  expect((await checkJoin({ ...setting, shrinkEvery: 3 })).spillCount).toBeGreaterThan(0);
});

test("codes that a condition reads may come out as codes", async () => {
  const word = (side, code) => (code === null ? null : String(side.schema[1].dictionary.entries[code]));
  const byCodes = ([, a], [, b]) => passes([0, word(left, a)], [0, word(right, b)]);
  await checkJoin({ how: "full", left, right, condition, passes: byCodes, harness: SMALL });
});
