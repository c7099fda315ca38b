import { expect, test } from "vitest";
import { expectRefusal, formsOf, setUp, valuesOf } from "../../../support/csv.ts";

const namesOf = async (query) => (await query.schema()).map(({ name }) => name).join();
const SUMMARY = "Account,12345\nPeriod,March\nOpening balance,1000.00\nClosing balance,95.50\n";
const STATEMENT = "date,payee,amount\n2026-03-01,Shop,-4.50\n";

test.each([
  ["item,2026-01-01,2026-02-01\nbolt,3,4\nnut,5,6\n", "item,2026-01-01,2026-02-01", 2],
  ["item;31.01.2026\nbolt;3,5\n", "item,31.01.2026", 1],
  ["land,2020,2010,2000\nx,1,2,3\n", "land,2020,2010,2000", 1],
  ["bolt,2026-01-01\nnut,2026-02-01\n", "column0,column1", 2],
  ["ann,1\nbo,N/A\ncy,3\n", "column0,column1", 3],
  [",name\n0,ann\n1,bo\n", "column0,name", 2],
  [`${SUMMARY}\n${STATEMENT}`, "date,payee,amount", 1],
  [`${SUMMARY.replaceAll("\n", ",\n")},,\n${STATEMENT}`, "date,payee,amount", 1],
  [`Statement\n\nBank,Acme\n${SUMMARY}\n${STATEMENT}`.replaceAll(",", ";"), "date,payee,amount", 1],
  [`${SUMMARY}\nitem,n\nbolt,5\nnut,7\n`, "item,n", 2],
  [`${SUMMARY}${STATEMENT}`, "date,payee,amount", 1],
  ["Title\n\nname,note\nann,x\n\nbo,y\ncy,5\n", "name,note", 3],
  ["item,true,false\nbolt,3,4\n", "item,true,false", 1],
  [`${SUMMARY}\ndate,amount\n2026-03-01,5\n`, "date,amount", 1],
  [`${SUMMARY}\ndate,payee,amount\n`, "date,payee,amount", 0],
  ["name,note\nann,x\n\nbo,y\ncy,5\n", "name,note", 3],
  ['"x"\t"y"\n"1"\t5\t6\n', "column0,x,y", 1],
  ['"x" "y"\n"r1" "a" 6\n"r2" "b" 7\n', "column0,x,y", 2],
  ['"x"\n"1","a"\n"2","b"\n', "column0,x", 2],
  ["x\ty\ng1\t5\t6\ng2\t7\t8\n", "column0,x,y", 2],
  ['"Title"\n"name","n"\n"ann",1\n', "name,n", 1],
])("finds the header of %j", async (content, names, rows) => {
  for (const query of formsOf(await setUp(), content)) {
    expect(await namesOf(query)).toBe(names);
    expect(await query.toArray()).toHaveLength(rows);
  }
});

test.each(["ann,,oslo\nbo,2,rome\ncy,3,lima\n", "ann,NA\nbo,2\ncy,3\n", ",ann\n7,bo\n3,cy\n"])(
  "asks whether %j has a header",
  async (content) => {
    const { csv } = await setUp();
    await expectRefusal(csv(content), /line 1: .*\{ header: false \}/);
    expect(await csv(content, { header: false }).toArray()).toHaveLength(3);
    expect(await csv(content, { header: true }).toArray()).toHaveLength(2);
  },
);

test("skipRows turns the search for a title off", async () => {
  await expectRefusal((await setUp()).csv(`${SUMMARY}\n${STATEMENT}`, { skipRows: 0 }), /line 6: .*skipRows/);
});

test("matches names without regard to case, in the options too", async () => {
  const { csv, read, save } = await setUp();
  const paths = [save("Id,Amount,Day\n1,5,3/4/26\n"), save("day,id,amount\n4/4/26,2,7\n")];
  const query = read(paths, { schema: { amount: "decimal(4,1)" }, dateFormat: { day: "DD/MM/YY" } });
  const clean = csv("Id,Amount,Day\n1,5,2026-04-03\n2,7,2026-04-04\n", {
    schema: { Amount: "decimal(4,1)" },
  });
  expect(await query.toArray()).toEqual(await clean.toArray());
  expect(await read([save("a\n1\n"), save("A,a\n2,3\n")]).toArray()).toEqual([
    { a: 1, A: null },
    { a: 3, A: 2 },
  ]);
  await expectRefusal(
    read(paths, { dateFormat: { dai: "DD/MM/YY" } }),
    /dateFormat names "dai"/,
    "INVALID_QUERY",
  );
});

test.each([
  [["id,n\n1,5\n", "2,7\n3,1\n"], "id,n", [5, 7, 1]],
  [["2,7\n", "id,n,\n1,5,\n"], "id,n", [7, 5]],
  [["id,n\nx,5\n", "y,\nz,1\n"], "id,n", [5, null, 1]],
  [["id, n\n1, x\n", "2, y\n"], "id,n", ["x", "y"]],
  [["ann,\nbo,2\n", "cy,3\n"], "column0,column1", [null, 2, 3]],
  [["a,b\nx,y\n", "B,c\nz,w\n"], "a,b,c", [null, "w"]],
])("gives a file with no header the names of the others: %j", async (contents, names, lastColumn) => {
  const { read, save } = await setUp();
  const query = read(contents.map((content) => save(content)));
  expect(await namesOf(query)).toBe(names);
  expect((await valuesOf(query)).map((row) => row.at(-1))).toEqual(lastColumn);
});

test.each([
  [["name,city\nann,oslo\n", "bo,rome\ncy,lima\n"], /1\.csv, line 1: .*header/],
  [["name,n\nann,5\n", "bo,\ncy,\n"], /1\.csv, line 1: .*header/],
  [["id,n\n1,5\n", "2,7,9\n"], /1\.csv, line 1: it has no header/],
  [["id,n\n1,5\n", "n,id\n1,5\n", "2,7\n"], /2\.csv, line 1: it has no header/],
])("names the file whose columns are not known: %j", async (contents, message) => {
  const { read, save } = await setUp();
  await expectRefusal(read(contents.map((content) => save(content))), message);
});
