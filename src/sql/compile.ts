import type { Inspector, PlanNode } from "../plan/nodes.ts";
import { compileQuery } from "./clauses/query.ts";
import type { Catalog } from "./context.ts";
import type { Parameters } from "./parameters.ts";
import { type Statement, scanStatement } from "./syntax/parse.ts";
import { tableNamesIn } from "./syntax/table-names.ts";

export { parseStatement } from "./syntax/parse.ts";

/** The registered tables that a statement names, whether or not it can be compiled. */
export async function registeredTablesIn(text: string, catalog: Catalog): Promise<PlanNode[]> {
  return [...tableNamesIn(await scanStatement(text))].flatMap((name) => catalog.table(name) ?? []);
}

/** Turns a statement into the plan that the builder would have made of it. */
export async function compileStatement(
  { sql, select }: Statement,
  parameters: Parameters,
  catalog: Catalog,
  inspector: Inspector,
): Promise<PlanNode> {
  const used = sql.tokens.flatMap(({ kind, text }) => (kind === "parameter" ? text.slice(1) : []));
  const surplus = [...parameters.keys()].find((name) => /^\d+$/.test(name) && !used.includes(name));
  if (surplus)
    throw sql.error(sql.bytes.length, `A value was passed for $${surplus}, which the query does not have.`);
  const context = {
    sql,
    parameters,
    catalog,
    inspector,
    now: new Date(),
    named: new Map(),
    outer: undefined,
    compile: compileQuery,
  };
  return (await compileQuery(select, context)).node;
}
