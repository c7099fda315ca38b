import { MAX_NESTING } from "../../../columns/limits.ts";
import { copyOfDate } from "../../../columns/precise-date.ts";
import { BYTES, DATE, LIST, MAP, STRUCT } from "../../../formats/json/shape.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { CallerItems } from "../caller/items.ts";
import { isRow, kindOf, type Row } from "./kinds.ts";

const SAMPLE_ROWS = 4096;
const SAMPLE_BYTES = 4 * MiB;
/** Roughly what a value takes in the heap, beside its text or bytes. */
const BYTES_PER_VALUE = 16;
/** A slower source gives a smaller sample, so that a query of its first rows is not held back. */
const SAMPLE_MS = 250;

/** The first rows of a source that cannot be read again. */
export interface Sample {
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

  row(row: Row): Row {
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
        return this.row(value as Row);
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

export async function takeSample(first: Row, items: CallerItems): Promise<Sample> {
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
