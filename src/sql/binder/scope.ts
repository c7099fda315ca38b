// What the expressions of a SELECT can name, and the aggregates, windows and unnests that they add to it.

import { isJson, isNested } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import type { SpillwayError } from "../../../errors/spillway-error.ts";
import { describe } from "../../../functions/describe.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  ExpressionMap,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import { structOf } from "../../../functions/types/members.ts";
import type { AggregateCall, WindowCall } from "../../logical/relation.ts";
import type { OpenSource } from "../../logical/source-history.ts";
import { type NamedColumn, type Table, valuesOf } from "../../logical/table.ts";
import { itemTypeOf, unnest } from "../../logical/unnest.ts";
import { mapExpressions, mapOperands } from "../../logical/walk.ts";
import { computesSame } from "../../logical/windows.ts";
import type { Aliased, Name, NamedQuery, QuerySyntax, Select, Syntax, WindowSyntax } from "../parser/tree.ts";
import { atPlace, type Binding } from "./binding.ts";
import { columnsReadBySubquery, type RelationBuilder } from "./relation-builder.ts";

/** A query of WITH, and what it sees: the queries before it. */
export interface CommonTable {
  readonly name: string;
  readonly syntax: NamedQuery;
  /** Each use reads other columns of it. */
  readonly isReadInParts?: boolean;
  readonly environment: Environment;
}

/** What is around a query. */
export interface Environment {
  readonly binding: Binding;
  /** The last query of the WITH clauses around. */
  readonly common?: CommonTable | undefined;
  readonly outer?: Scope | undefined;
  /** That of queries.ts, for the queries inside tables and expressions. */
  readonly bindQuery: (query: QuerySyntax, environment: Environment) => Promise<Table>;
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
  readonly rows: RelationBuilder;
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

// What the clauses of a SELECT collect, beside its aggregates.

/** The columns that it reads, itself or through its subqueries and the lists that it unnests. */
export function columnsBehind({ binding, unnests }: Scope, expression: Expression): Column[] {
  const columns = new Set(columnsIn(expression));
  for (const column of columns) {
    const subquery = binding.subqueries.get(column);
    for (const read of subquery ? columnsReadBySubquery(subquery) : []) columns.add(read);
    const list = unnests?.lists.get(column);
    for (const read of list ? columnsIn(list) : []) columns.add(read);
  }
  return [...columns];
}

export const MISPLACED_WINDOW = "A window function can stand only in SELECT, QUALIFY and ORDER BY.";
/**
 * The window functions of one SELECT, as its clauses come upon them. Whether they are of rows or of groups is known
 * only after the last clause, so until then they read placeholders.
 */
export class Windows {
  readonly #scope: Scope;
  readonly #named = new Map<string, WindowSyntax>();
  /** By their results, with their places. */
  readonly #calls = new Map<Column, { readonly window: WindowCall; readonly at: number }>();
  readonly #placeholders = new ExpressionMap<Column>();
  /** What each placeholder stands for. */
  readonly operands = new Map<Column, Expression>();

  constructor(scope: Scope, named: Select["windows"]) {
    this.#scope = scope;
    for (const { name, window } of named) {
      if (this.#named.has(name.text.toLowerCase()))
        throw scope.binding.sql.error(name.at, `There are two windows named "${name.text}".`);
      this.#named.set(name.text.toLowerCase(), this.withBase(window));
    }
  }

  /** With the clauses of the named window that it adds to. */
  withBase(window: WindowSyntax): WindowSyntax {
    const { at, base: name, partition, order, frame } = window;
    if (name === undefined) return window;
    const { sql } = this.#scope.binding;
    const base = this.#named.get(name.text.toLowerCase());
    if (base === undefined)
      throw sql.error(
        name.at,
        `There is no window "${name.text}".${suggestName(name.text, [...this.#named.keys()])}`,
      );
    const clash =
      (partition.length > 0 && base.partition.length > 0 && "a PARTITION BY") ||
      (order.length > 0 && base.order.length > 0 && "an ORDER BY") ||
      (frame && base.frame && "a frame");
    if (clash) throw sql.error(name.at, `The window "${name.text}" has ${clash} already.`);
    return {
      at,
      partition: [...base.partition, ...partition],
      order: [...base.order, ...order],
      frame: frame ?? base.frame,
    };
  }

  columnFor(value: Expression): Column {
    return this.#placeholders.intern(value, () => {
      const column = this.#scope.binding.context.column(describe(value), value.type, [value]);
      this.operands.set(column, value);
      return column;
    });
  }

  /** Gives its result. One that is written twice is one expression. */
  add(window: WindowCall, at: number): Expression {
    const twin = [...this.#calls.values()].find((known) => computesSame(known.window, window))?.window;
    if (twin === undefined) this.#calls.set(window.call.result, { window, at });
    return referenceTo((twin ?? window).call.result);
  }

  /** Fails if the value reads one of them. */
  refuseIn(value: Expression, problem = MISPLACED_WINDOW): void {
    for (const column of this.#calls.size > 0 ? columnsBehind(this.#scope, value) : []) {
      const call = this.#calls.get(column);
      if (call) throw this.#scope.binding.sql.error(call.at, problem);
    }
  }

  addTo(builder: RelationBuilder): void {
    if (this.#calls.size === 0) return;
    for (const value of this.operands.values())
      this.refuseIn(value, "A window function cannot be inside another. Use a subquery.");
    const columns = new Map(
      [...this.operands].map(([placeholder, value]) => [placeholder, builder.columnFor(value)]),
    );
    const calls = [...this.#calls.values()].map(({ window }) => window);
    const columnOf = (column: Column): Column => columns.get(column) ?? column;
    const substitute = substituter({ get: (column) => referenceTo(columnOf(column)) });
    builder.extend((input) =>
      mapOperands(mapExpressions({ kind: "window", input, calls }, substitute), columnOf),
    );
  }
}

export const MISPLACED_UNNEST =
  "unnest() can stand only in SELECT, GROUP BY, ORDER BY and FROM. Use a subquery.";

/** The lists that one SELECT unnests, as its clauses come upon them. Those of one depth go side by side. */
export class Unnests {
  readonly #scope: Scope;
  /** By the columns of their items, each after those that it reads. They leave once they have been added to rows. */
  readonly lists = new Map<Column, Expression>();
  readonly #places = new Map<Column, number>();
  /** For each height, so that a call that is written twice is one column. */
  readonly #known: ExpressionMap<Column>[] = [];

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** @param height how many more times its call unnests the items */
  itemsOf(at: number, name: string, list: Expression, height = 0): Expression {
    const { binding } = this.#scope;
    const type = atPlace(binding, at, () =>
      binding.context.reliance.check([list], () => itemTypeOf("unnest()", list)),
    );
    this.#known[height] ??= new ExpressionMap();
    return referenceTo(
      this.#known[height].intern(list, () => {
        const item = binding.context.column(name, type, [list]);
        this.lists.set(item, list);
        this.#places.set(item, at);
        return item;
      }),
    );
  }

  refuseIn(value: Expression): void {
    const [item] = this.#readBy([value]);
    if (item) throw this.#scope.binding.sql.error(this.#places.get(item) ?? 0, MISPLACED_UNNEST);
  }

  /** Those in the keys of GROUP BY make the rows that are grouped. */
  addBeforeGrouping(rows: RelationBuilder, keys: readonly Expression[]): void {
    const items = this.#readBy(keys);
    for (const item of items)
      this.#scope.mentions.set(item, { at: this.#places.get(item) ?? 0, name: item.name });
    this.addTo(rows, items);
  }

  addTo(builder: RelationBuilder, items: readonly Column[] = [...this.lists.keys()]): void {
    const depths = new Map<Column, number>();
    const steps: Map<Column, Expression>[] = [];
    for (const [item, list] of [...this.lists].reverse()) {
      if (!items.includes(item)) continue;
      const depth = depths.get(item) ?? 0;
      for (const read of columnsBehind(this.#scope, list))
        depths.set(read, Math.max(depths.get(read) ?? 0, depth + 1));
      steps[depth] = new Map([[item, list], ...(steps[depth] ?? [])]);
    }
    for (const item of items) this.lists.delete(item);
    for (const lists of steps.reverse()) {
      const step = unnest(builder, lists);
      builder.extend((input) => ({ ...step, input }));
    }
  }

  #readBy(values: readonly Expression[]): Column[] {
    const read = this.lists.size > 0 ? values.flatMap((value) => columnsBehind(this.#scope, value)) : [];
    return read.filter((column) => this.lists.has(column));
  }
}

// What the binder of expressions takes and gives.

/** A column of a SELECT's result. */
export interface OutputColumn {
  readonly name: string;
  readonly value: Expression;
  /** Of a column that cannot be read, why. It may still be selected, as long as nothing uses its values. */
  readonly unreadable?: string | undefined;
  readonly table?: string | undefined;
}

/** Which of the columns that `COLUMNS(…)` selects it stands for this time. The expression is bound once for each. */
export interface Expansion {
  index: number;
  columns?: readonly OutputColumn[];
}

/** How an expression is to be read, by where it stands. */
export interface BindOptions {
  readonly expansion?: Expansion | undefined;
  /** It is inside a CASE or the like, and so may not count for some rows. */
  readonly isInBranch?: boolean;
  /** It is about single rows even if they are grouped: it is in WHERE, or in an aggregate. */
  readonly isOfRows?: boolean;
  /** The item of a select list that it is in, whose alias names it in plans if it is that item. */
  readonly item?: Aliased;
  /** Those of the lambdas that it is in, by their names in lower case. An aggregate in one knows only their names. */
  readonly parameters?: ReadonlyMap<string, Expression | undefined> | undefined;
  /** Has the first say on what a part means. */
  readonly override?: ((syntax: Syntax) => Expression | undefined) | undefined;
}

export interface Expanded {
  readonly value: Expression;
  readonly name: string | undefined;
  readonly field?: string | undefined;
}

/**
 * Binds the expressions of one scope: resolves their names, and checks their types. expressions.ts hands it to the
 * binders of aggregates, windows and subqueries, whose parts are expressions in turn.
 */
export interface ExpressionBinder {
  readonly scope: Scope;
  readonly options: BindOptions;
  with(options: BindOptions): ExpressionBinder;
  bind(syntax: Syntax): Promise<Expression>;
  /** An array that was passed, and `*COLUMNS(…)`, spread among them. */
  all(list: readonly Syntax[], spreadsArrays?: boolean): Promise<Expression[]>;
  /** One for each column of a `COLUMNS(…)` in it and each `field` of a struct that it unnests; else just one, with no name. */
  expand(syntax: Syntax): Promise<Expanded[]>;
  /** `what` names the clause. */
  condition(what: string, syntax: Syntax): Promise<Expression>;
  field(struct: Expression, name: Pick<Name, "text" | "at">): Expression;
}
