import { RowShape } from "../../../formats/json/shape.ts";

/** For each column that an input has in another case, its key there. */
export type Spellings = ReadonlyMap<string, string>;

/** The shape of the first rows of the inputs. Their keys are matched without regard to case. */
export class Inference {
  readonly shape = new RowShape();
  /** By the place of the input, for those that have any. */
  readonly spellings = new Map<number, Spellings>();
  /** How many rows it holds for; `Infinity` for all. */
  rows = 0;
  /** The columns so far, by their names in lower case. */
  readonly #known = new Map<string, Set<string>>();

  /** @param names columns that there are whatever the inputs have */
  constructor(names: Iterable<string>) {
    for (const name of names) this.#know(name);
  }

  /** Takes all that was seen of the next input. Two of its keys never share a column, and the same case goes first. */
  add(input: number, seen: RowShape): void {
    const spellings = new Map<string, string>();
    for (const key of seen.columns.keys()) {
      const alike = this.#known.get(key.toLowerCase());
      if (alike === undefined || alike.has(key)) continue;
      const name = [...alike].find((name) => !seen.columns.has(name) && !spellings.has(name));
      if (name !== undefined) spellings.set(name, key);
    }
    const names = new Map([...spellings].map(([name, key]) => [key, name]));
    this.shape.merge(seen, names);
    for (const key of seen.columns.keys()) if (this.shape.columns.has(key)) this.#know(key);
    if (spellings.size > 0) this.spellings.set(input, spellings);
  }

  #know(name: string): void {
    const folded = name.toLowerCase();
    this.#known.set(folded, (this.#known.get(folded) ?? new Set<string>()).add(name));
  }
}
