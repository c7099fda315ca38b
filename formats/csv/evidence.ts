import { type DataType, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import {
  BEYOND_INT64,
  BEYOND_NANOS,
  DECIMAL_COMMA,
  EVIDENCE_WORDS,
  GENERAL_FLAGS,
  GROUPED,
  NOT_BOOL,
  NOT_DAY_FIRST,
  NOT_FLOAT,
  NOT_INTEGER,
  NOT_MONTH_FIRST,
  NOT_NUMBER,
  NUMBER_FLAGS,
  ORDER_MATTERS,
  SCALE,
  SEEN_BLANK,
  SEEN_CODE,
  SEEN_DECIMAL_MARK,
  SEEN_DIGITS,
  SEEN_GROUPS,
  SEEN_MINUS_SIGN,
  SEEN_NANOS,
  SEEN_NON_FINITE,
  SEEN_TIME,
  SEEN_UNZONED,
  SEEN_VALUE,
  SEEN_ZONED,
  WHOLE_DIGITS,
} from "../../kernels/layout/csv.ts";
import { DAY_FIRST, FAR_YEARS, MONTH_FIRST } from "../../kernels/layout/text.ts";

/** What a column's values rule out: see kernels/layout/csv.ts. It adds up to the same in any order. */
export type Evidence = readonly number[];

export const NO_EVIDENCE: Evidence = new Array<number>(EVIDENCE_WORDS).fill(0);

/** The decimal marks. Evidence about numbers has a word for each, in this order. */
const POINT = 0;
const COMMA = 1;
export const DECIMAL_MARKS = [POINT, COMMA];

/** A type, and how its numbers or dates are spelled. */
export interface Reading {
  readonly type: DataType;
  readonly style: number;
}

/** What is known of an input's spelling beside its values. */
export interface Conventions {
  /** Semicolons go with decimal commas, and commas do not. */
  readonly delimiter: string;
  readonly dateStyle: number | undefined;
}

export const AS_TEXT: Reading = { type: { kind: "string" }, style: 0 };

export function addEvidence(a: Evidence, b: Evidence): Evidence {
  const sum = a.map((word, index) => (index < WHOLE_DIGITS ? word | b[index] : Math.max(word, b[index])));
  // What was seen of a notation before it was ruled out depends on where a chunk began.
  for (const at of [NUMBER_FLAGS + POINT, NUMBER_FLAGS + COMMA])
    if (sum[at] & NOT_NUMBER) sum[at] = NOT_NUMBER;
  return sum;
}

function hasAll(flags: number, wanted: number): boolean {
  return (flags & wanted) === wanted;
}

/** No further value can make it anything but text. */
export function isSurelyText(evidence: Evidence): boolean {
  const isNoNumber = DECIMAL_MARKS.every((mark) => evidence[NUMBER_FLAGS + mark] & (NOT_NUMBER | SEEN_CODE));
  return isNoNumber && hasAll(evidence[GENERAL_FLAGS], NOT_BOOL | NOT_DAY_FIRST | NOT_MONTH_FIRST);
}

/** `undefined` if the values are not dates, or do not tell the day from the month. */
function dateStyleOf(flags: number, { dateStyle }: Conventions): number | undefined {
  if (hasAll(flags, NOT_DAY_FIRST | NOT_MONTH_FIRST)) return undefined;
  if (dateStyle !== undefined) return dateStyle;
  if (flags & NOT_DAY_FIRST) return MONTH_FIRST;
  return flags & NOT_MONTH_FIRST || !(flags & ORDER_MATTERS) ? DAY_FIRST : undefined;
}

function asDates(flags: number, conventions: Conventions): Reading | undefined {
  const style = dateStyleOf(flags, conventions);
  const isMixed = hasAll(flags, SEEN_ZONED | SEEN_UNZONED) || hasAll(flags, SEEN_NANOS | BEYOND_NANOS);
  if (style === undefined || isMixed) return undefined;
  if (!(flags & SEEN_TIME)) return { type: { kind: "date" }, style };
  const zone = flags & SEEN_ZONED ? { timezone: "UTC" } : {};
  return { type: { kind: "timestamp", unit: flags & SEEN_NANOS ? "ns" : "us", ...zone }, style };
}

/** `undefined` for neither mark, or while 1.234 or 1,234 could be either. */
function decimalMarkOf(evidence: Evidence, { delimiter }: Conventions): number | undefined {
  const [point, comma] = evidence.slice(NUMBER_FLAGS);
  if (comma & NOT_NUMBER) return point & NOT_NUMBER ? undefined : POINT;
  if (point & NOT_NUMBER) return COMMA;
  return comma & SEEN_DECIMAL_MARK || (point & SEEN_DECIMAL_MARK && delimiter === ";") ? undefined : POINT;
}

function notationOf(evidence: Evidence, mark: number): number {
  return (
    (mark * DECIMAL_COMMA) | (evidence[NUMBER_FLAGS + mark] & (SEEN_GROUPS | SEEN_MINUS_SIGN) ? GROUPED : 0)
  );
}

function asNumbers(evidence: Evidence, conventions: Conventions): Reading | undefined {
  const mark = decimalMarkOf(evidence, conventions);
  if (mark === undefined || (mark === COMMA && conventions.delimiter === ",")) return undefined;
  const flags = evidence[NUMBER_FLAGS + mark];
  if (flags & SEEN_CODE) return undefined;
  // With no fraction anywhere, 192.168.100.200 and 100,200,300 are more likely something else.
  if (!(flags & SEEN_DIGITS) || (flags & SEEN_GROUPS && !(flags & SEEN_DECIMAL_MARK))) return undefined;
  const style = notationOf(evidence, mark);
  if (!(flags & (NOT_INTEGER | BEYOND_INT64)))
    return { type: { kind: "int", bits: 64, signed: true }, style };
  if (flags & NOT_INTEGER && !(flags & NOT_FLOAT)) return { type: { kind: "float", bits: 64 }, style };
  const scale = evidence[SCALE + mark];
  if (flags & SEEN_NON_FINITE || evidence[WHOLE_DIGITS + mark] + scale > MAX_DECIMAL_PRECISION)
    return undefined;
  return { type: { kind: "decimal", precision: MAX_DECIMAL_PRECISION, scale }, style };
}

/** The narrowest reading that changes no value. */
export function inferReading(evidence: Evidence, conventions: Conventions): Reading {
  const flags = evidence[GENERAL_FLAGS];
  if (!(flags & SEEN_VALUE)) return flags & SEEN_BLANK ? AS_TEXT : { type: { kind: "null" }, style: 0 };
  if (!(flags & NOT_BOOL)) return { type: { kind: "bool" }, style: 0 };
  return asDates(flags, conventions) ?? asNumbers(evidence, conventions) ?? AS_TEXT;
}

/** For a type that the caller gave. A spelling that the sample leaves in doubt is not read. */
export function givenReading(type: DataType, evidence: Evidence, conventions: Conventions): Reading {
  if (type.kind === "date" || type.kind === "timestamp") {
    const flags = evidence[GENERAL_FLAGS] | ORDER_MATTERS;
    return { type, style: conventions.dateStyle ?? (dateStyleOf(flags, conventions) ?? 0) | FAR_YEARS };
  }
  const mark = decimalMarkOf(evidence, conventions);
  if (mark !== undefined) {
    // Once a comma is the decimal mark, a point can only part thousands, however late it shows.
    const mayGroup = mark === COMMA ? GROUPED : 0;
    return { type, style: notationOf(evidence, mark) | mayGroup };
  }
  // This refuses 1.000 as an integer, which may be one or a thousand.
  const signs = type.kind === "int" ? SEEN_DECIMAL_MARK | SEEN_GROUPS : SEEN_DECIMAL_MARK;
  const hasCommas = conventions.delimiter === ";" && evidence[NUMBER_FLAGS + COMMA] & signs;
  return { type, style: hasCommas ? DECIMAL_COMMA : 0 };
}

/** Whether a column that was read by the first evidence may go on being read so. */
export function readsAlike(before: Evidence, after: Evidence, conventions: Conventions): boolean {
  const [old, now] = [before, after].map((evidence) => inferReading(evidence, conventions));
  if (old !== AS_TEXT || isSurelyText(after)) return JSON.stringify(old) === JSON.stringify(now);
  // Two chunks may settle together what neither settles alone.
  return before.slice(0, WHOLE_DIGITS).every((flags, index) => flags === after[index]);
}
