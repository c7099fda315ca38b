import { isUtf8 } from "node:buffer";
import type { DataType } from "../../columns/types.ts";
import {
  DECIMAL_COMMA,
  GROUPED,
  LAST_STRUCK,
  RAGGED,
  SPLIT,
  STRUCK,
  WORK_FAULT,
  WORK_SIZE,
  WORK_STOP,
} from "../../kernels/layout/csv.ts";
import { DAY_FIRST, FAR_YEARS, MONTH_FIRST } from "../../kernels/layout/text.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { splitExtent } from "../../memory/free-list.ts";
import { KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { TextChunk } from "../text/chunk.ts";
import { UNDECODABLE_REASON } from "../text/decode.ts";
import type { Sieve } from "../text/sieve.ts";
import { convertColumn } from "./convert.ts";
import { isMoment, isNumeric } from "./evidence.ts";
import { allFields, type Fields } from "./fields.ts";
import { raggedReason } from "./malformed.ts";
import { describeMisfit } from "./misfits.ts";
import type { Dialect, TypeCheck } from "./settings.ts";
import { rulesOf } from "./settings.ts";

/** Values are tried this many at a time, in this much of the scratch. */
const TRIED_ROWS = 256;
export const TRIAL_BYTES = 12 * KiB;

const [LINE_FEED, RETURN] = Buffer.from("\n\r");

/** The styles that a given type may be spelled in, as far as the options leave that open. */
export function possibleStyles(
  type: DataType,
  dateStyle: number | undefined,
  mark: string | undefined,
): number[] {
  if (isMoment(type))
    return dateStyle === undefined ? [DAY_FIRST | FAR_YEARS, MONTH_FIRST | FAR_YEARS] : [dateStyle];
  if (!isNumeric(type)) return [0];
  return [...(mark === "," ? [] : [0, GROUPED]), ...(mark === "." ? [] : [DECIMAL_COMMA | GROUPED])];
}

/** Takes converted values, and keeps none. */
class Trial extends Arena {
  setColumn(): void {}
}

/** The rows whose value fits the type in none of the styles. Each is the first of `fields` when it is given. */
export function* misfitRows(
  fields: Fields,
  column: number,
  { type, styles }: TypeCheck,
  room: Extent,
): Generator<number> {
  const { rows } = fields;
  for (let row = 0; row < rows; ) {
    fields.narrow(row, Math.min(rows - row, TRIED_ROWS));
    let count = 0;
    for (const style of styles) count ||= convertColumn(fields, column, { type, style }, new Trial(room));
    if (count === 0) yield row;
    row += count || 1;
  }
  fields.narrow(0, rows);
}

/** Strikes out the rows that do not decode, do not split, or do not fit the given types, whichever columns are wanted. */
export function siftCsv(machine: Machine, chunk: TextChunk, dialect: Dialect, sieve: Sieve): void {
  const { kernels } = machine;
  const { address, size } = chunk.text;
  const { fieldCount, keepEmptyRows, spareFields, comment, checks = [] } = dialect;
  const { text } = sieve;
  const rules = rulesOf(dialect);
  const endOf = (start: number): number =>
    start + kernels.measureCsvRow(address + start, size - start, ...rules);
  const strike = (start: number, why: () => string): void => {
    const end = endOf(start);
    sieve.strike(start, end, STRUCK, why);
    text[end - 1] = LAST_STRUCK;
  };

  for (let start = isUtf8(text) ? size : 0; start < size; ) {
    const row = text.subarray(start, endOf(start));
    if (!isUtf8(row) && (comment === undefined || row.indexOf(comment) !== 0))
      strike(start, () => UNDECODABLE_REASON);
    start += row.length + 1;
  }

  const arena = new Arena(chunk.scratch);
  const [work, noTables] = [arena.take(WORK_SIZE), arena.take(fieldCount * Uint32Array.BYTES_PER_ELEMENT)];
  kernels.fillBytes(noTables, 0, fieldCount * Uint32Array.BYTES_PER_ELEMENT);
  for (let start = 0; ; ) {
    const status = kernels.splitCsvRows(
      work,
      address + start,
      size - start,
      ...rules,
      keepEmptyRows,
      spareFields,
      noTables,
      size,
    );
    if (status === SPLIT) break;
    start = machine.getU32(work + WORK_STOP) - address;
    strike(start, () => {
      if (status === RAGGED) return raggedReason(machine.getU32(work + WORK_FAULT), fieldCount);
      // Which of the two it is may depend on where the chunk ends.
      return "a quote is not closed, or text follows its closing quote";
    });
  }

  if (checks.length === 0) return;
  const [room, scratch] = splitExtent(chunk.scratch, TRIAL_BYTES);
  // The first field shows where its row begins.
  const places = [...new Set([0, ...checks.map(({ place }) => place)])];
  for (const fields of allFields(machine, { ...chunk, scratch, maxRows: Infinity }, dialect, places)) {
    const struck = new Set<number>();
    for (const check of checks) {
      const column = places.indexOf(check.place);
      for (const row of misfitRows(fields, column, check, room)) {
        if (struck.has(row)) continue;
        struck.add(row);
        let start = fields.addressOf(0, 0) - address;
        while (start > 0 && text[start - 1] !== LINE_FEED && text[start - 1] !== RETURN) start--;
        strike(start, () => describeMisfit(fields.textAt(column, 0), check));
      }
    }
  }
}
