import { TEXTS } from "./tables.ts";
import { belongsTo, call, literal, SEE_ORDER } from "./tree.ts";

/*
 * A scope is what an expression can read:
 *
 *   own, outer   the columns of its query, and of those around it
 *   group        where it may hold an aggregate: the `id` of the SELECT, its `aliases`, the scope of its `rows`,
 *                and the `keys` of its grouping sets
 *   outerGroup   that of a query around it
 *   room         by how much subqueries may yet multiply the rows that nested loops would visit
 *   depth        how many more queries may nest
 */

const INEQUALITIES = ["<", "<=", ">", ">="];
const COMPARISONS = ["=", "<>", ...INEQUALITIES];
const LITERALS = { number: [0, 1, 1, 2, 2, 3, 4, -1, 1.5], text: TEXTS, bool: [true, false] };

export const drawDirection = (draws) => ({ descending: draws.chance(40), nullsFirst: draws.chance(30) });

/** Draws expressions. `queries` draws their subqueries. */
export class Expressions {
  constructor(draws, queries) {
    this.draws = draws;
    this.queries = queries;
  }

  type() {
    return this.draws.weighted({ number: 5, text: 1 });
  }

  /** `size` is how deep its calls may nest. */
  value(scope, type, size = 1) {
    const { draws } = this;
    if (type === "bool") return this.condition(scope, size);
    if (this.#wantsSubquery(scope, 9)) return this.#scalar(scope, type);
    if (scope.group?.keys && type === "number" && draws.chance(20))
      return { op: "grouping", type, owner: scope.group.id, args: draws.some(scope.group.keys, 1, 2) };
    if (scope.group && draws.chance(50)) return this.aggregate(scope.group, type);
    if (scope.outerGroup && draws.chance(10)) return this.#outerAggregate(scope.outerGroup, type);
    if (size <= 0 || draws.chance(72)) return this.#leaf(scope, type);
    const next = () => this.value(scope, type, size - 1);
    const other = () => (draws.chance(50) ? this.#literal(type) : next());
    const name = draws.pick([
      "coalesce",
      "nullif",
      "case",
      ...(type === "text" ? ["||"] : ["+", "+", "-", "abs"]),
    ]);
    if (name === "abs") return call(name, type, next());
    if (name !== "case") return call(name, type, next(), other());
    return call(name, type, this.condition(scope, size - 1), next(), other());
  }

  condition(scope, size = 1) {
    const { draws } = this;
    if (this.#wantsSubquery(scope, 30)) return this.#test(scope);
    if (size > 0 && draws.chance(30)) {
      const name = draws.pick(["AND", "OR", "OR", "OR", "NOT", "IS NOT TRUE", "IS NULL"]);
      const count = name === "AND" || name === "OR" ? 2 : 1;
      return call(name, "bool", ...draws.several(count, count, () => this.condition(scope, size - 1)));
    }
    const flag = this.#columnOf([...scope.own, ...scope.outer], "bool");
    if (flag && draws.chance(30)) return flag;
    if (draws.chance(2)) return this.#literal("bool");
    const type = this.type();
    const value = this.value(scope, type, size);
    const way = draws.weighted({ literal: 4, value: 5, null: 2, list: 1 });
    if (way === "null") return call(draws.pick(["IS NULL", "IS NOT NULL"]), "bool", value);
    if (way === "list") return call("IN", "bool", value, ...draws.several(1, 3, () => this.#literal(type)));
    const other = way === "literal" ? this.#literal(type) : this.value(scope, type, size);
    return call(draws.pick([...COMPARISONS, "IS DISTINCT FROM"]), "bool", value, other);
  }

  /** A condition between two sets of columns: the sides of a join, or a subquery and what is around it. */
  link(scope, ours, theirs) {
    const { draws } = this;
    const compare = (name) => {
      const type = this.type();
      const sides = [ours, theirs].map((own) =>
        this.value({ own, outer: [], depth: 0 }, type, Number(draws.chance(40))),
      );
      return call(name, "bool", ...draws.some(sides, 2, 2));
    };
    const ways = {
      equal: () => compare("="),
      same: () => compare("IS NOT DISTINCT FROM"),
      unequal: () => compare(draws.pick(COMPARISONS.slice(1))),
      either: () =>
        call(
          "OR",
          "bool",
          this.link(scope, ours, theirs),
          draws.chance(50) ? compare("=") : this.condition(scope, 0),
        ),
      both: () => call("AND", "bool", compare("="), this.link(scope, ours, theirs)),
      bounded: () => call("AND", "bool", ...[0, 1].map(() => compare(draws.pick(INEQUALITIES)))),
      anyKey: () => call("OR", "bool", compare("="), compare("=")),
      shared() {
        const common = compare("=");
        return call(
          "OR",
          "bool",
          ...[0, 1].map(() => call("AND", "bool", common, compare(draws.pick(COMPARISONS)))),
        );
      },
    };
    return ways[
      draws.weighted({ equal: 12, same: 3, unequal: 5, either: 3, both: 2, bounded: 3, anyKey: 2, shared: 1 })
    ]();
  }

  /** What an as-of join with a table goes by. No two of that table's rows tie, since DuckDB would take either. */
  asOf(ours, theirs) {
    const { draws } = this;
    const [value, key] = [0, 1].map(() => this.#columnOf(ours, "number"));
    if (!value) return undefined;
    const other = call(draws.pick(["=", "=", "IS NOT DISTINCT FROM", "<>"]), "bool", key, theirs[1]);
    return {
      nearest: call(draws.pick(INEQUALITIES), "bool", value, theirs[0]),
      on: draws.chance(60) ? other : undefined,
    };
  }

  withSubquery(scope, type) {
    const { draws } = this;
    if (type !== "bool") return this.#scalar(scope, type);
    if (draws.chance(75)) return this.#test(scope);
    const compared = this.type();
    return call(
      draws.pick(COMPARISONS),
      "bool",
      this.value(scope, compared, 0),
      this.#scalar(scope, compared),
    );
  }

  /** EXISTS, IN, ANY or ALL. */
  #test(scope) {
    const { draws, queries } = this;
    const way = draws.weighted({ exists: 6, in: 5, row: 2, quantified: 4 });
    if (way === "exists") {
      const exists = { op: "exists", type: "bool", query: queries.subquery(scope, [this.type()]) };
      return draws.chance(40) ? call("NOT", "bool", exists) : exists;
    }
    const types = draws.several(...(way === "row" ? [2, 3] : [1, 1]), () => this.type());
    return {
      op: "quantified",
      type: "bool",
      word: way === "quantified" ? draws.pick(["ANY", "ALL"]) : draws.pick(["IN", "NOT IN"]),
      comparison: way === "quantified" ? draws.pick(COMPARISONS) : undefined,
      args: types.map((type) => this.value(scope, type)),
      query: queries.subquery(scope, types),
    };
  }

  #scalar(scope, type) {
    return { op: "scalar", type, query: this.queries.singleRow(scope, type) };
  }

  aggregate({ id, aliases, rows }, type, { hasSubquery = false } = {}) {
    const { draws } = this;
    const name = draws.pick(
      type === "text"
        ? ["min", "max", "string_agg", "string_agg", "any_value"]
        : ["count", "count", "count", "sum", "sum", "min", "max", "any_value", "list"],
    );
    for (;;) {
      const distinct = !(hasSubquery && SEE_ORDER.includes(name)) && draws.chance(20);
      const countsRows = name === "count" && !distinct && !hasSubquery && draws.chance(60);
      // A subquery that is written twice, as the argument and as the key, is two subqueries.
      const scope = distinct && SEE_ORDER.includes(name) ? { ...rows, depth: 0 } : rows;
      const values = countsRows ? [] : [this.value(scope, name === "count" ? this.type() : type)];
      const args = hasSubquery
        ? values.map((own) => call("coalesce", own.type, this.#scalar(scope, own.type), own))
        : values;
      const isSorted = SEE_ORDER.includes(name) && !distinct;
      const aggregate = {
        op: "aggregate",
        type,
        owner: id,
        name,
        args,
        distinct,
        filter: draws.chance(20) ? this.condition(rows, 0) : undefined,
        order: isSorted ? draws.several(0, 2, () => this.sortKey(this.value(rows, this.type()))) : [],
        ...drawDirection(draws),
      };
      if (belongsTo(aggregate, aliases)) return aggregate;
      if (draws.chance(10)) return this.#literal(type);
    }
  }

  groupKey(column) {
    const { draws } = this;
    return draws.chance(85)
      ? column
      : call(draws.pick(["coalesce", "nullif"]), column.type, column, this.#literal(column.type));
  }

  sortKey(value) {
    return { op: "key", value, ...drawDirection(this.draws) };
  }

  #outerAggregate({ id, rows }, type) {
    const argument = this.#columnOf(rows.own, type);
    if (!argument) return this.#literal(type);
    return {
      op: "aggregate",
      type,
      owner: id,
      name: this.draws.pick(["min", "max"]),
      args: [argument],
      order: [],
    };
  }

  #wantsSubquery(scope, percent) {
    return scope.depth > 0 && this.queries.hasRoom(scope) && this.draws.chance(percent);
  }

  #leaf({ own, outer }, type) {
    const column = (this.draws.chance(20) && this.#columnOf(outer, type)) || this.#columnOf(own, type);
    return column && this.draws.chance(97) ? column : (this.#columnOf(outer, type) ?? this.#literal(type));
  }

  #columnOf(columns, type) {
    return this.draws.pick(columns.filter((column) => column.type === type));
  }

  #literal(type) {
    return literal(type, this.draws.chance(6) ? null : this.draws.pick(LITERALS[type]));
  }
}
