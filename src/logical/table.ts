// The names that a front end has for a relation's columns, and the columns that it adds for its expressions.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { describe } from "../../functions/describe.ts";
import {
  type Column,
  type Expression,
  ExpressionMap,
  newColumn,
  referenceTo,
} from "../../functions/expression.ts";
import { compute, type Relation } from "./relation.ts";
import type { OpenSource } from "./source-history.ts";

export interface NamedColumn {
  readonly column: Column;
  /** Why it cannot be read. It may still be selected or renamed, as long as nothing uses its values. */
  readonly unreadable?: string | undefined;
}

/** A relation as a front end sees it: with names for some of its columns, in order. Each use has a table of its own. */
export interface Table {
  readonly relation: Relation;
  readonly columns: Map<string, NamedColumn>;
  /** The sources whose further columns, if reading on finds any, would be the table's too. */
  readonly openEnded: readonly OpenSource[];
}

/** The column's values, under the name that the query has for it. */
export function valuesOf(name: string, { column, unreadable }: NamedColumn): Expression {
  if (unreadable) throw new SpillwayError("INVALID_INPUT", unreadable);
  return { ...referenceTo(column), name };
}

/** All of its columns, which must be readable. */
export function readableColumnsOf({ columns }: Table): Column[] {
  for (const [name, named] of columns) valuesOf(name, named);
  return [...columns.values()].map(({ column }) => column);
}

/** Each once, since a table may be made of one source in very many ways. */
export function openEndedOf(tables: readonly Pick<Table, "openEnded">[]): OpenSource[] {
  return [...new Set(tables.flatMap(({ openEnded }) => openEnded))];
}

/** Gives the column that has an expression, and sees to it that it is computed. */
export type ColumnAdder = Pick<AddedColumns, "columnFor">;

type MakeColumn = (name: string, expression: Expression) => Column;

/** The expressions that a relation needs as columns, such as its keys. They are computed just below it. */
export class AddedColumns {
  readonly #computed = new Map<Column, Expression>();
  readonly #known = new ExpressionMap<Column>();
  readonly #makeColumn: MakeColumn;

  constructor(makeColumn: MakeColumn = (name, { type }) => newColumn(name, type)) {
    this.#makeColumn = makeColumn;
  }

  columnFor(expression: Expression, name?: string): Column {
    return expression.kind === "column" ? expression.column : this.computed(expression, name);
  }

  /** A column of its own, even for a column. */
  computed(expression: Expression, name?: string): Column {
    return this.#known.intern(expression, () => {
      const column = this.#makeColumn(name ?? describe(expression), expression);
      this.#computed.set(column, expression);
      return column;
    });
  }

  addTo(input: Relation): Relation {
    return compute(input, this.#computed);
  }
}
