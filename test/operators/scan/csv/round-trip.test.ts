import fc from "fast-check";
import { expect, test } from "vitest";
import { setUp } from "../../../support/csv.ts";

const PARTS = [
  "=",
  "+",
  "-",
  "@",
  "'",
  "'",
  " ",
  "\t",
  "\r",
  "\n",
  "\u00a0",
  '"',
  ",",
  ";",
  "|",
  "SUM(",
  "é",
  "#",
];
const text = fc.string({ unit: fc.constantFrom(...PARTS), maxLength: 5 });

test.each([
  [".csv", {}],
  [".tsv", {}],
  [".csv", { escapeFormulas: false }],
])(
  "reads back the formulas, apostrophes and rows of nulls that it wrote to %s with %j",
  async (extension, options) => {
    const { from, read, save } = await setUp();
    const cells = fc.tuple(fc.option(text, { freq: 3 }), fc.option(fc.nat(), { freq: 3 }));
    const names = fc.tuple(text, text).map(([a, b]) => [`${a}a`, `b${b}`]);
    await fc.assert(
      fc.asyncProperty(names, fc.array(cells, { minLength: 200, maxLength: 300 }), async ([s, n], drawn) => {
        const rows = [["x", 1], [null, null], ...drawn].map((row) => ({ [s]: row[0], [n]: row[1] }));
        const path = save("", extension);
        await from(rows).write(path, options);
        expect(await read(path, options).toArray()).toEqual(rows);
      }),
      { seed: 1, endOnFailure: true, numRuns: Number(process.env.RUNS ?? 1) * 10 },
    );
  },
);
