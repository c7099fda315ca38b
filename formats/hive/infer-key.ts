// Types the values of a partition key. They are put through the CSV reader's kernels as one column, so that one rule
// types both.

import { BatchBuilder, readColumn } from "../../columns/batch.ts";
import { storageOf, widthOf } from "../../columns/types.ts";
import { KiB } from "../../memory/sizes.ts";
import { withPlanningMemory } from "../../runtime/machine.ts";
import { convertColumn } from "../csv/convert.ts";
import type { Evidence } from "../csv/evidence.ts";
import { type CellFormat, NO_EVIDENCE, readingOf, signsOf } from "../csv/evidence.ts";
import { allFields, type Fields } from "../csv/fields.ts";
import type { CsvDialect } from "../csv/settings.ts";
import { TEXT_SLACK } from "../text/chunk.ts";

const DIALECT: CsvDialect = {
  delimiter: ",",
  quote: '"',
  escape: '"',
  comment: undefined,
  keepEmptyRows: true,
  nullValues: [],
  escapeFormulas: false,
  fieldCount: 1,
  spareFields: 0,
  isSpaced: false,
  mayNeverQuote: false,
  padRows: false,
  checks: undefined,
};
/** So many folders' names fit the memory for planning, at any length. */
const VALUES_AT_ONCE = 512;
const WORK_BYTES = 64 * KiB;

/** An array, or a list that makes its strings on demand. */
interface Texts {
  readonly length: number;
  slice(start: number, end: number): readonly string[];
}

function forEachPiece(texts: Texts, look: (fields: Fields, output: BatchBuilder) => void): void {
  for (let start = 0; start < texts.length; start += VALUES_AT_ONCE) {
    const lines = texts
      .slice(start, start + VALUES_AT_ONCE)
      .map((text) => `"${text.replaceAll('"', '""')}"\n`);
    const bytes = Buffer.from(lines.join(""));
    withPlanningMemory((machine, arena) => {
      const [scratch, output] = [0, 1].map(() => ({ address: arena.take(WORK_BYTES), size: WORK_BYTES }));
      const text = { address: arena.take(bytes.length + TEXT_SLACK), size: bytes.length };
      machine.bytes(text.address, text.size).set(bytes);
      const chunk = { label: "a folder's name", text, line: 1, scratch, output, maxRows: Infinity };
      for (const fields of allFields(machine, chunk, DIALECT, [0]))
        look(fields, new BatchBuilder(machine, output, 1));
    });
  }
}

export function evidenceOf(texts: Texts, dateStyle: number | undefined): Evidence {
  let evidence = NO_EVIDENCE;
  forEachPiece(texts, (fields) => {
    evidence = fields.observe(0, evidence, dateStyle);
  });
  return evidence;
}

export function allFit(texts: Texts, reading: CellFormat): boolean {
  let fits = true;
  forEachPiece(texts, (fields, batch) => {
    fits &&= convertColumn(fields, 0, reading, batch) === fields.rows;
  });
  return fits;
}

export function inferKey(texts: Texts, dateStyle?: number): CellFormat {
  const evidence = evidenceOf(texts, dateStyle);
  const { delimiter } = DIALECT;
  const signs = signsOf(evidence);
  const conventions = { delimiter, dateStyle, mark: undefined, signs };
  return readingOf({ evidence, conventions, shared: NO_EVIDENCE }, evidence);
}

/** The values as a column stores them, by a reading that was inferred from them and is not text. */
export function convertKey(texts: Texts, reading: CellFormat): (Uint8Array | null)[] {
  const width = widthOf(storageOf(reading));
  const converted: (Uint8Array | null)[] = [];
  forEachPiece(texts, (fields, batch) => {
    const { machine, rows } = fields;
    convertColumn(fields, 0, reading, batch);
    const { validity, values } = readColumn(machine, batch.batch, 0);
    for (let row = 0; row < rows; row++) {
      const isNull =
        validity !== 0 && ((machine.view.getUint8(validity + (row >>> 3)) >> (row & 7)) & 1) === 0;
      converted.push(isNull ? null : Uint8Array.from(machine.bytes(values + row * width, width)));
    }
  });
  return converted;
}
