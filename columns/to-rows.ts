import type { Machine } from "../runtime/machine.ts";
import { readColumn } from "./batch.ts";
import type { RowOptions } from "./fixed-values.ts";
import { valueReader } from "./to-values.ts";
import type { Schema } from "./types.ts";

export type { RowOptions };

export type Row = Record<string, unknown>;

/** Copies the rows of a batch from `start` up to `end` into plain objects. */
type RowReader = (machine: Machine, batch: number, start: number, end: number) => Row[];

type ReadValue = (row: number) => unknown;
type BuildRows = (columns: readonly ReadValue[], start: number, end: number) => Row[];

/** V8 keeps a wider object's properties in a table, and then generated code gains nothing. */
const MOST_GENERATED_COLUMNS = 127;

function loopingBuilder(names: readonly string[]): BuildRows {
  // Copies of this have their final shape at once, and own every key, so that setting `__proto__` is safe.
  // Parsing gives it room for all its properties inside the object, which makes a copy one allocation.
  const nulls: Row = JSON.parse(JSON.stringify(Object.fromEntries(names.map((name) => [name, null]))));
  return (columns, start, end) => {
    const rows: Row[] = [];
    for (let row = start; row < end; row++) rows.push({ ...nulls });
    for (const [column, name] of names.entries()) {
      const read = columns[column];
      for (let row = start; row < end; row++) rows[row - start][name] = read(row);
    }
    return rows;
  };
}

/** An object literal makes a row in one step, and gives each column a call of its own for V8 to inline. */
function generatedBuilder(names: readonly string[]): BuildRows | undefined {
  // In a literal, that name would set the prototype.
  if (names.length > MOST_GENERATED_COLUMNS || names.includes("__proto__")) return undefined;
  const properties = names.map((name, column) => `${JSON.stringify(name)}: read${column}(row)`);
  const body = `const [${names.map((_, column) => `read${column}`)}] = columns, rows = [];
    for (let row = start; row < end; row++) rows.push({ ${properties} });
    return rows;`;
  try {
    return new Function("columns", "start", "end", body) as BuildRows;
  } catch {
    // Node was started with --disallow-code-generation-from-strings.
    return undefined;
  }
}

export function withNulls(read: ReadValue, { view }: Machine, validity: number): ReadValue {
  if (validity === 0) return read;
  return (row) => ((view.getUint8(validity + (row >>> 3)) >> (row & 7)) & 1 ? read(row) : null);
}

export function rowReader(schema: Schema, options: RowOptions): RowReader {
  const readers = schema.map((field) => valueReader(field, options));
  const names = schema.map(({ name }) => name);
  const build = generatedBuilder(names) ?? loopingBuilder(names);
  return (machine, batch, start, end) => {
    const columns = readers.map((reader, column) => {
      const buffers = readColumn(machine, batch, column);
      return withNulls(reader(machine, buffers, start, end), machine, buffers.validity);
    });
    return build(columns, start, end);
  };
}
