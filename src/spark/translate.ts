import type { Column, Expression } from "../../functions/expression.ts";
import { columnsIn, mayFail } from "../../functions/expression.ts";
import type { Recursion } from "../logical/recursion.ts";
import { descend, each } from "../logical/recursion.ts";
import type {
  Aggregate,
  Compute,
  Filter,
  Join,
  LogicalPlan,
  OrderKey,
  Reference,
  Relation,
  Repeat,
  Scan,
  Subplan,
  Union,
  Values,
} from "../logical/relation.ts";
import type { OpenSource } from "../logical/source-history.ts";
import { aggregateInSpark } from "./aggregates.ts";
import type { SparkRelation } from "./client/protocol.ts";
import { Expressions } from "./expressions.ts";
import type { Order, OrderTerm } from "./order.ts";
import { ascendingTerm, NO_ORDER, orderBy } from "./order.ts";
import { cannotMatch } from "./refusal.ts";
import type { SparkSource } from "./sources.ts";
import { project } from "./sources.ts";
import { cast, literal } from "./types.ts";
// A logical plan as one query in Spark SQL, with a SELECT for each relation. Columns have names of our own, each its own in the
// whole query, so no SELECT needs to qualify or to list those of its input.

/** A relation in Spark SQL. It may have more columns than the relation does. */
export interface Rows {
  readonly sql: string;
  /** Empty unless it was asked for. */
  readonly order: Order;
}

const JOINS = {
  inner: "INNER",
  left: "LEFT",
  right: "RIGHT",
  full: "FULL",
  semi: "LEFT SEMI",
  anti: "LEFT ANTI",
};
/** Always true. Spark moves no condition that has it, since it might differ from place to place. */
const IMMOVABLE = "spark_partition_id() >= 0";
const MOST_LIMIT = 2 ** 31 - 1;

class Translation {
  readonly expressions = new Expressions();
  /** The sources, under the names that the query has for them. */
  readonly tables: SparkRelation[] = [];
  /** In the order of their definitions. */
  readonly shared = new Map<number, Rows & { readonly name: string }>();
  readonly #plan: LogicalPlan;
  readonly #sources: readonly OpenSource[];
  /** Those whose values may fail. Spark puts a column's expression in its place. */
  readonly #fallible = new Set<Column>();

  constructor(plan: LogicalPlan, sources: readonly OpenSource[]) {
    this.#plan = plan;
    this.#sources = sources;
  }

  *rowsOf(relation: Relation, isOrderSeen: boolean): Recursion<Rows> {
    const inputOf = (input: Relation, isSeen = isOrderSeen): Recursion<Rows> =>
      descend(this.rowsOf(input, isSeen));
    switch (relation.kind) {
      case "scan":
        return this.#scan(relation, isOrderSeen);
      case "values":
        return this.#values(relation);
      case "reference":
        return yield* this.#reference(relation);
      case "compute":
        return this.#compute(relation, yield* inputOf(relation.input));
      case "filter":
        return this.#filter(relation, yield* inputOf(relation.input));
      case "repeat":
        return this.#repeat(relation, yield* inputOf(relation.input));
      case "limit":
        return this.#limit(yield* inputOf(relation.input, true), relation.count, relation.offset);
      case "sort": {
        const { sql, order } = yield* inputOf(relation.input, true);
        const terms = [...this.#termsOf(relation.order), ...order.terms];
        return this.#limit({ sql, order: { terms, isSorted: true, isAsRead: false } }, relation.count, 0);
      }
      case "aggregate":
        return this.#aggregate(relation, yield* inputOf(relation.input, false));
      case "union":
        return this.#union(
          relation,
          yield* each(relation.branches, (branch) => this.rowsOf(branch.relation, isOrderSeen)),
        );
      case "join":
        return this.#join(
          relation,
          yield* inputOf(relation.left, false),
          yield* inputOf(relation.right, false),
        );
      default:
        throw cannotMatch(`a step of the kind "${relation.kind}"`);
    }
  }

  #named(value: string, column: Column): string {
    return `${value} AS ${this.expressions.nameOf(column)}`;
  }

  #termsOf(keys: readonly OrderKey[]): OrderTerm[] {
    return keys.map(({ column, descending, nullsFirst }) => ({
      name: this.expressions.nameOf(column),
      descending,
      nullsFirst,
    }));
  }

  #scan({ source, columns }: Scan, isOrderSeen: boolean): Rows {
    const { expressions } = this;
    const table = (this.#sources[source].opened as SparkSource).table(
      columns.map(({ name }) => name),
      isOrderSeen,
    );
    const terms = table.order.map(() => ascendingTerm(expressions.newName("o")));
    const selected = [
      ...columns.map((column, place) => this.#named(table.values[place], column)),
      ...terms.map(({ name }, place) => `${table.order[place]} AS ${name}`),
    ];
    const alias = expressions.newName("t");
    this.tables.push({
      subqueryAlias: {
        input: project(table.relation, selected.length > 0 ? selected : [`1 AS ${alias}`]),
        alias,
      },
    });
    return { sql: `SELECT * FROM ${alias}`, order: { terms, isSorted: false, isAsRead: table.isInOrder } };
  }

  #values({ rows, columns }: Values): Rows {
    const place = this.expressions.newName("o");
    const names = [place, ...[...columns.keys()].map((column) => this.expressions.nameOf(column))];
    const tuples = Array.from({ length: Math.max(rows, 1) }, (_, row) =>
      [row, ...[...columns].map(([{ type }, values]) => literal(type, values[row] ?? null))].join(", "),
    );
    const table = `VALUES (${tuples.join("), (")}) AS ${this.expressions.newName("t")}(${names.join(", ")})`;
    return {
      sql: `SELECT * FROM ${table}${rows === 0 ? " WHERE false" : ""}`,
      order: { terms: [ascendingTerm(place)], isSorted: false, isAsRead: true },
    };
  }

  *#reference({ subplan: id, columns }: Reference): Recursion<Rows> {
    const { expressions } = this;
    const subplan = this.#plan.shared.get(id) as Subplan;
    const shared = this.shared.get(id) ?? {
      name: expressions.newName("w"),
      ...(yield* descend(this.rowsOf(subplan.relation, true))),
    };
    this.shared.set(id, shared);
    const terms = shared.order.terms.map((term) => ({ ...term, name: expressions.newName("o") }));
    const selected = [
      ...[...columns].map(([column, key]) =>
        this.#named(expressions.nameOf(subplan.outputs.get(key) as Column), column),
      ),
      ...terms.map(({ name }, place) => `${shared.order.terms[place].name} AS ${name}`),
    ];
    return {
      sql: `SELECT ${selected.join(", ") || "1"} FROM ${shared.name}`,
      order: { ...shared.order, terms, isAsRead: false },
    };
  }

  #mayFail(expression: Expression): boolean {
    return mayFail(expression) || columnsIn(expression).some((column) => this.#fallible.has(column));
  }

  #compute({ computed }: Compute, { sql, order }: Rows): Rows {
    for (const [column, value] of computed) if (this.#mayFail(value)) this.#fallible.add(column);
    const added = [...computed].map(([column, value]) => this.#named(this.expressions.of(value), column));
    return { sql: `SELECT *, ${added.join(", ")} FROM (${sql})`, order };
  }

  /** A condition that may fail must see no row that we would have kept from it. */
  #filter({ input, conditions }: Filter, { sql, order }: Rows): Rows {
    let filtered = sql;
    for (const [place, condition] of conditions.entries()) {
      const text = this.expressions.of(condition);
      const isPinned = this.#mayFail(condition) && (place > 0 || input.kind !== "scan");
      if (isPinned) filtered = `SELECT * FROM (${filtered}) WHERE CASE WHEN ${IMMOVABLE} THEN ${text} END`;
      else
        filtered =
          place === 0 || this.#mayFail(conditions[place - 1])
            ? `SELECT * FROM (${filtered}) WHERE ${text}`
            : `${filtered} AND ${text}`;
    }
    return { sql: filtered, order };
  }

  #repeat({ count, ordinal, items = new Map() }: Repeat, { sql, order }: Rows): Rows {
    const [copies, copy] = [count, ordinal].map((column) => this.expressions.nameOf(column));
    const ordinals = `explode(CASE WHEN ${copies} > 0 THEN sequence(0L, ${copies} - 1) END) AS ${copy}`;
    const taken = [...items].map(
      ([item, list]) =>
        `, ${this.#named(`get(${this.expressions.nameOf(list)}, CAST(${copy} AS INT))`, item)}`,
    );
    return {
      sql: `SELECT *${taken.join("")} FROM (SELECT *, ${ordinals} FROM (${sql}))`,
      order: order.terms.length > 0 ? { ...order, terms: [...order.terms, ascendingTerm(copy)] } : order,
    };
  }

  #limit({ sql, order }: Rows, count: number, offset: number): Rows {
    if (count === Infinity && offset === 0) return { sql, order };
    if (offset + (count === Infinity ? 0 : count) > MOST_LIMIT)
      throw cannotMatch(`a limit beyond ${MOST_LIMIT} rows`);
    const bounds = `${count === Infinity ? "" : ` LIMIT ${count}`}${offset > 0 ? ` OFFSET ${offset}` : ""}`;
    return {
      sql: `SELECT * FROM (${sql})${orderBy(order.terms)}${bounds}`,
      order: { ...order, isAsRead: false },
    };
  }

  #aggregate({ keys, calls }: Aggregate, { sql }: Rows): Rows {
    const names = keys.map((key) => this.expressions.nameOf(key));
    const results = calls.map((call) => this.#named(aggregateInSpark(this.expressions, call), call.result));
    const grouping = names.length > 0 ? ` GROUP BY ${names.join(", ")}` : "";
    return {
      sql: `SELECT ${[...names, ...results].join(", ") || "count(1)"} FROM (${sql})${grouping}`,
      order: NO_ORDER,
    };
  }

  /** Its order is that of the branches, and then each one's own, whose terms are null in the others. */
  #union({ columns, branches }: Union, inputs: readonly Rows[]): Rows {
    const { expressions } = this;
    const place = expressions.newName("o");
    const terms = inputs.map(({ order }) =>
      order.terms.map((term) => ({ ...term, name: expressions.newName("o") })),
    );
    const selects = inputs.map(({ sql, order }, branch) => {
      const selected = [
        `${branch} AS ${place}`,
        ...columns.map((column, index) =>
          this.#named(expressions.nameOf(branches[branch].columns[index]), column),
        ),
        ...terms.flatMap((own, other) =>
          own.map(({ name }, index) => `${other === branch ? order.terms[index].name : "NULL"} AS ${name}`),
        ),
      ];
      return `SELECT ${selected.join(", ")} FROM (${sql})`;
    });
    const isSorted = inputs.every(({ order }) => order.isSorted);
    return {
      sql: selects.join(" UNION ALL "),
      order: { terms: [ascendingTerm(place), ...terms.flat()], isSorted, isAsRead: false },
    };
  }

  #join({ how, conditions, mark, asOf }: Join, left: Rows, right: Rows): Rows {
    if (asOf) throw cannotMatch("an as-of join");
    const on = conditions.map(this.expressions.of).join(" AND ") || "true";
    const sql =
      how === "mark"
        ? `SELECT *, ${this.#named(`EXISTS (SELECT 1 FROM (${right.sql}) WHERE ${on})`, mark as Column)} FROM (${left.sql})`
        : `SELECT * FROM (${left.sql}) ${JOINS[how]} JOIN (${right.sql}) ON ${on}`;
    return { sql, order: NO_ORDER };
  }
}

/** Its columns are the plan's outputs, each in its carrier. Throws for whatever Spark cannot match. */
export function* translate(plan: LogicalPlan, sources: readonly OpenSource[]): Recursion<SparkRelation> {
  const translation = new Translation(plan, sources);
  const { expressions, shared, tables } = translation;
  const { sql, order } = yield* translation.rowsOf(plan.main.relation, true);
  const outputs = [...plan.main.outputs.values()].map(
    (column, place) => `${cast(expressions.nameOf(column), column.type)} AS r${place}`,
  );
  const definitions = [...shared.values()].map((own) => `${own.name} AS (${own.sql})`).join(", ");
  const query = `${definitions && `WITH ${definitions} `}SELECT ${outputs.join(", ")} FROM (${sql})${order.isAsRead ? "" : orderBy(order.terms)}`;
  return tables.length === 0
    ? { sql: { query } }
    : { withRelations: { root: { sql: { query } }, references: tables } };
}
