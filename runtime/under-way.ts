/**
 * A few things that come and go all the time, such as running jobs. A Set would replace its table every few
 * changes, and V8 keeps each old table, with all that was in it, until its next full collection.
 */
export class UnderWay<Item> implements Iterable<Item> {
  readonly #items: Item[] = [];

  get size(): number {
    return this.#items.length;
  }

  add(item: Item): void {
    this.#items.push(item);
  }

  delete(item: Item): void {
    const index = this.#items.indexOf(item);
    if (index >= 0) this.#items.splice(index, 1);
  }

  clear(): void {
    this.#items.length = 0;
  }

  /** Gives those that are there now. */
  [Symbol.iterator](): Iterator<Item> {
    return this.#items.slice().values();
  }
}
