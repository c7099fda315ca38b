import { suggestName } from "../../../errors/nearest-name.ts";
import type { PlanNode } from "../../plan/nodes.ts";
import type { Context } from "../context.ts";
import { call, literal, type Term } from "./term.ts";

/** A column as a query can name it. */
export interface Visible {
  /** Unset for the one that USING makes of two. */
  readonly table: string | undefined;
  readonly name: string;
  readonly term: Term;
  /** One of the two that USING has made one of. It can be named only with its table. */
  readonly isMerged?: boolean;
  /** The query that it comes from. */
  readonly source?: PlanNode;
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

/** The columns that an expression can name. */
export class Names {
  readonly context: Context;
  readonly columns: readonly Visible[];
  /** The columns of the result so far, which count where no other has the name. */
  readonly aliases: Visible[] = [];
  /** By their names in lower case, since there may be thousands. */
  readonly #byName = new Map<string, Visible[]>();
  /** How many expressions are being compiled, one inside another. */
  depth = 0;

  constructor(context: Context, columns: readonly Visible[]) {
    this.context = context;
    this.columns = columns;
    for (const column of columns) {
      const alike = this.#byName.get(column.name.toLowerCase()) ?? [];
      this.#byName.set(column.name.toLowerCase(), alike);
      alike.push(column);
    }
  }

  /** What `*` or `table.*` stands for. */
  star(place: number, table: string | undefined): Visible[] {
    const columns = this.#of(table);
    if (columns.length > 0) return columns;
    if (table === undefined)
      throw this.context.sql.error(place, "SELECT * needs a FROM with columns, and an empty input has none.");
    throw this.context.sql.error(
      place,
      `There is no table "${table}" in FROM.${suggestName(table, this.#tables())}`,
    );
  }

  /** Of several with one name, the last counts. */
  alias(name: string): Visible | undefined {
    return matching(this.aliases, name, (alias) => alias.name).at(-1);
  }

  /** The column that a dotted name begins with, and the names of fields that follow it. */
  find(place: number, path: readonly string[]): { column: Visible; fields: readonly string[] } | undefined {
    const qualified = path.length > 1 ? this.#only(place, path[0], path[1]) : undefined;
    if (qualified) return { column: qualified, fields: path.slice(2) };
    const column = this.#only(place, undefined, path[0]) ?? this.alias(path[0]);
    return column && { column, fields: path.slice(1) };
  }

  async resolve(place: number, path: readonly string[]): Promise<Term> {
    const found = this.find(place, path);
    if (found === undefined) throw await this.unknown(place, path);
    const { term } = found.column;
    return found.fields.reduce(
      (struct, field) => call(place, "member", [struct, literal(place, field)]),
      term.kind === "column" ? { ...term, place } : term,
    );
  }

  /** Returns only if reading on could find no further column. */
  confirm(): Promise<void> {
    return this.context.inspector.confirmColumns([
      ...new Set(this.columns.flatMap(({ source }) => source ?? [])),
    ]);
  }

  async unknown(place: number, path: readonly string[]): Promise<Error> {
    const { sql } = this.context;
    for (let outer = this.context.outer; outer; outer = outer.context.outer) {
      if (outer.find(place, path))
        return sql.unsupported(place, "A correlated subquery", "Write it as a join.");
    }
    await this.confirm();
    const own = path.length > 1 ? this.#of(path[0]) : [];
    if (path.length > 1 && own.length === 0)
      return sql.error(
        place,
        `There is no table or column "${path[0]}".${suggestName(path[0], this.#tables())}`,
      );
    const [name, known] = own.length > 0 ? [path[1], own] : [path[0], [...this.columns, ...this.aliases]];
    const isQuoted = sql.tokenAt(place).kind === "quoted name" && path.length === 1;
    const suggestion = suggestName(
      name,
      known.map((column) => column.name),
    );
    return sql.error(
      place,
      `There is no column "${name}".${suggestion}${isQuoted ? " Text goes in single quotes." : ""}`,
    );
  }

  #tables(): string[] {
    return [...new Set(this.columns.flatMap(({ table }) => table ?? []))];
  }

  #of(table: string | undefined, columns: readonly Visible[] = this.columns): Visible[] {
    if (table === undefined) return columns.filter(({ isMerged }) => !isMerged);
    return matching(columns, table, (column) => column.table);
  }

  #only(place: number, table: string | undefined, name: string): Visible | undefined {
    const alike = this.#of(table, this.#byName.get(name.toLowerCase()) ?? []);
    const inOneTable = alike.every((column) => column.table === alike[0].table);
    const found = inOneTable ? matching(alike, name, (column) => column.name) : alike;
    if (found.length <= 1) return found[0];
    const choices = found.map((column) => [column.table ?? [], `"${column.name}"`].flat().join("."));
    throw this.context.sql.error(place, `"${name}" is ambiguous: it may be ${choices.join(" or ")}.`);
  }
}
