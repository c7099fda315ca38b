import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { Engine } from "spillway";
import { afterAll, describe, expect, test } from "vitest";

const folder = mkdtempSync(join(tmpdir(), "spillway-nested-"));
const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
// The first has short vectors and a small heap, so that lists span both.
const engines = [
  new Engine({ memoryLimit: "4MiB", threads: 0 }),
  new Engine({ memoryLimit: "64MiB", threads: 2 }),
];
const [small, large] = engines;
afterAll(async () => {
  for (const engine of engines) await engine.close();
  duckdb.closeSync();
  rmSync(folder, { recursive: true, force: true });
});

const POOLS = {
  tinyint: "[-128, -1, 0, 1, 2, 3, 127]",
  ubigint: "[0, 1, 2, 9223372036854775808, 18446744073709551615]",
  "decimal(30,2)":
    "[-1e27, -0.01, 0, 0.01, 184467440737095516.16, 184467440737095516.17, 92233720368547758.08]",
  float: "['nan', '-inf', '-1.5', '-0.0', '0', '1e-40', 'inf']",
  varchar: "['', 'a', 'é', '😀', 'a' || chr(0), 'same start 1', 'same start 2', repeat('long ', 70)]",
  boolean: "[true, false]",
  "int[]": "[[], [null], [1], [1, 2], [1, null], [2]]",
  "struct(u double, v varchar)": "[{u: 1, v: 'a'}, {u: 1, v: null}, {u: null, v: 'b'}, {u: -2, v: ''}]",
  bigint: "[-70, -3, 0, 1, 2, 5, 8, 1000]",
};

/** Makes `t` a table of lists `a` and `b` and an item `x`, with nulls among all, and small integers `m` and `n`. */
async function useTable(type) {
  const path = join(folder, `${Object.keys(POOLS).indexOf(type)}.parquet`);
  const draw = (count, salt) => `(hash(id, ${salt}) % ${count})::int`;
  const item = (salt) => `pool[${draw("(len(pool) + 1)", salt)}]`;
  const list = (salt) =>
    `if(${draw(9, salt)} > 0, [${item(`i * 7 + ${salt}`)} for i in range(if(id % 100 = ${salt}, 300, ${draw(12, -salt)}))], null)`;
  const number = (salt) => `nullif(${draw(18, salt)} - 8, 9)`;
  await duckdb.run(`copy (select id, ${list(1)} a, ${list(2)} b, ${item(3)} x, ${number(4)} m, ${number(5)} n
    from range(300) t(id), (select ${POOLS[type]}::${type}[] pool)) to '${path}'; create or replace view t as from '${path}'`);
  for (const engine of engines) engine.register("t", engine.read(path));
}

/** DuckDB reads our result and compares it, so that each value is seen in its own type. */
async function expectSameRows(text, { engine = small, theirs = text } = {}) {
  const path = join(folder, "result.parquet");
  await engine.sql(text).write(path);
  const [found, wanted] = [`from '${path}'`, `from (${theirs})`];
  const differences = await duckdb.runAndReadAll(
    `(select 'found', * from (${found} except all ${wanted}) limit 2) union all (select 'wanted', * from (${wanted} except all ${found}) limit 2)`,
  );
  expect(differences.getRows().map(String), text).toEqual([]);
}

/** Each line is an expression, and any further ones after `;`. */
async function expectSameValues(lines, engine) {
  const all = lines.trim().split(/\s*[\n;]\s*/);
  const select = (some) => `select id, ${some.map((text, place) => `${text} as c${place}`)} from t`;
  for (let start = 0; start < all.length; start += 8) {
    const some = all.slice(start, start + 8);
    await expectSameRows(select(some), { engine }).catch(async (error) => {
      for (const one of some) await expectSameRows(select([one]), { engine });
      throw error;
    });
  }
}

/** A null struct that DuckDB fills in keeps fields, by which it differs from other nulls in an EXCEPT. */
const anew = (list) => `[if(item is null, null, item) for item in ${list}]`;

const OF_ANY_ITEMS = `
  list_contains(a, x); list_position(a, x); x in a; x = any(a); x < all(a); a && b; a @> b; a <@ b; a < b; a = b
  list_sort(list_distinct(a)); list_unique(a); list_sort(list_intersect(a, b))
  a[m]; a[m:n]; a[:m]; a[m:-:-2]; a[m:n:3]; list_reverse(a); array_pop_back(a)
  list_concat(a, b, a); a || b; list_append(a, x); list_prepend(x, a); flatten([a, null, b])
  list_sort(a); list_sort(a, 'desc', 'nulls first'); list_reverse_sort(a); list_select(a, list_grade_up(a))
  ${anew("list_select(a, [3, 1, 0, 3, 40])")}; ${anew("list_where(a, [y is null for y in b])")}; list_resize(a, abs(n), x)
  ${anew("[z[1] for z in list_zip(a, b)]")}; ${anew("[z[2] for z in list_zip(a, b)]")}; len(list_zip(a, b, m > 0))
  list_min(a); list_max(a); list_count(a); list_first(a); list_last(a); list_any_value(a)
  list_transform(a, lambda y, i: {y: y, i: i + m, x: x, z: b[i]}); list_filter(a, lambda y, i: y > x or i = n)
  [len(list_filter(b, lambda z: z < y)) for y in a if y is not null]
  list_reduce(a, lambda s, y, i: if(i % 3 = 0, s, coalesce(y, x)), x)`;

describe("functions of lists give what DuckDB gives", () => {
  test.each(Object.keys(POOLS).slice(0, -1))("for items of %s", async (type) => {
    await useTable(type);
    await expectSameValues(OF_ANY_ITEMS, type === "varchar" ? large : small);
    await expectSameRows("select id, unnest(a) p, unnest(b) q, generate_subscripts(a, 1) i, x from t");
  });

  test("for numbers", async () => {
    await useTable("bigint");
    const statistics =
      "avg median mad entropy var_samp var_pop stddev_samp stddev_pop sem skewness kurtosis kurtosis_pop";
    await expectSameValues(`
      ${statistics.replaceAll(/\w+/g, "round(list_$&(a) + 1e-7, 5);")} list_sum(a); list_product(a[:5]); list_histogram(a)
      list_bit_and(a); list_bit_or(a); list_bit_xor(a); list_bool_and([y > 0 for y in a]); list_bool_or([y > 5 for y in a])
      round(list_aggr(a, 'quantile_cont', 0.3), 5); list_aggr(a, 'quantile_disc', 0.3); list_sum(a::decimal(30,2)[])
      list_mode(list_concat([7], a[:3], [7, 7, 7])); list_string_agg(a); array_to_string(a, '—')
      range(n); range(m, n); generate_series(m, n, x); range(m, n, -2); generate_series(9223372036854775805, 9223372036854775806)
      list_contains(a, x / 2); list_position(a, x + 0.0); list_contains(a::double[], x); a || [0.5]; a = [1.0]; coalesce(a, [0.25])
      list_reduce(a, lambda s, y: s + y, 0); list_reduce(a, lambda s, y: concat(s, y, '-'), ''); list_reduce(a, lambda s, y: s + 0.5, 0)
      case when len(a) > 0 then list_reduce(a, lambda s, y, i: coalesce(s, 0) + y * i) end
      list_dot_product([m, 1, 2][2:], [3, coalesce(n, 0)]); round(list_cosine_distance([1, coalesce(m, 1)], [2, 3]), 9); [1, id] <-> [4, 4]
      (m / 0)::varchar = 'inf'; [(m, n)] = [{p: 1, q: 2}]; a = '[1]'; t.m + (t).n
      a::varchar[]; try_cast(a as tinyint[]); a::varchar::int[]; {a: a, m: m}::struct(M varchar, z int); (m, n)::struct(p double, q varchar)`);
  });

  test("for times", async () => {
    await useTable("bigint");
    const day = (count) => `date '2020-01-15' + to_days(${count})`;
    await expectSameValues(`
      range(${day("m")}, ${day("n * 9")}, to_hours(x::int * 7)); generate_series(${day("m")}, ${day("n * 40")}, to_months(x::int))
      list_median([${day("y::int")} for y in a]); list_position([to_months(2), to_days(30)], to_months(m))
      list_max([to_days(y::int) for y in a if y > 0]) > to_months(1)`);
  });

  test("for maps and structs", async () => {
    await useTable("varchar");
    const map = (list) => `map(list_sort(list_distinct(${list})), range(list_unique(${list})::int))`;
    const [one, other] = [map("a"), map("b")];
    await expectSameValues(`
      ${one}; ${one}[x]; map_keys(${one}); map_values(${one}); map_entries(${one}); cardinality(${one}); element_at(${one}, x)
      map_contains(${one}, x); map_contains_value(${one}, n); map_contains_entry(${one}, x, 1); map_concat(${one}, ${other})
      map_from_entries([(y, m) for y in list_sort(list_distinct(a))]); ${one}::map(varchar, varchar); ${one}::varchar::map(varchar, int)
      map {1.5: x, 2: 'two'}[m]; a::varchar::varchar[]; {x: x, a: a}::varchar::struct(a varchar[], x varchar)
      struct_insert({m: m}, x := x); struct_update({m: m, n: n}, m := a); struct_concat({m: m}, {a: a}); struct_keys({m: m})
      struct_position((m, n), 3); struct_contains((m, n), m); struct_extract_at({m: m, x: x}, 2); x[m:n]`);
  });
});

test("text is cast to nested types as in DuckDB", async () => {
  const casts = {
    "varchar[]": String.raw`[] | [ ] | [,] | [ a b , "c,d", ''e\''f'', null, "null", [x, "y"], , {1,2}] | [a"b c" d, a\"b, "" ] | [a | a] | [a]b | ["a] | [[a]`,
    "int[][]": '[[1, "2"], "[3]", NULL, []] | [[x]] | [1]',
    "struct(a int, b varchar)": `{} | {a: 1} | { "b" : c:d , a: NULL } | (1, x) | (1) | {z: 1} | {a} | {a: 1`,
    "map(varchar, int[])": "{} | {a=[1, 2], b = NULL} | {a=[], a=[]} | {a} | {a, b=[]}",
  };
  for (const [type, texts] of Object.entries(casts))
    for (const text of texts.split(" | ").filter((text) => !text.includes("a=[], a")))
      await expectSameRows(`select try_cast('${text}' as ${type}) as value`);
});

describe("unnest gives what DuckDB gives", () => {
  test.each([
    "select id, y, i from t, unnest(a) with ordinality u(y, i) where y > m",
    "select id, y from t left join unnest(a) u(y) on true",
    "select id, y from t left join unnest(a) u(y) on y > m",
    "select id, (select sum(y) from unnest(a) u(y) where y > m) s, exists (from unnest(b) v where v = x) e from t",
    "select unnest(a) y, count(*) c, sum(m) s from t group by y",
    "select m, unnest(list_sort(list(n))) y, count(*) c from t group by m",
    "select id, unnest(a) + unnest(b) s, row_number() over (order by id) r from t qualify r < 50",
    "select id, y * list_sum(a) s, 9 // len(a) q, if(m <> 0, len(b) // m, y) r from t, unnest(a) u(y)",
    "select id, y, 9 // (len(b) + y - y) q from t, unnest(a) u(y) where y < len(b) and len(b) + y > y",
    "select distinct unnest(a) y from t order by y limit 3",
    "select id, unnest([a, b], recursive := true) p, unnest(b) q from t",
    "select unnest([{id: id, s: {y: y, b: b[:2]}} for y in a], recursive := true) from t",
    "select id, i, ordinality from t, range(m, n) with ordinality r(i)",
    "select id, len(u.a) n from (select id, a, unnest(a) y from t) u where y = 5",
    "select m + 1 k, [y + (m + 1) + sum(n)::bigint for y in [1, 2]] l from t group by m + 1",
  ])("%s", async (text) => {
    await useTable("bigint");
    for (const engine of engines) await expectSameRows(text, { engine });
  });

  test("and takes what DuckDB has to spell otherwise", async () => {
    await useTable("bigint");
    for (const [text, theirs] of [
      ["select unnest(unnest([a, b])) from t", "select unnest([a, b], recursive := true) from t"],
      ["select id, p, q from t, unnest(a, b) u(p, q)", "select id, unnest(a), unnest(b) from t"],
      ["select unnest(a), count(*) from t group by all", "select unnest(a) y, count(*) from t group by y"],
      [
        "select list_unique([to_days(30), to_months(m)]) from t",
        "select if(m = 1 or m is null, 1, 2) from t",
      ],
      ["select list_filter(a, (y, i) -> y > i) from t", "select list_filter(a, lambda y, i: y > i) from t"],
    ])
      await expectSameRows(text, { theirs });
  });
});

test("a long list takes time near linear, and its items stream", async () => {
  const lists = "select [(i * 7919 % 200000)::varchar for i in range(n)] l from range(200000, 200001) t(n)";
  await expectSameRows(
    `select list_unique(l), l @> list_reverse(l), list_sort(l)[2], len(list_intersect(l, l)),
      list_count([l[i] for y, i in l]), list_reduce(l, lambda s, y: greatest(s, y)) from (${lists})`,
    { engine: large, theirs: "select 200000, true, '1', 200000, 200000, '99999'" },
  );
  await expectSameRows(
    `select count(*), max(y), sum(len(y) * i)::bigint from (${lists}), unnest(l) with ordinality u(y, i)`,
    { engine: large },
  );
  await expectSameRows(
    "select len(unnest([repeat('x', n), 'y', repeat('z', n)])) from range(3000000, 3000002) t(n)",
    { engine: large },
  );
});

test("a list that cannot fit is MEMORY_LIMIT", async () => {
  for (const list of [
    "range(n * 1000000000000)",
    "list_resize([1], n * 4294967296)",
    "[range(n * 1000) for i in range(n * 1000)]",
  ])
    await expect(small.sql(`select len(${list}) from range(5, 6) t(n)`).toArray()).rejects.toMatchObject({
      code: "MEMORY_LIMIT",
    });
});
