import { expect, test } from "vitest";
import { NumberList, StringTable, withRoom } from "../../io/compact-lists.ts";
import { Pace } from "../../runtime/waiting.ts";

const STARTS = ["", "/data/day=1/", "/data/day=10/", "é€😀/", "long/".repeat(70)];
const TEXTS = ["", ...Array.from({ length: 3000 }, (_, at) => STARTS[at % 5] + ((at * 7919) % 1013))];

test("a table numbers each string once, gives it back, and sorts by its bytes", async () => {
  const [table, numbers] = [new StringTable(), new NumberList()];
  for (const text of [...TEXTS, ...TEXTS]) numbers.push(table.add(text));
  expect([...table.strings]).toEqual([...new Set(TEXTS)]);
  expect(TEXTS.map((text) => table.at(table.numberOf(text)))).toEqual(TEXTS);
  expect(table.numberOf("/data/day=1/")).toBe(-1);
  await numbers.sort(table.compare, new Pace());
  expect([...numbers.map(table.at)]).toEqual([...TEXTS, ...TEXTS].sort());
});

test("a list past its cap is refused", () => {
  expect(() => withRoom(new Uint32Array(0), 2 ** 26 + 1)).toThrow("their list takes more than 256 MiB");
});
