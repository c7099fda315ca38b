// A result as a table on a terminal. It is a sink that formats only the rows that it shows.

import { type Batch, readColumn } from "../../columns/batch.ts";
import { withNulls } from "../../columns/to-rows.ts";
import { valueReader } from "../../columns/to-values.ts";
import { typeName } from "../../columns/type-names.ts";
import { type DataType, isNested, type Schema } from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { QueryRun } from "../execution/query-run.ts";
import { runInto } from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import { formatCount, printable, type Screen } from "./terminal.ts";
import { ELLIPSIS, fit, widestOf, widthOf } from "./width.ts";

// The text of a value.

const NULL_TEXT = "NULL";

/** The fewest digits that give the same bits, as in CSV. */
function floatText(value: number, bits: number): string {
  if (Object.is(value, -0)) return "-0.0";
  let shortest = value;
  for (let digits = 9; bits === 32 && digits > 0; digits--) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) shortest = rounded;
  }
  return String(shortest).replace(/^-?\d+$/, "$&.0");
}

function bytesText(bytes: Uint8Array, most: number): string {
  return Buffer.from(bytes.subarray(0, most))
    .toString("latin1")
    .replaceAll(
      /[^ -[\]-~]/g,
      (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0").toUpperCase()}`,
    );
}

function partText(value: unknown, type: DataType | undefined, most: number): string {
  if (value === null) return NULL_TEXT;
  const isText = typeof value === "string" && (type === undefined || type.kind === "string");
  return isText ? JSON.stringify(value.slice(0, most)) : valueText(value, type, most);
}

function nestedText(value: object, type: DataType | undefined, most: number): string {
  if (!Array.isArray(value)) {
    const types = new Map(type?.kind === "struct" ? type.members.map(({ name, type }) => [name, type]) : []);
    return `{${Object.entries(value)
      .map(([name, part]) => `${name}: ${partText(part, types.get(name), most)}`)
      .join(", ")}}`;
  }
  const items = value.slice(0, most);
  if (type?.kind !== "map")
    return `[${items.map((item) => partText(item, type?.kind === "list" ? type.item : undefined, most)).join(", ")}]`;
  const entries = items.map(
    (entry) => `${partText(entry.key, type.key, most)}: ${partText(entry.value, type.value, most)}`,
  );
  return `{${entries.join(", ")}}`;
}

/**
 * A value that is not null, as `rows()` gives it with bigints and with timestamps as strings.
 *
 * @param type unset inside a union or an interval
 * @param most only this many characters of the text need be right
 */
function valueText(value: unknown, type: DataType | undefined, most: number): string {
  if (type?.kind === "float") return floatText(value as number, type.bits);
  if (type?.kind === "timestamp" && type.timezone === undefined) return String(value).replace(/Z$/, "");
  if (value instanceof Uint8Array) return bytesText(value, most);
  if (typeof value === "object" && value !== null) return nestedText(value, type, most);
  // Without colour, nothing else would tell this string from a null.
  return value === NULL_TEXT ? `"${NULL_TEXT}"` : String(value);
}

// Collecting the rows that are shown.

/** Printable text, for the first columns only. */
type Cells = readonly (string | null)[];

/** As much of a result as a table can show. */
interface Preview {
  readonly schema: Schema;
  readonly first: Cells[];
  /** Those between these and the first are left out. */
  last: Cells[];
  rows: number;
}

interface Room {
  readonly maxRows: number;
  readonly width: number;
}

/** No column of a table takes less, with its rule. */
const LEAST_COLUMN_WIDTH = 7;
/** A character on the screen may be several in a string. */
const CHARACTERS_PER_COLUMN = 8;

function cellReader(schema: Schema, width: number): (machine: Machine, batch: Batch, row: number) => Cells {
  const most = width * CHARACTERS_PER_COLUMN;
  const fields = schema.slice(0, Math.ceil(width / LEAST_COLUMN_WIDTH) + 1);
  const readers = fields.map((field) => valueReader(field, { int64: "bigint", timestamp: "string" }));
  return (machine, { block }, row) =>
    readers.map((reader, column) => {
      const buffers = readColumn(machine, block.address, column);
      const value = withNulls(reader(machine, buffers, row, row + 1), machine, buffers.validity)(row);
      if (value === null) return null;
      const text = valueText(value, fields[column].type, most + 1);
      // A copy, since a slice would keep the whole of a huge value alive.
      return printable(text.length > most ? Buffer.from(text.slice(0, most)).toString() + ELLIPSIS : text);
    });
}

function addBatch(preview: Preview, maxRows: number, rows: number, read: (row: number) => Cells): void {
  const lastRows = Math.floor(maxRows / 2);
  let row = 0;
  while (row < rows && preview.first.length < maxRows - lastRows) preview.first.push(read(row++));
  for (row = Math.max(row, rows - lastRows); row < rows; row++) preview.last.push(read(row));
  preview.last = preview.last.slice(-lastRows);
  preview.rows += rows;
}

/** Runs the whole query, and keeps its first and last rows. */
export async function previewOf(run: QueryRun, room: Room): Promise<{ preview: Preview; stats: QueryStats }> {
  let preview: Preview = { schema: [], first: [], last: [], rows: 0 };
  const stats = await runInto(run, {
    isStream: false,
    sinkFor: async (schema) => ({
      name: "Table",
      minimumBytes: () => 0,
      async consume({ scope: { machine, signal } }, batches) {
        const read = cellReader(schema, room.width);
        preview = { schema, first: [], last: [], rows: 0 };
        for await (const batch of batches) {
          signal.throwIfAborted();
          addBatch(preview, room.maxRows, batch.rows, (row) => read(machine, batch, row));
          batch.block.release();
        }
      },
    }),
  });
  return { preview, stats };
}

// Laying them out.

interface Column {
  readonly name: string;
  readonly type: string;
  readonly side: "left" | "right";
  /** With this, nothing in it is cut. */
  readonly fullWidth: number;
  width: number;
}

const RULE = " │ ";
const CROSSING = "─┼─";
const NUMBERS: readonly DataType["kind"][] = ["int", "float", "decimal", "wideDecimal"];
/** Text and headings are cut down to this before a column is left out. */
const READABLE_WIDTH = 15;

/** Each starts as narrow as it may be. A number or a time is never cut, which would make it look like another. */
function columnsOf({ schema, first, last }: Preview): Column[] {
  const rows = [...first, ...last];
  return schema.slice(0, rows[0]?.length).map((field, index) => {
    const { kind } = field.type;
    const [name, type] = [field.name, typeName(field.type)].map(printable);
    const valuesWidth = widestOf(rows.map((cells) => cells[index] ?? NULL_TEXT));
    const fullWidth = Math.max(valuesWidth, widthOf(name), widthOf(type));
    const mayBeCut = kind === "string" || kind === "binary" || isNested(field.type);
    const width = Math.max(Math.min(fullWidth, READABLE_WIDTH), mayBeCut ? 0 : valuesWidth);
    return { name, type, side: NUMBERS.includes(kind) ? "right" : "left", fullWidth, width };
  });
}

/** The first columns, as many as fit, with what room is left shared among those that are cut. */
function layOut(preview: Preview, screenWidth: number): Column[] {
  const columns = columnsOf(preview).slice(0, screenWidth);
  const spare = (): number => {
    const mark = columns.length < preview.schema.length ? widthOf(` ${ELLIPSIS}`) : 0;
    return screenWidth - mark + RULE.length - total(columns, ({ width }) => width + RULE.length);
  };
  while (columns.length > 1 && spare() < 0) columns.pop();
  if (spare() < 0) columns[0].width = Math.max(columns[0].width + spare(), 1);
  while (spare() > 0) {
    const [narrowest] = columns
      .filter(({ width, fullWidth }) => width < fullWidth)
      .sort((a, b) => a.width - b.width);
    if (narrowest === undefined) break;
    narrowest.width++;
  }
  return columns;
}

function tally(count: number, shown: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}${shown < count ? ` (${shown} shown)` : ""}`;
}

export function renderTable(preview: Preview, { width, style }: Screen): string {
  const { schema, first, last, rows } = preview;
  if (schema.length === 0) return `${style("dim", `${tally(rows, rows, "row")}, no columns`)}\n`;
  const columns = layOut(preview, width);
  const lacksColumns = columns.length < schema.length;
  const shownRows = first.length + last.length;
  const dim = (text: string): string => style("dim", text);
  const line = (cell: (column: Column, index: number) => string): string =>
    (columns.map(cell).join(dim(RULE)) + (lacksColumns ? dim(` ${ELLIPSIS}`) : "")).trimEnd();
  const fitted = (text: string, column: Column): string => fit(text, column.width, column.side);
  const rowLine = (cells: Cells): string =>
    line((column, index) =>
      cells[index] === null ? dim(fitted(NULL_TEXT, column)) : fitted(cells[index], column),
    );

  const notes = [tally(rows, shownRows, "row")];
  if (lacksColumns) notes.push(tally(schema.length, columns.length, "column"));
  const note = notes.join(", ");
  const lines = [
    line((column) => style("bold", fitted(column.name, column))),
    line((column) => dim(fitted(column.type, column))),
    dim(columns.map((column) => "─".repeat(column.width)).join(CROSSING)),
    ...first.map(rowLine),
    ...(shownRows < rows ? [line((column) => dim(fitted("⋮", column)))] : []),
    ...last.map(rowLine),
    ...(note.length <= width ? [note] : notes).map(dim),
  ];
  return `${lines.join("\n")}\n`;
}
