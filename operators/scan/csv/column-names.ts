/** The columns of several files. A name is that of a column in another case, unless its own file has both. */
export class ColumnNames {
  readonly names: string[] = [];
  readonly #exact = new Map<string, number>();
  readonly #folded = new Map<string, number>();

  /** Gives the column that each of one file's names is. */
  add(names: readonly string[]): number[] {
    const taken = new Set(names.map((name) => this.#exact.get(name)));
    return names.map((name) => {
      const like = this.#folded.get(name.toLowerCase());
      const column =
        this.#exact.get(name) ?? (like === undefined || taken.has(like) ? this.#push(name) : like);
      taken.add(column);
      return column;
    });
  }

  #push(name: string): number {
    const column = this.names.push(name) - 1;
    this.#exact.set(name, column);
    if (!this.#folded.has(name.toLowerCase())) this.#folded.set(name.toLowerCase(), column);
    return column;
  }
}

/** What an option gives for each of the names, which it may spell in another case. */
export function byName<Value>(
  option: ReadonlyMap<string, Value>,
  names: readonly string[],
): (Value | undefined)[] {
  const columns = new ColumnNames();
  const values = [...option.values()];
  columns.add([...option.keys()]);
  return columns.add(names).map((column) => values.at(column));
}
