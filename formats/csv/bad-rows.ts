// Finds the bad rows of CSV, in a chunk or in a sample. Every given type is checked, so no projection changes the
// rows. Only the text decides whether a quote is a stray, never where a chunk ends.

import { isUtf8 } from "node:buffer";
import type { DataType } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import {
  DAY_FIRST,
  DECIMAL_COMMA,
  FAR_YEARS,
  GROUPED,
  LAST_STRUCK,
  MONTH_FIRST,
  RAGGED,
  SPLIT,
  STRUCK,
  WORK_FAULT,
  WORK_SIZE,
  WORK_STOP,
} from "../../kernels/layout/text.ts";
import { type Extent, splitExtent } from "../../memory/free-list.ts";
import { Arena, KiB, MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { withPlanningMemory } from "../../runtime/machine.ts";
import { BadRowFilter } from "../text/bad-rows.ts";
import { isLineEnd, TEXT_SLACK, type TextChunk } from "../text/chunk.ts";
import { UNDECODABLE_REASON } from "../text/decode.ts";
import { convertColumn } from "./convert.ts";
import { isMoment, isNumeric } from "./evidence.ts";
import { allFields, type Fields, raggedReason } from "./fields.ts";
import { type CsvHead, type Layout, lineInHead } from "./layout.ts";
import { describeMisfit } from "./misfits.ts";
import { type CsvDialect, rulesOf, type TypeCheck } from "./settings.ts";

/** Values are tried this many at a time, in this much of the scratch. */
const TRIED_ROWS = 256;
export const TRIAL_BYTES = 12 * KiB;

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
function* misfitRows(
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
export function filterCsvRows(
  machine: Machine,
  chunk: TextChunk,
  dialect: CsvDialect,
  filter: BadRowFilter,
): void {
  const { kernels } = machine;
  const { address, size } = chunk.text;
  const { fieldCount, keepEmptyRows, spareFields, comment, checks = [] } = dialect;
  const { text } = filter;
  const rules = rulesOf(dialect);
  const endOf = (start: number): number =>
    start + kernels.measureCsvRow(address + start, size - start, ...rules);
  const strike = (start: number, why: () => string): void => {
    const end = endOf(start);
    filter.strike(start, end, STRUCK, why);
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
        while (start > 0 && !isLineEnd(text[start - 1])) start--;
        strike(start, () => describeMisfit(fields.textAt(column, 0), check));
      }
    }
  }
}

const MOST_TEXT_BYTES = MiB;
const SCRATCH_BYTES = MiB / 4;

/** Gives `look` some columns of a head's rows, up to the first that is malformed unless bad rows are skipped. */
export function inSample<Result>(
  head: CsvHead,
  layout: Layout,
  places: readonly number[],
  look: (all: Iterable<Fields>, room: Extent) => Result,
): Result {
  return withPlanningMemory((machine, arena) => {
    const room = { address: arena.take(TRIAL_BYTES), size: TRIAL_BYTES };
    return look(fieldsOfHead(machine, arena, head, layout, places), room);
  });
}

function* fieldsOfHead(
  machine: Machine,
  arena: Arena,
  head: CsvHead,
  { dialect, skippedBytes }: Layout,
  places: readonly number[],
): Iterable<Fields> {
  const { label, text, isWhole } = head;
  const rows = text.subarray(skippedBytes, skippedBytes + MOST_TEXT_BYTES);
  const scratch = { address: arena.take(SCRATCH_BYTES), size: SCRATCH_BYTES };
  const address = arena.take(rows.length + TEXT_SLACK);
  machine.bytes(address, rows.length).set(rows);
  const isAll = isWhole && skippedBytes + rows.length === text.length;
  const size = isAll
    ? rows.length
    : machine.kernels.findCsvRowsEnd(address, rows.length, ...rulesOf(dialect));
  const line = lineInHead(head, skippedBytes);
  const chunk = { label, text: { address, size }, line, scratch, output: scratch, maxRows: Infinity };
  if (dialect.checks) filterCsvRows(machine, chunk, dialect, new BadRowFilter(machine, chunk.text, false));
  try {
    yield* allFields(machine, chunk, dialect, places);
  } catch (thrown) {
    // The row is an error only to a scan that gets to it.
    if (!(thrown instanceof SpillwayError)) throw thrown;
  }
}

/** Keeps the styles that most of a head's values fit, so that a few bad ones do not decide how the rest are spelled. */
export function withLikeliestStyles(
  head: CsvHead,
  layout: Layout,
  checks: readonly TypeCheck[],
): TypeCheck[] {
  const misfits = checks.map(({ styles }) => styles.map(() => 0));
  inSample(
    head,
    layout,
    checks.map(({ place }) => place),
    (all, room) => {
      for (const fields of all) {
        for (const [column, check] of checks.entries()) {
          for (const [at, style] of check.styles.entries())
            misfits[column][at] += [
              ...misfitRows(fields, column, { ...check, styles: [style] }, room),
            ].length;
        }
      }
    },
  );
  return checks.map((check, column) => ({
    ...check,
    styles: check.styles.filter((_, at) => misfits[column][at] === Math.min(...misfits[column])),
  }));
}
