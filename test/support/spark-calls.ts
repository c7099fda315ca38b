import { Engine } from "spillway";
import { vi } from "vitest";
import { Faults } from "../../functions/evaluate/faults.ts";
import { CLIENT_OPTIONS, SparkBackEnd } from "../../src/spark/back-end.ts";
import { verdictOn } from "./spark.ts";

// Calls of functions on a table of hard values, on both engines. Constants would be folded before Spark saw them.

const ROWS = 48;
const NINES = "9".repeat(38);
const TEXTS = [
  "",
  "a",
  "abc",
  " a b\u00a0",
  "a%b_c\\",
  "𝄞é😀b",
  "ßİΣ ᾳﬁǆΣ",
  "aXbXXc",
  "l1\nl2\r\n",
  "b",
  "A.b*'\"$1",
];
const FLOATS = "0 -0.0 0.5 -0.5 1.5 2.5 -2.675 1 -1 3 0.49999999999999994 1234.5678 nan inf -inf";
const DATES =
  "1970-01-01 2024-02-29 2021-01-03 2024-12-30 1969-12-31 1582-10-10 0001-01-01 0000-03-01 -0044-03-15 12345-01-31";
const MOMENTS = [
  "1970-01-01 00:00:00",
  "1969-12-31 23:59:59.5",
  "2024-02-29 13:45:06.123456",
  "2021-03-14 07:30:00",
  "2021-11-07 01:30:00",
  "2021-03-14 02:30:00.25",
  "2000-01-31 12:00:00.0005",
];

/** By name, a type and the texts of its values. Each also has a null. */
const COLUMNS = {
  s: ["varchar", TEXTS],
  p: ["varchar", ["", "a", "b", "X", "ab", "%", "_%b", "a%b_c\\", "😀", " ", "%.%", "_é_b"]],
  n: ["integer", "0 1 -1 2 3 -2 7 -7 12"],
  k: ["bigint", "0 1 2 5 -3 64 100"],
  i: ["bigint", "0 1 -1 15 -25 9007199254740993 9223372036854775807 -9223372036854775808 4294967296"],
  tiny: ["tinyint", "0 1 -1 127 -128"],
  byte: ["utinyint", "0 1 255"],
  u: ["ubigint", "0 1 7 9007199254740993 18446744073709551615"],
  m: ["decimal(9,2)", "0 0.5 -0.5 0.05 2.5 -15.45 9999999.99 -9999999.99"],
  wide: ["decimal(38,0)", `0 1 -7 ${NINES} -${NINES} 1${"0".repeat(28)} 18446744073709551616`],
  fine: [
    "decimal(38,10)",
    `0 0.0000000001 -2.5 ${NINES.slice(10)}.${NINES.slice(28)} -${NINES.slice(10)}.${NINES.slice(28)}`,
  ],
  x: [
    "double",
    `${FLOATS} 1e308 5e-324 9223372036854775808 -9223372036854775808 9007199254740992 1234567890123.4567`,
  ],
  y: ["double", FLOATS],
  f: ["float", "0 -0.0 0.1 -2.5 16777216 3e38 nan inf"],
  b: ["boolean", "true false"],
  d: ["date", DATES],
  t: ["timestamp", [...MOMENTS, "-0044-03-15 01:02:03", "12345-01-31 23:59:59.999999"]],
  z: ["timestamptz", MOMENTS],
  ms: ["timestamp_ms", MOMENTS],
  ns: ["timestamp_ns", [...MOMENTS, "2262-04-11 23:47:16.854775807", "1677-09-22 00:00:00.000000001"]],
  clock: ["time", "00:00:00 23:59:59.999999 12:30:05.25"],
  bytes: ["blob", ["", "a", "é😀", "0123456789abcdef"]],
  id: ["uuid", "00000000-0000-0000-0000-000000000000 f1e2d3c4-b5a6-4788-99aa-bbccddeeff00"],
  l: ["integer[]", ["[]", "[1]", "[3,1,2]", "[1,null,1]", "[null]", "[-5,7,7,0]"]],
  words: ["varchar[]", ["[]", "[a]", "[b,a,null]", "[😀,ab,'']"]],
  r: ["struct(a integer, b varchar)", ["{a:1,b:x}", "{a:null,b:x}", "{a:1,b:null}", "{a:-2,b:''}"]],
  pairs: ["map(varchar, integer)", ["{}", "{a=1}", "{b=2,a=null}"]],
  iso: [
    "varchar",
    [
      ...MOMENTS,
      ..."2024-02-29 2023-02-29 0000-01-01 0000-00-00 1582-10-10 9999-12-31T23:59:59.9999999999 n/a 12".split(
        " ",
      ),
      ..."2024-03-01T00:30+05:30 2024-02-29T23:30:01.5-0800 1970-01-01T00:00:00.5+01 1969-12-31T23:59:59.9995Z".split(
        " ",
      ),
      ...[
        "",
        "\t2262-04-11 23:47:16.854775807 UTC\n",
        "2262-04-11 23:47:16.854775808",
        "2001-02-03 04:05 -00:30",
      ],
    ],
  ],
  written: [
    "varchar",
    [
      ..."1 -0 +1.5 2.5e1 .5 5. . 1e 1_000 1__0 0x1F 0b101 0x 0xFFFFFFFFFFFFFFFFF 300 -129 1e400 0e99 1e-9999999999 1d 1f".split(
        " ",
      ),
      ..."NaN -nan +inf -Infinity TRUE n on 9223372036854775808 ١ 1e39 0.005 {f1e2d3c4b5a6-478899aabbccddeeff00}".split(
        " ",
      ),
      ...["", " 7\t\n", "1 2", "\u00017"],
    ],
  ],
};

export const COLUMN_NAMES = Object.keys(COLUMNS);

/** Each column goes through its values, and starts each round at another, so that many pairs meet. */
function textRows() {
  return Array.from({ length: ROWS }, (_, row) => {
    const cells = Object.entries(COLUMNS).map(([name, [, given]], place) => {
      const texts = [...(Array.isArray(given) ? given : given.split(" ")), null];
      return [name, texts[(row + Math.floor(row / texts.length) * (place + 1)) % texts.length]];
    });
    return { place: row, ...Object.fromEntries(cells) };
  });
}

async function bytesOf(query, format) {
  const chunks = [];
  await query.write(new WritableStream({ write: (chunk) => void chunks.push(Buffer.from(chunk)) }), {
    format,
  });
  return Buffer.concat(chunks);
}

/** Text has every digit of a timestamp, and the sign of a zero. A query that fails has its code alone. */
function linesOf(query) {
  return bytesOf(query, "ndjson").then(
    (bytes) => String(bytes).split("\n"),
    (error) => [error.code, error.message],
  );
}

/** The last digits of these differ between libraries. */
const INEXACT = /\b(exp|ln|log\d*|pow|cbrt|a?(sin|cos|tan)h?|atan2|cot)"?\(/;

const PLANNED = new Error("It was not refused.");

/** Gets as far as a refusal would. */
class Planner extends SparkBackEnd {
  async plan(...given) {
    await super.plan(...given);
    throw PLANNED;
  }
}

export async function callRunner(engines) {
  const { local } = engines;
  const planner = new Engine(CLIENT_OPTIONS, new Planner(process.env.SPARK_URL));
  const schema = Object.fromEntries(COLUMN_NAMES.map((name) => [name, "string"]));
  local.register("texts", local.from(textRows(), { schema }));
  const casts = Object.entries(COLUMNS).map(([name, [type]]) => `${name}::${type} AS ${name}`);
  const tables = new Map();
  /** Only the columns that the calls name, since all of a table is sent. */
  async function tableFor(calls) {
    const words = new Set(calls.join(" ").match(/\w+/g));
    const selected = ["place", ...casts.filter((_, place) => words.has(COLUMN_NAMES[place]))].join(", ");
    if (!tables.has(selected)) {
      tables.set(selected, await bytesOf(local.sql(`SELECT ${selected} FROM texts`), "arrow"));
    }
    return tables.get(selected);
  }
  async function queryOf(calls) {
    const table = await tableFor(calls);
    const text = `SELECT ${calls.map((call, place) => `${call} AS r${place}`).join(", ")} FROM $1`;
    return (engine) => engine.sql(text, [engine.from(table, { format: "arrow" })]);
  }

  /** The code of each row that fails here, all from one run. */
  async function faultsOf(query) {
    const codes = new Map();
    const { raise } = Faults.prototype;
    const spy = vi.spyOn(Faults.prototype, "raise").mockImplementation(function (rows, spare) {
      if (rows === ROWS) this.report = (row, cause) => codes.set(row, codes.get(row) ?? cause().code);
      raise.call(this, rows, spare);
    });
    await query.toArray({ int64: "bigint" }).finally(() => spy.mockRestore());
    return codes;
  }

  /** Halves the calls until it is known which differ. With a `code`, both engines must fail with that. */
  async function differences(calls, code) {
    const build = await queryOf(calls);
    let verdict = "same";
    if (!code && calls.every((call) => INEXACT.test(call))) verdict = await verdictOn(engines, build);
    else {
      const [ours, theirs] = await Promise.all(
        [local, engines.spark].map((engine) => linesOf(build(engine))),
      );
      const at = ours.findIndex((line, row) => line !== theirs[row] && (!code || row === 0));
      if (at >= 0 || (code ? ours[0] !== code : ours.length < ROWS))
        verdict = `has in row ${at} ${ours.at(at)} here, and ${theirs.length < ROWS ? theirs : theirs[at]} on Spark`;
    }
    if (verdict === "same") return [];
    if (calls.length === 1) return [`${calls[0]} ${verdict.slice(0, 500)}`];
    const half = calls.length >> 1;
    const found = [...(await differences(calls.slice(0, half))), ...(await differences(calls.slice(half)))];
    return found.length > 0 ? found : [`${calls} ${verdict}`];
  }

  return {
    close: () => planner.close(),
    /** Unset if Spark would run it. */
    async refusalOf(call) {
      const error = await (await queryOf([call]))(planner)
        .toArray()
        .catch((thrown) => thrown);
      if (error.message.includes("Spark cannot match")) return error.message;
      if (!error.message.includes(PLANNED.message)) throw new Error(`${call}: ${error.message}`);
    },
    /** The rows that have a value go in one query. A row for each code goes in one of its own. */
    async compare(calls) {
      const [passing, failing, found] = [[], [], []];
      for (const call of calls) {
        const codes = await faultsOf((await queryOf([call]))(local)).catch((error) => error);
        const trouble = codes.message ?? (await this.refusalOf(call));
        if (trouble) found.push(`${call}: ${trouble}`);
        if (trouble) continue;
        passing.push(
          codes.size > 0 ? `CASE WHEN place NOT IN (${[...codes.keys()]}) THEN ${call} END` : call,
        );
        for (const [code, row] of new Map([...codes].map(([row, code]) => [code, row])))
          failing.push([[`CASE WHEN place = ${row} THEN ${call} END`], code]);
      }
      const kinds = [true, false].map((isInexact) => [
        passing.filter((call) => INEXACT.test(call) === isInexact),
      ]);
      for (const [some, code] of [...kinds, ...failing])
        if (some.length > 0) found.push(...(await differences(some, code)));
      return found;
    },
  };
}
