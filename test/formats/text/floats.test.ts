import fc from "fast-check";
import { expect, test } from "vitest";
import { setUp, typesOf, valuesOf } from "../../support/csv.ts";

const FORMS = {
  csv: (texts) => `v\n${texts.join("\n")}\n`,
  ndjson: (texts) => texts.map((text) => `{"v":${text}}\n`).join(""),
};

const scaled = fc
  .tuple(fc.integer(), fc.integer({ min: -22, max: 10 }))
  .map(([digits, power]) => (digits / 7) * 10 ** power);
const FLOATS = fc
  .sample(fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), scaled), { seed: 1, numRuns: 2000 })
  .map((value) => value + 0);

test.each(["csv", "ndjson"])("%s reads floats that are printed with all their digits", async (format) => {
  const { from } = await setUp();
  for (const texts of [
    ["0.10000000000000001", "2.5000000000000001e-40"],
    ["0.10000000000000001E+000", "2.9802322387695312e-08", "0.000000029802322387695312"],
    FLOATS.map((value) => value.toPrecision(17)),
    FLOATS.map((value) => value.toExponential(18)),
  ]) {
    const query = from(FORMS[format](texts), { format });
    expect(await typesOf(query)).toEqual(["float64"]);
    expect((await valuesOf(query)).flat()).toEqual(texts.map(Number));
  }
});

test.each(["csv", "ndjson"])("%s keeps digits that no float prints as", async (format) => {
  const { from } = await setUp();
  for (const text of [
    "0.10000000000000004",
    "90071992547409.91",
    "1234567890123456.25",
    "0.100000000000000006",
  ])
    expect(await valuesOf(from(FORMS[format]([text]), { format }))).toEqual([[text]]);
});
