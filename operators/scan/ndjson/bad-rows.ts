// Says what is wrong with a row of JSON, and strikes out such rows where they are skipped.

import { isUtf8 } from "node:buffer";
import { batchBytesFor } from "../../../columns/batch.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import { nodesOf } from "../../../columns/type-tree.ts";
import { type DataType, MAX_VALUE_BYTES, rootOf, type Schema } from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { ShapeReader } from "../../../formats/json/infer.ts";
import { type JsonPlan, jsonScratch, parseJsonJob, planOf } from "../../../formats/json/parse-job.ts";
import { excerpt, syntaxProblem, TOO_DEEP_PROBLEM } from "../../../formats/json/problems.ts";
import { RowShape, typeOfJsonNumbers, typeOfShape } from "../../../formats/json/shape.ts";
import { BadRowFilter, SKIP_REMEDY } from "../../../formats/text/bad-rows.ts";
import { isLineEnd, type ScannedChunk, TEXT_SLACK } from "../../../formats/text/chunk.ts";
import { UNDECODABLE_REASON } from "../../../formats/text/decode.ts";
import {
  BAD_SYNTAX,
  HALF_PAIR,
  JSON_ARRAY,
  JSON_LINES,
  JSON_OBJECTS,
  NO_ROOM,
  REPEATED_KEY,
  TOO_DEEP,
} from "../../../kernels/layout/text.ts";
import { splitExtent } from "../../../memory/free-list.ts";
import { KiB, MiB, pieceSize } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { PLANNING_BYTES, withPlanningMemory } from "../../../runtime/machine.ts";
import { schemaEntry } from "../inferred-columns.ts";
import type { GivenTypes } from "../source.ts";

/** A fault, in the row that has it. */
interface RowFault {
  /** As for `syntaxProblem`. */
  readonly row: Buffer;
  readonly layout: number;
  readonly code: number;
  readonly at: number;
  readonly column: string | undefined;
  /** What a value does not fit. */
  readonly type: DataType | undefined;
}

/** For a key that has no column or field, or a value that does not fit its type. */
function misfitProblem(
  { row, at, type, column }: RowFault,
  sample: RowShape,
  given: ReadonlySet<string>,
): string {
  const shown = excerpt(row, at);
  const place = column === undefined ? "the object" : `column ${JSON.stringify(column)}`;
  const cause = `${place} has ${type ? `${shown}, which does not fit ${exactTypeName(type)}` : `the new key ${shown}`}.`;
  if (column !== undefined && given.has(column))
    return `${cause} Change the column's type in schema. ${SKIP_REMEDY}`;

  const wider = new RowShape();
  wider.merge(sample);
  const source = { label: "", line: 1, position: 0, isFirst: false, isLast: false, given, maxRows: 1 };
  new ShapeReader(row.subarray(row.indexOf("{")), { ...source, layout: JSON_OBJECTS }, wider).read();
  const name =
    column ?? [...wider.columns].find(([key, { kinds }]) => kinds !== 0 && !sample.columns.has(key))?.[0];
  if (name === undefined) return cause;
  const entry = schemaEntry(name, typeOfShape(wider.columns.get(name), typeOfJsonNumbers));
  return `${cause} The types were inferred from the first lines. Pass ${entry}.`;
}

export function problemOf(fault: RowFault, sample: RowShape, given: ReadonlySet<string>): string {
  const { row, at, layout } = fault;
  switch (fault.code) {
    case BAD_SYNTAX:
      return syntaxProblem(row, at, layout);
    case TOO_DEEP:
      return TOO_DEEP_PROBLEM;
    case REPEATED_KEY:
      return `an object has the key ${excerpt(row, at)} twice, and one value would be lost. Remove or rename one.`;
    case HALF_PAIR:
      return `${row.toString("latin1", at, at + "\\uD800".length)} is half of a surrogate pair, and so is not text. Mend it.`;
    case NO_ROOM:
      return `the row's values take more than ${formatBytes(MAX_VALUE_BYTES)}, which is the most that a row may.`;
    default:
      return misfitProblem(fault, sample, given);
  }
}

const [SPACE, QUOTE, BACKSLASH, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] =
  Buffer.from(' "\\,{}[]');
/** Values are tried this many rows at a time, in this much room. A row that needs more is left to the scan. */
const TRIED_ROWS = 256;
const TRIAL_BYTES = 64 * KiB;
const ROWS_AFTER_FAULT = 16;
const MOST_HEAD_BYTES = MiB;
const ESCAPES = /\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f])|.)/gi;

/** What every row is held to, whichever columns are wanted. */
export interface RowCheck {
  readonly schema: Schema;
  readonly plan: JsonPlan;
  readonly roomBytes: number;
  readonly scratchBytes: number;
}

export function rowCheckOf(types: GivenTypes): RowCheck {
  // Any value can be read as text.
  const schema = [...types]
    .map(([name, type]) => ({ name, type }))
    .filter(({ type }) => type.kind !== "string");
  const request = { schema, given: new Set(types.keys()), passedOver: [] };
  const plan = planOf(
    { ...request, wantsAllColumns: false, mayReadAgain: false, mindsCase: false },
    (name) => name,
  );
  const roomBytes = pieceSize(TRIAL_BYTES + batchBytesFor(plan.storages, 1));
  return {
    schema,
    plan,
    roomBytes,
    scratchBytes: roomBytes + jsonScratch(plan).scratchBytes(TRIAL_BYTES / 4),
  };
}

/** Why valid JSON may yet not be text. */
function whyNotText(rows: Buffer): string | undefined {
  if (!isUtf8(rows)) return UNDECODABLE_REASON;
  if (!rows.includes("\\ud") && !rows.includes("\\uD")) return undefined;
  const hasHalf = [...rows.toString("latin1").matchAll(ESCAPES)].some(([, half]) => half);
  return hasHalf ? "a string has half of a surrogate pair" : undefined;
}

function skipBlanks(text: Buffer, start: number): number {
  let at = start;
  while (text[at] <= SPACE) at++;
  return at;
}

/** The end of the value that begins here, by its quotes and brackets alone. */
function valueEnd(text: Buffer, start: number): number {
  let [depth, isQuoted] = [0, false];
  for (let at = start; at < text.length; at++) {
    const byte = text[at];
    if (byte === QUOTE) isQuoted = !isQuoted;
    else if (isQuoted) at += Number(byte === BACKSLASH);
    else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) depth++;
    else if (depth === 0 && (byte <= SPACE || byte === COMMA || byte === CLOSE_BRACKET)) return at;
    else if ((byte === CLOSE_BRACE || byte === CLOSE_BRACKET) && --depth === 0) return at + 1;
  }
  return Infinity;
}

/** Only braces tell where a chunk may end, so an element that has some within it may be cut in two. */
function isPlainValue(value: Buffer): boolean {
  try {
    return typeof JSON.parse(value.toString()) === "string" || !value.includes(OPEN_BRACE);
  } catch {
    return false;
  }
}

/**
 * Blanks the rows that are not JSON, not text, or do not fit the given types. Where a row is not a line, nothing tells
 * where one with broken syntax ends, so that is left for the scan to refuse.
 */
export function filterJsonRows(
  machine: Machine,
  whole: ScannedChunk,
  layout: number,
  check: RowCheck,
  filter: BadRowFilter,
): ScannedChunk {
  const { plan, schema, roomBytes } = check;
  const { text } = filter;
  const [output, scratch] = splitExtent(whole.scratch, roomBytes);
  const mostRows = Math.min(TRIED_ROWS, jsonScratch(plan).maxRows(scratch.size));
  const isAllText = whyNotText(text) === undefined;
  let [at, goodEnd, maxRows, { isFirst }] = [0, 0, 1, whole];
  while (at < text.length) {
    const [, rest] = splitExtent(whole.text, at);
    const chunk = { ...whole, text: rest, scratch, output, maxRows, isFirst: whole.isFirst && at === 0 };
    const { rows, bytes, fault, neededBytes } = parseJsonJob.run(machine, { plan, layout, chunk });
    const problem = isAllText ? undefined : whyNotText(text.subarray(at, at + bytes));
    if (!fault && !neededBytes && !(problem && rows > 0)) {
      [at, goodEnd, maxRows] = [at + bytes, at + bytes, Math.min(2 * maxRows, mostRows)];
      continue;
    }
    // Few rows are looked at after a fault, since the next may be near.
    maxRows = rows > 1 ? 1 : Math.min(ROWS_AFTER_FAULT, mostRows);
    if (rows > 1) continue;

    const mark = skipBlanks(text, fault ? at + bytes : at);
    const start = layout === JSON_ARRAY ? skipBlanks(text, mark + 1) : mark;
    let end = layout === JSON_LINES ? start : valueEnd(text, start);
    while (layout === JSON_LINES && end < text.length && !isLineEnd(text[end])) end++;
    const row = text.subarray(start, end);
    const isMarked = layout !== JSON_ARRAY || text[mark] === (chunk.isFirst ? OPEN_BRACKET : COMMA);
    const isBroken = layout !== JSON_LINES && fault?.code === BAD_SYNTAX;
    if (end > text.length || !isMarked || (isBroken && !isPlainValue(row))) return { ...whole, isFirst };
    at = end;
    if (!fault && !whyNotText(row)) {
      goodEnd = end;
      continue;
    }
    filter.strike(start, end, SPACE, () => {
      if (isBroken) return "it is not an object";
      const reason = whyNotText(row);
      if (reason || !fault) return reason ?? "";
      const column = fault.column === undefined ? undefined : schema[fault.column].name;
      const type = fault.node === undefined ? undefined : nodesOf(rootOf(schema))[fault.node].type;
      const place = {
        row,
        layout,
        code: fault.code,
        at: fault.at - whole.text.address - start,
        column,
        type,
      };
      return problemOf(place, new RowShape(), new Set([column ?? ""])).split(
        /\. (?=Change the col|NDJSON has|Pass over|Remove or)/,
      )[0];
    });
    text[mark] = SPACE;
    isFirst &&= !chunk.isFirst;
  }
  // In an array, only the last chunk may end in blanks.
  return { ...whole, isFirst, text: whole.isLast ? whole.text : { ...whole.text, size: goodEnd } };
}

/** A head without its bad rows, which must not shape the columns. */
export function withoutBadRows(
  head: Buffer,
  layout: number,
  check: RowCheck,
  isWhole: boolean,
): { text: Buffer; isFirst: boolean } {
  const size = Math.min(head.length, MOST_HEAD_BYTES, PLANNING_BYTES - check.scratchBytes - TRIAL_BYTES);
  if (size <= 0) return { text: head, isFirst: true };
  const isLast = isWhole && size === head.length;
  const part = head.subarray(0, size);
  const rows = isLast || layout !== JSON_LINES ? part : part.subarray(0, part.findLastIndex(isLineEnd) + 1);
  return withPlanningMemory((machine, arena) => {
    const scratch = { address: arena.take(check.scratchBytes), size: check.scratchBytes };
    const text = { address: arena.take(size + TEXT_SLACK), size: rows.length };
    const filter = new BadRowFilter(machine, text, false);
    filter.text.set(rows);
    const chunk = {
      label: "",
      line: 1,
      position: 0,
      text,
      scratch,
      output: scratch,
      maxRows: Infinity,
      isFirst: true,
      isLast,
    };
    const { isFirst } = filterJsonRows(machine, chunk, layout, check, filter);
    return { text: Buffer.concat([filter.text, head.subarray(rows.length)]), isFirst };
  });
}
