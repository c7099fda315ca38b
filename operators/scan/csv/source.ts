// CSV as a source: the passes that parse it, that infer its types beyond the sample, and that check a row of totals.

import { byName } from "../../../columns/column-names.ts";
import { typeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { filterCsvRows, TRIAL_BYTES } from "../../../formats/csv/bad-rows.ts";
import { canConvertTo } from "../../../formats/csv/convert.ts";
import { isSurelyText, TEXT } from "../../../formats/csv/evidence.ts";
import { fieldScratchBytes, rowsInScratch, unclosedQuoteProblem } from "../../../formats/csv/fields.ts";
import {
  type CsvBatch,
  type CsvChunk,
  inferCsvJob,
  parseCsvJob,
  sumCsvJob,
} from "../../../formats/csv/jobs.ts";
import { addFinding, type ColumnFinding } from "../../../formats/csv/misfits.ts";
import { type CsvSettings, rulesOf } from "../../../formats/csv/settings.ts";
import { addSums, hasTotals, isRowCount, labelledRow, type Sums } from "../../../formats/csv/totals.ts";
import type { BadRowFilter } from "../../../formats/text/bad-rows.ts";
import { errorAtLine } from "../../../formats/text/bad-rows.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import type { LazyList } from "../../../io/compact-lists.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { PartCode } from "../../../runtime/task.ts";
import {
  type GivenTypes,
  labelOf,
  type ScanOperator,
  type ScanRequest,
  type SourceMemo,
  type SourceOpener,
} from "../source.ts";
import type { ChunkParser } from "../text/chunk-parser.ts";
import { openTextInputs, type TextInput, type TextOrigin } from "../text/inputs.ts";
import { textSource } from "../text/parse-task.ts";
import { type InferencePass, textScan } from "../text/text-scan.ts";
import { Inference } from "./inference.ts";
import type { PartKind } from "./survey.ts";
import { type CsvPart, type Survey, surveyInputs } from "./survey.ts";

const PLAIN_TOTAL = /^(?:grand )?totals?:?$/i;

function findRowsEnd({ kernels }: Machine, { address, size }: Extent, { dialect }: CsvChunk): number {
  return kernels.findCsvRowsEnd(address, size, ...rulesOf(dialect));
}

function filterRows(machine: Machine, { chunk, dialect }: CsvChunk, filter: BadRowFilter): undefined {
  if (dialect.checks) filterCsvRows(machine, chunk, dialect, filter);
}

export const csvSources = {
  parse: textSource(parseCsvJob, {
    findRowsEnd,
    filterRows,
    isNews: ({ mayEndInTotals, sums }) => mayEndInTotals === true || sums !== undefined,
  }),
  infer: textSource(inferCsvJob, {
    findRowsEnd,
    filterRows,
    isNews: ({ findings }, { bases }) =>
      findings.some(({ evidence }, at) => evidence.some((word, place) => word !== bases[at].evidence[place])),
  }),
  sum: textSource(sumCsvJob, { findRowsEnd, filterRows, isNews: () => true }),
};

/** Whether the text ends within quotes before a line ends outside them. */
async function endsInQuotes(texts: AsyncIterable<Buffer>, mark: string): Promise<boolean> {
  let isQuoted = false;
  for await (const text of texts) {
    for (let at = 0; at < text.length; ) {
      const quote = text.indexOf(mark, at);
      const run = text.subarray(at, quote < 0 ? text.length : quote);
      if (!isQuoted && (run.includes("\n") || run.includes("\r"))) return false;
      if (quote >= 0) isQuoted = !isQuoted;
      at += run.length + 1;
    }
  }
  return isQuoted;
}

/** Reads the fields at these places of one input with one of the sources above. */
function csvParser<Outcome extends ParsedChunk>(
  { input, dialect, skippedBytes, footer }: CsvPart,
  places: readonly number[],
  code: PartCode,
  reading: () => object = () => ({}),
): ChunkParser<Outcome> {
  return {
    input,
    skippedBytes,
    footer,
    code,
    prepare: () => ({ dialect, places, ...reading() }),
    async checkLongRow(texts, line) {
      if (dialect.quote !== "" && (await endsInQuotes(texts, dialect.quote)))
        throw errorAtLine(input.label, line, unclosedQuoteProblem(dialect));
    },
  };
}

/** Refuses a last row of totals, or a count of the rows. An input is read again only if that row has a label. */
function refusingFooter(part: CsvPart, parser: ChunkParser<CsvBatch>): ChunkParser<CsvBatch> {
  const { input, footer, names } = part;
  let mayEndInTotals = false;
  let sums: Sums | undefined;
  return {
    note(outcome) {
      // Of earlier chunks it hears only those that may. That can cost a needless pass, where the last has only notes.
      mayEndInTotals = outcome.mayEndInTotals ?? mayEndInTotals;
      sums = addSums(sums, outcome.sums);
    },
    async checkEnd(reread, hasSkipped) {
      if (mayEndInTotals) {
        mayEndInTotals = false;
        const note = (outcome: CsvBatch): void => {
          sums = addSums(sums, outcome.sums);
        };
        await reread({ ...csvParser(part, [...names.keys()], csvSources.sum), note });
      }
      const row = sums && labelledRow(sums);
      if (!sums || !row) return;
      const isCount = names.length === 1 && isRowCount(row.label);
      // With rows left out, the sums cannot be checked.
      const isSum = hasTotals(row) || (hasSkipped && PLAIN_TOTAL.test(row.label));
      if (!isCount && !isSum) return;
      const problem = isCount
        ? "counts the rows above"
        : `${hasTotals(row) ? "has" : "may have"} the sums of the rows above, which would count twice`;
      const remedy =
        footer.lines === 0
          ? `Pass { footerRows: ${sums.lastLine - row.line + 1} } to leave it out`
          : "Raise { footerRows } to leave it out too";
      throw errorAtLine(
        input.label,
        row.line,
        `the last row, ${JSON.stringify(row.label)}, ${problem}. ${remedy}, or pass { footerRows: 0 } to read it as data.`,
      );
    },
    ...parser,
  };
}

/** A row that is longer than a chunk has no more fields than any other. */
const MOST_TABLE_BYTES = 2 * MiB;

/** What earlier attempts at the query found beyond the samples. */
interface Learned {
  kindOf(label: string): PartKind | undefined;
  /** It is from all the columns, not only the wanted ones. */
  readonly hasAllSigns: boolean;
}

interface OpenCsv {
  readonly inputs: LazyList<TextInput>;
  readonly settings: CsvSettings;
  readonly survey: Survey;
  readonly memo: SourceMemo;
  /** By the survey's findings as they then are. */
  infer(): Inference;
}

export function checkNames(
  option: string,
  given: Iterable<string>,
  names: readonly string[],
  label: string,
): void {
  const keys = new Map([...given].map((name) => [name, name]));
  const matched = new Set(byName(keys, names));
  const unknown = [...keys.keys()].find((name) => !matched.has(name));
  if (unknown === undefined) return;
  throw new SpillwayError(
    "INVALID_QUERY",
    `The ${option} names "${unknown}", but ${label} has no such column.${suggestName(unknown, names)}`,
  );
}

export function givenTypes(
  types: GivenTypes,
  names: readonly string[],
  label: string,
): (DataType | undefined)[] {
  checkNames("schema", types.keys(), names, label);
  for (const [name, type] of types) {
    if (!canConvertTo(type)) {
      throw new SpillwayError(
        "INVALID_QUERY",
        `Column "${name}" of ${label} cannot be read as ${typeName(type)}. Read it as "string".`,
      );
    }
  }
  return byName(types, names);
}

function recall(survey: Survey, learned: Learned): void {
  for (const [index, part] of survey.parts.entries()) {
    const earlier = learned.kindOf(part.input.label);
    const byName = new Map(earlier?.names.map((name, place) => [name, earlier.findings[place]]));
    const findings = part.findings.map((own, place) => {
      const found = byName.get(part.names[place]);
      return found ? addFinding(own, found) : own;
    });
    survey.set(index, { ...part, findings });
  }
}

/** Adds all the requested rows to the survey's findings for these columns. */
async function inferColumns(
  pass: InferencePass,
  { survey, infer }: OpenCsv,
  columns: readonly number[],
): Promise<void> {
  const inference = infer();
  // A parser that is made again must have the same places, whatever has been found since.
  const parsers = survey.copy().parts.map((part, index) => {
    const { findings } = part;
    const places = columns
      .map((column) => inference.placeOf(index, column))
      .filter((place) => place >= 0 && !isSurelyText(findings[place].evidence));
    const parser = csvParser(part, places, csvSources.infer, () => {
      const now = survey.kindAt(index).findings;
      return {
        bases: places.map((place) => ({ ...inference.basisAt(index, place), evidence: now[place].evidence })),
      };
    });
    const note = (outcome: ParsedChunk & { findings: ColumnFinding[] }): void => {
      const sums = [...survey.kindAt(index).findings];
      for (const [at, place] of places.entries()) sums[place] = addFinding(sums[place], outcome.findings[at]);
      survey.set(index, { ...part, findings: sums });
    };
    return { note, learns: true, ...parser };
  });
  await pass(parsers);
}

function scanOf(csv: OpenCsv, inference: Inference, { columns, rowLimit }: ScanRequest): ScanOperator {
  const { inputs, settings, survey, memo } = csv;
  const { parts, names } = survey;
  const { isRepeatable } = inputs.at(0);
  const hadAllSigns = (memo.learned as Learned | undefined)?.hasAllSigns ?? false;
  const provisional = columns.filter((column) => inference.columns[column].shared);
  const watches = inference.watchesFor(columns);
  let fieldCount = 0;
  for (const part of survey.distinct())
    fieldCount = Math.max(fieldCount, survey.kindAt(part).dialect.fieldCount);
  const splitCount = watches || !isRepeatable ? names.length : columns.length;
  const trialBytes = settings.onBadRow === "error" ? 0 : TRIAL_BYTES;
  return textScan({
    inputs,
    settings,
    schema: columns.map((column) => inference.columns[column]).map(({ name, type }) => ({ name, type })),
    rowLimit,
    wantedFraction: columns.length / Math.max(names.length, 1),
    isProvisional: isRepeatable && (provisional.length > 0 || watches !== undefined),
    // A pass for signs or for totals splits every column.
    scratchBytes: (textBytes) =>
      fieldScratchBytes(fieldCount, names.length, Math.min(textBytes, MOST_TABLE_BYTES)) + trialBytes,
    maxRows: (scratchBytes) => rowsInScratch(fieldCount, splitCount, scratchBytes - trialBytes),
    parsers: () =>
      parts.map((part, index) => {
        const reading = {
          columns: columns.map((column) => inference.columnIn(index, column, hadAllSigns || !isRepeatable)),
          watch: watches?.at(index),
          isRepeatable,
          addsUp: !isRepeatable && settings.footerRows !== 0,
        };
        const places = columns.map((column) => inference.placeOf(index, column));
        const parser = csvParser<CsvBatch>(part, places, csvSources.parse, () => reading);
        return settings.footerRows === 0 ? parser : refusingFooter(part, parser);
      }),
    async inferAgain(pass) {
      if (!watches) await inferColumns(pass, csv, provisional);
      const needsSigns = watches !== undefined || csv.infer().watchesFor(columns) !== undefined;
      if (needsSigns) await inferColumns(pass, csv, [...names.keys()]);
      memo.learned = {
        kindOf: survey.kindsByLabel(),
        hasAllSigns: needsSigns || hadAllSigns,
      } satisfies Learned;
      memo.isConfirmed = true;
    },
  });
}

/** Delimited text. Several files are matched by column name and share their types, but each has its own conventions. */
export function csvSource(origin: TextOrigin, types: GivenTypes, settings: CsvSettings): SourceOpener {
  return {
    label: "paths" in origin ? origin.paths.at(0) : "delimited text",
    async open(scope, memo) {
      const inputs = await openTextInputs(scope, origin, settings.encoding);
      let survey = await surveyInputs(inputs, settings, types);
      const keys = "paths" in origin ? origin.keys : undefined;
      const dated = [...settings.dateStyles.keys()].filter((name) => !keys?.includes(name.toLowerCase()));
      checkNames("dateFormat", dated, survey.names, labelOf(inputs));
      const given = givenTypes(types, survey.names, labelOf(inputs)).map(
        (type) => type ?? (settings.isAllText ? TEXT : undefined),
      );
      const infer = (): Inference => new Inference(survey, settings, given, inputs.at(0).isRepeatable);
      // Before anything is recalled, so that every attempt skips the same rows.
      if (settings.onBadRow !== "error") survey = infer().withSettledChecks();
      if (memo.learned) recall(survey, memo.learned as Learned);
      const inference = infer();
      return {
        columns: inference.columns.map(({ name, type }) => ({ name, type })),
        scan: async (request) => scanOf({ inputs, settings, survey, memo, infer }, inference, request),
        dependsOnOtherFiles: (name) =>
          survey.names.includes(name) && inference.dependsOnOtherFiles(survey.names.indexOf(name)),
        whyText: (column) => inference.whyText(column),
      };
    },
  };
}
