import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { EXPRESSIONS, QUERIES } from "./statements.ts";
import { parse, sketch } from "./support.ts";

test.each(EXPRESSIONS)("the expression %s", async (text, tree) => {
  expect(sketch((await parse(`select ${text}`)).query.body.items[0])).toBe(tree);
});

test.each(QUERIES)("the query %s", async (text, tree) => {
  expect(sketch((await parse(text)).query)).toBe(tree);
});

test("comments, spaces of any kind and semicolons are skipped", async () => {
  const { query } = await parse("\ufeff;SELECT\u00a0/* a /* b */ c */größe,\u3000'a' -- d\r\n'b'--\n;;");
  expect(sketch(query)).toBe("select{items: [größe, 'ab']}");
});

test("a node knows its text and its sign", async () => {
  const text = "select '🦆', (a + b) * -1 not in (select 1) as c";
  const { expression } = (await parse(text)).query.body.items[1];
  const { left } = expression.inputs[0];
  const marked = ({ start, at, end }) => `${text.slice(start, at)}‸${text.slice(at, end)}`;
  expect([expression, left, ...left.inputs].map(marked)).toEqual([
    "(a + b) * -1 ‸not in (select 1)",
    "(a + b) ‸* -1",
    "a ‸+ b",
    "‸-1",
  ]);
});

test("a statement lists its parameters", async () => {
  const { parameters } = await parse("select ?, $Low, '$8', $$ $9 $$ from $t limit ? -- ?");
  expect([...parameters]).toEqual(["1", "Low", "t", "2"]);
});

const FREE_WORDS = ["at", "by", "describe", "lambda", "show", "summarize", "unpack"];
const CONTINUATIONS = [
  "anti",
  "asof",
  "glob",
  "pivot",
  "pivot_longer",
  "pivot_wider",
  "positional",
  "semi",
  "unpivot",
];

test.each([...FREE_WORDS, ...CONTINUATIONS])("%s is a name, though DuckDB reserves it", async (word) => {
  const alias = FREE_WORDS.includes(word) ? "@" : "as @";
  const text = `select @, (@), (@ + 1) ${alias}, @.@ from @ ${alias} join u using (@) where x in (@, 1) order by @ desc`;
  const { body } = (await parse(text.replaceAll("@", word))).query;
  expect(body.items[1].expression).toMatchObject({ kind: "name", path: [{ text: word }] });
  expect([body.items[2].alias.text, body.from.left.alias.text]).toEqual([word, word]);
});

test("any other keyword is a name just where DuckDB lets it be one", async () => {
  const others = ["default", "between", "operator", ...FREE_WORDS, ...CONTINUATIONS].map(
    (word) => `'${word}'`,
  );
  const duckdb = await (await DuckDBInstance.create()).connect();
  for (const form of ["select @ + 1", "select 1 @, 2", "select 1 as @", "select t.@", "from @", "from t @"]) {
    const result = await duckdb.runAndReadAll(
      `select distinct replace($1, '@', keyword_name) as text, json_serialize_sql(text) like '{"error":false%'
       from duckdb_keywords() where keyword_name not in (${others})`,
      [form],
    );
    const verdicts = result.getRowsJS();
    expect(verdicts.length).toBeGreaterThan(400);
    const ours = verdicts.map(async ([text]) => [text, await parse(text).then(Boolean, () => false)]);
    expect(await Promise.all(ours)).toEqual(verdicts);
  }
  duckdb.closeSync();
});
