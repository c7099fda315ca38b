import { isDeepStrictEqual } from "node:util";
import type { Member } from "../../columns/types.ts";
import { type Column, columnsIn, type Expression, sizeOf, substituter } from "../../functions/expression.ts";
import type { ScanFilter } from "../../operators/scan/source.ts";
import type { OpenSource } from "./source-history.ts";

const MOST_PARTS_TRACED = 128;

/** Some columns of one source. */
export interface SourceColumns {
  readonly source: OpenSource;
  readonly columns: Member[];
}

/**
 * What binding has leant on. A source that infers its columns from a sample may yet find more of them, or wider types,
 * so an error or an answer that came of those alone stands only once a first pass has confirmed them.
 */
export class Reliance {
  /** The sources in which a column that shows only later would change the result. */
  readonly readWhole = new Set<OpenSource>();
  /** Columns whose type alone gave an answer, so that no scan may read them and find that it was wrong. */
  readonly assumed = new Set<Column>();
  /** Of the error that ended binding: the columns whose types are to blame, or the sources that lacked a column. */
  suspects: readonly Column[] = [];
  lacking: readonly OpenSource[] = [];
  readonly #origins = new Map<Column, OpenSource | readonly Expression[]>();

  noteOrigin(column: Column, origin: OpenSource | readonly Expression[]): void {
    this.#origins.set(column, origin);
  }

  wantAllColumns(sources: readonly OpenSource[]): void {
    for (const source of sources) this.readWhole.add(source);
  }

  /** Runs a check of these expressions' types. */
  check<Result>(inputs: readonly Expression[], check: () => Result): Result {
    try {
      return check();
    } catch (error) {
      this.suspects = inputs.flatMap(columnsIn);
      throw error;
    }
  }

  /** Binds a function of these expressions. */
  apply(inputs: readonly Expression[], bind: () => Expression): Expression {
    const result = this.check(inputs, bind);
    for (const input of inputs) {
      const decides = input.kind !== "constant" && (result.kind === "constant" || input.type.kind === "null");
      for (const column of decides ? columnsIn(input) : []) this.assumed.add(column);
    }
    return result;
  }

  /** The conditions in terms of one source's columns, as if every step between had kept their rows as they were. */
  filterOn(source: OpenSource, conditions: readonly Expression[]): ScanFilter {
    const columns = new Set<Column>();
    const meanings = new Map<Column, Expression>();
    const substitute = substituter(meanings);
    for (const [column, origin] of this.#origins) {
      if (origin === source) columns.add(column);
      const meaning = ("opener" in origin ? [] : origin.map(substitute)).find(
        (value) =>
          isDeepStrictEqual(value.type, column.type) &&
          sizeOf(value) <= MOST_PARTS_TRACED &&
          columnsIn(value).some((read) => columns.has(read)),
      );
      if (meaning) meanings.set(column, meaning);
    }
    return { columns: [...columns], conditions: conditions.map(substitute) };
  }

  /** The columns of sources that these are made of. */
  sourcesOf(columns: Iterable<Column>): SourceColumns[] {
    const traced = new Set(columns);
    const found = new Map<OpenSource, SourceColumns>();
    for (const column of traced) {
      const origin = this.#origins.get(column) ?? [];
      if ("opener" in origin) {
        const known = found.get(origin) ?? { source: origin, columns: [] };
        found.set(origin, known);
        known.columns.push(column);
      } else for (const ingredient of origin.flatMap(columnsIn)) traced.add(ingredient);
    }
    return [...found.values()];
  }
}
