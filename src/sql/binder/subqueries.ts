// A subquery is a join: with its one row, or one that marks the rows that it matches. The optimizer decorrelates it.

import { allOf, anyOf } from "../../../functions/branching.ts";
import { type Column, type Expression, newColumn, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { failure } from "../../../functions/scalar/logic.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { BOOL, INT64 } from "../../../functions/types/exact-types.ts";
import { COUNT_SIZE } from "../../../kernels/layout/batch.ts";
import { aggregate, compute, limit, type Relation } from "../../logical/relation.ts";
import { readableColumnsOf, type Table } from "../../logical/table.ts";
import { hasOneRow, outerColumnsOf } from "../../logical/walk.ts";
import type { SubquerySyntax, Syntax } from "../parser/tree.ts";
import { type Binding, callFunction, type Subquery } from "./binding.ts";
import type { ExpressionBinder } from "./scope.ts";

export async function bindSubquery(
  expressions: ExpressionBinder,
  syntax: Syntax & SubquerySyntax,
): Promise<Expression> {
  const { scope, options } = expressions;
  const text = scope.binding.sql.text.slice(syntax.start, syntax.end);
  // So that a key of GROUP BY is known again in the result. Each `?` is another parameter.
  const isShared = !options.isOfRows && !options.expansion?.index && !text.includes("?");
  const answer = (isShared && scope.answers.get(text)) || (await answerOf(expressions, syntax));
  if (isShared) scope.answers.set(text, answer);
  return answer;
}

async function answerOf(expressions: ExpressionBinder, syntax: Syntax & SubquerySyntax): Promise<Expression> {
  const { scope, options } = expressions;
  const { binding } = scope;
  const table = await scope.environment.bindQuery(syntax.query, scope.inner);
  if (syntax.test === "exists") return markOf(binding, table.relation);
  if (syntax.test === "any" || syntax.test === "all") return compareWith(expressions, syntax, table);
  const [column] = columnsOf(binding, syntax.at, table, 1);
  return syntax.test === "array"
    ? listOf(binding, table, column)
    : scalarOf(binding, syntax.at, table, column, options.isInBranch === true);
}

const OPPOSITES: Readonly<Record<string, string | undefined>> = {
  "=": "<>",
  "<>": "=",
  "<": ">=",
  "<=": ">",
  ">": "<=",
  ">=": "<",
};

/** Gives references to the columns of its answer. */
function defer({ subqueries }: Binding, join: Subquery["join"], columns: readonly Column[]): Expression[] {
  const subquery = { join, isJoined: false };
  for (const column of columns) subqueries.set(column, subquery);
  return columns.map(referenceTo);
}

function columnsOf({ sql, context }: Binding, at: number, table: Table, count: number): Column[] {
  context.reliance.wantAllColumns(table.openEnded);
  if (table.columns.size === count) return readableColumnsOf(table);
  context.reliance.lacking = table.openEnded;
  throw sql.error(
    at,
    `This subquery must have ${count === 1 ? "one column" : `${count} columns`}, not ${table.columns.size}.`,
  );
}

/** Its value, or null if it has no row. A second row is an error only for a row that gets to the subquery's branch. */
function scalarOf(
  binding: Binding,
  at: number,
  { relation }: Table,
  column: Column,
  isInBranch: boolean,
): Expression {
  const { context, sql } = binding;
  const answer = context.column(column.name, column.type, [referenceTo(column)]);
  const answering = (input: Relation, value: Expression): Expression =>
    defer(binding, { how: "inner", right: compute(input, new Map([[answer, value]])) }, [answer])[0];
  if (hasOneRow(relation)) return answering(relation, referenceTo(column));
  const [rows, any] = [
    newColumn("rows of subquery", INT64),
    context.column(column.name, column.type, [referenceTo(column)]),
  ];
  const right = aggregate(
    outerColumnsOf(relation).size > 0 ? relation : limit(relation, 2),
    [],
    [
      { result: rows, function: "count" },
      { result: any, function: "anyValue", argument: column },
    ],
  );
  const [count, value] = isInBranch
    ? defer(binding, { how: "inner", right }, [rows, any])
    : [rows, any].map(referenceTo);
  const { message } = sql.error(at, "This subquery is used as a value, but has more than one row.");
  const checked = bindCall("when", [
    bindCall("gt", [count, literalOf(1)]),
    failure(message, column.type, count),
    value,
  ]);
  return isInBranch ? checked : answering(right, checked);
}

function listOf(binding: Binding, { relation }: Table, column: Column): Expression {
  const result = binding.context.column(column.name, { kind: "list", item: column.type }, [
    referenceTo(column),
  ]);
  const right = aggregate(relation, [], [{ result, function: "list", argument: column }]);
  const [list] = defer(binding, { how: "inner", right }, [result]);
  return bindCall("coalesce", [list, constantOf(result.type, new Uint8Array(COUNT_SIZE))]);
}

function markOf(binding: Binding, right: Relation, comparison?: Expression): Expression {
  const mark = newColumn(comparison ? "is in subquery" : "subquery has rows", BOOL);
  return defer(binding, { how: "mark", right, mark, comparison }, [mark])[0];
}

/** `x < ALL (…)` is `NOT x >= ANY (…)`. */
async function compareWith(
  expressions: ExpressionBinder,
  syntax: Syntax & SubquerySyntax & { test: "any" | "all" },
  table: Table,
): Promise<Expression> {
  const { binding } = expressions.scope;
  const { at, left, test } = syntax;
  const opposite = OPPOSITES[syntax.operator];
  if (opposite === undefined)
    throw binding.sql.unsupported(at, `${syntax.operator} ${test.toUpperCase()} with a subquery`);
  const operator = test === "any" ? syntax.operator : opposite;
  const values = await expressions.all(
    left.kind === "call" && left.name === "row" && table.columns.size > 1 ? left.inputs : [left],
  );
  const columns = columnsOf(binding, at, table, values.length).map(referenceTo);
  const pairs = (name: string): Expression[] =>
    values.map((value, place) => callFunction(binding, at, name, [value, columns[place]]));
  if (values.length > 1 && operator !== "=" && operator !== "<>")
    throw binding.sql.unsupported(at, `${syntax.operator} of a row and a subquery`);
  const isFound = markOf(binding, table.relation, (operator === "=" ? allOf : anyOf)(pairs(operator)));
  return test === "any" ? isFound : bindCall("not", [isFound]);
}
