// Infers the type of a column of CSV.
//
// Evidence is what the values of one file's column have ruled out. It may leave open the decimal mark, or the order
// of day and month. A sign is what one column shows of those conventions, and it settles the columns of its file
// that show none.

import { type DataType, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import {
  BEYOND_INT64,
  BEYOND_NANOS,
  DAY_FIRST,
  DECIMAL_COMMA,
  EVIDENCE_WORDS,
  FAR_YEARS,
  GENERAL_FLAGS,
  GROUPED,
  MONTH_FIRST,
  NOT_ADDRESS,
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
  SEEN_NANOS,
  SEEN_NON_FINITE,
  SEEN_PADDED_FRACTION,
  SEEN_RARE_SIGN,
  SEEN_SMALL_INTEGER,
  SEEN_SPACED_GROUPS,
  SEEN_TIME,
  SEEN_UNZONED,
  SEEN_VALUE,
  SEEN_ZONED,
  WHOLE_DIGITS,
} from "../../kernels/layout/text.ts";

/** What a column's values rule out: see kernels/layout/text.ts. It adds up to the same in any order. */
export type Evidence = readonly number[];

export const NO_EVIDENCE: Evidence = new Array<number>(EVIDENCE_WORDS).fill(0);

/** The decimal marks. Evidence about numbers has a word for each, in this order. */
export const POINT = 0;
export const COMMA = 1;
export const DECIMAL_MARKS = [POINT, COMMA];

/** A type, and how its numbers or dates are spelled. */
export interface CellFormat {
  readonly type: DataType;
  readonly style: number;
}

// The signs of a file's conventions, which a column may show and which then count for the others. They add up by OR.
const SHOWS_POINT = 1;
export const SHOWS_COMMA = 2;
const SHOWS_DAY_FIRST = 4;
const SHOWS_MONTH_FIRST = 8;
const SHOWS_SPACED_GROUPS = 16;
export const MARK_SIGNS = SHOWS_POINT | SHOWS_COMMA;
export const ORDER_SIGNS = SHOWS_DAY_FIRST | SHOWS_MONTH_FIRST;

/** What is known of the spelling of one file's column, beside its own values. */
export interface Conventions {
  /** Semicolons go with decimal commas, and commas do not. */
  readonly delimiter: string;
  /** From the options, as is the decimal mark. */
  readonly dateStyle: number | undefined;
  readonly mark: number | undefined;
  /** Those of the file. Two that conflict settle nothing. */
  readonly signs: number;
}

const NOT_DATE = NOT_DAY_FIRST | NOT_MONTH_FIRST;

export const TEXT: DataType = { kind: "string" };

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
  return isNoNumber && hasAll(evidence[GENERAL_FLAGS], NOT_BOOL | NOT_DATE);
}

export function signsOf(evidence: Evidence): number {
  const orders = evidence[GENERAL_FLAGS] & NOT_DATE;
  let signs = orders === NOT_MONTH_FIRST ? SHOWS_DAY_FIRST : orders === NOT_DAY_FIRST ? SHOWS_MONTH_FIRST : 0;
  for (const mark of DECIMAL_MARKS) {
    const flags = evidence[NUMBER_FLAGS + mark];
    if (
      !(flags & SEEN_DECIMAL_MARK) ||
      flags & SEEN_CODE ||
      !(evidence[NUMBER_FLAGS + 1 - mark] & NOT_NUMBER)
    )
      continue;
    signs |= (SHOWS_POINT << mark) | (flags & SEEN_SPACED_GROUPS ? SHOWS_SPACED_GROUPS : 0);
  }
  return signs;
}

/** Of the signs that a file's columns show, those that count for other files. */
export function signsLent(own: number, delimiter: string): number {
  // Between commas, a decimal comma is as likely to be a list, so none is lent or borrowed.
  return delimiter === "," ? own & ~SHOWS_COMMA : own;
}

/** Where a file shows no decimal mark or no order, it has those that all the files lend. */
export function signsOfFile(own: number, delimiter: string, lent: number): number {
  const borrowsMark = !(own & MARK_SIGNS) && !(delimiter === "," && lent & SHOWS_COMMA);
  return own | (borrowsMark ? lent & ~ORDER_SIGNS : 0) | (own & ORDER_SIGNS ? 0 : lent & ORDER_SIGNS);
}

/** The signs that a column's reading depends on, because its own values leave that open. */
export function neededSigns(evidence: Evidence, { dateStyle, mark }: Conventions): number {
  const flags = evidence[GENERAL_FLAGS];
  const needsOrder = dateStyle === undefined && flags & ORDER_MATTERS && !(flags & NOT_DATE);
  const numbers = DECIMAL_MARKS.map((other) => evidence[NUMBER_FLAGS + other]).filter(
    (word) => !(word & SEEN_CODE),
  );
  const needsMark =
    mark === undefined &&
    !(signsOf(evidence) & MARK_SIGNS) &&
    numbers.some((word) => word & (SEEN_DECIMAL_MARK | SEEN_GROUPS));
  return (needsOrder ? ORDER_SIGNS : 0) | (needsMark ? MARK_SIGNS | SHOWS_SPACED_GROUPS : 0);
}

/** The signs that agree with a reading. */
export function signsOfReading({ type, style }: CellFormat): number {
  if (isMoment(type)) return style & MONTH_FIRST ? SHOWS_MONTH_FIRST : SHOWS_DAY_FIRST;
  return (style & DECIMAL_COMMA ? SHOWS_COMMA : SHOWS_POINT) | SHOWS_SPACED_GROUPS;
}

export function isMoment({ kind }: DataType): boolean {
  return kind === "date" || kind === "timestamp";
}

export function isNumeric({ kind }: DataType): boolean {
  return kind === "int" || kind === "float" || kind === "decimal";
}

/** `undefined` if the values are not dates, or nothing tells the day from the month. */
function dateStyleOf(flags: number, { dateStyle, signs }: Conventions): number | undefined {
  if (hasAll(flags, NOT_DATE)) return undefined;
  if (dateStyle !== undefined) return dateStyle;
  if (flags & NOT_DATE) return flags & NOT_DAY_FIRST ? MONTH_FIRST : DAY_FIRST;
  if ((signs & ORDER_SIGNS) === SHOWS_MONTH_FIRST) return MONTH_FIRST;
  return (signs & ORDER_SIGNS) === SHOWS_DAY_FIRST || !(flags & ORDER_MATTERS) ? DAY_FIRST : undefined;
}

/** `undefined` for neither mark, or while 1.234 or 1,234 could be either. */
function decimalMarkOf(evidence: Evidence, { delimiter, mark, signs }: Conventions): number | undefined {
  if (mark !== undefined) return evidence[NUMBER_FLAGS + mark] & NOT_NUMBER ? undefined : mark;
  const [point, comma] = evidence.slice(NUMBER_FLAGS);
  if (comma & NOT_NUMBER) return point & NOT_NUMBER ? undefined : POINT;
  if (point & NOT_NUMBER) return COMMA;
  const shown = signs & MARK_SIGNS;
  if (shown === SHOWS_COMMA && delimiter !== ",") return COMMA;
  if (shown === SHOWS_POINT || !((point | comma) & SEEN_DECIMAL_MARK)) return POINT;
  const hintsAtComma = delimiter === ";" || hasAll(point, SEEN_SMALL_INTEGER | SEEN_PADDED_FRACTION);
  const isPointUsual = delimiter === "," ? shown !== SHOWS_COMMA : !hintsAtComma && shown === 0;
  return isPointUsual && !(comma & SEEN_DECIMAL_MARK) ? POINT : undefined;
}

/** With no fraction anywhere, 192.168.100.200 and 100,200,300 are more likely something else, unless the file says so. */
function areThousands(flags: number, mark: number, conventions: Conventions): boolean {
  if (mark === COMMA && !(flags & (NOT_ADDRESS | SEEN_SPACED_GROUPS))) return false;
  if (conventions.mark !== undefined) return true;
  if (flags & SEEN_SPACED_GROUPS) return (conventions.signs & SHOWS_SPACED_GROUPS) !== 0;
  return (conventions.signs & MARK_SIGNS) === SHOWS_POINT << mark;
}

/**
 * What the evidence comes to under its file's conventions, as if the file had decimal points and no ambiguity in its
 * dates. In this form that of several files can be added up.
 */
export function settle(evidence: Evidence, conventions: Conventions): Evidence {
  const settled = [...NO_EVIDENCE];
  const flags = evidence[GENERAL_FLAGS];
  settled[GENERAL_FLAGS] =
    dateStyleOf(flags, conventions) === undefined ? flags | NOT_DATE : flags & ~NOT_DATE;
  const mark = decimalMarkOf(evidence, conventions);
  if (
    mark === undefined ||
    (mark === COMMA && conventions.delimiter === "," && conventions.mark === undefined)
  )
    return settled.with(NUMBER_FLAGS, NOT_NUMBER);
  for (const word of [NUMBER_FLAGS, WHOLE_DIGITS, SCALE]) settled[word] = evidence[word + mark];
  if (areThousands(settled[NUMBER_FLAGS], mark, conventions)) settled[NUMBER_FLAGS] &= ~SEEN_GROUPS;
  return settled;
}

function momentType(flags: number): DataType | undefined {
  const isMixed = hasAll(flags, SEEN_ZONED | SEEN_UNZONED) || hasAll(flags, SEEN_NANOS | BEYOND_NANOS);
  if (flags & NOT_DATE || isMixed) return undefined;
  if (!(flags & SEEN_TIME)) return { kind: "date" };
  const zone = flags & SEEN_ZONED ? { timezone: "UTC" } : {};
  return { kind: "timestamp", unit: flags & SEEN_NANOS ? "ns" : "us", ...zone };
}

function numberType(settled: Evidence): DataType | undefined {
  const flags = settled[NUMBER_FLAGS];
  if (flags & (NOT_NUMBER | SEEN_CODE) || !(flags & SEEN_DIGITS)) return undefined;
  if (flags & SEEN_GROUPS && !(flags & SEEN_DECIMAL_MARK)) return undefined;
  if (!(flags & (NOT_INTEGER | BEYOND_INT64))) return { kind: "int", bits: 64, signed: true };
  if (flags & NOT_INTEGER && !(flags & NOT_FLOAT)) return { kind: "float", bits: 64 };
  const scale = settled[SCALE];
  if (flags & SEEN_NON_FINITE || settled[WHOLE_DIGITS] + scale > MAX_DECIMAL_PRECISION) return undefined;
  return { kind: "decimal", precision: MAX_DECIMAL_PRECISION, scale };
}

/** The narrowest type that changes no value. */
export function inferType(settled: Evidence): DataType {
  const flags = settled[GENERAL_FLAGS];
  if (!(flags & SEEN_VALUE)) return flags & SEEN_BLANK ? TEXT : { kind: "null" };
  if (!(flags & NOT_BOOL)) return { kind: "bool" };
  return momentType(flags) ?? numberType(settled) ?? TEXT;
}

function notationOf(evidence: Evidence, mark: number): number {
  // Once a comma is the decimal mark, a point can only part thousands, however late it shows.
  if (mark === COMMA) return DECIMAL_COMMA | GROUPED;
  return evidence[NUMBER_FLAGS] & (SEEN_GROUPS | SEEN_RARE_SIGN) ? GROUPED : 0;
}

/** How one file spells a column of the type that was inferred. */
export function inferredStyle(type: DataType, evidence: Evidence, conventions: Conventions): number {
  if (isMoment(type)) return dateStyleOf(evidence[GENERAL_FLAGS], conventions) ?? 0;
  return isNumeric(type) ? notationOf(evidence, decimalMarkOf(evidence, conventions) ?? POINT) : 0;
}

/** The same for a type that the caller gave. A spelling that is left ambiguous is not read. */
export function givenStyle(type: DataType, evidence: Evidence, conventions: Conventions): number {
  if (isMoment(type)) {
    const flags = evidence[GENERAL_FLAGS] | ORDER_MATTERS;
    const order = dateStyleOf(hasAll(flags, NOT_DATE) ? ORDER_MATTERS : flags, conventions);
    return conventions.dateStyle ?? (order ?? 0) | FAR_YEARS;
  }
  if (conventions.mark !== undefined) return notationOf(evidence, conventions.mark);
  const mark = decimalMarkOf(evidence, conventions);
  if (mark !== undefined) return notationOf(evidence, mark);
  // This refuses 1.000, as an integer or beside decimal commas, where it may be one or a thousand.
  const ambiguous = type.kind === "int" ? SEEN_DECIMAL_MARK | SEEN_GROUPS : SEEN_DECIMAL_MARK;
  const hasCommas = conventions.delimiter === ";" && evidence[NUMBER_FLAGS + COMMA] & ambiguous;
  return hasCommas || conventions.signs & SHOWS_COMMA ? DECIMAL_COMMA : 0;
}

/** Whether signs that its file lacks, and that another could lend, would have a column read otherwise. */
export function wouldBorrow(evidence: Evidence, conventions: Conventions): boolean {
  const readingWith = (sign: number): string => {
    const lent = { ...conventions, signs: conventions.signs | sign };
    const type = inferType(settle(evidence, lent));
    return `${type.kind} ${inferredStyle(type, evidence, lent)}`;
  };
  const lacking = [MARK_SIGNS, ORDER_SIGNS].reduce(
    (all, kind) => all | (conventions.signs & kind ? 0 : kind),
    0,
  );
  const open =
    neededSigns(evidence, conventions) & lacking & ~(conventions.delimiter === "," ? SHOWS_COMMA : 0);
  return [SHOWS_POINT, SHOWS_COMMA, SHOWS_DAY_FIRST].some(
    (sign) => open & sign && readingWith(sign) !== readingWith(0),
  );
}

/** What is known of one file's column. */
export interface Basis {
  readonly evidence: Evidence;
  readonly conventions: Conventions;
  /** The settled evidence of the files that share its type. */
  readonly shared: Evidence;
}

export function readingOf({ conventions, shared }: Basis, evidence: Evidence): CellFormat {
  const type = inferType(addEvidence(shared, settle(evidence, conventions)));
  return { type, style: inferredStyle(type, evidence, conventions) };
}

/** Whether a column that was read on this basis may go on being read so. */
export function readsAlike(basis: Basis, after: Evidence): boolean {
  const [old, now] = [basis.evidence, after].map((evidence) => readingOf(basis, evidence));
  if (old.type !== TEXT || isSurelyText(after)) return JSON.stringify(old) === JSON.stringify(now);
  // Two chunks may settle together what neither settles alone.
  return basis.evidence.slice(0, WHOLE_DIGITS).every((flags, index) => flags === after[index]);
}
