import { test } from "vitest";
import { sum } from "../../../../src/index.ts";
import { beyondSample, expectRefusal, formsOf, setUp } from "../../../support/csv.ts";

const expectReason = (query, message) =>
  expectRefusal(query.aggregate({ s: sum("n") }), message, "INVALID_QUERY");

test.each([
  [`${"1;x\n".repeat(40)}#N/A;x\n?;x`, /"#N\/A" on line 42 of .*\{ nullValues: \["#N\/A"\] \}/],
  ["03/04/2026;x\n25/04/2026;x\nsoon;x", /"soon" on line 4 .*nullValues/],
  ['1;"x\ny"\n1.250;x', /"1.250" on line 4 .*decimalSeparator/],
  ["2026-01-01;x\n03/04/2026;x", /"03\/04\/2026" on line 3 .*dateFormat/],
  ["3/4/26;x", /"3\/4\/26" on line 2 .*dateFormat/],
  ["1;x\n$5.50;x", /"\$5.50" on line 3 .*replace/],
  ["1;x\n007;x", /"007" on line 3 .*schema/],
  ["1;x\nTotal;x", /"Total" on line 3 .*footerRows/],
])("names the cell of %j that made its column text", async (rows, message) => {
  for (const query of formsOf(await setUp(), `n;s\n${rows}\n`)) await expectReason(query, message);
});

test("names a cell beyond the sample, and one in a later file", async () => {
  const { read, save } = await setUp();
  const rows = beyondSample(`1,${"x".repeat(200)}`);
  const line = rows.split("\n").length + 1;
  const late = save(`n,s\n${rows}#N/A,x\n${rows}?,x\n`);
  await expectReason(read([save("n,s\n1,x\n"), late]), new RegExp(`"#N/A" on line ${line} of ${late}`));
  const dates = save("s,N\nx,\nx,2026-01-01\n");
  await expectReason(read([save("n,s\n1,x\n"), dates]), new RegExp(`"2026-01-01" on line 3 of ${dates}`));
});
