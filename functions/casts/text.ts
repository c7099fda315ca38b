// Casts to and from strings and bytes.

import { UUID_BYTES } from "../../columns/arrow-layout.ts";
import { detailOf, KINDS, nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { type DataType, fractionDigitsOf, isNested, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { readFloat32 } from "../../formats/text/floats.ts";
import { powersOfTen } from "../../formats/text/write/format-text.ts";
import { readValue } from "../evaluate/program.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation, type Invocation } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { fitsPattern, fitted, ifNoneNull, wholeSteps } from "../spark-spelling.ts";
import {
  boundsData,
  decimalOf,
  isExactNumber,
  isNumber,
  STRING,
  scaleOf,
  stepsPerWhole,
} from "../types/exact-types.ts";
import { widen } from "../types/widen.ts";

function kindAndDetail(type: DataType): [kind: number, detail: number] {
  return [KINDS[type.kind], type.kind === "float" ? type.bits : detailOf(type)];
}

/** The rare floats that take arithmetic on long numbers, as in the readers of files. */
function decideFloats({
  machine,
  kernels,
  state,
  to,
  inputs: [from],
  detail,
  spare,
  rows,
}: Invocation<DataType>): void {
  const read = detail.kind === "float" && detail.bits === 32 ? readFloat32 : Number;
  const undecided = machine.bytes(spare, rows);
  for (let row = undecided.indexOf(1); row >= 0; row = undecided.indexOf(1, row + 1)) {
    const value = read(
      String(readValue(machine, from, row))
        .trim()
        .replaceAll("_", ""),
    );
    machine.view.setFloat64(to.values + row * to.width, value, true);
    if (!Number.isFinite(value)) kernels.markOverflow(state, row);
  }
}

const NUMBER = String.raw`[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`;

const ISO_MOMENT = String.raw`\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?( ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))?)?`;
/** All our other spellings of a date are among these. */
const LOOSE_MOMENT = String.raw`(?i)epoch|.*(\d{4}|\d\W\d\d?\W\d).*`;

/** Our spellings are too many to follow, so a row is refused if it may have another than ISO 8601. */
function parseMomentInSpark(type: DataType, spark: Speller): string {
  return spark.sharing(`btrim(${spark.inputs[0]}, ${spark.text(" \t\n\v\f\r")})`, (v) => {
    const digits = (pattern: string): string => `regexp_extract(${v}, '${pattern}')`;
    const number = (before: string): string => `INT('0' || ${digits(`^${before}([0-9][0-9])`)})`;
    const day = `try_cast(left(${v}, 10) AS DATE)`;
    let value = day;
    if (type.kind === "timestamp") {
      const offset = `IF(${v} RLIKE '^.{16,}-', -60, 60) * (${number(".{16,}[+-]")} * 60 + ${number(".{16,}[+-]..:?")})`;
      const seconds = `(unix_date(${day}) * 86400L + ${number(".{11}")} * 3600 + ${number(".{14}")} * 60 + ${number(".{16}:")} - ${offset})`;
      const places = fractionDigitsOf(type.unit);
      const tick = 10 ** (9 - places);
      const half = places < 6 ? ` + ${tick / 2} - IF(${seconds} < 0, 1000, 0)` : "";
      const fraction = `(INT(rpad(${digits("[.]([0-9]+)")}, 9, '0'))${half}) DIV ${tick}`;
      value = fitted(`${seconds} * ${10 ** places}BD + ${fraction}`, type, spark);
    }
    const invalid = spark.fail("INVALID_INPUT");
    const refusal = spark.refuse("a cast of text that is not ISO 8601", "Spell it as 2026-03-04 05:06:07");
    return `CASE WHEN ${fitsPattern(v, ISO_MOMENT, spark)} THEN IF(${day} IS NULL, ${invalid}, ${value}) WHEN ${fitsPattern(v, LOOSE_MOMENT, spark)} THEN ${refusal} WHEN ${v} IS NOT NULL THEN ${invalid} END`;
  });
}

/** Spark's casts take other spellings, so they get only text that ours has passed. */
function parseInSpark(type: DataType, spark: Speller): string | undefined {
  if (type.kind === "date" || type.kind === "timestamp") return parseMomentInSpark(type, spark);
  if (!isNumber(type) && type.kind !== "bool") return undefined;
  const { inputs, text, fail, sharing } = spark;
  const bare = `regexp_replace(${inputs[0]}, ${text(String.raw`\A\s+|(?<!\s)\s+\z|(?<=\d)_(?=\d)`)}, '')`;
  const read = (v: string, ...cases: [pattern: string, value: string][]): string =>
    `CASE ${cases.map(([pattern, value]) => `WHEN ${fitsPattern(v, `(?i)${pattern}`, spark)} THEN ${value}`).join(" ")} WHEN ${v} IS NOT NULL THEN ${fail("INVALID_INPUT")} END`;
  const overflow = fail("OVERFLOW");
  if (type.kind === "bool")
    return sharing(bare, (v) => read(v, ["t|true|y|yes|1", "true"], ["f|false|n|no|0", "false"]));
  if (type.kind === "float")
    return sharing(bare, (v) => {
      const float = spark.cast(v, type);
      return read(
        v,
        [NUMBER, `IF(abs(${float}) > ${Number.MAX_VALUE}D, ${overflow}, ${float})`],
        ["[+-]?nan", "FLOAT('NaN')"],
        ["[+-]?inf(inity)?", float],
      );
    });
  const wide = decimalOf(MAX_DECIMAL_PRECISION, scaleOf(type));
  const number = sharing(bare, (v) => {
    const prefixed = (letter: string, digit: string, bits: number): [string, string] => [
      `0${letter}${digit}+`,
      `IF(length(ltrim('0', substr(${v}, 3))) > ${64 / bits}, ${overflow}, ${spark.cast(`conv('0' || ltrim('0', substr(${v}, 3)), ${2 ** bits}, 10)`, wide)})`,
    ];
    const size = `abs(DOUBLE(${v}))`;
    const decimal = `IF(${size} < 1e-40D, ${spark.constant(wide, 0n)}, coalesce(IF(${size} < 1e39D, ${spark.tryCast(v, wide)}, NULL), ${overflow}))`;
    return read(
      v,
      [NUMBER, decimal],
      ...(type.kind === "int" ? [prefixed("x", "[0-9a-f]", 4), prefixed("b", "[01]", 1)] : []),
    );
  });
  return fitted(number, type, spark);
}

/** Before Java 19 the text of a float may not be the shortest, so that has no spelling. */
function printInSpark(type: DataType, spark: Speller): string | undefined {
  const [value] = spark.inputs;
  if (type.kind === "float" || type.kind === "interval") return undefined;
  if (type.kind === "uuid")
    return `regexp_replace(lower(hex(${value})), '(.{8})(.{4})(.{4})(.{4})', ${spark.text("$1-$2-$3-$4-")})`;
  const date = (day: string): string =>
    `printf('%04d-%02d-%02d%s', IF(year(${day}) > 0, year(${day}), 1 - year(${day})), month(${day}), day(${day}), IF(year(${day}) > 0, '', ' (BC)'))`;
  if (type.kind === "date") return ifNoneNull(spark, date(value));
  if (!("unit" in type)) return `STRING(${value})`;
  const places = fractionDigitsOf(type.unit);
  const clock = (ticks: string): string => {
    const seconds = `${ticks} DIV ${10 ** places}`;
    const fraction = `rtrim('.', rtrim('0', printf('.%0${places || 1}d', abs(${ticks} % ${10 ** places}))))`;
    return `printf('%s%02d:%02d:%02d%s', IF(${ticks} < 0, '-', ''), abs(${seconds} DIV 3600), abs(${seconds} DIV 60 % 60), abs(${seconds} % 60), ${fraction})`;
  };
  if (type.kind !== "timestamp") return ifNoneNull(spark, clock(value));
  const [ticks, perDay] = [spark.ticksOf(value, type), stepsPerWhole(type)];
  const day = spark.sharing(spark.ofTicks(wholeSteps(ticks, perDay), { kind: "date" }), date);
  return ifNoneNull(
    spark,
    `concat(${day}, ' ', ${clock(`pmod(${ticks}, ${perDay})`)}, '${type.timezone ? "+00" : ""}')`,
  );
}

/** The detail is the type of the result, and any data its bounds. */
export const PARSE = defineOperation<DataType>({
  name: "parse",
  spark: ({ type }, spark) => parseInSpark(type, spark),
  usesHeap: true,
  run(invocation) {
    const { kernels, state, to, inputs, detail, spare, data, rows } = invocation;
    const { values, validity } = inputs[0];
    if (
      kernels.parseSpans(state, to.values, to.width, values, validity, ...kindAndDetail(detail), spare, rows)
    )
      decideFloats(invocation);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

export const PARSE_UUID = defineOperation({
  name: "parseUuid",
  spark: (_, spark) => {
    const digits = String.raw`\p{XDigit}{2}(-?\p{XDigit}{2}){15}`;
    const [text] = spark.inputs;
    return `IF(NOT ${fitsPattern(text, `${digits}|[{]${digits}[}]`, spark)}, ${spark.fail("INVALID_INPUT")}, unhex(translate(${text}, '{-}', '')))`;
  },
  run: ({ kernels, state, to, inputs: [from], rows }) =>
    kernels.parseUuidSpans(state, to.values, from.values, rows),
});

/** The detail is the type of the input. For a float, the data is the powers of ten. */
const PRINT = defineOperation<DataType>({
  name: "print",
  spark: ({ detail }, spark) => printInSpark(detail, spark),
  run({ kernels, state, to, inputs: [{ values, width, validity }], detail, data, rows }) {
    const isZoned = detail.kind === "timestamp" && Boolean(detail.timezone);
    kernels.printToSpans(
      state,
      to.values,
      values,
      width,
      validity,
      ...kindAndDetail(detail),
      isZoned,
      data,
      rows,
    );
  },
});

/** The same for the types that kernels know by a tree. */
const PRINT_BY_TREE = defineOperation<DataType>({
  name: "printByTree",
  run({ machine, kernels, state, to, inputs: [from], detail, data, rows }) {
    const root = { name: "", type: detail };
    const tree = kernels.takeFromHeap(state, typeTreeBytes(root)) >>> 0;
    if (tree === 0) return;
    storeTypeTree(machine, root, tree);
    kernels.printTreeToSpans(state, to.values, from.values, from.validity, tree, data, rows);
  },
});

/** Gives the same bytes, which must be UTF-8 unless they must have a length. */
export const CHECK_BYTES = defineOperation<{ readonly length?: number }>({
  name: "checkBytes",
  spark: ({ detail: { length } }, { inputs: [bytes], fail }) =>
    `IF(${length ? `length(${bytes}) <> ${length}` : `NOT is_valid_utf8(STRING(${bytes}))`}, ${fail("INVALID_INPUT")}, ${bytes})`,
  run({ kernels, state, to, inputs: [from], detail: { length = 0 }, rows }) {
    kernels.copyBytes(to.values, from.values, rows * to.width);
    kernels.checkSpans(state, to.values, length, rows);
  },
});

function needsTree(type: DataType): boolean {
  return isNested(type) || type.kind === "wideDecimal";
}

/**
 * Every value has a text. A float has the shortest that reads back the same, as in a CSV file. A timestamp is
 * as in "2026-03-04 05:06:07.5", with "+00" if it has a zone. A nested value is JSON. Binary must be UTF-8.
 */
function toText(input: Expression): Expression {
  const { type } = input;
  if (type.kind === "binary") return callOf(CHECK_BYTES, STRING, [input], { detail: {}, mayFail: true });
  const hasFloats = nodesOf({ name: "", type }).some((node) => node.type.kind === "float");
  const particulars = { detail: type, data: hasFloats ? powersOfTen() : undefined, template: "$0" };
  return callOf(needsTree(type) ? PRINT_BY_TREE : PRINT, STRING, [input], particulars);
}

/**
 * Spaces around the text do not count. A number may have a sign, an exponent and underscores between digits,
 * and is rounded to its type; an integer may also be "0x1F" or "0b101", and a float "NaN" or "inf". A bool is
 * true, t, yes, y or 1, or their opposites. Dates and times are spelt as in a CSV file, or more loosely. An offset moves a
 * timestamp to UTC, and a date is the one that is written. A duration is as in "-100:30:00.25".
 */
function fromText(input: Expression, type: DataType): Expression | undefined {
  if (type.kind === "uuid") return callOf(PARSE_UUID, type, [input], { mayFail: true });
  if (needsTree(type) || type.kind === "null") return undefined;
  const data = isExactNumber(type) ? boundsData(type) : undefined;
  return callOf(PARSE, type, [input], { detail: type, data, mayFail: true });
}

/** To and from strings and bytes. A string's bytes are its UTF-8, and a UUID's are 16. */
export function castText(input: Expression, type: DataType): Expression | undefined {
  const from = input.type;
  if (type.kind === "string") return toText(input);
  if (type.kind === "binary")
    return from.kind === "string" || from.kind === "uuid" ? widen(input, type) : undefined;
  if (from.kind === "binary" && type.kind === "uuid")
    return callOf(CHECK_BYTES, type, [input], { detail: { length: UUID_BYTES }, mayFail: true });
  if (from.kind === "wideDecimal" && isNumber(type)) return fromText(toText(input), type);
  return from.kind === "string" ? fromText(input, type) : undefined;
}
