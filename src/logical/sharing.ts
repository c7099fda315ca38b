import { type Column, newColumn } from "../../functions/expression.ts";
import { ROW_NUMBER } from "../../functions/lookups.ts";
import type { Reference, Relation, Subplan } from "./relation.ts";

let subplanCount = 0;

/** A relation that is read in several places, and runs once. */
export class SharedRelation {
  readonly #id = subplanCount++;
  readonly #columns: readonly Column[];

  /** Adds it to a plan's shared subplans. */
  constructor(shared: Map<number, Subplan>, name: string, relation: Relation, columns: Iterable<Column>) {
    this.#columns = [...columns];
    shared.set(this.#id, {
      name,
      relation,
      outputs: new Map(this.#columns.map((column) => [column.id, column])),
    });
  }

  /** Has the relation's own columns, and so can take its place. There can be only one such. */
  inPlace(): Reference {
    return this.#reference(this.#columns, (column) => column);
  }

  /** The same, with a column that numbers its rows. */
  numbered(position: Column): Reference {
    const reference = this.inPlace();
    return { ...reference, columns: new Map([...reference.columns, [position, ROW_NUMBER]]) };
  }

  /** Has a copy of each of these columns. */
  copy(columns: Iterable<Column> = this.#columns): {
    relation: Reference;
    copyOf: (column: Column) => Column;
  } {
    const copies = new Map([...columns].map((column) => [column, newColumn(column.name, column.type)]));
    const copyOf = (column: Column): Column => copies.get(column) ?? column;
    return { relation: this.#reference([...copies.keys()], copyOf), copyOf };
  }

  #reference(columns: readonly Column[], ownOf: (column: Column) => Column): Reference {
    return {
      kind: "reference",
      subplan: this.#id,
      columns: new Map(columns.map((column) => [ownOf(column), column.id])),
    };
  }
}
