// DESCRIBE, SUMMARIZE and EXPLAIN, with DuckDB's columns. DESCRIBE and EXPLAIN give their query a run of its own while
// the statement is bound, and so before that holds any memory. SUMMARIZE is rewritten as SQL.

import type { DataType, Member } from "../../../columns/types.ts";
import { newColumn, type Value } from "../../../functions/expression.ts";
import { isNumber, STRING } from "../../../functions/types/exact-types.ts";
import type { QueryNode } from "../../logical/context.ts";
import { type Table, valuesOf } from "../../logical/table.ts";
import { parseStatement } from "../parser/parse.ts";
import { SqlText } from "../parser/tokens.ts";
import type { Inspection } from "../parser/tree.ts";
import type { Binding } from "./binding.ts";
import { commonTable } from "./from.ts";
import type { CommonTable, Environment } from "./scope.ts";
import { sqlTypeName } from "./types.ts";

const DESCRIBED = ["column_name", "column_type", "null", "key", "default", "extra"];

/** What a row lacks is null. */
function tableOfText(names: readonly string[], rows: readonly (readonly string[])[]): Table {
  const columns = names.map((name) => newColumn(name, STRING));
  const valuesAt = (place: number): Value[] =>
    rows.map((row) => (place < row.length ? Buffer.from(row[place]) : null));
  return {
    relation: {
      kind: "values",
      rows: rows.length,
      columns: new Map(columns.map((column, place) => [column, valuesAt(place)])),
    },
    columns: new Map(columns.map((column) => [column.name, { column }])),
    openEnded: [],
  };
}

/** It sees the queries of WITH, but not the rows of a query around it. */
function alone({ common, bindQuery }: Environment, binding: Binding): Environment {
  const commons: CommonTable[] = [];
  for (let known = common; known; known = known.environment.common) commons.push(known);
  return commons.reduceRight<Environment>(
    (environment, known) => ({ binding, bindQuery, common: { ...known, environment } }),
    { binding, bindQuery },
  );
}

/** The query that is inspected, for a run of its own. */
function subjectOf(environment: Environment, { query }: Inspection): QueryNode {
  return {
    label: "a SQL query",
    inputs: [],
    bind(context) {
      const binding: Binding = {
        ...environment.binding,
        context,
        subqueries: new Map(),
        outerColumns: new Set(),
      };
      return environment.bindQuery(query, alone(environment, binding));
    },
  };
}

/** The figures of a column named `value`, as text. */
function figuresOf(type: DataType): string {
  const hasOrder = type.kind !== "wideDecimal";
  const hasMean = isNumber(type) || ["date", "timestamp", "time"].includes(type.kind);
  const figures: [name: string, applies: boolean, call: string][] = [
    ["min", hasOrder, "min(value)"],
    ["max", hasOrder, "max(value)"],
    ["avg", hasMean, "avg(value)"],
    ["std", isNumber(type), "stddev(value)"],
    ...[25, 50, 75].map((part): [string, boolean, string] => [
      `q${part}`,
      hasMean,
      `approx_quantile(value, 0.${part})`,
    ]),
  ];
  // Bytes that are not UTF-8 have no text of their own.
  const textOf = (call: string): string =>
    type.kind === "binary"
      ? String.raw`coalesce(try_cast(${call} as varchar), regexp_replace(hex(${call}), '..', '\\x\0', 'g'))`
      : `${call}::varchar`;
  const texts = figures.map(
    ([name, applies, call]) => `${applies ? textOf(call) : "null::varchar"} as ${name}`,
  );
  return `${texts}, approx_count_distinct(value) as approx_unique, count(value) as filled, count(*) as count`;
}

/**
 * The columns of one type are stacked and then grouped, so that no value is converted, and the number of sorts, each
 * of which needs memory, does not grow with the columns.
 */
function summaryText(columns: readonly Member[]): string {
  const byType = new Map<string, number[]>();
  for (const [place, { type }] of columns.entries()) {
    const key = JSON.stringify(type);
    if (byType.get(key)?.push(place) === undefined) byType.set(key, [place]);
  }
  // The HAVING keeps a column read where only its type is selected: an inferred type is sure only then.
  const groups = [...byType.values()].map(
    (places) => `select place, ${figuresOf(columns[places[0]].type)}
      from (select ${places.map((place) => `#${place + 1} as "${place}"`)} from summarized)
      unpivot include nulls (value for place in (${places.map((place) => `"${place}"`)}))
      group by place having count(value) >= 0`,
  );
  const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;
  const named = columns.map(
    ({ name, type }, place) => `('${place}', ${quoted(name)}, ${quoted(sqlTypeName(type))})`,
  );
  return `select column_name, column_type, min, max, coalesce(least(approx_unique, filled), 0) as approx_unique,
      avg, std, q25, q50, q75, coalesce(count, 0) as count, (100 * (count - filled) / count)::decimal(9, 2) as null_percentage
    from (values ${named}) named(place, column_name, column_type) left join (${groups.join(" union all ")}) using (place)
    order by place::integer`;
}

async function summarize(environment: Environment, { at, query }: Inspection): Promise<Table> {
  const { binding } = environment;
  const name = { text: "summarized", isQuoted: false, at };
  const common = {
    name: name.text,
    syntax: { name, columnAliases: [], query },
    environment,
    isReadInParts: true,
  };
  const table = await commonTable(common);
  const columns = [...table.columns].map(([name, column]) => ({ name, type: valuesOf(name, column).type }));
  if (columns.length === 0) {
    binding.context.reliance.lacking = table.openEnded;
    binding.context.forgive(binding.sql.error(at, "There is no column to summarize."));
    return table;
  }
  binding.context.reliance.wantAllColumns(table.openEnded);
  const sql = new SqlText(summaryText(columns));
  const summary = await parseStatement(sql, binding.context.pace);
  return environment.bindQuery(summary.query, {
    ...environment,
    binding: { ...binding, sql },
    common,
    outer: undefined,
  });
}

export async function bindInspection(environment: Environment, syntax: Inspection): Promise<Table> {
  if (syntax.kind === "summarize") return summarize(environment, syntax);
  const { context } = environment.binding;
  const { inspector } = context;
  context.isOfOneRun = true;
  const subject = subjectOf(environment, syntax);
  if (syntax.kind === "describe") {
    const schema = await inspector.schema(syntax, subject);
    return tableOfText(
      DESCRIBED,
      schema.map(({ name, type }) => [name, sqlTypeName(type), "YES"]),
    );
  }
  const analyzes = syntax.kind === "explain analyze";
  const plan = await inspector.explain(syntax, subject, analyzes);
  return tableOfText(
    ["explain_key", "explain_value"],
    [[analyzes ? "analyzed_plan" : "physical_plan", plan]],
  );
}
