// Inputs on which engines of this kind are known to run out of memory.

import type { Case, Step, TableFile, Trial } from "../case.ts";
import { type Scaled, scaledBy, sqlTable } from "../data/files.ts";

/** Larger than any table, so its multiples go through every remainder once. */
const PRIME = 2_654_435_761;
const HEAVY_KEYS = 100;

type Tables = Record<string, TableFile>;

/** A table whose columns are expressions of its row number `i`, which is also its column `id`. */
function table(name: string, rows: number, columns: string, options?: string): Tables {
  return {
    [name]: sqlTable(`stress-${name}`, () => `select i as id, ${columns} from range(${rows}) t(i)`, options),
  };
}

/** A number below `bound` that looks random, and differs for each `salt`. */
const random = (bound: number, salt = 0): string => `(hash(hash(i) + ${salt}::hugeint) % ${bound})::bigint`;
const sometimesNull = (value: string): string => `case when ${random(50, 99)} > 0 then ${value} end`;
/** Text that orders as the number does, after 200 bytes that are always the same. */
const padded = (number: string): string => `repeat('p', 200) || lpad(${number}::text, 10, '0')`;

const one = (name: string, tables: Tables, step: Step): Case => ({ name, tables, steps: [step] });
const unordered = (sql: string): Step => ({ sql, compare: "unordered" });
/** Spillway's sorts are stable, so ties are in the order of `id`. */
const stable = (sql: string, end = ""): Step => ({
  sql: `${sql} ${end}`,
  exactSql: `${sql}, id ${end}`,
  compare: "ordered",
});

function sorts(scaled: Scaled): Case[] {
  const keys = table("keys", scaled(3e6), `${sometimesNull(random(scaled(1e6)))} as key`);
  const orders = ["asc nulls first", "asc nulls last", "desc nulls first", "desc nulls last"].map((order) =>
    stable(`from keys order by key ${order}`),
  );
  const sizes = Array.from({ length: 16 }, (_, step): Step => {
    const rows = scaled(5e5 + step * 1e5);
    return {
      ...stable(`from keys where id < ${rows} order by key`),
      build: ({ tables }) => tables.keys.limit(rows).sort("key"),
    };
  });
  const many = scaled(12e6);
  const payload = Array.from({ length: 498 }, (_, column) => `((i + ${column}) % 9973)::int as c${column}`);
  const byKey = (name: string, tables: Tables): Case =>
    one(name, tables, stable(`from ${Object.keys(tables)} order by key`));
  return [
    { name: "sort-nulls", tables: keys, steps: orders },
    { name: "sort-every-size", tables: keys, steps: sizes },
    {
      name: "sort-few-descriptors",
      tables: table("long_keys", many, `(i * ${PRIME} % ${many}) as place, ${padded("place")} as key`),
      steps: [
        {
          sql: "select place from long_keys order by key",
          exactSql: `from range(${many}) t(place)`,
          compare: "ordered",
        },
      ],
      openFiles: 64,
    },
    { name: "eight-sorts", tables: keys, steps: [...orders, ...orders], isConcurrent: true },
    byKey("sort-huge-strings", table("huge", scaled(300), "repeat(md5(i::text), 32768) as key")),
    byKey("sort-common-prefix", table("prefixed", scaled(2e6), `${padded(random(1e9))} as key`)),
    byKey("sort-500-columns", table("columns500", scaled(1e5), `${random(1e6)} as key, ${payload}`)),
  ];
}

function firstRows(scaled: Scaled): Case[] {
  const amounts = Array.from({ length: 6 }, (_, column) => `${random(1e5, 2 + column)} as amount${column}`);
  const events = table(
    "events",
    scaled(6e6),
    `${random(scaled(1e6))} as account, ${random(1e7, 1)} as moment, md5(i::text) as note, ${amounts}`,
  );
  const latest = (order: string): string =>
    `from events qualify row_number() over (partition by account order by ${order}) = 1`;
  return [
    one(
      "limit-one",
      table("one_group", scaled(5e6), "md5(i::text) as note", "(row_group_size 100000000)"),
      unordered("from one_group limit 1"),
    ),
    one("top-ten", events, stable("from events order by moment desc", "limit 10")),
    one("top-million", events, stable("from events order by moment desc", `limit ${scaled(1e6)}`)),
    one("latest-of-each", events, {
      ...unordered(latest("moment desc")),
      exactSql: latest("moment desc, id"),
      build: ({ tables, spillway }) => tables.events.sort(spillway.desc("moment")).groupBy("account").head(1),
    }),
  ];
}

function groupings(scaled: Scaled): Case[] {
  const groups = scaled(1e6);
  const byKey = (name: string, tables: Tables, call: string): Case =>
    one(name, tables, unordered(`select key, ${call} as result from ${Object.keys(tables)} group by key`));
  const oneKey = table("one_key", scaled(5e6), `1 as key, ${random(scaled(20e6))} as value`);
  const place = `{'city': 'city ' || (${random(groups)} // 4), 'floor': nullif(${random(groups)} % 4, 0)}`;
  // A group's three rows lie far apart, and its number chooses one of the six orders of their values.
  const turn = `(i % ${groups} + (1 + i % ${groups} // 3 % 2) * (i // ${groups})) % 3`;
  // Only as text is -0 told from 0.
  const ofFloats = (sql: string, exact: string): Step => ({
    ...unordered(sql),
    exactSql: `select key, ${exact}`.replace("$", `range(${groups}) t(key)`),
    compared: "columns(*)::text",
  });
  return [
    byKey("group-by-struct", table("places", scaled(3e6), `${sometimesNull(place)} as key`), "sum(id)"),
    byKey("median-one-key", oneKey, "median(value)"),
    byKey("count-distinct-one-key", oneKey, "count(distinct value)"),
    byKey(
      "max-long-string",
      table("notes", 2 * groups, `i % ${groups} as key, ${padded(random(1e9))} as note`),
      "max(note)",
    ),
    {
      name: "zeros-and-nan",
      tables: table(
        "floats",
        3 * groups,
        `i % ${groups} as key, ['0', '-0.0', 'nan'][${turn} + 1]::double as x`,
      ),
      steps: [
        ofFloats(
          "select key, min(x) as low, max(x) as high from floats group by key",
          "0::double as low, 'nan'::double as high from $",
        ),
        ofFloats(
          "select key, x, count(*) as n from floats group by key, x",
          "x, n from $, (values (0::double, 2), ('nan'::double, 1)) v(x, n)",
        ),
      ],
    },
  ];
}

function joins(scaled: Scaled): Case[] {
  const rows = scaled(3e6);
  function join(name: string, how: string, tables: Tables): Case {
    const [left, right] = Object.keys(tables);
    const columns = how === "semi" || how === "anti" ? "l.id, key" : "l.id, key, r.id as id_right";
    return one(
      name,
      tables,
      unordered(`select ${columns} from ${left} l ${how} join ${right} r using (key)`),
    );
  }
  const keyed = (name: string, key: string): Tables => table(name, rows, `${sometimesNull(key)} as key`);
  // Half of each side's heavy keys have one row on the other side, which keeps the result near the input's size.
  const heavy = (own: number, other: number): string =>
    `case when i < ${HEAVY_KEYS / 2} then ${other} + i else ${own} + i % ${HEAVY_KEYS} end`;
  const few = { ...keyed("few_left", heavy(0, HEAVY_KEYS)), ...keyed("few_right", heavy(HEAVY_KEYS, 0)) };
  const many = { ...keyed("many_left", random(rows, 1)), ...keyed("many_right", random(rows, 2)) };
  return [
    ...["inner", "left", "right", "full", "semi", "anti"].flatMap((how) => [
      join(`${how}-join-few-keys`, how, few),
      join(`${how}-join-many-keys`, how, many),
    ]),
    // The longer side has two rows of the hot key.
    join("join-hot-key", "inner", {
      ...table("hot_probe", rows, "i // 2 as key"),
      ...table("hot_build", scaled(2e6), "0::bigint as key"),
    }),
    one("join-group-sort", many, {
      sql: `select key, count(*) as pairs, sum(r.id) as total from many_left l join many_right r using (key)
        group by key order by total desc, key`,
      compare: "ordered",
    }),
  ];
}

export function stress({ scale }: Pick<Trial, "scale">): Case[] {
  return [sorts, firstRows, groupings, joins].flatMap((cases) => cases(scaledBy(scale)));
}
