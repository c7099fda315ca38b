import { expect, test } from "vitest";
import { KiB } from "../../memory/sizes.ts";
import { INT64, STRING } from "../support/join-sides.ts";
import { expectSameRows, leafOf, startOperators } from "../support/operator-rig.ts";

const integers = [8, 16, 32, 64].flatMap((bits) => [
  [{ kind: "int", bits, signed: true }, [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n]],
  [{ kind: "int", bits, signed: false }, [1n, 2n ** BigInt(bits) - 1n]],
]);

test("stores a value of each width, and a null as zero", async () => {
  const columns = [
    ...integers,
    [{ kind: "float", bits: 32 }, [-0, 1.5]],
    [{ kind: "float", bits: 64 }, [Number.NaN, 0.1]],
    [{ kind: "decimal", precision: 38, scale: 2 }, [1n - 10n ** 38n, 10n ** 37n]],
    [{ kind: "date" }, [-1n, 20_000n]],
    [{ kind: "null" }, [null, null]],
    [STRING, [Buffer.from("é"), Buffer.alloc(0)]],
  ];
  const rows = [0, 2, 1].map((row) => columns.map(([, values]) => values[row] ?? null));
  const types = columns.map(([type]) => type);
  expect(await (await startOperators(leafOf(types, rows))).allRows()).toEqual(rows);
  const bools = await startOperators(leafOf([{ kind: "bool" }], [[true], [null], [false]]));
  expect(await bools.allRows()).toEqual([[1n], [null], [0n]]);
});

test.each([0, 1, 3000])("gives %d rows of no columns in a tiny minimum", async (count) => {
  const rows = Array.from({ length: count }, () => []);
  const query = await startOperators(leafOf([], rows), { spare: 0 });
  expect(query.admission.region.size).toBeLessThanOrEqual(128);
  expectSameRows(await query.allRows(), rows);
});

test("cuts 100,000 rows into batches within its minimum", async () => {
  const texts = [null, Buffer.from("a"), Buffer.alloc(90, "b")];
  const rows = Array.from({ length: 100_000 }, (_, row) => [BigInt(row), texts[row % 3]]);
  expectSameRows(await (await startOperators(leafOf([INT64, STRING], rows), { spare: 0 })).allRows(), rows);
});

test("gives a row that is larger than a batch alone", async () => {
  const rows = [1, 100 * KiB, 2].map((length) => [Buffer.alloc(length, "x")]);
  expectSameRows(await (await startOperators(leafOf([STRING], rows))).allRows(), rows);
});
