// Infers the columns of the caller's objects, from all of an array or from a sample of a stream.

import { copyOfDate, instantType, unitOfDate } from "../../../columns/precise-date.ts";
import { type DataType, MAX_NESTING } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import {
  BYTES,
  countKey,
  DATE,
  LIST,
  MAP,
  NUMBER,
  type NumberFacts,
  newShape,
  RowShape,
  type Shape,
  STRING,
  STRUCT,
  typeOfShape,
} from "../../../formats/json/shape.ts";
import { MiB } from "../../../memory/sizes.ts";
import { type CallerItems, DATA_LABEL } from "../caller/input.ts";
import { columnsOfShape, refuseDataAsColumns, TOO_MANY_KEYS } from "../inferred-columns.ts";
import type { GivenTypes, SourceColumn } from "../source.ts";
import { describeValue, type InputRow, isRow, kindOf } from "./encoders.ts";

// What is known of the numbers in one place, as flags.
const HAS_BIGINT = 1;
const HAS_NUMBER_BESIDE_INT64 = 2;
const HAS_BIGINT_BESIDE_FLOAT64 = 4;

/** The same flags serve for Dates. */
const HAS_NANOSECONDS = 8;

const INT64_END = 2 ** 63;
const { hasOwnProperty: hasOwnKey } = Object.prototype;

function flagsOf(value: number | bigint): number {
  if (typeof value === "number") {
    return Number.isInteger(value) && value >= -INT64_END && value < INT64_END ? 0 : HAS_NUMBER_BESIDE_INT64;
  }
  // biome-ignore lint/suspicious/noDoubleEquals: it compares a number with a bigint exactly
  return Number(value) == (value as unknown) ? HAS_BIGINT : HAS_BIGINT | HAS_BIGINT_BESIDE_FLOAT64;
}

/** Where neither type holds every value, reading fails at the first that int64 does not. */
function typeOfNumbers({ flags }: NumberFacts): DataType {
  const isFloat = !(flags & HAS_BIGINT) || flags === (HAS_BIGINT | HAS_NUMBER_BESIDE_INT64);
  return isFloat ? { kind: "float", bits: 64 } : { kind: "int", bits: 64, signed: true };
}

/**
 * A Date is an instant, so a timestamp is in UTC unless it is made of strings. That holds for a given type too,
 * whose name has no way to say so.
 */
export function withInstants(type: DataType, shape?: Shape, isInferred = false): DataType {
  const inner = (child: DataType, seen: Shape | undefined): DataType => withInstants(child, seen, isInferred);
  switch (type.kind) {
    case "timestamp":
      if (shape && shape.kinds & STRING) return type;
      return instantType(isInferred && shape && shape.numbers.flags & HAS_NANOSECONDS ? "ns" : type.unit);
    case "list":
      return { ...type, item: inner(type.item, shape?.item) };
    case "map":
      return { ...type, key: inner(type.key, shape?.key), value: inner(type.value, shape?.item) };
    case "struct":
      return {
        ...type,
        members: type.members.map(({ name, type }) => ({
          name,
          type: inner(type, shape?.members?.get(name)),
        })),
      };
    default:
      return type;
  }
}

/** Finds the columns of rows. It passes over what cannot be read, which fails only a query that reads it. */
export class RowInference {
  readonly #given: GivenTypes;
  readonly #shape = new RowShape();
  readonly #ancestors: unknown[] = [];
  #rows = 0;

  constructor(given: GivenTypes) {
    this.#given = given;
  }

  get columns(): SourceColumn[] {
    return columnsOfShape(this.#shape, typeOfNumbers, this.#given).map((column) => {
      if (!("type" in column)) return column;
      const { name, type } = column;
      return { name, type: withInstants(type, this.#shape.columns.get(name), !this.#given.has(name)) };
    });
  }

  addRow(row: unknown): void {
    this.#rows++;
    if (!isRow(row)) return;
    let place = 0;
    for (const name in row) {
      if (!hasOwnKey.call(row, name)) continue;
      countKey(this.#shape, place++ === 0);
      this.#addCell(name, row[name]);
    }
  }

  /** For a query of all the columns. */
  checkWidth(): void {
    refuseDataAsColumns(DATA_LABEL, this.#shape, this.#given);
  }

  /** For a column whose values are of several kinds: the first that is a string, or else that is unlike those before it. */
  whyText(name: string): string | undefined {
    const firsts = this.#given.has(name) ? undefined : this.#shape.columns.get(name)?.firsts;
    if (firsts === undefined || firsts.size < 2) return undefined;
    const odd = firsts.get(STRING) ?? [...firsts.values()][1];
    const [usual] = [...firsts.values()].filter((cell) => cell !== odd);
    const cause = `${odd.text} in row ${odd.line} of ${DATA_LABEL}, beside ${usual.text} in row ${usual.line}`;
    return `Column "${name}" is text because of ${cause}. Make that null, or give the column its type in schema.`;
  }

  /** The type that a column would have with one more value. */
  typeWith(name: string, value: unknown): DataType {
    const shape = this.#addCell(name, value);
    return withInstants(typeOfShape(shape, typeOfNumbers), shape, true);
  }

  #addCell(name: string, value: unknown): Shape {
    const column = this.#shape.column(name);
    if (column === undefined) {
      throw new SpillwayError(
        "INVALID_INPUT",
        `The rows of ${DATA_LABEL} have ${TOO_MANY_KEYS}. Put keys that are data into a Map in one column.`,
      );
    }
    if (typeof value !== "object" || !this.#given.has(name)) this.#add(column, column, value);
    return column;
  }

  #add(column: Shape, shape: Shape, value: unknown): void {
    const kind = kindOf(value);
    if (kind & (LIST | MAP | STRUCT)) {
      if (this.#ancestors.length >= MAX_NESTING || this.#ancestors.includes(value)) return;
      this.#ancestors.push(value);
      this.#addChildren(column, shape, kind, value);
      this.#ancestors.pop();
    } else if (kind === NUMBER) {
      shape.numbers.flags |= flagsOf(value as number | bigint);
    } else if (kind === DATE && unitOfDate(value as Date) === "ns") {
      shape.numbers.flags |= HAS_NANOSECONDS;
    }
    if ((shape.kinds & kind) !== kind) {
      shape.firsts ??= new Map();
      shape.firsts.set(kind, { label: DATA_LABEL, line: this.#rows, text: describeValue(value) });
    }
    shape.kinds |= kind;
  }

  #addChildren(column: Shape, shape: Shape, kind: number, value: unknown): void {
    if (kind === STRUCT) {
      let place = 0;
      for (const name of Object.keys(value as InputRow)) {
        countKey(shape, place++ === 0);
        const member = this.#shape.member(column, shape, name);
        if (member) this.#add(column, member, (value as InputRow)[name]);
      }
      return;
    }
    // A column that is given up loses its children, perhaps in the middle of this.
    const items = shape.item ?? newShape();
    shape.item = items;
    if (kind === LIST) {
      for (const item of value as unknown[]) this.#add(column, items, item);
      return;
    }
    for (const [key, item] of value as Map<unknown, unknown>) {
      shape.key ??= newShape();
      this.#add(column, shape.key, key);
      this.#add(column, items, item);
    }
  }
}

const SAMPLE_ROWS = 4096;
const SAMPLE_BYTES = 4 * MiB;
/** Roughly what a value takes in the heap, beside its text or bytes. */
const BYTES_PER_VALUE = 16;
/** A slower source gives a smaller sample, so that a query of its first rows is not held back. */
const SAMPLE_MS = 250;

/** The first rows of a source that cannot be read again. */
export interface RowSample {
  readonly rows: readonly unknown[];
  /** What the source threw after those rows. A query that stops before it never sees it. */
  readonly failure?: { readonly thrown: unknown };
  /** Set if the source ended with them. */
  readonly wholeBytes?: number;
}

/** Copies rows in depth, since a source may fill the same objects again for its next row. */
class Copier {
  bytes = 0;
  readonly #ancestors: unknown[] = [];

  row(row: InputRow): InputRow {
    return Object.fromEntries(Object.keys(row).map((name) => [name, this.#value(row[name])]));
  }

  #value(value: unknown): unknown {
    this.bytes += BYTES_PER_VALUE + (typeof value === "string" ? value.length : 0);
    // A cycle, or nesting too deep, is left for the scan to report.
    if (this.#ancestors.length >= MAX_NESTING || this.#ancestors.includes(value)) return value;
    this.#ancestors.push(value);
    const copy = this.#copy(value);
    this.#ancestors.pop();
    return copy;
  }

  #copy(value: unknown): unknown {
    switch (kindOf(value)) {
      case STRUCT:
        return this.row(value as InputRow);
      case LIST:
        return (value as unknown[]).map((item) => this.#value(item));
      case MAP:
        return new Map(
          [...(value as Map<unknown, unknown>)].map(([key, item]) => [this.#value(key), this.#value(item)]),
        );
      case DATE:
        return copyOfDate(value as Date);
      case BYTES:
        this.bytes += (value as Uint8Array).length;
        return new Uint8Array(value as Uint8Array);
      default:
        return value;
    }
  }
}

export async function takeSample(first: InputRow, items: CallerItems): Promise<RowSample> {
  const copier = new Copier();
  const rows: unknown[] = [copier.row(first)];
  const take = (item: unknown): boolean => {
    rows.push(isRow(item) ? copier.row(item) : item);
    return rows.length < SAMPLE_ROWS && copier.bytes < SAMPLE_BYTES;
  };
  try {
    const hasMore = await items.feed(take, SAMPLE_MS);
    return hasMore ? { rows } : { rows, wholeBytes: copier.bytes };
  } catch (thrown) {
    return { rows, failure: { thrown } };
  }
}
