import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, folder, expectSameAsDuckDb } = sqlFixture();

for (const year of [2025, 2026]) mkdirSync(join(folder, `year=${year}`));
const FILES = {
  "plain.csv": "a,b\n1,x\n2,NA\n",
  "other.csv": "c,a\n5,3\n",
  "odd.csv": "title\nday;price;note\n#no\n01/02/2026;1,5;'a;\\'b'\n",
  "tabs.csv": "a\tb\n1\tx,y\n",
  "latin.csv": Buffer.from("a,b\n1,é\n", "latin1"),
  "year=2026/x.json": '{"a":1,"b":2}\n',
  "year=2025/x.json": '{"a":3,"b":4}\n',
  "year=2025/x.csv": "a,b\n3,4\n",
  "year=2026/x.csv": "a,b\n1,2\n",
};
for (const [name, content] of Object.entries(FILES)) writeFileSync(join(folder, name), content);
const placed = (text) => text.replaceAll("@", `${folder}/`);

test.each([
  "read_csv('@plain.csv', header = false)",
  "read_csv('@plain.csv', HEADER := 1, nullstr => 'N' || 'A', sample_size = -1, compression = 'auto')",
  "read_csv_auto('@plain.csv', nullstr = string_split('x NA', ' '), types = {b: 'VARCHAR'})",
  "read_csv('@plain.csv', types = {'a': 'DECIMAL(4, 1)'})",
  "read_csv('@plain.csv', dtypes = ['VARCHAR'])",
  "read_csv('@plain.csv', names = ['x', 'y'], column_types = {x: double})",
  "read_csv('@plain.csv', columns = {'z': 'VARCHAR', '1': 'VARCHAR'})",
  "read_csv('@plain.csv', columns = {x: 'VARCHAR', y: 'VARCHAR'}, auto_detect = false)",
  "read_csv('@plain.csv', all_varchar = true)",
  "read_csv(['@plain.csv', '@other.csv'], union_by_name = true)",
  `read_csv('@odd.csv', skip = 1, sep = ';', comment = '#', dateformat = '%d/%m/%Y', decimal_separator = ',',
    quote = '''', escape = '\\', types = {price: 'DOUBLE'})`,
  "read_csv('@tabs.csv', delim = '\\t')",
  "read_csv('@latin.csv', encoding = 'latin-1')",
  "read_csv('@year=2026/x.csv', hive_partitioning = false)",
  "read_csv('@year=2026/x.csv', all_varchar = true)",
  "read_csv('@year=2026/x.csv', hive_types = {year: 'VARCHAR'})",
  "read_json('@year=2026/x.json', columns = {b: 'VARCHAR', z: 'INTEGER'}, format = 'newline_delimited')",
  "read_json('@year=2026/x.json', columns = {a: 'BIGINT', z: 'STRUCT(x INTEGER, y VARCHAR[])'})",
  "read_json('@year=2026/x.json', columns = {b: 'BIGINT'}, filename = 'source', hive_partitioning = false)",
  "read_csv('@plain.csv', filename = true, all_varchar = true)",
  "read_json('@year=*/x.json', columns = {b: 'VARCHAR'}) where year = 2025",
  "read_csv('@year=*/x.csv', types = ['VARCHAR']) where year = 2025",
  "(select column_name, min from (summarize from '@year=*/x.csv' where year = 2025)), (summarize teams) t(n) select column_name, t.n",
  "read_parquet(['@teams.parquet', '@sites.parquet'], union_by_name = true)",
])("%s", (table) => expectSameAsDuckDb(placed(`from ${table}`), { names: true }));

test("options have the names of read() too, and take parameters", async () => {
  const text = `from read_csv($paths, columns = $names, skipRows = $skip + 1, footer_rows = 1, header = $header,
    schema = {x: 'string'})`;
  const given = { paths: [placed("@plain.csv")], names: ["x", "y"], skip: 0, header: false };
  expect(await engine.sql(text, given).toArray()).toEqual([{ x: "1", y: "x" }]);
});

test("one file is two tables under two sets of options", async () => {
  const text = "select count(*) as n from read_csv('@plain.csv'), read_csv('@plain.csv', header = false)";
  expect(await engine.sql(placed(text)).toArray()).toEqual([{ n: 6 }]);
});
