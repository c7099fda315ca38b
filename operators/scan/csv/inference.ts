// Combines the evidence of all the files (formats/csv/evidence.ts) into one type for each column.

import type { DataType } from "../../../columns/types.ts";
import { inSample } from "../../../formats/csv/bad-rows.ts";
import {
  addEvidence,
  type Basis,
  COMMA,
  type Conventions,
  type Evidence,
  givenStyle,
  inferredStyle,
  inferType,
  isMoment,
  isNumeric,
  isSurelyText,
  MARK_SIGNS,
  NO_EVIDENCE,
  neededSigns,
  ORDER_SIGNS,
  POINT,
  SHOWS_COMMA,
  settle,
  signsLent,
  signsOf,
  signsOfFile,
  signsOfReading,
  TEXT,
  wouldBorrow,
} from "../../../formats/csv/evidence.ts";
import { type CsvColumn, inferFrom, type Watch } from "../../../formats/csv/jobs.ts";
import { describeCulprit } from "../../../formats/csv/misfits.ts";
import type { CsvSettings } from "../../../formats/csv/settings.ts";
import type { LazyList } from "../../../io/compact-lists.ts";
import { GENERAL_FLAGS, SEEN_VALUE } from "../../../kernels/layout/text.ts";
import type { Survey } from "./survey.ts";

interface InferredColumn {
  readonly name: string;
  readonly type: DataType;
  readonly isGiven: boolean;
  /** The settled evidence of all the files, for as long as a later value may change the type. */
  readonly shared: Evidence | undefined;
}

/**
 * The types of a survey's columns, and how each file spells them. A column's own values come first. What they leave
 * open is settled by the other columns of its file, and then by the other files.
 */
export class Inference {
  readonly columns: readonly InferredColumn[];

  readonly #survey: Survey;
  readonly #mark: number | undefined;
  /** A part of each kind. What holds of these holds of all. */
  readonly #distinct: LazyList<number>;
  readonly #lentSigns: number = 0;

  /** @param given a type or none for each column */
  constructor(
    survey: Survey,
    { decimalSeparator }: CsvSettings,
    given: readonly (DataType | undefined)[],
    isRepeatable: boolean,
  ) {
    const { names } = survey;
    this.#survey = survey.copy();
    this.#mark = decimalSeparator && (decimalSeparator === "," ? COMMA : POINT);
    this.#distinct = survey.distinct();
    for (const part of this.#distinct) {
      const { signs, dialect } = survey.kindAt(part);
      this.#lentSigns |= signsLent(signs, dialect.delimiter);
    }
    const shared = names.map(() => NO_EVIDENCE);
    const surelyText = new Set<number>();
    for (const part of this.#distinct) {
      const { columns, findings } = survey.kindAt(part);
      for (const [place, column] of columns.entries()) {
        const { evidence } = findings[place];
        shared[column] = addEvidence(shared[column], settle(evidence, this.#conventionsAt(part, place)));
        if (isSurelyText(evidence)) surelyText.add(column);
      }
    }
    this.columns = names.map((name, column) => {
      const type = given[column] ?? inferType(shared[column]);
      if (given[column]) return { name, type, isGiven: true, shared: undefined };
      // Text holds whatever comes later, which is the safe choice where there is no second reading.
      const isText = isRepeatable ? surelyText.has(column) : type === TEXT || type.kind === "null";
      return {
        name,
        type: isText ? TEXT : type,
        isGiven: false,
        shared: isText ? undefined : shared[column],
      };
    });
  }

  /** -1 where the part lacks the column. */
  placeOf(part: number, column: number): number {
    return this.#survey.kindAt(part).places.get(column) ?? -1;
  }

  basisAt(part: number, place: number, shared = NO_EVIDENCE): Basis {
    return {
      evidence: this.#survey.kindAt(part).findings[place]?.evidence ?? NO_EVIDENCE,
      conventions: this.#conventionsAt(part, place),
      shared,
    };
  }

  /** @param isFinal all the signs have been seen */
  columnIn(part: number, column: number, isFinal: boolean): CsvColumn {
    const { name, type, isGiven, shared } = this.columns[column];
    const basis = this.basisAt(part, this.placeOf(part, column), shared);
    const style = (isGiven ? givenStyle : inferredStyle)(type, basis.evidence, basis.conventions);
    const awaitsSigns = isGiven && !isFinal && this.#needs(part, column) !== 0;
    return { name, type, style, basis: shared && basis, awaitsSigns };
  }

  /** Where the samples settle how a given type is spelled, a value in any other style is a bad one. */
  withSettledChecks(): Survey {
    const survey = this.#survey.copy();
    survey.changeKinds((part, index) => {
      const checks = part.dialect.checks?.map((check) => {
        const { style, awaitsSigns } = this.columnIn(index, part.columns[check.place], false);
        const hasValues = part.findings[check.place].evidence[GENERAL_FLAGS] & SEEN_VALUE;
        return hasValues && !awaitsSigns ? { ...check, styles: [style] } : check;
      });
      return { ...part, dialect: { ...part.dialect, checks } };
    });
    return survey;
  }

  /** For each part, what is to be watched in it while these columns are read; `undefined` if they need no signs. */
  watchesFor(columns: readonly number[]): LazyList<Watch> | undefined {
    let [needed, assumed] = [0, 0];
    let isPlain = !this.#distinct.some((part) => this.#conventionsAt(part, 0).signs & SHOWS_COMMA);
    for (const part of this.#distinct) {
      const { dialect } = this.#survey.kindAt(part);
      for (const column of columns) {
        const needs = this.#needs(part, column);
        if (needs === 0) continue;
        const reading = this.columnIn(part, column, true);
        needed |= needs;
        assumed |= signsOfReading(reading);
        const { evidence, conventions } = this.basisAt(part, this.placeOf(part, column));
        // Beside any delimiter but a comma, a later 7 or 1.200 can make 1.234 ambiguous.
        const staysPlain =
          dialect.delimiter === "," ||
          (dialect.delimiter !== ";" && neededSigns(evidence, conventions) === 0);
        isPlain &&= isNumeric(reading.type) && reading.style === 0 && staysPlain;
      }
    }
    if (needed === 0) return undefined;
    return this.#survey.parts.map(({ dialect: { delimiter, quote }, dateStyles, findings }) => ({
      watched: findings
        .map(({ evidence }, place) => ({ place, evidence, dateStyle: dateStyles[place] }))
        .filter(({ evidence }) => !isSurelyText(evidence)),
      needed,
      assumed,
      onlyWith: isPlain ? (delimiter === "," && quote) || "," : undefined,
    }));
  }

  dependsOnOtherFiles(column: number): boolean {
    const { type, shared } = this.columns[column];
    if (!shared && !isMoment(type) && !isNumeric(type)) return false;
    return this.#distinct.some((part) => {
      const { evidence, conventions } = this.basisAt(part, this.placeOf(part, column));
      return wouldBorrow(evidence, conventions);
    });
  }

  async whyText(column: number): Promise<string | undefined> {
    const { name, type, isGiven } = this.columns[column];
    if (isGiven || type !== TEXT) return undefined;
    const { parts } = this.#survey;
    const bases = parts.map((_, part) => this.basisAt(part, this.placeOf(part, column)));
    const isSure = bases.some(({ evidence }) => isSurelyText(evidence));
    let shared = NO_EVIDENCE;
    for (const [index, part] of parts.entries()) {
      const { evidence, conventions } = bases.at(index);
      const basis = { evidence: NO_EVIDENCE, conventions, shared };
      const place = this.placeOf(index, column);
      shared = addEvidence(shared, settle(evidence, conventions));
      if (place < 0 || (isSure ? !isSurelyText(evidence) : inferType(shared) !== TEXT)) continue;
      const [early] = inSample(await part.head(), part, [place], (all) => inferFrom(all, [basis])).findings;
      const culprit = [early, part.findings[place]].find(
        (found) => found.culprit?.isSure === isSure,
      )?.culprit;
      if (culprit) return describeCulprit(name, part.input.label, culprit);
    }
    return undefined;
  }

  #conventionsAt(part: number, place: number): Conventions {
    const { dialect, dateStyles, signs } = this.#survey.kindAt(part);
    return {
      delimiter: dialect.delimiter,
      dateStyle: dateStyles[place],
      mark: this.#mark,
      signs: signsOfFile(signs, dialect.delimiter, this.#lentSigns),
    };
  }

  /** The signs of other columns that one part's column is read by. */
  #needs(part: number, column: number): number {
    const { type, isGiven, shared } = this.columns[column];
    const place = this.placeOf(part, column);
    if (place < 0 || !(isGiven || shared)) return 0;
    const { evidence, conventions } = this.basisAt(part, place);
    const hasCommas = conventions.delimiter === ",";
    // The scan takes 1.250 for a usual fraction, so it would not tell if one came later.
    const mayHide =
      (type.kind === "float" || type.kind === "decimal") &&
      !hasCommas &&
      this.#mark === undefined &&
      !(signsOf(evidence) & MARK_SIGNS);
    const needs = neededSigns(evidence, conventions) | (mayHide ? MARK_SIGNS : 0);
    if (!isGiven) return needs;
    // A given type spares the query a first pass, unless the sample of its own file shows nothing.
    const wanted = isMoment(type) ? ORDER_SIGNS : isNumeric(type) && !hasCommas ? MARK_SIGNS : 0;
    return this.#survey.kindAt(part).signs & wanted ? 0 : needs & wanted;
  }
}
