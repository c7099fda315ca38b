// Samples the head of each input of CSV, decides which have a header, and matches their columns by name. A query has
// no reservation while it is planned, so this works in the small, fixed memory for planning.

import { isDeepStrictEqual } from "node:util";
import { asNamed, byName, matchInAnyCase, unmatched } from "../../../columns/column-names.ts";
import { MAX_COLUMNS } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { inSample, possibleStyles, withLikeliestStyles } from "../../../formats/csv/bad-rows.ts";
import { canConvertTo } from "../../../formats/csv/convert.ts";
import { NO_EVIDENCE, signsOf } from "../../../formats/csv/evidence.ts";
import { type CsvHead, detectLayout, errorInHead, type Layout } from "../../../formats/csv/layout.ts";
import type { ColumnFinding } from "../../../formats/csv/misfits.ts";
import type { CsvDialect, CsvSettings } from "../../../formats/csv/settings.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/bad-rows.ts";
import { type LazyList, NumberList, StringTable, ValueTable } from "../../../io/compact-lists.ts";
import { KiB } from "../../../memory/sizes.ts";
import { Pace } from "../../../runtime/waiting.ts";
import type { GivenTypes } from "../source.ts";
import { labelOf } from "../source.ts";
import { headWithin, NO_FOOTER, type TextFooter } from "../text/chunk-parser.ts";
import type { TextInput } from "../text/inputs.ts";
import { LONGEST_HEAD } from "../text/text-stream.ts";

const HEAD_BYTES = { first: 256 * KiB, later: 32 * KiB };
const HEADER_REMEDY = "Pass { header: true } or { header: false }";

/** What the head of an input shows. Very many files are mostly alike in this. */
interface Sampled extends Layout {
  readonly headBytes: number;
  readonly footer: TextFooter;
  /** For each of its names, as are the next two. */
  readonly dateStyles: readonly (number | undefined)[];
  readonly findings: readonly ColumnFinding[];
  /** Among all the survey's, once those are known. */
  readonly columns: readonly number[];
}

export interface PartKind extends Sampled {
  /** Where in its rows each column is that it has. */
  readonly places: ReadonlyMap<number, number>;
  /** Those that its own columns show. */
  readonly signs: number;
}

export interface CsvPart extends PartKind {
  readonly input: TextInput;
  /** Reads its sample again. */
  head(): Promise<CsvHead>;
}

/** Numbers the kinds of parts. One is the numbers of its layout and its findings, since files differ in few of those. */
class Kinds {
  readonly #layouts = new ValueTable((stored: Omit<Sampled, "findings">) => ({
    ...stored,
    // JSON has made these null.
    dateStyles: stored.dateStyles.map((style) => style ?? undefined),
    places: new Map(stored.columns.map((column, place) => [column, place])),
  }));
  readonly #findings = new ValueTable((finding: ColumnFinding) => finding);
  readonly #kinds = new ValueTable(([layout, ...numbers]: number[]): PartKind => {
    const findings = numbers.map(this.#findings.at);
    const signs = findings.reduce((all, { evidence }) => all | signsOf(evidence), 0);
    return { findings, signs, ...this.#layouts.at(layout) };
  });
  readonly at = this.#kinds.at;

  add({
    dialect,
    names,
    skippedBytes,
    verdict,
    line,
    headBytes,
    footer,
    dateStyles,
    columns,
    findings,
  }: Sampled): number {
    const layout = { dialect, names, skippedBytes, verdict, line, headBytes, footer, dateStyles, columns };
    return this.#kinds.add([
      this.#layouts.add(layout),
      ...findings.map((finding) => this.#findings.add(finding)),
    ]);
  }
}

/** What the heads of the inputs show. A part is an input that is not empty, and takes two numbers. */
export class Survey {
  /** Of all the columns, as and in the order that they first appear. */
  names: readonly string[] = [];
  readonly #inputs: LazyList<TextInput>;
  readonly #skipRows: number;
  #kinds = new Kinds();
  #inputOf = new NumberList();
  #kindOf = new NumberList();

  constructor(inputs: LazyList<TextInput>, skipRows: number) {
    this.#inputs = inputs;
    this.#skipRows = skipRows;
  }

  get parts(): LazyList<CsvPart> {
    return this.#inputOf.map((number, part) => {
      const [input, kind] = [this.#inputs.at(number), this.kindAt(part)];
      return { input, head: () => readHead(input, kind.headBytes, this.#skipRows, kind.footer), ...kind };
    });
  }

  kindAt(part: number): PartKind {
    return this.#kinds.at(this.#kindOf.at(part));
  }

  /** The first part of each kind, of all or of those that pass. */
  distinct(passes = (_: number): boolean => true): LazyList<number> {
    const [isSeen, firsts] = [new NumberList(), new NumberList()];
    for (let part = 0; part < this.#kindOf.length; part++) {
      if (isSeen.at(this.#kindOf.at(part)) || !passes(part)) continue;
      isSeen.set(this.#kindOf.at(part), 1);
      firsts.push(part);
    }
    return firsts.map((part) => part);
  }

  add(input: TextInput, sampled: Sampled): void {
    this.#inputOf.push(input.number);
    this.#kindOf.push(this.#kinds.add(sampled));
  }

  set(part: number, sampled: Sampled): void {
    this.#kindOf.set(part, this.#kinds.add(sampled));
  }

  /** Changes all the parts of each kind as it does the first. */
  changeKinds(change: (kind: PartKind, part: number) => Sampled): void {
    const changed = new NumberList();
    for (const part of this.distinct())
      changed.set(this.#kindOf.at(part), this.#kinds.add(change(this.kindAt(part), part)));
    for (const [part, kind] of this.#kindOf.map((old) => changed.at(old)).entries())
      this.#kindOf.set(part, kind);
  }

  /** Later changes to either do not show in the other. */
  copy(): Survey {
    const copy = new Survey(this.#inputs, this.#skipRows);
    [copy.names, copy.#kinds, copy.#inputOf, copy.#kindOf] = [
      this.names,
      this.#kinds,
      this.#inputOf,
      this.#kindOf.copy(),
    ];
    return copy;
  }

  /** The kinds as they now are, for a later attempt, which may have other inputs. It keeps none of these alive. */
  kindsByLabel(): (label: string) => PartKind | undefined {
    const [labels, kindOf, kinds] = [new StringTable(), new NumberList(), this.#kinds];
    for (const [part, { input }] of this.parts.entries())
      kindOf.set(labels.add(input.label), this.#kindOf.at(part));
    return (label) => (labels.numberOf(label) < 0 ? undefined : kinds.at(kindOf.at(labels.numberOf(label))));
  }
}

function footerOf({ footerRows = 0, keepEmptyRows, delimiter = ",;|" }: CsvSettings): TextFooter {
  // The footer is cut off before a delimiter is detected.
  return { lines: footerRows, fillers: keepEmptyRows ? " " : NO_FOOTER.fillers + delimiter };
}

async function readHead(input: TextInput, bytes: number, skipRows: number, footer: TextFooter) {
  return { label: input.label, ...(await headWithin(input, bytes, skipRows, footer)) };
}

/** `undefined` for an empty input. */
async function surveyInput(
  input: TextInput,
  headBytes: number,
  settings: CsvSettings,
  knownNames: ReadonlySet<string>,
  pace: Pace,
  types: GivenTypes,
): Promise<Sampled | undefined> {
  const footer = footerOf(settings);
  const head = await readHead(input, headBytes, settings.skipRows ?? 0, footer);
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
  return { headBytes, footer, dateStyles, findings, columns: [], ...layout };
}

function foldedNames({ names }: Layout): string[] {
  return names.map((name) => name.toLowerCase());
}

function distinctHeaders(parts: Iterable<CsvPart>): CsvPart[] {
  const byNames = new Map<string, CsvPart>();
  for (const part of parts) byNames.set(JSON.stringify(foldedNames(part)), part);
  return [...byNames.values()];
}

/** The first of those that have the same names and rows of the same form. */
function distinctLayouts(parts: Iterable<CsvPart>): CsvPart[] {
  const firsts = new Map<string, CsvPart>();
  for (const part of parts) {
    const key = JSON.stringify([part.names, part.dialect]);
    if (!firsts.has(key)) firsts.set(key, part);
  }
  return [...firsts.values()];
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
function findHeaded(survey: Survey): Uint8Array {
  const { parts } = survey;
  const firstsWith = (wanted: Layout["verdict"]): CsvPart[] =>
    distinctLayouts(survey.distinct((part) => survey.kindAt(part).verdict === wanted).map(parts.at));
  const [headed, bare] = [firstsWith("names"), firstsWith("values")];
  const names = new Set(headed.flatMap(foldedNames));
  const isHeaded = new Uint8Array(parts.length).map((_, part) =>
    Number(survey.kindAt(part).verdict === "names"),
  );
  for (let index = 0; index < parts.length; index++) {
    const { verdict } = survey.kindAt(index);
    if (verdict !== "text" && verdict !== "gaps") continue;
    const part = parts.at(index);
    // The name that an empty cell gets is no sign.
    const isShared = foldedNames(part).some((name, place) => name !== `column${place}` && names.has(name));
    const like = isShared ? undefined : headed.find((other) => mayContinue(part, other));
    const followsBare = !isShared && !like && bare.some((other) => mayContinue(other, part));
    if (part.verdict === "gaps" && !isShared) {
      if (like || followsBare) continue;
      throw unsureHeader(
        part,
        "its first row may be names or values, as it has no name above a column of values.",
      );
    }
    if (followsBare && index > 0) continue;
    if (like || followsBare) {
      const other = (like ?? bare[0]).input.label;
      const reason = `its first row may be names or values, as it has none of the names of ${other}.`;
      throw unsureHeader(
        part,
        reason,
        `${HEADER_REMEDY}, or name the columns in { columns } if only some files have a header`,
      );
    }
    isHeaded[index] = 1;
    if (!headed.some((other) => isDeepStrictEqual(other.dialect, part.dialect))) headed.push(part);
    for (const name of foldedNames(part)) names.add(name);
  }
  return isHeaded;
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
  inputs: LazyList<TextInput>,
  settings: CsvSettings,
  types: GivenTypes,
): Promise<Survey> {
  const givenNames = settings.columns ?? [...new Set([...types.keys(), ...settings.dateStyles.keys()])];
  const knownNames = new Set(givenNames.map((name) => name.toLowerCase()));
  const pace = new Pace();
  const survey = new Survey(inputs, settings.skipRows ?? 0);
  const headBytes = (index: number): number => (index === 0 ? HEAD_BYTES.first : HEAD_BYTES.later);
  const checkCount = (count: number): void => {
    if (count > MAX_COLUMNS)
      throw new SpillwayError(
        "INVALID_INPUT",
        `Cannot read ${labelOf(inputs)}: they have more than ${MAX_COLUMNS} columns.`,
      );
  };
  for (const input of inputs) {
    const part = await surveyInput(input, headBytes(survey.parts.length), settings, knownNames, pace, types);
    if (part === undefined) continue;
    survey.add(input, part);
    if (part.verdict !== "values") for (const name of foldedNames(part)) knownNames.add(name);
    checkCount(knownNames.size - givenNames.length);
  }

  const { parts } = survey;
  const isHeaded = findHeaded(survey);
  const headers = distinctHeaders(survey.distinct((part) => isHeaded[part] === 1).map(parts.at));
  for (let index = 0; index < parts.length; index++) {
    const { verdict } = survey.kindAt(index);
    if (verdict === undefined || isHeaded[index] || (verdict === "values" && headers.length === 0)) continue;
    const part = parts.at(index);
    const namer = headers.length > 0 ? findNamer(part, headers) : undefined;
    const bare = { ...settings, header: false, columns: namer?.names, delimiter: part.dialect.delimiter };
    const again = (await surveyInput(part.input, headBytes(index), bare, knownNames, pace, types)) ?? part;
    survey.set(index, {
      ...again,
      dialect: { ...again.dialect, isSpaced: namer?.dialect.isSpaced ?? false },
    });
  }

  const all = asNamed(parts.length === 0 ? givenNames : []);
  let last: Pick<Sampled, "names" | "columns"> | undefined;
  survey.changeKinds((kind) => {
    if (last?.names === kind.names) return { ...kind, columns: last.columns };
    const own = kind.names.map((name, place) => ({ name, place }));
    const places = matchInAnyCase(all, own);
    for (const { name, place } of unmatched(own, places)) places[all.push({ name }) - 1] = place;
    checkCount(all.length);
    const columns = own.map(() => 0);
    for (const [column, place] of places.entries()) if (place >= 0) columns[place] = column;
    last = { names: kind.names, columns };
    return { ...kind, columns };
  });
  survey.names = all.map(({ name }) => name);
  return survey;
}
