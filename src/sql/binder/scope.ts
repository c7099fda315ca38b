import { isJson, isNested } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import type { SpillwayError } from "../../../errors/spillway-error.ts";
import { conjunctsOf } from "../../../functions/branching.ts";
import { type Column, columnsIn, type Expression } from "../../../functions/expression.ts";
import { structOf } from "../../../functions/types/members.ts";
import { type AggregateCall, filter, type Join, join, type Relation } from "../../logical/relation.ts";
import type { OpenSource } from "../../logical/source-history.ts";
import { type AddedColumns, type NamedColumn, valuesOf } from "../../logical/table.ts";
import { columnsOf, outerColumnsOf } from "../../logical/walk.ts";
import type { Name } from "../parser/tree.ts";
import type { Binding, Environment, Subquery } from "./statement.ts";
import type { Unnests } from "./unnests.ts";
import type { Windows } from "./windows.ts";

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
export class Stage {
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

/** A column as a query can name it. */
export interface Visible extends NamedColumn {
  /** Unset for the one that USING makes of two. */
  readonly table: string | undefined;
  readonly name: string;
  /** One of the two that USING has made one of. It can be named only with its table. */
  readonly isMerged?: boolean;
  /** The name of the function that made it, which still counts where the table's alias has become its name. */
  readonly otherName?: string | undefined;
}

/** What a FROM, or a part of one, lets a query name. */
export interface Names {
  readonly columns: readonly Visible[];
  readonly openEnded: readonly OpenSource[];
}

export const NO_NAMES: Names = { columns: [], openEnded: [] };

/** A call of `grouping()`, which may stand wherever an aggregate may. */
export interface GroupingCall {
  readonly result: Column;
  /** None stands for all. */
  readonly keys: readonly Expression[];
}

/** The aggregates of one SELECT, as its clauses come upon them. */
export interface Aggregates {
  /** The rows that they take. */
  readonly rows: Stage;
  /** By their results, with their places. */
  readonly calls: Map<Column, { readonly call: AggregateCall | GroupingCall; readonly at: number }>;
  /** The result of each, so that one that is written twice is one expression. */
  readonly bySignature: Map<string, Column>;
}

/** What a dotted name begins with, and the names of the fields that follow it. */
interface Found {
  readonly name: string;
  readonly value: Expression;
  readonly fields: readonly Name[];
}

/** Case does not matter, unless it is all that tells two names apart. */
export function matching<Item>(
  items: readonly Item[],
  name: string,
  nameOf: (item: Item) => string | undefined,
): Item[] {
  const lower = name.toLowerCase();
  const alike = items.filter((item) => nameOf(item)?.toLowerCase() === lower);
  const exact = alike.filter((item) => nameOf(item) === name);
  return exact.length > 0 ? exact : alike;
}

/** Items by their names in lower case, since there may be thousands. */
class NameIndex<Item extends { readonly name: string }> {
  readonly #byName = new Map<string, Item[]>();

  constructor(items: readonly Item[] = []) {
    for (const item of items) this.add(item);
  }

  get names(): string[] {
    return [...this.#byName.values()].flat().map(({ name }) => name);
  }

  add(item: Item): void {
    this.#byName.set(item.name.toLowerCase(), [...this.alike(item.name), item]);
  }

  alike(name: string): readonly Item[] {
    return this.#byName.get(name.toLowerCase()) ?? [];
  }
}

/** What the expressions of one SELECT, or of one ON, can name. */
export class Scope implements Names {
  readonly environment: Environment;
  readonly binding: Binding;
  readonly columns: readonly Visible[];
  readonly openEnded: readonly OpenSource[];
  /** The columns of the result so far, which count where no other has the name. */
  readonly aliases = new NameIndex<{ readonly name: string; readonly value: Expression }>();
  /** Set while a clause that may have aggregates is bound. */
  aggregates: Aggregates | undefined;
  /** Set while a clause that may have window functions is bound. */
  windows: Windows | undefined;
  /** Set while a clause that may have `unnest` is bound. */
  unnests: Unnests | undefined;
  /** Where each of its columns was last named. */
  readonly mentions = new Map<Column, { readonly at: number; readonly name: string }>();
  /** The answers of the subqueries that a key of GROUP BY could be, by their text. */
  readonly answers = new Map<string, Expression>();
  #index: NameIndex<Visible> | undefined;

  constructor(environment: Environment, { columns, openEnded }: Names = NO_NAMES) {
    this.environment = environment;
    this.binding = environment.binding;
    this.columns = columns;
    this.openEnded = openEnded;
  }

  /** For a query inside one of its expressions. */
  get inner(): Environment {
    return { ...this.environment, outer: this };
  }

  get tables(): string[] {
    return [...new Set(this.columns.flatMap(({ table }) => table ?? []))];
  }

  /** What `*` or `table.*` stands for. */
  columnsOf(table: string | undefined, among: readonly Visible[] = this.columns): Visible[] {
    return table === undefined
      ? among.filter(({ isMerged }) => !isMerged)
      : matching(among, table, (column) => column.table);
  }

  column(table: string | undefined, { text, at }: Pick<Name, "text" | "at">): Visible | undefined {
    this.#index ??= new NameIndex(this.columns);
    const named = this.columnsOf(table, this.#index.alike(text));
    const lower = text.toLowerCase();
    const alike =
      named.length > 0
        ? named
        : this.columnsOf(
            table,
            this.columns.filter(({ otherName }) => otherName === lower),
          );
    const inOneTable = named.length > 0 && alike.every((column) => column.table === alike[0].table);
    const found = inOneTable ? matching(alike, text, ({ name }) => name) : alike;
    if (found.length <= 1) return found[0];
    const shared = found.filter((column) => column.table === undefined);
    if (shared.length === 1) return shared[0];
    const choices = found.map((column) => [column.table ?? [], `"${column.name}"`].flat().join("."));
    throw this.binding.sql.error(at, `"${text}" is ambiguous: it may be ${choices.join(" or ")}.`);
  }

  /** Of several with one name, the last counts. */
  alias(name: string): Omit<Found, "fields"> | undefined {
    return matching(this.aliases.alike(name), name, (alias) => alias.name).at(-1);
  }

  valuesOf(visible: Visible, at: number): Expression {
    this.mentions.set(visible.column, { at, name: visible.name });
    return valuesOf(visible.name, visible);
  }

  /** Here, or else in the queries around. */
  find(path: readonly Name[]): Found | undefined {
    for (let scope: Scope | undefined = this; scope; scope = scope.environment.outer) {
      const found = scope.#findOwn(path);
      if (found === undefined) continue;
      for (const column of scope === this ? [] : columnsIn(found.value)) {
        // It would be joined to the rows of this query, and not to those of its own.
        if (this.binding.subqueries.get(column)?.isJoined === false)
          throw this.binding.sql.unsupported(
            path[0].at,
            "In a subquery, an alias of another subquery",
            "Select it in FROM first.",
          );
        this.binding.outerColumns.add(column);
      }
      return found;
    }
    return undefined;
  }

  /** An error that reading on could mend, by finding a further column. */
  lacking(at: number, problem: string): SpillwayError {
    const lacking: OpenSource[] = [];
    for (let scope: Scope | undefined = this; scope; scope = scope.environment.outer)
      lacking.push(...scope.openEnded);
    this.binding.context.reliance.lacking = lacking;
    return this.binding.sql.error(at, problem);
  }

  unknown(path: readonly Name[]): SpillwayError {
    const [first] = path;
    const own = path.length > 1 ? this.columnsOf(first.text) : [];
    if (path.length > 1 && own.length === 0)
      return this.lacking(
        first.at,
        `There is no table or column "${first.text}".${suggestName(first.text, this.tables)}`,
      );
    const { text } = path[own.length > 0 ? 1 : 0];
    const known =
      own.length > 0
        ? own.map(({ name }) => name)
        : [...this.columns.map(({ name }) => name), ...this.aliases.names];
    const quotes = first.isQuoted && path.length === 1 ? " Text goes in single quotes." : "";
    return this.lacking(first.at, `There is no column "${text}".${suggestName(text, known)}${quotes}`);
  }

  #findOwn(path: readonly Name[]): Found | undefined {
    const [first, second] = path;
    const qualified = second && this.column(first.text, { text: second.text, at: first.at });
    const visible = qualified ?? this.column(undefined, first);
    const fields = path.slice(qualified ? 2 : 1);
    const lacksFields = visible && !isNested(visible.column.type) && !isJson(visible.column.type);
    if (lacksFields && second && !qualified && this.#isOuterTable(first)) return undefined;
    const { text } = qualified ? second : first;
    if (visible)
      return {
        name: visible.otherName === text.toLowerCase() ? visible.otherName : visible.name,
        value: this.valuesOf(visible, first.at),
        fields,
      };
    const alias = this.alias(first.text);
    return alias ? { ...alias, fields } : second ? undefined : this.#rowOf(first);
  }

  #isOuterTable({ text }: Name): boolean {
    for (let scope = this.environment.outer; scope; scope = scope.environment.outer)
      if (scope.columnsOf(text).length > 0) return true;
    return false;
  }

  /** A table as a value is a struct of its columns. */
  #rowOf({ text, at }: Name): Found | undefined {
    const columns = this.columnsOf(text);
    if (columns.length === 0) return undefined;
    this.binding.context.reliance.wantAllColumns(this.openEnded);
    const values = columns.map((column) => this.valuesOf(column, at));
    return {
      name: text,
      value: structOf(
        columns.map(({ name }) => name),
        values,
      ),
      fields: [],
    };
  }
}
