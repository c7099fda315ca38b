// Results as plain objects, one for each row.

import type { Machine } from "../runtime/machine.ts";
import { readColumn } from "./batch.ts";
import { type RowOptions, valueReader } from "./to-values.ts";
import type { Schema } from "./types.ts";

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

/**
 * Generated code gives each column a call of its own for V8 to inline. It has a constructor in place of a literal:
 * once V8 has seen a literal's objects survive a collection, it makes all the rest in the old generation.
 */
function generatedBuilder(names: readonly string[]): BuildRows | undefined {
  // Assigning an inherited name may not make a property: `__proto__` has a setter, and others may be frozen.
  if (names.length > MOST_GENERATED_COLUMNS || names.some((name) => name in Object.prototype))
    return undefined;
  const each = (write: (column: number) => string): string[] => names.map((_, column) => write(column));
  const body = `function Row(${each((column) => `value${column}`)}) {
      ${each((column) => `this[${JSON.stringify(names[column])}] = value${column};`).join("")}
    }
    Row.prototype = Object.prototype;
    return (columns, start, end) => {
      const [${each((column) => `read${column}`)}] = columns, rows = [];
      for (let row = start; row < end; row++) rows.push(new Row(${each((column) => `read${column}(row)`)}));
      return rows;
    };`;
  try {
    return new Function(body)() as BuildRows;
  } catch {
    // Node was started with --disallow-code-generation-from-strings.
    return undefined;
  }
}

/** Rows of the same columns share a hidden class from query to query, so the caller's code stays optimized. */
const builders = new Map<string, BuildRows>();
const MOST_KEPT_BUILDERS = 64;

function builderFor(names: readonly string[]): BuildRows {
  const key = JSON.stringify(names);
  const build = builders.get(key) ?? generatedBuilder(names);
  if (build === undefined) return loopingBuilder(names);
  if (!builders.has(key) && builders.size === MOST_KEPT_BUILDERS) builders.clear();
  builders.set(key, build);
  return build;
}

export function withNulls(read: ReadValue, { view }: Machine, validity: number): ReadValue {
  if (validity === 0) return read;
  return (row) => ((view.getUint8(validity + (row >>> 3)) >> (row & 7)) & 1 ? read(row) : null);
}

export function rowReader(schema: Schema, options: RowOptions): RowReader {
  const readers = schema.map((field) => valueReader(field, options));
  const names = schema.map(({ name }) => name);
  const build = builderFor(names);
  return (machine, batch, start, end) => {
    const columns = readers.map((reader, column) => {
      const buffers = readColumn(machine, batch, column);
      return withNulls(reader(machine, buffers, start, end), machine, buffers.validity);
    });
    return build(columns, start, end);
  };
}
