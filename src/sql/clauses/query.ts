import type { SelectStmt } from "libpg-query";
import type { Context } from "../context.ts";
import { checkPlanSize } from "../sizes.ts";
import { expectOnly } from "../syntax/tree.ts";
import type { Table } from "../terms/term.ts";
import { compileSelect } from "./select.ts";
import { compileUnion, compileValues } from "./unions.ts";
import { withNamedQueries } from "./with.ts";

const CLAUSES = [
  "withClause",
  "distinctClause",
  "targetList",
  "fromClause",
  "whereClause",
  "groupClause",
  "havingClause",
  "valuesLists",
  "op",
  "all",
  "larg",
  "rarg",
  "sortClause",
  "limitCount",
  "limitOffset",
  "limitOption",
] as const;

async function compileBody(context: Context, select: SelectStmt): Promise<Table> {
  if (select.op === "SETOP_NONE" && !select.valuesLists) return compileSelect(context, select);
  const table = await (select.valuesLists
    ? compileValues(context, select.valuesLists)
    : compileUnion(context, select));
  const isFinished = !select.sortClause && !select.limitCount && !select.limitOffset;
  return isFinished ? table : compileSelect(context, select, table.node);
}

export async function compileQuery(select: SelectStmt, outer: Context): Promise<Table> {
  // Going on from a fresh stack lets queries be nested as deep as the parser allows.
  await undefined;
  expectOnly(outer.sql, select, CLAUSES);
  const context = select.withClause ? await withNamedQueries(outer, select.withClause) : outer;
  const table = await compileBody(context, select);
  checkPlanSize(outer.sql, select, table.node);
  return table;
}
