import { join } from "node:path";
import { expect, it } from "vitest";
import { shuffledFile } from "../../bench/data/table-file.ts";
import { sqlString, withDuckDb } from "../../bench/support/duckdb.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const ROWS = 1000;

function shuffledNumbers() {
  const file = join(temporaryFolder(), "numbers.parquet");
  return withDuckDb(async (connection) => {
    await connection.run(`copy (select range::int from range(${ROWS})) to ${sqlString(file)}`);
    return (await connection.runAndReadAll(`from ${sqlString(await shuffledFile(file))}`)).getRows().flat();
  });
}

it("shuffles every row, the same way each time", async () => {
  const numbers = await shuffledNumbers();
  expect(numbers.toSorted((left, right) => left - right)).toEqual([...Array(ROWS).keys()]);
  const rises = numbers.filter((number, index) => number > numbers[index - 1]).length;
  expect(Math.abs(rises - ROWS / 2)).toBeLessThan(50);
  expect(await shuffledNumbers()).toEqual(numbers);
});
