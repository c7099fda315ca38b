import { expect, test } from "vitest";
import { Dictionary } from "../../columns/dictionary.ts";
import { KiB } from "../../memory/sizes.ts";
import { limitOperator, numberRowsOperator } from "../../operators/limit.ts";
import { rangeOperator } from "../../operators/range.ts";
import { repeatOperator } from "../../operators/repeat.ts";
import { valuesOperator } from "../../operators/values.ts";
import { INT64, STRING } from "../support/join-sides.ts";
import { expectSameRows, leafOf, startOperators } from "../support/operator-rig.ts";

const range = (count) => repeatOperator(leafOf([INT64], [[count]]), 0, [], "range");
const copiesOf = (count, rowAt) => Array.from({ length: Number(count) }, (_, copy) => rowAt(BigInt(copy)));

test.each([Infinity, 0])("repeats rows in order, with %d bytes beyond the minimum", async (spare) => {
  const counts = [2n, null, 0n, 1n, -1n, 5n, -(2n ** 63n)];
  const rows = Array.from({ length: 3000 }, (_, row) => [
    row % 13 ? Buffer.alloc(row % 100, "x") : null,
    row % 1000 === 7 ? 1500n : counts[row % counts.length],
    BigInt(row),
  ]);
  const repeat = repeatOperator(leafOf([STRING, INT64, INT64], rows), 1, [2, 0], "copy");
  expectSameRows(
    await (await startOperators(repeat, { spare })).allRows(),
    rows.flatMap(([text, count, id]) => copiesOf(count, (copy) => [id, text, copy])),
  );
});

test.each([0n, 511n, 512n, 513n, 1024n])("counts to %d across the ends of batches", async (count) => {
  for (const counting of [range(count), rangeOperator(Number(count), "range")])
    expectSameRows(
      await (await startOperators(counting)).allRows(),
      copiesOf(count, (copy) => [copy]),
    );
});

test("may give no columns, codes, or rows that are larger than a batch", async () => {
  const dictionary = new Dictionary(["a", "b"].map((word) => Buffer.from(word)));
  const schema = [INT64, STRING].map((type) => ({ name: "c", type }));
  schema.push({ name: "word", type: STRING, dictionary });
  const huge = Buffer.alloc(50 * KiB, "x");
  const input = valuesOperator(schema, 2, [
    [2n, 1n],
    [huge, null],
    [1n, null],
  ]);
  const rowsWith = async (kept) =>
    (await startOperators(repeatOperator(input, 0, kept, undefined))).allRows();
  expect(await rowsWith([])).toEqual([[], [], []]);
  expectSameRows(await rowsWith([1]), [[huge], [huge], [null]]);
  expect(await rowsWith([2])).toEqual([[1n], [1n], [null]]);
  expect(repeatOperator(input, 0, [2], undefined).schema[0].dictionary).toBe(dictionary);
});

test.each([range(2n ** 63n - 1n), rangeOperator(2 ** 63, "range")])(
  "stops an endless $name at a limit",
  async (endless) => {
    const query = await startOperators(limitOperator(endless, 2, 70_000), { threads: 2 });
    expect(await query.allRows()).toEqual([[70_000n], [70_001n]]);
  },
);

test("lets a timer abort an endless range", async () => {
  const { batches, control } = await startOperators(range(10n ** 11n));
  const reason = new Error("Enough.");
  setTimeout(() => control.abort(reason), 10);
  const drain = async () => {
    for await (const { block } of batches) block.release();
  };
  await expect(drain()).rejects.toBe(reason);
});

test("numbers rows as int64, across batches", async () => {
  const numbered = numberRowsOperator(rangeOperator(12_001, "range"), "id");
  expect(numbered.schema[1]).toEqual({ name: "id", type: INT64 });
  expectSameRows(
    await (await startOperators(numbered, { threads: 2 })).allRows(),
    copiesOf(12_001n, (row) => [row, row]),
  );
});
