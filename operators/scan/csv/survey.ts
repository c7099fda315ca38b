// Samples the head of each input of CSV, decides which have a header, and matches their columns by name. A query has
// no reservation while it is planned, so this works in the small, fixed memory for planning.

import { isDeepStrictEqual } from "node:util";
import { asNamed, byName, matchInAnyCase, unmatched } from "../../../columns/column-names.ts";
import { MAX_COLUMNS } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { inSample, possibleStyles, withLikeliestStyles } from "../../../formats/csv/bad-rows.ts";
import { canConvertTo } from "../../../formats/csv/convert.ts";
import { NO_EVIDENCE } from "../../../formats/csv/evidence.ts";
import { type CsvHead, detectLayout, errorInHead, type Layout } from "../../../formats/csv/layout.ts";
import type { ColumnFinding } from "../../../formats/csv/misfits.ts";
import type { CsvDialect, CsvSettings } from "../../../formats/csv/settings.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/bad-rows.ts";
import { KiB } from "../../../memory/sizes.ts";
import { Pace } from "../../../runtime/waiting.ts";
import type { GivenTypes } from "../source.ts";
import { labelOf } from "../source.ts";
import { headWithin, NO_FOOTER, type TextFooter } from "../text/chunk-parser.ts";
import type { TextInput } from "../text/inputs.ts";
import { LONGEST_HEAD } from "../text/text-stream.ts";

const HEAD_BYTES = { first: 256 * KiB, later: 32 * KiB };
const HEADER_REMEDY = "Pass { header: true } or { header: false }";

export interface CsvPart extends Layout {
  readonly input: TextInput;
  readonly footer: TextFooter;
  /** Reads its sample again. */
  head(): Promise<CsvHead>;
  /** For each of its names. */
  readonly dateStyles: readonly (number | undefined)[];
  readonly findings: ColumnFinding[];
}

/** What the heads of the inputs show. */
export interface Survey {
  /** The inputs that are not empty. */
  readonly parts: readonly CsvPart[];
  /** Of all the columns, as and in the order that they first appear. */
  readonly names: readonly string[];
  /** For each part, where in its rows each column is that it has. */
  readonly places: readonly ReadonlyMap<number, number>[];
}

function footerOf({ footerRows = 0, keepEmptyRows, delimiter = ",;|" }: CsvSettings): TextFooter {
  // The footer is cut off before a delimiter is detected.
  return { lines: footerRows, fillers: keepEmptyRows ? " " : NO_FOOTER.fillers + delimiter };
}

function headReader(input: TextInput, bytes: number, skipRows: number, footer: TextFooter) {
  return async () => ({ label: input.label, ...(await headWithin(input, bytes, skipRows, footer)) });
}

/** Very many files are mostly alike, so each holds only what sets it apart from the one before. */
function sharingWith(before: CsvPart | undefined, part: CsvPart): CsvPart {
  if (before === undefined) return part;
  const shared = <Value>(own: Value, other: Value): Value => (isDeepStrictEqual(own, other) ? other : own);
  return {
    ...part,
    names: shared(part.names, before.names),
    dialect: shared(part.dialect, before.dialect),
    dateStyles: shared(part.dateStyles, before.dateStyles),
    footer: shared(part.footer, before.footer),
    findings: part.findings.map((finding, place) => shared(finding, before.findings[place])),
  };
}

/** `undefined` for an empty input. */
async function surveyInput(
  input: TextInput,
  headBytes: number,
  settings: CsvSettings,
  knownNames: ReadonlySet<string>,
  pace: Pace,
  types: GivenTypes,
): Promise<CsvPart | undefined> {
  const footer = footerOf(settings);
  const readHead = headReader(input, headBytes, settings.skipRows ?? 0, footer);
  const head = await readHead();
  await pace.giveTurnIfOwed();
  let layout = detectLayout(head, settings, knownNames);
  if (layout === undefined) {
    if (head.isWhole) return undefined;
    // Comments or empty lines may fill all of it.
    if (!head.failure && headBytes < LONGEST_HEAD)
      return surveyInput(input, 4 * headBytes, settings, knownNames, pace, types);
    const thrown = head.failure?.thrown;
    if (thrown instanceof UndecodableText) throw errorInHead(head, head.text.length, thrown.message);
    throw head.failure
      ? thrown
      : errorInHead(head, head.start, "no row ends near its start. Check that it is delimited text.");
  }
  await pace.giveTurnIfOwed();
  const given = byName(settings.dateStyles, layout.names);
  const dateStyles = given.map((style) => style ?? settings.dateStyle);
  if (layout.dialect.checks && types.size > 0) {
    const { names, dialect } = layout;
    const checks = byName(types, names).flatMap((type, place) => {
      if (!type || !canConvertTo(type) || type.kind === "string" || type.kind === "binary") return [];
      return {
        place,
        name: names[place],
        type,
        styles: possibleStyles(type, dateStyles[place], settings.decimalSeparator),
      };
    });
    layout = { ...layout, dialect: { ...dialect, checks: withLikeliestStyles(head, layout, checks) } };
  }
  const evidence = layout.names.map(() => NO_EVIDENCE);
  inSample(head, layout, [...layout.names.keys()], (all) => {
    for (const fields of all) {
      for (const [place, known] of evidence.entries())
        evidence[place] = fields.observe(place, known, dateStyles[place]);
    }
  });
  const findings = evidence.map((found) => ({ evidence: found, culprit: undefined }));
  return { input, footer, head: readHead, dateStyles, findings, ...layout };
}

function foldedNames({ names }: CsvPart): string[] {
  return names.map((name) => name.toLowerCase());
}

function distinctHeaders(parts: Iterable<CsvPart>): CsvPart[] {
  const byNames = new Map<string, CsvPart>();
  for (const part of parts) byNames.set(JSON.stringify(foldedNames(part)), part);
  return [...byNames.values()];
}

/** Whether its rows could be more of the other's. */
function mayContinue({ dialect: own }: CsvPart, { dialect: other }: CsvPart): boolean {
  const fits = (a: CsvDialect, b: CsvDialect): boolean => a.fieldCount <= b.fieldCount + b.spareFields;
  return own.delimiter === other.delimiter && fits(own, other) && fits(other, own);
}

function unsureHeader({ input, line }: CsvPart, reason: string, remedy = HEADER_REMEDY): SpillwayError {
  return errorAtLine(input.label, line, `${reason} ${remedy}.`);
}

/**
 * Which parts have a header. Where a first row could be either, it has one if it shares a name with another
 * header, and else follows the other files.
 */
function findHeaded(parts: readonly CsvPart[]): Set<CsvPart> {
  const headed = new Set(parts.filter(({ verdict }) => verdict === "names"));
  const names = new Set(distinctHeaders(headed).flatMap(foldedNames));
  const bare = parts.filter(({ verdict }) => verdict === "values");
  for (const part of parts.filter(({ verdict }) => verdict === "text" || verdict === "gaps")) {
    // The name that an empty cell gets is no sign.
    const isShared = foldedNames(part).some((name, place) => name !== `column${place}` && names.has(name));
    const like = isShared ? undefined : [...headed].find((other) => mayContinue(part, other));
    const followsBare = !isShared && !like && bare.some((other) => mayContinue(other, part));
    if (part.verdict === "gaps" && !isShared) {
      if (like || followsBare) continue;
      throw unsureHeader(
        part,
        "its first row may be names or values, as it has no name above a column of values.",
      );
    }
    if (followsBare && part !== parts[0]) continue;
    if (like || followsBare) {
      const other = (like ?? bare[0]).input.label;
      const reason = `its first row may be names or values, as it has none of the names of ${other}.`;
      throw unsureHeader(
        part,
        reason,
        `${HEADER_REMEDY}, or name the columns in { columns } if only some files have a header`,
      );
    }
    headed.add(part);
    for (const name of foldedNames(part)) names.add(name);
  }
  return headed;
}

/** The file whose header names the columns of one that has none, as `split` leaves all but the first. */
function findNamer(part: CsvPart, headers: readonly CsvPart[]): CsvPart {
  const namers = headers.filter((other) => mayContinue(part, other));
  if (namers.length === 1) return namers[0];
  const others =
    namers.length === 0
      ? `${headers[0].input.label} has one for other columns`
      : "those of the others differ";
  throw unsureHeader(
    part,
    `it has no header, and ${others}.`,
    "Read it by itself with { columns }, or pass { header }",
  );
}

export async function surveyInputs(
  inputs: readonly TextInput[],
  settings: CsvSettings,
  types: GivenTypes,
): Promise<Survey> {
  const givenNames = settings.columns ?? [...new Set([...types.keys(), ...settings.dateStyles.keys()])];
  const knownNames = new Set(givenNames.map((name) => name.toLowerCase()));
  const pace = new Pace();
  const parts: CsvPart[] = [];
  const headBytes = (index: number): number => (index === 0 ? HEAD_BYTES.first : HEAD_BYTES.later);
  const checkCount = (count: number): void => {
    if (count > MAX_COLUMNS)
      throw new SpillwayError(
        "INVALID_INPUT",
        `Cannot read ${labelOf(inputs)}: they have more than ${MAX_COLUMNS} columns.`,
      );
  };
  for (const input of inputs) {
    const part = await surveyInput(input, headBytes(parts.length), settings, knownNames, pace, types);
    if (part === undefined) continue;
    parts.push(sharingWith(parts.at(-1), part));
    if (part.verdict !== "values") for (const name of foldedNames(part)) knownNames.add(name);
    checkCount(knownNames.size - givenNames.length);
  }

  const headed = findHeaded(parts);
  const headers = distinctHeaders(headed);
  for (const [index, part] of parts.entries()) {
    if (part.verdict === undefined || headed.has(part) || (part.verdict === "values" && headed.size === 0))
      continue;
    const namer = headed.size > 0 ? findNamer(part, headers) : undefined;
    const bare = { ...settings, header: false, columns: namer?.names, delimiter: part.dialect.delimiter };
    const again = (await surveyInput(part.input, headBytes(index), bare, knownNames, pace, types)) ?? part;
    parts[index] = { ...again, dialect: { ...again.dialect, isSpaced: namer?.dialect.isSpaced ?? false } };
  }

  const columns = asNamed(parts.length === 0 ? givenNames : []);
  const placesByNames = new Map<readonly string[], Map<number, number>>();
  const places = parts.map(({ names }) => {
    const known = placesByNames.get(names);
    if (known) return known;
    const own = names.map((name, place) => ({ name, place }));
    const found = matchInAnyCase(columns, own);
    for (const { name, place } of unmatched(own, found)) found[columns.push({ name }) - 1] = place;
    checkCount(columns.length);
    const byColumn = new Map([...found.entries()].filter(([, place]) => place >= 0));
    placesByNames.set(names, byColumn);
    return byColumn;
  });
  return { parts, names: columns.map(({ name }) => name), places };
}
