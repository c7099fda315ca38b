// Builds a SELECT's relation clause by clause, and joins each subquery to the rows of whichever clause first reads it.

import { conjunctsOf } from "../../../functions/branching.ts";
import { type Column, columnsIn, type Expression } from "../../../functions/expression.ts";
import { filter, type Join, join, type Relation } from "../../logical/relation.ts";
import type { AddedColumns } from "../../logical/table.ts";
import { columnsOf, outerColumnsOf } from "../../logical/walk.ts";
import type { Binding, Subquery } from "./binding.ts";

/** The join, which is dependent if its right reads its left. */
export function checkDependence(given: Join): Join {
  const outer = outerColumnsOf(given.right);
  const own = outer.size > 0 ? columnsOf(given.left) : undefined;
  return { ...given, isDependent: [...outer].some((column) => own?.has(column)) };
}

/** The columns that a subquery reads of the rows that it is joined to, and of the queries around those. */
export function columnsReadBySubquery({ join: { right, comparison } }: Subquery): Column[] {
  const own = comparison && columnsOf(right);
  return [
    ...outerColumnsOf(right),
    ...(comparison ? columnsIn(comparison).filter((column) => !own?.has(column)) : []),
  ];
}

/** The rows of one step of a SELECT, while its clauses add to them. */
export class RelationBuilder {
  readonly #binding: Binding;
  #relation: Relation;
  /** The relation is an inner join of this SELECT's. */
  #isJoin: boolean;
  #added: AddedColumns;
  #computed: Expression[] = [];

  constructor(binding: Binding, relation: Relation, isJoin = false) {
    this.#binding = binding;
    this.#relation = relation;
    this.#isJoin = isJoin;
    this.#added = binding.context.addedColumns();
  }

  /** It is computed by `finish`, and so only for the rows that every filter has kept. */
  columnFor(expression: Expression, name?: string): Column {
    this.#computed.push(expression);
    // Only expressions may read the query around.
    const mayBeOuter = expression.kind === "column" && this.#binding.outerColumns.has(expression.column);
    return mayBeOuter ? this.#added.computed(expression, name) : this.#added.columnFor(expression, name);
  }

  /** The subqueries that it reads, and that have not been joined to any rows. */
  subqueriesIn(expression: Expression): Subquery[] {
    return this.#waiting(this.#binding.subqueries.size > 0 ? columnsIn(expression) : []);
  }

  /** Joins the subqueries that it reads. */
  prepare(expression: Expression): void {
    for (const subquery of this.subqueriesIn(expression)) this.#join(subquery);
  }

  /** Those without a subquery come first, so that the subqueries are of as few rows as can be. */
  filter(condition: Expression): void {
    const conditions = conjunctsOf(condition);
    const later = new Set(conditions.filter((part) => this.subqueriesIn(part).length > 0));
    this.#keep(conditions.filter((part) => !later.has(part)));
    for (const part of later) {
      this.prepare(part);
      this.#keep([part]);
    }
  }

  finish(): Relation {
    for (const expression of this.#computed.splice(0)) this.prepare(expression);
    this.#relation = this.#added.addTo(this.#relation);
    this.#isJoin = false;
    this.#added = this.#binding.context.addedColumns();
    return this.#relation;
  }

  /** Goes on with a relation that is made of the rows so far. */
  extend(make: (rows: Relation) => Relation): void {
    this.#relation = make(this.finish());
  }

  #waiting(columns: readonly Column[]): Subquery[] {
    return [...new Set(columns.flatMap((column) => this.#binding.subqueries.get(column) ?? []))].filter(
      ({ isJoined }) => !isJoined,
    );
  }

  #join(subquery: Subquery): void {
    if (subquery.isJoined) return;
    subquery.isJoined = true;
    for (const earlier of this.#waiting(columnsReadBySubquery(subquery))) this.#join(earlier);
    const { how, right } = subquery.join;
    this.#relation = checkDependence({ ...join(how, this.#relation, right), ...subquery.join });
    this.#isJoin = how === "inner";
  }

  /** In SQL, WHERE and an inner join's ON are one. */
  #keep(conditions: readonly Expression[]): void {
    const relation = this.#relation;
    this.#relation =
      this.#isJoin && relation.kind === "join"
        ? { ...relation, conditions: [...relation.conditions, ...conditions] }
        : filter(relation, conditions);
  }
}
