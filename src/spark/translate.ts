// A logical plan as one query in Spark SQL, with a SELECT for each relation. Columns have names of our own, each its
// own in the whole query, so no SELECT needs to qualify or to list those of its input.
//
// Spark does not know what may fail. So such a step has an optimization fence below it: a condition that is always
// true, but that Spark takes for random and moves nothing across. A shared subplan whose ties or rounding may vary ends
// in one too, which makes Spark compute it once.

import { nodesOf } from "../../columns/type-tree.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { type Column, columnsIn, type Expression, mayFail, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { MiB, total } from "../../memory/sizes.ts";
import {
  ascending,
  type Compute,
  type Head,
  type Join,
  type LogicalPlan,
  type OrderKey,
  onlyTestsRight,
  type Reference,
  type Relation,
  type Repeat,
  type Scan,
  type Subplan,
  type Union,
  type Unpivot,
  type Values,
} from "../logical/relation.ts";
import type { OpenSource } from "../logical/source-history.ts";
import {
  childrenOf,
  columnsOf,
  columnsReadBy,
  descend,
  each,
  expressionsOf,
  preorder,
  type Recursion,
  relationsIn,
  relationsOf,
  sharedInOrder,
} from "../logical/walk.ts";
import { comparisonIn } from "../optimizer/comparisons.ts";
import { aggregated, seesOrder } from "./aggregates.ts";
import type { SparkRelation } from "./client/protocol.ts";
import { ExpressionWriter } from "./expressions.ts";
import {
  adding,
  ascendingTerm,
  checkSorted,
  countSoFar,
  keyOf,
  NO_ORDER,
  type Order,
  orderBy,
  over,
  reversed,
  type SqlRows,
  termsOf,
  withTotalOrder,
} from "./order.ts";
import { project, type SparkSource } from "./sources.ts";
import { cannotMatch, cast, literal, textLiteral } from "./types.ts";
import { keepsOrder, seesTies, windowed } from "./windows.ts";

/** Up to so many rows, Spark keeps the first in memory. Beyond its own threshold, it would not keep their order. */
const MOST_SORTED_LIMIT = 1_000_000;
const MOST_LIMIT = 2 ** 31 - 1;
/** Spark's parser and planner recurse, and with much more than these its stack overflows or it plans for minutes. */
const MOST = { depth: 100, steps: 5000, length: 8 * MiB };
const MOST_CHAINED = 16;
/** The steps that pass each row on as it comes. */
const STREAMING = new Set(["compute", "filter", "repeat", "unpivot", "number", "limit", "union"]);
/** The steps whose rows may differ from run to run, in ties or in rounding. */
const VARYING = new Set(["limit", "sort", "head", "number", "aggregate", "window"]);

class Translation {
  readonly expressions = new ExpressionWriter();
  /** The sources, under the names that the query has for them. */
  readonly tables: SparkRelation[] = [];
  /** In the order of their definitions. */
  readonly shared = new Map<number, SqlRows & { readonly name: string }>();
  readonly #plan: LogicalPlan;
  readonly #sources: readonly OpenSource[];
  readonly #readAsValues: ReadonlySet<Column>;
  /** An ordinal that is only sorted by stands for its rows' order. To count them, all would pass through one task. */
  readonly #orders = new Map<Column, Order>();

  constructor(plan: LogicalPlan, sources: readonly OpenSource[]) {
    checkSize(plan);
    this.#plan = plan;
    this.#sources = sources;
    this.#readAsValues = columnsReadAsValues(plan);
  }

  *rowsOf(relation: Relation, isOrderSeen: boolean): Recursion<SqlRows> {
    const rows = yield* this.#step(relation, isOrderSeen);
    if (rows.sql.length > MOST.length) throw tooLarge();
    return rows;
  }

  *#step(relation: Relation, isOrderSeen: boolean): Recursion<SqlRows> {
    const { expressions } = this;
    const inputOf = (input: Relation, isSeen = isOrderSeen): Recursion<SqlRows> =>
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
      case "filter": {
        const { sql, order } = yield* inputOf(relation.input);
        return { sql: filtered(expressions, relation.conditions, sql), order };
      }
      case "repeat":
        return this.#repeat(relation, yield* inputOf(relation.input), isOrderSeen);
      case "unpivot":
        return this.#unpivot(relation, yield* inputOf(relation.input), isOrderSeen);
      case "number":
        return this.#number(relation.input, relation.ordinal, yield* inputOf(relation.input, true));
      case "limit": {
        const { input, count, offset } = relation;
        const rows = yield* inputOf(input, true);
        // We stop at the limit, and Spark reads every row to find the first.
        const streamed = preorder(input, (part) => (STREAMING.has(part.kind) ? childrenOf(part) : []));
        const mayFailBeyond = streamed.some(
          (part) => STREAMING.has(part.kind) && expressionsOf(part).some(mayFail),
        );
        if (mayFailBeyond && count < Infinity && rows.order.terms.length > 0)
          throw cannotMatch(
            "a limit with no sort, after a step that could fail for a row beyond it",
            "Sort first",
          );
        return this.#limit(rows, count, offset);
      }
      case "sort":
        return this.#limit(
          this.#sort(relation.order, yield* inputOf(relation.input, true)),
          relation.count,
          0,
        );
      case "head":
        return this.#head(relation, yield* inputOf(relation.input, true));
      case "aggregate":
        return aggregated(expressions, relation, yield* inputOf(relation.input, seesOrder(relation)));
      case "window": {
        const isSeen = seesTies(relation) || (isOrderSeen && keepsOrder(relation));
        return windowed(expressions, relation, yield* inputOf(relation.input, isSeen), (ordinal) =>
          this.#orderOf(ascending(ordinal)),
        );
      }
      case "union": {
        const inputs = yield* each(relation.branches, (branch) => this.rowsOf(branch.relation, isOrderSeen));
        return this.#union(
          relation,
          isOrderSeen ? inputs : inputs.map(({ sql }) => ({ sql, order: NO_ORDER })),
        );
      }
      case "join": {
        const left = yield* inputOf(relation.left, false);
        const right = yield* inputOf(relation.right, relation.asOf !== undefined);
        return { sql: joined(expressions, relation, left.sql, right), order: NO_ORDER };
      }
      default:
        throw new SpillwayError(
          "INTERNAL",
          `The rules for Spark left a step of the kind "${relation.kind}".`,
        );
    }
  }

  #named(value: string, column: Column): string {
    return `${value} AS ${this.expressions.nameOf(column)}`;
  }

  #orderOf(key: OrderKey): Order {
    const order = this.#orders.get(key.column);
    if (order) return { ...order, terms: key.descending ? reversed(order.terms) : order.terms };
    return { terms: termsOf(this.expressions, [key]), isTotal: false, isSorted: true, isAsRead: false };
  }

  #scan({ source, columns }: Scan, isOrderSeen: boolean): SqlRows {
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
    return {
      sql: `SELECT * FROM ${alias}`,
      order: { terms, isTotal: isOrderSeen, isSorted: false, isAsRead: table.isInOrder },
    };
  }

  #values({ rows, columns }: Values): SqlRows {
    const place = this.expressions.newName("o");
    const order = { terms: [ascendingTerm(place)], isTotal: true, isSorted: false, isAsRead: true };
    if (columns.size === 0 && rows > 1) return { sql: `SELECT id AS ${place} FROM range(${rows})`, order };
    const names = [place, ...[...columns.keys()].map((column) => this.expressions.nameOf(column))];
    const tuples = Array.from({ length: Math.max(rows, 1) }, (_, row) =>
      [row, ...[...columns].map(([{ type }, values]) => literal(type, values[row] ?? null))].join(", "),
    );
    const table = `VALUES (${tuples.join("), (")}) AS ${this.expressions.newName("t")}(${names.join(", ")})`;
    return {
      sql: `SELECT * FROM ${table}${rows === 0 ? " WHERE false" : ""}`,
      order,
    };
  }

  *#reference({ subplan: id, columns }: Reference): Recursion<SqlRows> {
    const { expressions } = this;
    const subplan = this.#plan.shared.get(id) as Subplan;
    let shared = this.shared.get(id);
    if (shared === undefined) {
      const { sql, order } = yield* descend(this.rowsOf(subplan.relation, true));
      const mayVary = relationsIn(subplan.relation).some((part) => VARYING.has(part.kind) || "asOf" in part);
      shared = { name: expressions.newName("w"), sql: mayVary ? fenced(sql) : sql, order };
      this.shared.set(id, shared);
    }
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

  #compute({ computed }: Compute, { sql, order }: SqlRows): SqlRows {
    const added = [...computed].map(([column, value]) => this.#named(this.expressions.of(value), column));
    // Spark puts a column's expression into the conditions that read it, and moves those.
    return { sql: adding([...computed.values()].some(mayFail) ? fenced(sql) : sql, added), order };
  }

  /** @param generator makes several rows of each, which `place` numbers */
  #generate(input: SqlRows, generator: string, place: string, isOrderSeen: boolean): SqlRows {
    if (!isOrderSeen) return { sql: adding(input.sql, [generator]), order: NO_ORDER };
    const { sql, order } = withTotalOrder(this.expressions, input);
    return {
      sql: adding(sql, [generator]),
      order: { ...order, terms: [...order.terms, ascendingTerm(place)] },
    };
  }

  #repeat({ count, ordinal, items = new Map() }: Repeat, input: SqlRows, isOrderSeen: boolean): SqlRows {
    const [copies, copy] = [count, ordinal].map((column) => this.expressions.nameOf(column));
    const ordinals = `explode(CASE WHEN ${copies} > 0 THEN sequence(0L, ${copies} - 1) END) AS ${copy}`;
    const { sql, order } = this.#generate(input, ordinals, copy, isOrderSeen);
    const taken = [...items].map(([item, list]) =>
      this.#named(`get(${this.expressions.nameOf(list)}, CAST(${copy} AS INT))`, item),
    );
    return { sql: adding(sql, taken), order };
  }

  #unpivot({ names, name, values }: Unpivot, input: SqlRows, isOrderSeen: boolean): SqlRows {
    const { expressions } = this;
    const place = expressions.newName("o");
    const cells = names.flatMap((text, row) => [
      row,
      textLiteral(text),
      ...[...values].map(([{ type }, from]) => cast(expressions.nameOf(from[row]), type)),
    ]);
    const columns = [name, ...values.keys()].map((column) => expressions.nameOf(column));
    return this.#generate(
      input,
      `stack(${names.length}, ${cells}) AS (${place}, ${columns})`,
      place,
      isOrderSeen,
    );
  }

  #number(input: Relation, ordinal: Column, rows: SqlRows): SqlRows {
    const isCounted = input.kind === "values";
    const { sql, order } = withTotalOrder(this.expressions, rows);
    if (!this.#readAsValues.has(ordinal)) {
      this.#orders.set(ordinal, order);
      return { sql, order };
    }
    const value = isCounted ? cast(order.terms[0].name, INT64) : `${countSoFar("1", [], order.terms)} - 1`;
    return {
      sql: adding(sql, [this.#named(value, ordinal)]),
      order: { ...order, terms: termsOf(this.expressions, [ascending(ordinal)]), isAsRead: isCounted },
    };
  }

  #sort(keys: readonly OrderKey[], { sql, order }: SqlRows): SqlRows {
    const orders = keys.map((key) => this.#orderOf(key));
    const terms = [...orders, order].flatMap((own) => own.terms);
    const isSorted = orders.some((own) => own.isSorted);
    return { sql, order: { terms, isTotal: order.isTotal, isSorted, isAsRead: false } };
  }

  #limit({ sql, order }: SqlRows, count: number, offset: number): SqlRows {
    if (count === Infinity && offset === 0) return { sql, order };
    const [end, kept] = [offset + count, { ...order, isAsRead: false }];
    if (end <= (order.terms.length > 0 ? MOST_SORTED_LIMIT : MOST_LIMIT)) {
      const bounds = ` LIMIT ${count}${offset > 0 ? ` OFFSET ${offset}` : ""}`;
      return { sql: `SELECT * FROM (${sql})${orderBy(order.terms)}${bounds}`, order: kept };
    }
    const place = this.expressions.newName("p");
    const numbered = adding(sql, [`${countSoFar("1", [], order.terms)} AS ${place}`]);
    const upTo = end <= Number.MAX_SAFE_INTEGER ? ` AND ${place} <= ${end}` : "";
    return { sql: `SELECT * FROM (${numbered}) WHERE ${place} > ${offset}${upTo}`, order: kept };
  }

  #head({ keys, order: own, count }: Head, input: SqlRows): SqlRows {
    const { expressions } = this;
    const { sql, order } = own.length > 0 ? this.#sort(own, input) : input;
    checkSorted(order.isSorted, "head, DISTINCT ON or a correlated LIMIT");
    const partition = keys.map((key) => keyOf(expressions, key));
    const place = expressions.newName("p");
    // Spark knows that under `row_number` it needs only the first rows.
    const value =
      count <= MOST_LIMIT
        ? `row_number()${over(partition, order.terms)}`
        : countSoFar("1", partition, order.terms);
    return {
      sql: `SELECT * FROM (${adding(sql, [`${value} AS ${place}`])}) WHERE ${place} <= ${count}`,
      order: { ...order, isAsRead: false },
    };
  }

  /** Its order is that of the branches, and then each one's own, whose terms are null in the others. */
  #union({ columns, branches }: Union, inputs: readonly SqlRows[]): SqlRows {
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
    const [isTotal, isSorted] = (["isTotal", "isSorted"] as const).map((has) =>
      inputs.every(({ order }) => order[has]),
    );
    return {
      sql: unionOf(selects),
      order: { terms: [ascendingTerm(place), ...terms.flat()], isTotal, isSorted, isAsRead: false },
    };
  }
}

/** Its columns are the plan's outputs, each in its carrier. Throws for whatever Spark cannot match. */
export function* translate(plan: LogicalPlan, sources: readonly OpenSource[]): Recursion<SparkRelation> {
  const translation = new Translation(plan, sources);
  const { expressions, shared, tables } = translation;
  const { sql, order } = yield* translation.rowsOf(plan.main.relation, true);
  checkNesting([...shared.values(), { name: "main", sql }]);
  const outputs = [...plan.main.outputs.values()].map(
    (column, place) => `${cast(expressions.nameOf(column), column.type)} AS r${place}`,
  );
  const definitions = [...shared.values()].map((own) => `${own.name} AS (${own.sql})`).join(", ");
  const query = `${definitions && `WITH ${definitions} `}SELECT ${outputs.join(", ")} FROM (${sql})${order.isAsRead ? "" : orderBy(order.terms)}`;
  return tables.length === 0
    ? { sql: { query } }
    : { withRelations: { root: { sql: { query } }, references: tables } };
}

/** Many go in halves, which keeps the plan shallow. Spark's parser is slow at a bracket that opens with another. */
function unionOf(selects: readonly string[]): string {
  const half = selects.length >> 1;
  const halves = () =>
    [selects.slice(0, half), selects.slice(half)].map((part) => `SELECT * FROM (${unionOf(part)})`);
  return (selects.length > MOST_CHAINED ? halves() : selects).join(" UNION ALL ");
}

/** All but those that are only sorted by. */
function columnsReadAsValues(plan: LogicalPlan): Set<Column> {
  const read = relationsOf(plan).flatMap((relation) => {
    if (relation.kind !== "window") return relation.kind === "sort" ? [] : columnsReadBy(relation);
    return columnsReadBy({
      ...relation,
      calls: relation.calls.map((call) => ({ ...call, tieBreaker: undefined })),
    });
  });
  return new Set([
    ...read,
    ...[plan.main, ...plan.shared.values()].flatMap(({ outputs }) => [...outputs.values()]),
  ]);
}

// Filters and joins. Our rules have put each condition where it belongs, and Spark does not know which may fail.

const JOINS = {
  inner: "INNER",
  left: "LEFT",
  right: "RIGHT",
  full: "FULL",
  semi: "LEFT SEMI",
  anti: "LEFT ANTI",
};

/** The same rows. To Spark they might differ from run to run, so it moves nothing below this, and computes it only once. */
function fenced(sql: string): string {
  return `SELECT * FROM (${sql}) WHERE spark_partition_id() >= 0`;
}

/** As in our filter, those that cannot fail go first, and each of the others sees only the rows that are left. */
function filtered(expressions: ExpressionWriter, conditions: readonly Expression[], input: string): string {
  const plain = conditions.filter((condition) => !mayFail(condition)).map(expressions.of);
  const tests = conditions
    .filter(mayFail)
    .map((part) => `WHEN ${expressions.of(part)} IS NOT TRUE THEN false`);
  const sql = plain.length > 0 ? `SELECT * FROM (${input}) WHERE ${allOf(plain)}` : input;
  return tests.length > 0
    ? `SELECT * FROM (${fenced(sql)}) WHERE CASE ${tests.join(" ")} ELSE true END`
    : sql;
}

function allOf(conditions: readonly string[]): string {
  return conditions.join(" AND ") || "true";
}

function conditionOf(expressions: ExpressionWriter, condition: Expression): string {
  const text = expressions.of(condition);
  const found = comparisonIn(condition);
  // Spark would try the parts of an OR on a side's rows, without their guards.
  if (found?.operator !== "eq") return mayFail(condition) ? `coalesce(${text}, false)` : text;
  const { left, right, nullable } = found;
  const isPlain = left.type.kind === right.type.kind && nodesOf({ name: "", type: left.type }).length === 1;
  return nullable && isPlain ? `(${expressions.of(left)} <=> ${expressions.of(right)})` : text;
}

/** The right needs its order only for an as-of join. */
function joined(expressions: ExpressionWriter, join: Join, left: string, given: SqlRows): string {
  const { how, mark, asOf } = join;
  if (asOf && (how === "right" || how === "full")) throw cannotMatch(`a ${how} as-of join`);
  const bound = asOf ? bindCall(asOf.operator, [asOf.left, asOf.right].map(referenceTo)) : [];
  const conditions = join.conditions.concat(bound);
  const right = asOf ? withTotalOrder(expressions, given) : given;
  const [a, b] = [left, right.sql].map((sql) => (conditions.some(mayFail) ? fenced(sql) : sql));
  const on = allOf(conditions.map((condition) => conditionOf(expressions, condition)));
  if (how === "mark")
    return adding(
      a,
      mark ? [`EXISTS (SELECT 1 FROM (${b}) WHERE ${on}) AS ${expressions.nameOf(mark)}`] : [],
    );
  const pairs = `SELECT * FROM (${a}) ${JOINS[how]} JOIN (${b}) ON ${on}`;
  if (!asOf || onlyTestsRight(join)) return pairs;
  // Rows of the left that are alike to the conditions have the same nearest match.
  const ofLeft = columnsOf(join.left);
  const alike = [...new Set(conditions.flatMap(columnsIn))].filter((column) => ofLeft.has(column));
  const descending = asOf.operator === "ge" || asOf.operator === "gt";
  const nearest = over(
    alike.map((column) => keyOf(expressions, column)),
    [{ name: expressions.nameOf(asOf.right), descending, nullsFirst: false }, ...reversed(right.order.terms)],
  );
  const rank = expressions.newName("p");
  return `SELECT * FROM (${adding(pairs, [`rank()${nearest} AS ${rank}`])}) WHERE ${rank} = 1`;
}

// What Spark could not plan is refused first.

function tooLarge(): SpillwayError {
  return cannotMatch("a query of so many steps", "Write a part of it to files, and read those");
}

/** Spark's plan has a copy of a shared subplan for each reference. */
function checkSize(plan: LogicalPlan): void {
  const sizes = new Map<Relation, { depth: number; steps: number }>();
  for (const { relation: root } of [...sharedInOrder(plan).map(([, subplan]) => subplan), plan.main])
    for (const relation of relationsIn(root).reverse()) {
      const below =
        relation.kind === "reference" ? [plan.shared.get(relation.subplan)?.relation] : childrenOf(relation);
      const parts = below.flatMap((part) => (part && sizes.get(part)) ?? []);
      const depth = parts.reduce((most, part) => Math.max(most, part.depth), 0) + 1;
      const steps = total(parts, (part) => part.steps) + 1;
      if (depth > MOST.depth || steps > MOST.steps) throw tooLarge();
      sizes.set(relation, { depth, steps });
    }
}

/** A step may be several SELECTs, so they are counted too. A subplan's count where it is read. */
function checkNesting(queries: Iterable<{ readonly name: string; readonly sql: string }>): void {
  const depths = new Map<string, number>();
  for (const { name, sql } of queries) {
    const open = [0];
    let deepest = 0;
    for (const [token] of sql.matchAll(/'[^']*'|`[^`]*`|\(SELECT |[()]|\bw\d+/g)) {
      const depth = open[open.length - 1];
      if (token === ")") open.pop();
      else if (token[0] === "(") open.push(depth + Number(token !== "("));
      deepest = Math.max(deepest, depth + (depths.get(token) ?? 0));
    }
    if (deepest > MOST.depth) throw tooLarge();
    depths.set(name, deepest + 1);
  }
}
