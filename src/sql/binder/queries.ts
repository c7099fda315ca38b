// Whole queries: WITH, VALUES, set operations, and the ORDER BY and LIMIT after them.

import { castTo } from "../../../functions/casts/cast.ts";
import {
  type Column,
  type Expression,
  newColumn,
  referenceTo,
  type Value,
} from "../../../functions/expression.ts";
import { foldConstants, knownValue } from "../../../functions/fold.ts";
import { bindCall } from "../../../functions/registry.ts";
import { failure } from "../../../functions/scalar/logic.ts";
import { unify } from "../../../functions/types/coercion.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { ascending, limit, ONE_ROW, sort } from "../../logical/relation.ts";
import { compareTables, distinct, unionAll } from "../../logical/set-operations.ts";
import { openEndedOf, type Table } from "../../logical/table.ts";
import type { QueryBody, QuerySyntax, SetStep, Statement, Syntax } from "../parser/tree.ts";
import { applyAt, atPlace, type Binding } from "./binding.ts";
import { binderOf } from "./expressions.ts";
import { bindFrom, renamed } from "./from.ts";
import { bindInspection } from "./inspections.ts";
import { textOf } from "./outputs.ts";
import { bindPivotOrUnpivot } from "./pivots.ts";
import { RelationBuilder } from "./relation-builder.ts";
import { type Environment, matching, Scope } from "./scope.ts";
import { bindOrder, bindSelect, finish } from "./select.ts";

/** Makes a statement's part of the logical plan. */
export function bindStatement(
  { query, parameters: used }: Statement,
  given: Pick<Binding, "sql" | "parameters" | "catalog" | "context">,
): Promise<Table> {
  const { sql, parameters } = given;
  const surplus = [...parameters.keys()].find((name) => /^\d+$/.test(name) && !used.has(name));
  if (surplus)
    throw sql.error(sql.text.length, `A value was passed for $${surplus}, which the query does not have.`);
  return bindQuery(query, {
    binding: { ...given, subqueries: new Map(), outerColumns: new Set() },
    bindQuery,
  });
}

async function bindQuery(query: QuerySyntax, outer: Environment): Promise<Table> {
  await outer.binding.context.step();
  const environment = withCommonTables(outer, query.with);
  return limited(environment, query, await bindOrderedBody(environment, query));
}

function withCommonTables(outer: Environment, clause: QuerySyntax["with"]): Environment {
  const { sql } = outer.binding;
  if (clause?.isRecursive) throw sql.unsupported(clause.at, "WITH RECURSIVE");
  const own = new Set<string>();
  let environment = outer;
  for (const syntax of clause?.queries ?? []) {
    const name = syntax.name.text.toLowerCase();
    if (own.has(name)) throw sql.error(syntax.name.at, `WITH has two queries named "${name}".`);
    own.add(name);
    environment = { ...environment, common: { name, syntax, environment } };
  }
  return environment;
}

async function bindValues(
  environment: Environment,
  { at, rows }: QueryBody & { kind: "values" },
): Promise<Table> {
  const { binding } = environment;
  const { context, sql } = binding;
  const expressions = binderOf(new Scope(environment), { isOfRows: true });
  const given: Expression[][] = rows[0].map(() => []);
  for (const row of rows) {
    if (row.length !== given.length)
      throw sql.error(
        row[0].at,
        `This has ${row.length} columns, but what comes before it has ${given.length}.`,
      );
    for (const [place, syntax] of row.entries()) given[place].push(await expressions.bind(syntax));
    await context.pace.giveTurnIfOwed();
  }
  const values: Expression[][] = [];
  for (const column of given) {
    values.push(
      atPlace(binding, at, () => context.reliance.check(column, () => unify("VALUES", column))).map(
        foldConstants,
      ),
    );
    await context.pace.giveTurnIfOwed();
  }
  const names = values.map((_, place) => `col${place}`);
  const constants = values.map((column) =>
    column.flatMap((value): Value[] => (value.kind === "constant" ? [value.value] : [])),
  );
  if (constants.every((column) => column.length === rows.length)) {
    const columns = names.map((name, place) => newColumn(name, values[place][0].type));
    const relation = {
      kind: "values",
      rows: rows.length,
      columns: new Map(columns.map((column, place) => [column, constants[place]])),
    } as const;
    return { relation, columns: new Map(columns.map((column) => [column.name, { column }])), openEnded: [] };
  }
  const tables = rows.map((_, row) => {
    const outputs = names.map((name, place) => ({ name, value: values[place][row] }));
    return finish(binding, new RelationBuilder(binding, ONE_ROW), { outputs, order: [] }, []);
  });
  return tables.length === 1 ? tables[0] : unionAll(context, "VALUES", tables);
}

/** The right of a set operation, under the left's names: by position, or with BY NAME by the names that it has. */
function aligned(
  { sql, context }: Binding,
  { byName, query }: SetStep,
  names: readonly string[],
  sides: readonly Table[],
): Table {
  const [left, right] = sides;
  const own = [...right.columns.keys()];
  if (byName)
    return renamed(
      right,
      own.map(
        (name) =>
          matching(names, name, String).find((known) => known === name || !right.columns.has(known)) ?? name,
      ),
    );
  context.reliance.wantAllColumns(openEndedOf([left, right]));
  if (own.length === names.length) return renamed(right, names);
  context.reliance.lacking = [...left.openEnded, ...right.openEnded];
  const at = query.body.kind === "select" ? query.body.items[0].expression.start : query.at;
  throw sql.error(at, `This has ${own.length} columns, but what comes before it has ${names.length}.`);
}

/** @param spellings takes, for each way that a branch has of writing a column, that column's name in the result */
async function bindSetOperation(
  environment: Environment,
  { first, steps }: QueryBody & { kind: "set operation" },
  spellings: Map<string, string>,
): Promise<Table> {
  const { binding } = environment;
  const { context, sql } = binding;
  function noteSpellings({ body }: QuerySyntax, own: Table, named: Table): void {
    const names = [...named.columns.keys()];
    const items = body.kind === "select" && body.items.length === names.length ? body.items : [];
    for (const written of [[...own.columns.keys()], items.map(({ expression }) => textOf(sql, expression))])
      for (const [place, text] of written.entries())
        if (!spellings.has(text.toLowerCase())) spellings.set(text.toLowerCase(), names[place]);
  }
  // Unions that follow each other are one, so that all of their columns meet at once.
  let run = { tables: [await bindQuery(first, environment)], isDistinct: false, at: first.at };
  const names = new Set(run.tables[0].columns.keys());
  noteSpellings(first, run.tables[0], run.tables[0]);
  function closed(): Table {
    const { tables, isDistinct, at } = run;
    const table =
      tables.length === 1 ? tables[0] : atPlace(binding, at, () => unionAll(context, "UNION", tables));
    return isDistinct ? distinct(context, table) : table;
  }
  for (const step of steps) {
    const { at, operator, all } = step;
    if (step.byName && operator !== "union") throw sql.unsupported(at, `${operator.toUpperCase()} BY NAME`);
    const own = await bindQuery(step.query, environment);
    const right = aligned(binding, step, [...names], [run.tables[0], own]);
    noteSpellings(step.query, own, right);
    for (const name of right.columns.keys()) names.add(name);
    if (operator !== "union") {
      const left = closed();
      run = {
        tables: [
          atPlace(binding, at, () =>
            compareTables(context, operator.toUpperCase(), { operator, all }, [left, right]),
          ),
        ],
        isDistinct: false,
        at,
      };
    } else {
      run = { tables: run.isDistinct && all ? [closed()] : run.tables, isDistinct: !all, at };
      run.tables.push(right);
    }
  }
  return closed();
}

async function bindOrderedBody(environment: Environment, { body, order: keys }: QuerySyntax): Promise<Table> {
  const { binding } = environment;
  if (body.kind === "select") return bindSelect(environment, body, keys);
  const spellings = new Map<string, string>();
  const table = await (body.kind === "values"
    ? bindValues(environment, body)
    : body.kind === "nested"
      ? bindQuery(body.query, environment)
      : body.kind === "set operation"
        ? bindSetOperation(environment, body, spellings)
        : "source" in body
          ? bindPivotOrUnpivot(environment, await bindFrom(environment, body.source), body)
          : bindInspection(environment, body));
  if (keys.length === 0) return table;
  const columns = [...table.columns].map(([name, column]) => ({ ...column, table: undefined, name }));
  const scope = new Scope(environment, { columns, openEnded: table.openEnded });
  const outputs = columns.map(({ name, column, unreadable }) => ({
    name,
    unreadable,
    value: referenceTo(column),
  }));
  const override = (syntax: Syntax): Expression | undefined => {
    const text =
      syntax.kind === "name" ? syntax.path[syntax.path.length - 1].text : textOf(binding.sql, syntax);
    const visible =
      syntax.kind === "name" && scope.find(syntax.path)
        ? undefined
        : columns.find(({ name }) => name === spellings.get(text.toLowerCase()));
    return visible && scope.valuesOf(visible, syntax.at);
  };
  const order = await bindOrder(binderOf(scope, { override }), outputs, keys);
  return finish(binding, new RelationBuilder(binding, table.relation), { outputs, order }, table.openEnded);
}

/** A count of rows, which is null for none. */
async function countOf(
  environment: Environment,
  clause: string,
  syntax: Syntax | undefined,
): Promise<Expression> {
  if (syntax === undefined) return literalOf(null);
  const { binding } = environment;
  const given = await binderOf(new Scope({ ...environment, outer: undefined }), {
    isOfRows: true,
  }).bind(syntax);
  const value = knownValue(given);
  if (typeof value === "number" && !(Number.isInteger(value) && value >= 0))
    throw binding.sql.error(syntax.start, `${clause} must be a whole number, 0 or more.`);
  if (typeof value === "number") return literalOf(Math.min(value, Number.MAX_SAFE_INTEGER));
  const count = applyAt(binding, syntax.start, [given], () => foldConstants(castTo(given, INT64)));
  const { message } = binding.sql.error(syntax.start, `${clause} must be a whole number, 0 or more.`);
  return foldConstants(
    bindCall("when", [bindCall("lt", [count, literalOf(0)]), failure(message, INT64, count), count]),
  );
}

async function limited(environment: Environment, query: QuerySyntax, table: Table): Promise<Table> {
  const { binding } = environment;
  if (query.limit === undefined && query.offset === undefined) return table;
  if (query.limit && query.limit.kind !== "rows")
    throw binding.sql.unsupported(
      query.limit.count.start,
      query.limit.kind === "percent" ? "A percentage in LIMIT" : "WITH TIES",
    );
  const count = await countOf(environment, "LIMIT", query.limit?.count);
  const offset = await countOf(environment, "OFFSET", query.offset);
  if (count.kind === "constant" && offset.kind === "constant")
    return {
      ...table,
      relation: limit(table.relation, Number(count.value ?? Infinity), Number(offset.value ?? 0)),
    };
  // What a subquery gives is known only as the query runs. Joining it loses the order of the rows, so they are numbered.
  const ordinal: Column = newColumn("place", INT64);
  const builder = new RelationBuilder(binding, { kind: "number", input: table.relation, ordinal });
  const place = bindCall("sub", [referenceTo(ordinal), bindCall("coalesce", [offset, literalOf(0)])]);
  const isWithin = bindCall("coalesce", [bindCall("lt", [place, count]), literalOf(true)]);
  builder.filter(bindCall("and", [bindCall("ge", [place, literalOf(0)]), isWithin]));
  return {
    ...table,
    relation: sort(builder.finish(), [ascending(ordinal)]),
  };
}
