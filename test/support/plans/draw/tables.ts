import { sqlType } from "../render/sql-values.ts";
import { bitsOf, digitsOf, familyOf, isUnsigned, STRUCT, TYPES_OF_FAMILY } from "../types.ts";

// A value is SQL of `n`, a small number, and `h`, its hash. Equal `n`s give equal values in every table, and mostly
// in every numeric type too, so joins find matches.

const oneOf = (values, salt = 0) => `[${values}][(hash(h, ${salt}) % ${values.length} + 1)::INT]`;
const quoted = (texts) => texts.map((text) => `'${text}'`);

const FLOATS = quoted(["nan", "-nan", "inf", "-inf", "-0.0", "1e-40", "0.1", "2.5", "-0.5", "1e30"]);
const WHOLE_FLOATS = [31n, 53n, 63n, 64n].map((bits) => `'${2n ** bits}'`);
const PIECES = quoted([
  "",
  "a",
  "ab",
  "AB",
  " ",
  "é",
  "É",
  "ß",
  "İ",
  "Σς",
  "я",
  "😀",
  "%",
  "_",
  "\\",
  "\u00a0",
]);
const MOMENTS = quoted([
  "2000-02-29",
  "1900-03-01",
  "1969-12-31 23:59:59.999999",
  "2021-01-03",
  "2024-12-31",
]);

function integer(type, isWild) {
  const span = 2n ** BigInt(bitsOf(type));
  const least = isUnsigned(type) ? 0n : -span / 2n;
  const wrapped = (value) => `((${value})::HUGEINT + ${span} - ${least}) % ${span} + ${least}`;
  if (!isWild) return wrapped(isUnsigned(type) ? "abs(n)" : "n");
  const edges = oneOf(
    [least, least + span - 1n, 2n ** 53n + 1n, 2n ** 53n].map((edge) => `${edge}::HUGEINT`),
  );
  return wrapped(`CASE h % 4 WHEN 0 THEN ${edges} WHEN 1 THEN h ELSE n END`);
}

function decimal(type, isWild) {
  const { whole, scale } = digitsOf(type);
  const plain = `(n % ${10n ** BigInt(Math.min(whole, 9))}) || ${oneOf(quoted(scale ? ["", "", ".5", ".25", ".07"] : [""]))}`;
  if (!isWild) return plain;
  const digits = `CASE WHEN h % 8 = 0 THEN repeat('9', 38) ELSE repeat(h::TEXT, 4) END`;
  const full = `${oneOf(quoted(["", "-"]))} || left(${digits}, ${whole}) || '.' || right(${digits}, ${scale})`;
  return `CASE WHEN h % 2 = 0 THEN ${full} ELSE ${plain} END`;
}

const VALUES = {
  bool: () => "n % 2 = 0",
  int: integer,
  decimal,
  float(_type, isWild) {
    const plain = `n + ${oneOf([0, 0, 0.5, 0.25])}`;
    return isWild
      ? `CASE WHEN h % 3 = 0 THEN ${oneOf([...FLOATS, ...WHOLE_FLOATS])}::DOUBLE ELSE ${plain} END`
      : plain;
  },
  date: (_type, isWild) =>
    isWild
      ? `CASE WHEN h % 4 = 0 THEN ${oneOf(MOMENTS)}::DATE ELSE DATE '1800-01-01' + (h % 150000)::INT END`
      : "DATE '1995-01-01' + (n % 5000)::INT",
  timestamp: (_type, isWild) =>
    isWild
      ? `CASE WHEN h % 4 = 0 THEN ${oneOf(MOMENTS)}::TIMESTAMP ELSE make_timestamp((h % 8000000000000000)::BIGINT - 4000000000000000) END`
      : `DATE '1995-01-01' + (n % 5000)::INT + to_seconds(${oneOf([0, 0, 3600, 86399])})`,
  string: (_type, isWild) =>
    isWild
      ? `repeat('a shared prefix ', ${oneOf([0, 0, 0, 0, 1, 1, 12], 3)}) || ${[0, 1, 2].map((salt) => oneOf(PIECES, salt)).join(" || ")} || left(md5(h::TEXT), (h % 9)::INT)`
      : `${oneOf(quoted(["", "", "ab", "b a", "Abc"]))} || n`,
  binary: () => "unhex(left(md5(h::TEXT), 2 * (h % 6)::INT))",
  struct: () => `{ id: nullif(n % 100, 1), label: nullif(${oneOf(PIECES)}, 'a') }`,
};

const FAMILY_WEIGHTS = {
  int: 6,
  decimal: 3,
  float: 3,
  string: 5,
  date: 2,
  timestamp: 2,
  bool: 1,
  binary: 1,
  struct: 1,
};

function drawColumn(draws, name, family) {
  const type = draws.pick(TYPES_OF_FAMILY[family] ?? [family === "struct" ? STRUCT : family]);
  const random = () => `hash(i, ${draws.integer(0, 1e6)})`;
  const spreads = {
    even: random(),
    skewed: `(${random()} % 4 = 0)::INT * (${random()} % 1000003)`,
    sorted: "i // 3",
  };
  const spread = spreads[draws.weighted({ even: 4, skewed: 1, sorted: 1 })];
  const n = `((${spread}) % ${draws.pick([2, 7, 40, 300, 3000, 3000, 20_000, 20_000])})::BIGINT - 3`;
  const value = VALUES[familyOf(type)](type, draws.chance(family === "string" ? 60 : 30));
  const nullPercent = draws.pick([0, 0, 0, 0, 0, 2, 2, 10, 10, 10, 30, 90, 100]);
  const sql = `CASE WHEN ${random()} % 100 >= ${nullPercent} THEN (${value})::${sqlType(type)} END`;
  return { name, type, sql: sql.replaceAll(/\bh\b/g, "hash(n)").replaceAll(/\bn\b/g, `(${n})`) };
}

const ROW_COUNTS = [0, 1, 12, 70, 600, 2500, 4500, 7000];
const MOST_ROWS_OF_TINY = 70;

/** The tables that a run of plans shares. Each has an integer and a string, and between them they have every family. */
export function drawTables(draws) {
  const rarer = draws.some(
    Object.keys(FAMILY_WEIGHTS).filter((family) => family !== "int" && family !== "string"),
    7,
    7,
  );
  return ROW_COUNTS.map((rows, index) => {
    const families = [
      "int",
      "string",
      rarer[index % rarer.length],
      ...draws.several(1, 5, () => draws.weighted(FAMILY_WEIGHTS)),
    ];
    return {
      name: `t${index}`,
      rows,
      isLarge: rows > MOST_ROWS_OF_TINY,
      columns: families.map((family, column) => drawColumn(draws, `c${column}`, family)),
      codec: draws.pick(["snappy", "snappy", "uncompressed"]),
    };
  });
}
