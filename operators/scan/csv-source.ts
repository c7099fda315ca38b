import { typeName } from "../../columns/type-names.ts";
import { suggestName } from "../../errors/nearest-name.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { canConvertTo } from "../../formats/csv/convert.ts";
import {
  AS_TEXT,
  type Evidence,
  givenReading,
  inferReading,
  isSurelyText,
} from "../../formats/csv/evidence.ts";
import { fieldScratchBytes, rowsInScratch } from "../../formats/csv/fields.ts";
import { type CsvColumn, inferCsvJob, parseCsvJob } from "../../formats/csv/jobs.ts";
import type { CsvSettings } from "../../formats/csv/settings.ts";
import { MiB } from "../../memory/sizes.ts";
import { csvParser } from "./csv/parser.ts";
import { addToColumn, type Survey, surveyInputs } from "./csv/survey.ts";
import {
  type GivenTypes,
  labelOf,
  type Scan,
  type ScanRequest,
  type SourceMemo,
  type SourceOpener,
} from "./source.ts";
import { openTextInputs, type TextInput, type TextOrigin } from "./text/inputs.ts";
import { textScan } from "./text/text-scan.ts";

/** A row that is longer than a chunk has no more fields than any other. */
const MOST_TABLE_BYTES = 2 * MiB;

function checkTypes(types: GivenTypes, names: readonly string[], label: string): void {
  for (const [name, type] of types) {
    if (!names.includes(name)) {
      throw new SpillwayError(
        "INVALID_QUERY",
        `The schema names "${name}", but ${label} has no such column.${suggestName(name, names)}`,
      );
    }
    if (!canConvertTo(type)) {
      throw new SpillwayError(
        "INVALID_QUERY",
        `Column "${name}" of ${label} cannot be read as ${typeName(type)}. Read it as "string".`,
      );
    }
  }
}

function columnsOf({ evidence, conventions }: Survey, types: GivenTypes, isRepeatable: boolean): CsvColumn[] {
  return [...evidence].map(([name, found]) => {
    const given = types.get(name);
    if (given) return { name, ...givenReading(given, found, conventions), evidence: undefined };
    const reading = inferReading(found, conventions);
    // Text holds whatever comes later, which is the safe choice where there is no second reading.
    const isText = isRepeatable ? isSurelyText(found) : reading === AS_TEXT || reading.type.kind === "null";
    return isText ? { name, ...AS_TEXT, evidence: undefined } : { name, ...reading, evidence: found };
  });
}

function scanOf(
  inputs: readonly TextInput[],
  survey: Survey,
  columns: readonly CsvColumn[],
  { rowLimit }: ScanRequest,
  memo: SourceMemo,
): Scan {
  const { parts, evidence, conventions } = survey;
  const [{ isRepeatable }] = inputs;
  const inDoubt = columns.filter((column) => column.evidence);
  const fieldCount = parts.reduce((most, { dialect }) => Math.max(most, dialect.fieldCount), 0);
  return textScan({
    inputs,
    schema: columns.map(({ name, type }) => ({ name, type })),
    rowLimit,
    wantedFraction: columns.length / Math.max(evidence.size, 1),
    isTentative: isRepeatable && inDoubt.length > 0,
    scratchBytes: (textBytes) =>
      fieldScratchBytes(fieldCount, columns.length, Math.min(textBytes, MOST_TABLE_BYTES)),
    maxRows: (scratchBytes) => rowsInScratch(fieldCount, columns.length, scratchBytes),
    parsers: (scope) =>
      parts.map((part) =>
        csvParser(part, columns, conventions, (chunk) =>
          scope.run(parseCsvJob, { ...chunk, columns, isRepeatable }),
        ),
      ),
    async inferAgain(scope, pass) {
      const parsers = parts.map((part) =>
        csvParser(part, inDoubt, conventions, (chunk) => scope.run(inferCsvJob, chunk)),
      );
      for await (const found of pass(parsers)) {
        for (const [index, { name }] of inDoubt.entries()) addToColumn(evidence, name, found.evidence[index]);
      }
      memo.learned = evidence;
      memo.isConfirmed = true;
    },
  });
}

/** Delimited text. Several files are matched by column name, and share one inference. */
export function csvSource(origin: TextOrigin, types: GivenTypes, settings: CsvSettings): SourceOpener {
  return {
    label: "paths" in origin ? origin.paths[0] : "delimited text",
    async open(scope, memo) {
      const inputs = await openTextInputs(scope, origin, settings.encoding);
      const survey = await surveyInputs(inputs, settings, [...types.keys()]);
      for (const [name, learned] of (memo.learned as Map<string, Evidence> | undefined) ?? []) {
        addToColumn(survey.evidence, name, learned);
      }
      checkTypes(types, [...survey.evidence.keys()], labelOf(inputs));
      const columns = columnsOf(survey, types, inputs[0].isRepeatable);
      return {
        columns: columns.map(({ name, type }) => ({ name, type })),
        scan: async (request) =>
          scanOf(
            inputs,
            survey,
            request.columns.map((index) => columns[index]),
            request,
            memo,
          ),
      };
    },
  };
}
