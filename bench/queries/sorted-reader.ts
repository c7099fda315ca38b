import type { Sort } from "./query.ts";

type Key = number | bigint | string;

/** Stands for the caller's loop over a sort's objects: it counts them, and checks the order of the first key. */
export class SortedReader {
  rows = 0;
  readonly #column: string;
  #last: Key | undefined;

  constructor({ keys }: Sort) {
    this.#column = keys[0].column;
  }

  take(row: Record<string, unknown>): void {
    const key = row[this.#column] as Key;
    if (this.#last !== undefined && key < this.#last) throw new Error(`Row ${this.rows} is out of order.`);
    this.#last = key;
    this.rows++;
  }
}
