// Values of one shape give our inference the same evidence, but for their size. So Spark need send only the least and the
// greatest of each shape, and the types are still those that all the values give.

import { typeName } from "../../../columns/type-names.ts";
import type { CellFormat, Evidence } from "../../../formats/csv/evidence.ts";
import { isMoment, isNumeric, isSurelyText } from "../../../formats/csv/evidence.ts";
import type { CsvDialect } from "../../../formats/csv/settings.ts";
import { allFit } from "../../../formats/hive/infer-key.ts";
import { DECIMAL_COMMA, GROUPED, MONTH_FIRST } from "../../../kernels/layout/text.ts";
import { cast, FORMULA, isCarriedAsTicks, textLiteral } from "../types.ts";
import { matches, mayLoseDigits } from "./text.ts";

/** The values of one shape in one file's column. A shape begins with its kind: see `shapeOf`. */
export interface ShapeSummary {
  readonly shape: string;
  readonly least: string;
  readonly greatest: string;
  readonly count: number;
  readonly sum: number | null;
}

const TIME = String.raw`[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?(Z|[-+](0\d|1[0-4])(:?[0-5]\d)?)?)?`;
const DATE = String.raw`(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(${TIME})?`;
const NUMBER = String.raw`[-+]?(\d[\d.,]{0,60}|\.\d{1,60})([eE][-+]?\d{1,3})?`;
const NON_FINITE = "(?i)[-+]?inf(inity)?|nan";
/** Numbers that only we can judge are spread over this many shapes, so that a few are all seen. */
const UNSURE_SHAPES = 32;
const DATE_LENGTH = 10;

function isoOf(text: string, isMonthFirst: boolean): string {
  const order = textLiteral(isMonthFirst ? "$3-$1-$2" : "$3-$2-$1");
  return `translate(regexp_replace(${text}, '^([0-9][0-9]?)[-/.]([0-9][0-9]?)[-/.]([0-9]{4})', ${order}), '/', '-')`;
}

function fractionOf(moment: string): string {
  return `regexp_extract(${moment}, ':[0-9][0-9][.]([0-9]+)')`;
}

/** By its last mark, whichever that is. */
function plainNumber(text: string): string {
  return `IF(${matches(text, ".*,[^.]*")}, translate(${text}, ',.', '.'), replace(${text}, ','))`;
}

/** For text without spaces around it. The kinds are empty, `bool`, `date`, `number`, `unsure` number, and `other`. */
export function shapeOf(text: string): string {
  const mask = `translate(${text}, '012345678', '999999999')`;
  const [dayFirst, monthFirst] = [false, true].map((order) => `try_cast(${isoOf(text, order)} AS DATE)`);
  const date = [
    mask,
    `${dayFirst} IS NULL`,
    `${monthFirst} IS NULL`,
    `${dayFirst} <=> ${monthFirst}`,
    `year(coalesce(${dayFirst}, ${monthFirst})) BETWEEN 1678 AND 2261`,
    `length(rtrim('0', ${fractionOf(text)}))`,
  ];
  const mantissa = `substring_index(lower(${text}), 'e', 1)`;
  const number = [
    mask,
    `length(ltrim('+-0.,', ${text}))`,
    `length(rtrim('0.,', ${mantissa}))`,
    `substr(${text}, length(${mantissa}) + 1)`,
  ];
  const isUnsure = `(length(${text}) > 15 OR length(${mantissa}) < length(${text})) AND ${mayLoseDigits(plainNumber(text))}`;
  const shape = (kind: string, parts: readonly string[]): string =>
    `concat_ws(' ', ${kind}, ${parts.map((part) => `STRING(${part})`)})`;
  return `CASE WHEN ${text} = '' THEN ''
    WHEN ${matches(text, DATE)} THEN ${shape("'date'", date)}
    WHEN ${matches(text, NUMBER)} THEN ${shape(`IF(${isUnsure}, 'unsure ' || pmod(hash(${text}), ${UNSURE_SHAPES}), 'number')`, number)}
    WHEN ${matches(text, NON_FINITE)} THEN 'number ' || ${text}
    WHEN ${matches(text, "(?i)true|false")} THEN 'bool'
    ELSE 'other' END`;
}

export function textsOf(summaries: readonly ShapeSummary[]): string[] {
  return summaries.flatMap(({ least, greatest }) => [least, greatest]);
}

/** What keeps Spark from reading one file's column as we would. */
export function problemWith(
  summaries: readonly ShapeSummary[],
  { type, style }: CellFormat,
  isGiven: boolean,
  evidence: Evidence,
): string | undefined {
  if (type.kind === "string" && (isGiven || isSurelyText(evidence))) return undefined;
  const kinds =
    type.kind === "string"
      ? /^(?!other)/
      : isMoment(type)
        ? /^(date|$)/
        : isNumeric(type)
          ? /^(number|unsure|$)/
          : /^(bool|number|$)/;
  const odd = summaries.find(
    ({ shape, least }) => !kinds.test(shape) || (type.kind === "date" && least.length > DATE_LENGTH),
  );
  if (odd) return `it does not read values such as ${JSON.stringify(odd.least)}`;
  if (!isGiven && type.kind !== "float") return undefined;
  if (!["bool", "int", "decimal", "date", "timestamp"].includes(type.kind) && typeName(type) !== "float64")
    return `it does not read text as ${typeName(type)}`;
  // A given float may be rounded, unless it is a whole number.
  const unsure = summaries.find(
    ({ shape, count, least }) =>
      shape.startsWith("unsure") && count > 2 && !(isGiven && /[.,e]/i.test(least)),
  );
  if (unsure && type.kind === "float")
    return `it cannot tell whether a float holds values such as ${unsure.least}`;
  return allFit(textsOf(summaries), { type, style })
    ? undefined
    : `some of its values do not fit ${typeName(type)}`;
}

/** For a column that has no problem. */
export function converted(
  value: string,
  { type, style }: CellFormat,
  { escapeFormulas }: CsvDialect,
): string {
  if (type.kind === "null") return "NULL";
  if (type.kind === "string") {
    const isEscaped = `startswith(${value}, chr(39)) AND ${value} RLIKE ${textLiteral(FORMULA)}`;
    return escapeFormulas ? `IF(${isEscaped}, substr(${value}, 2), ${value})` : value;
  }
  const text = `nullif(trim(${value}), '')`;
  if (isMoment(type)) {
    const iso = isoOf(text, (style & MONTH_FIRST) !== 0);
    if (!isCarriedAsTicks(type)) return cast(iso, type);
    return cast(
      `unix_micros(TIMESTAMP(${iso})) * 1000BD + INT(substr(rpad(${fractionOf(text)}, 9, '0'), 7))`,
      type,
    );
  }
  const plain =
    style & DECIMAL_COMMA
      ? `translate(${text}, ',.', '.')`
      : style & GROUPED
        ? `replace(${text}, ',')`
        : text;
  // A given integer may be spelt 7.0.
  return cast(type.kind === "int" ? `CAST(${plain} AS DECIMAL(20,0))` : plain, type);
}
