import { expect, test } from "vitest";
import { col, count } from "../../../../src/index.ts";
import { expectRefusal, formsOf, setUp } from "../../../support/csv.ts";

test.each([
  "item,n\nbolt,5\nnut,7\nTotal,12",
  'item,n\r\nbolt,5\r\nnut,7\r\n"GRAND TOTAL:","12"\r\n,\r\n\r\n',
  "id,n,note\n1,0.1,x\n2,0.2,y\nTotal,0.3,\n",
  "Ware;Preis;Zahl\nx;1.000,25;1\ny;2,5;\nSumme;1.002,75;1\n",
  "day\titem\tn\n2026-01-01\tx\t-1.004\n2026-01-02\ty\t-2.003\n\tTotals\t-3.01\n",
  "item,n,price\nbolt,5,1.5\nnut,7,2\nTotal,12,1.75\n",
  "item,share\nbolt,0.34\nnut,0.67\nTotal,1.00\n",
])("refuses the totals of %j, whatever the query uses", async (content) => {
  const engine = await setUp();
  const message = /line 4: .*\{ footerRows: 1 \}/;
  for (const query of formsOf(engine, content)) await expectRefusal(query.aggregate({ n: count() }), message);
  await expectRefusal(engine.csv(content).limit(3), message);
  expect(await engine.csv(content).limit(2).toArray()).toHaveLength(2);
  expect(await engine.csv(content, { footerRows: 1 }).toArray()).toHaveLength(2);
  expect(await engine.csv(content, { footerRows: 0 }).toArray()).toHaveLength(3);
  engine.expectEmpty();
});

test.each([
  "firm,n\nShell,5\nBP,7\nTotal,13\n",
  "firm,n,m\nShell,5,1\nBP,7,1\nTotal,12,9\n",
  "item,n\nbolt,5\nnut,7\nscrew,12\n",
  "item,n\nbolt,5\nTotal,5\nnut,7\n",
  "item,n\nbolt,5\nnut,7\nTotal,6\n",
  "item,n\nbolt,5.00\nnut,7.00\nTotal,12.02\n",
  "item,n\nbolt,x\nnut,y\nTotal,z\n",
])("reads the last row of %j as data", async (content) => {
  for (const query of formsOf(await setUp(), content)) expect(await query.toArray()).toHaveLength(3);
});

test.each([
  ["Source: ERP,\n", 1],
  [',\r\n"All prices as of March 4, 2026",\r\nPrinted,2026-03-04\r\n,\r\n', 3],
  ["Average,6\nCount:,2\n", 2],
])("refuses totals above the notes %j, and says how many lines to leave out", async (notes, lines) => {
  const engine = await setUp();
  const content = `item,n\nbolt,5\nnut,7\nTotal,12\n${notes}`;
  const footerRows = lines + 1;
  for (const query of formsOf(engine, content))
    await expectRefusal(query.select("item"), `line 4: .*footerRows: ${footerRows} `);
  expect(await engine.csv(content, { footerRows }).toArray()).toHaveLength(2);
});

test("finds totals whose notes are in later chunks, but not above many rows without numbers", async () => {
  const engine = await setUp({ memoryLimit: "1MiB" });
  const table = `item,n\n${"bolt,1\n".repeat(200_000)}Total,200000\n`;
  const withNotes = (notes) => formsOf(engine, table + `${"x".repeat(20_000)},\n`.repeat(notes), {}, 9001);
  for (const query of withNotes(8))
    await expectRefusal(query.aggregate({ n: count() }), /line 200002: .*footerRows: 9 /);
  for (const query of withNotes(9))
    expect(await query.aggregate({ n: count() }).toArray()).toEqual([{ n: 200_010 }]);
});

test("finds totals in the first of two files, below subtotals and above a footer", async () => {
  const { csv, read, save } = await setUp();
  await expectRefusal(read([save("a,n\nx,5\nTotal,5\n"), save("a,n\ny,1\n")]), /0\.csv, line 3/);
  await expectRefusal(csv("a,n\nx,5\nSubtotal,5\ny,1\nSubtotal,1\nGrand total,6\n"), /line 6/);
  await expectRefusal(
    csv("a,n\nx,5\nTotal,5\nPrinted today\n", { footerRows: 1 }),
    /line 3: .*Raise \{ footerRows \}/,
  );
});

test("adds up a large input, on workers and in little memory", async () => {
  const engine = await setUp({ memoryLimit: "400KiB", threads: 2 });
  const rows = Array.from({ length: 12_000 }, (_, n) => `${"x".repeat(90)},${n},0.1\n`).join("");
  const ending = (sum) => formsOf(engine, `item,n,p\n${rows}Total,${sum},1200.0\n`, {}, 9001);
  for (const query of ending(71_994_000))
    await expectRefusal(
      query.filter(col("item").eq("Total")).select("item").limit(1),
      /line 12002: .*footerRows/,
    );
  for (const query of ending(71_994_000))
    await expectRefusal(query.filter(col("item").eq("Total")), /line 12002: .*footerRows/);
  for (const query of ending(71_994_001))
    expect(await engine.whileShrinking(query.aggregate({ n: count() }).toArray())).toEqual([{ n: 12_001 }]);
  engine.expectEmpty();
});
