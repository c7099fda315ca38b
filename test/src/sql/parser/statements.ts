// Texts, and their trees as `sketch` shows them. The fuzz test mutates them too.

export const EXPRESSIONS = [
  ["a + b * c - d", "-(+(a, *(b, c)), d)"],
  ["-a ^ 2 ** b", "**(^(-(a), 2), b)"],
  ["-2 ^ 2", "^(-2, 2)"],
  ["-2::int", "-(cast{input: 2, type: int})"],
  ["- -2", "-(-2)"],
  ["a||-1", "||(a, -1)"],
  ["a & b + c || d", "||(&(a, +(b, c)), d)"],
  ["~a + b << c", "<<(~(+(a, b)), c)"],
  ["a or b and not c and d or e", "or(a, and(b, not(c), d), e)"],
  ["not a = b is null", "not(is null(=(a, b)))"],
  ["a = not b and c", "and(=(a, not(b)), c)"],
  ["a == b is distinct from c != d", "not(is not distinct from(=(a, b), <>(c, d)))"],
  ["a not between 1 and 2 and b", "and(not(between(a, 1, 2)), b)"],
  ["a || b not ilike c escape '!' = d", "=(not(ilike(||(a, b), c, '!')), d)"],
  ["a !~~ b or a ~~~ c or a similar to d", "or(not(like(a, b)), glob(a, c), similar to(a, d))"],
  ["a not null or a isnull or a is not true", "or(not(is null(a)), is null(a), not(is true(a)))"],
  ["a at time zone 'UTC' collate de.nocase", "collate(at time zone(a, 'UTC'), 'de.nocase')"],
  ["a operator(pg_catalog.+) 3!", "+(a, factorial(3))"],
  ["j ->> 'a' = 'b'", "=(->>(j, 'a'), 'b')"],
  ["a not in (1, -2, b,)", "not(in(a, 1, -2, b))"],
  ["a in ()", "in(a)"],
  ["a in l", "quantified{isIn, left: a, list: l, operator: =, test: any}"],
  ["a in ((select 1))", "subquery{left: a, operator: =, query: select{items: [1]}, test: any}"],
  ["a in ((select 1), 2)", "in(a, subquery{query: select{items: [1]}, test: value}, 2)"],
  [
    "a in ((select 1) union select 2)",
    "subquery{left: a, operator: =, query: set operation{first: select{items: [1]}, steps: [{operator: union, query: select{items: [2]}}]}, test: any}",
  ],
  [
    "a + 1 > all (from t)",
    "subquery{left: +(a, 1), operator: >, query: select{from: t, items: [star]}, test: all}",
  ],
  ["a = some ($1)", "quantified{left: a, list: $1, operator: =, test: any}"],
  ["((select 1) + 1)", "+(subquery{query: select{items: [1]}, test: value}, 1)"],
  ["not exists (values (1))", "not(subquery{query: values{rows: [[1]]}, test: exists})"],
  ["array(select 1)", "subquery{query: select{items: [1]}, test: array}"],
  ["[1_000, 1.50, .5e-3, 0xFF, 0b101, null, true]", "list_value(1000, 1.50, .5e-3, 255, 5, null, true)"],
  [
    "['it''s', E'\\x41\\303\\251\\'\\\\', $q$a'$$b$q$, n'a', x'1f']",
    "list_value('it's', 'Aé'\\', 'a'$$b', cast{input: 'a', type: varchar}, from_hex('1f'))",
  ],
  ["[?, ?, $7, ?, $name, #2]", "list_value($1, $2, $7, $8, $name, position{position: 2})"],
  ['"a ""b""".End.`c d`', '"a "b"".End."c d"'],
  [
    "range + value + begin + user + year + interval - left(a, 1)",
    "-(+(+(+(+(+(range, value), begin), user), year), interval), left(a, 1))",
  ],
  ["a.b.f(1).g().h", "field{input: g(f(a.b, 1){isMethod}){isMethod}, name: h}"],
  ["l[1][2:][:-:-1]", "slice{input: slice{from: 2, input: subscript(l, 1)}, step: -1}"],
  ["(1, (2,), ())", "row(1, row(2), row())"],
  ["{a: 1, 'b c': map {1: 2}}", 'struct_pack(1, map(list_value(1), list_value(2))){names: [a, "b c"]}'],
  ["case a when 1 then 2 else case when b then 3 end end", "case of(a, 1, 2, case(b, 3))"],
  [
    "try_cast(a as decimal(12, 2)[3][])",
    "cast{input: a, orNull, type: {members: [{members: [{name: decimal, sizes: [12, 2]}], name: list, sizes: [3]}], name: list}}",
  ],
  [
    "a::struct(b double precision, c map(int, character varying))",
    "cast{input: a, type: {members: [{name: b, type: double precision}, {name: c, type: {members: [int, character varying], name: map}}], name: struct}}",
  ],
  [
    "timestamp(3) with time zone '2026-01-31'",
    "cast{input: '2026-01-31', type: {name: timestamp with time zone, sizes: [3]}}",
  ],
  [
    "date '2026-01-31' + interval 3 days - interval '1 hour' + interval (n) centuries",
    "+(-(+(cast{input: '2026-01-31', type: date}, interval{count: 3, unit: day}), interval{count: '1 hour'}), interval{count: n, unit: century})",
  ],
  ["extract(Year from a) + position(a in b)", "+(date_part('year', a), position(b, a))"],
  [
    "substring(a for 2) || substring(a from 2) || overlay(a placing b from 1 for 2)",
    "||(||(substring(a, 1, 2), substring(a, 2)), overlay(a, b, 1, 2))",
  ],
  ["trim(leading 'x' from a) || trim(from a) || trim(a, b)", "||(||(ltrim(a, 'x'), trim(a)), trim(a, b))"],
  [
    "f(x -> x + 1, (x, i) -> i, lambda x, i: x, n := 1)",
    "f(lambda{body: +(x, 1), parameters: [x]}, lambda{body: i, parameters: [x, i]}, lambda{body: x, parameters: [x, i]}, 1){names: [_, _, _, n]}",
  ],
  [
    "[x + 1 for x in l if x > 0]",
    "list_transform(list_filter(l, lambda{body: >(x, 0), parameters: [x]}), lambda{body: +(x, 1), parameters: [x]})",
  ],
  [
    "[x for x, i in l if i > 1]",
    "list_transform(list_filter(list_transform(l, lambda{body: struct_pack(>(i, 1), x){names: [keep, value]}, parameters: [x, i]}), lambda{body: pair.keep, parameters: [pair]}), lambda{body: pair.value, parameters: [pair]})",
  ],
  [
    "count(*) filter (a) + list(distinct a order by b desc nulls first) filter (where c)",
    "+(count(star){filter: a}, list(a){distinct, filter: c, order: [{descending, expression: b, nullsFirst}]})",
  ],
  ["mode() within group (order by a)", "mode(){isWithinGroup, order: [a]}"],
  ["lag(a ignore nulls) over w", "lag(a){ignoresNulls, over: {base: w}}"],
  [
    "sum(a) over (w partition by b order by c range between 1 preceding and unbounded following exclude ties)",
    "sum(a){over: {base: w, frame: {exclude: ties, from: preceding{offset: 1}, to: following, unit: range}, order: [c], partition: [b]}}",
  ],
  [
    "sum(a) over (rows unbounded preceding)",
    "sum(a){over: {frame: {from: preceding, to: current row, unit: rows}}}",
  ],
  [
    "t.* exclude (a, t.b) replace a + 1 as c rename (d as e)",
    "star{exclude: [[a], [t, b]], of: t, rename: [{alias: e, path: [d]}], replace: [{alias: c, expression: +(a, 1)}]}",
  ],
  ["* not like 'a%'", "not(like(star, 'a%'))"],
  [
    "f(*columns(c -> c = 'a'), columns(* except a))",
    "f(columns{selector: lambda{body: =(c, 'a'), parameters: [c]}, spreads}, columns{selector: star{exclude: [[a]]}})",
  ],
];

export const QUERIES = [
  [
    "select a b, c as end, d as 'e', f: g, from t,",
    'select{from: t, items: [{alias: b, expression: a}, {alias: end, expression: c}, {alias: "e", expression: d}, {alias: f, expression: g}]}',
  ],
  [
    "select distinct on (a) b from t where c group by all having d qualify e order by all desc",
    "{body: select{distinct: [a], from: t, groups: all, having: d, items: [b], qualify: e, where: c}, order: [{descending, expression: star}]}",
  ],
  ["from t select a", "select{from: t, items: [a]}"],
  [
    "from t select * except (select 1)",
    "set operation{first: select{from: t, items: [star]}, steps: [{operator: except, query: select{items: [1]}}]}",
  ],
  ["table t", "select{from: t, items: [star]}"],
  ["values (1, 'a'), (2, 'b'),", "values{rows: [[1, 'a'], [2, 'b']]}"],
  [
    "from values (1), (2) v(a), w",
    "select{from: join{how: cross, left: subquery{alias: v, columnAliases: [a], query: values{rows: [[1], [2]]}}, right: w}, items: [star]}",
  ],
  [
    "from 'a.csv' a, $1 as b, c: data.csv, lateral range(3) with ordinality d(e)",
    "select{from: join{how: cross, left: join{how: cross, left: join{how: cross, left: file{alias: a, path: a.csv}, right: parameter{alias: b, name: 1}}, right: data.csv{alias: c}}, right: function{alias: d, call: range(3), columnAliases: [e], withOrdinality}}, items: [star]}",
  ],
  [
    "from a, b left outer join c using (k) natural join d",
    "select{from: join{how: cross, left: a, right: join{how: inner, isNatural, left: join{how: left, left: b, right: c, using: [k]}, right: d}}, items: [star]}",
  ],
  [
    "from a join b cross join c on x semi join d on y",
    "select{from: join{how: semi, left: join{how: inner, left: a, on: x, right: join{how: cross, left: b, right: c}}, on: y, right: d}, items: [star]}",
  ],
  [
    "from a asof left join b on x positional join c",
    "select{from: join{how: positional, left: join{how: left, isAsOf, left: a, on: x, right: b}, right: c}, items: [star]}",
  ],
  [
    "from ((select 1) a anti join b on x) c",
    "select{from: join{alias: c, how: anti, left: subquery{alias: a, query: select{items: [1]}}, on: x, right: b}, items: [star]}",
  ],
  [
    "from ((select 1) union (select 2) limit 1) a",
    "select{from: subquery{alias: a, query: {body: set operation{first: select{items: [1]}, steps: [{operator: union, query: select{items: [2]}}]}, limit: rows{count: 1}}}, items: [star]}",
  ],
  [
    "from t tablesample reservoir(10%) repeatable (1) using sample 5 rows (system, 2)",
    "select{from: t{sample: {isPercent, method: reservoir, seed: 1, size: 10}}, items: [star], sample: {method: system, seed: 2, size: 5}}",
  ],
  [
    "select 1 group by a, (), (a, b), rollup (a, (b, c)), grouping sets (cube (a), b)",
    "select{groups: [key{expression: a}, list, list{items: [key{expression: a}, key{expression: b}]}, rollup{items: [key{expression: a}, list{items: [key{expression: b}, key{expression: c}]}]}, grouping sets{items: [cube{items: [key{expression: a}]}, key{expression: b}]}], items: [1]}",
  ],
  [
    "select 1 window w as (order by a), v as (w)",
    "select{items: [1], windows: [{name: w, window: {order: [a]}}, {name: v, window: {base: w}}]}",
  ],
  [
    "from a union all by name from b intersect all from c except from d",
    "set operation{first: select{from: a, items: [star]}, steps: [{all, byName, operator: union, query: set operation{first: select{from: b, items: [star]}, steps: [{all, operator: intersect, query: select{from: c, items: [star]}}]}}, {operator: except, query: select{from: d, items: [star]}}]}",
  ],
  [
    "(from t limit 1) order by a",
    "{body: nested{query: {body: select{from: t, items: [star]}, limit: rows{count: 1}}}, order: [a]}",
  ],
  [
    "((from t)) limit 10% offset 2",
    "{body: select{from: t, items: [star]}, limit: percent{count: 10}, offset: 2}",
  ],
  [
    "from t offset 1 row fetch first row with ties",
    "{body: select{from: t, items: [star]}, limit: with ties{count: 1}, offset: 1}",
  ],
  ["from t limit all", "select{from: t, items: [star]}"],
  [
    "with recursive a(b) as not materialized (from t), c as (from a) from c",
    "{body: select{from: c, items: [star]}, with: {isRecursive, queries: [{columnAliases: [b], name: a, query: select{from: t, items: [star]}}, {name: c, query: select{from: a, items: [star]}}]}}",
  ],
  [
    "pivot t on a in (1 as b), c || d using sum(x) as s group by e",
    "pivot{groups: [e], on: [{expressions: [a], values: [{alias: b, expression: 1}]}, {expressions: [||(c, d)]}], source: t, using: [{alias: s, expression: sum(x)}]}",
  ],
  [
    "from t pivot (sum(x) for (a, b) in ((1, 2)) c in (3) group by d) p",
    "select{from: pivot{alias: p, groups: [d], on: [{expressions: [a, b], values: [row(1, 2)]}, {expressions: [c], values: [3]}], source: t, using: [sum(x)]}, items: [star]}",
  ],
  [
    "unpivot t on a, (b, c) as d into name n value v",
    "unpivot{name: n, on: [a, {alias: d, expression: row(b, c)}], source: t, values: [v]}",
  ],
  [
    "from t unpivot include nulls (v for n in (a, b))",
    "select{from: unpivot{includesNulls, name: n, on: [a, b], source: t, values: [v]}, items: [star]}",
  ],
];
