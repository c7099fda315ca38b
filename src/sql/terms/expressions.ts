import type { A_Indirection, BooleanTest, CaseExpr, ColumnRef, Node } from "libpg-query";
import { MOST_LEVELS } from "../../builder/size.ts";
import { parameterAt } from "../parameters.ts";
import { checkTermSize, tooDeep } from "../sizes.ts";
import { type SqlText, spellingOf } from "../syntax/sql-text.ts";
import { namesIn, placeOf, unsupportedNode } from "../syntax/tree.ts";
import { constantTerm } from "./constants.ts";
import { functionTerm, namedFunction } from "./functions.ts";
import { intervalOf } from "./intervals.ts";
import type { Names } from "./names.ts";
import { operatorTerm } from "./operators.ts";
import { subqueryTerm } from "./subqueries.ts";
import { call, cast, literal, type Term } from "./term.ts";
import { typeOf } from "./types.ts";

const CLOCKS = new Map([
  ["current_date", "today"],
  ["current_timestamp", "now"],
  ["localtimestamp", "current_localtimestamp"],
]);

/** The parts of a dotted name as they were written, without a last `*`. */
export function pathOf(sql: SqlText, { fields, location = 0 }: ColumnRef): string[] {
  const first = sql.indexAt(location);
  return namesIn(fields).map((_, index) => spellingOf(sql.tokens[first + 2 * index]));
}

export function isStar({ fields = [] }: ColumnRef): boolean {
  return fields.some((field) => "A_Star" in field);
}

async function caseTerm(
  names: Names,
  { arg, args = [], defresult, location: place = 0 }: CaseExpr,
): Promise<Term> {
  const [subject] = await termsOf(names, [arg]);
  const inputs: Term[] = [];
  for (const branch of args) {
    const { expr, result } = "CaseWhen" in branch ? branch.CaseWhen : {};
    const [test, value] = await termsOf(names, [expr, result]);
    inputs.push(subject ? call(test.place, "eq", [subject, test]) : test, value);
  }
  return call(place, "when", [...inputs, ...(await termsOf(names, [defresult]))]);
}

async function truthTerm(
  names: Names,
  { arg, booltesttype = "IS_TRUE", location: place = 0 }: BooleanTest,
): Promise<Term> {
  const [given] = await termsOf(names, [arg]);
  const subject = booltesttype.endsWith("FALSE") ? call(place, "not", [given]) : call(place, "and", [given]);
  const test = booltesttype.endsWith("UNKNOWN")
    ? call(place, "isNull", [subject])
    : call(place, "coalesce", [subject, literal(place, false)]);
  return booltesttype.includes("_NOT_") ? call(place, "not", [test]) : test;
}

/** `(point).x`, or `point['x']`. */
async function fieldTerm(names: Names, { arg, indirection = [] }: A_Indirection): Promise<Term> {
  const { sql } = names.context;
  const [struct] = await termsOf(names, [arg]);
  return indirection.reduce((term, step): Term => {
    const index = "A_Indices" in step && !step.A_Indices.is_slice ? step.A_Indices.uidx : undefined;
    const quoted = index && "A_Const" in index ? index.A_Const.sval?.sval : undefined;
    const name = "String" in step ? sql.spelling(step.String.sval ?? "", struct.place) : quoted;
    if (name === undefined)
      throw sql.unsupported(placeOf(step) || struct.place, "A subscript other than a field's name");
    return call(struct.place, "member", [term, literal(struct.place, name)]);
  }, struct);
}

export async function termOf(names: Names, node: Node): Promise<Term> {
  if (++names.depth > MOST_LEVELS) throw tooDeep(names.context.sql, placeOf(node));
  const term = await termOfKind(names, node);
  checkTermSize(names.context.sql, term);
  names.depth--;
  return term;
}

async function termOfKind(names: Names, node: Node): Promise<Term> {
  const { sql } = names.context;
  const { location: place = 0 }: { location?: number } = Object.values(node)[0];
  if ("A_Const" in node) return constantTerm(sql, node.A_Const);
  if ("ParamRef" in node) return literal(place, parameterAt(names.context, place, "value").value);
  if ("ColumnRef" in node) {
    if (isStar(node.ColumnRef)) throw sql.unsupported(place, "* inside an expression");
    return names.resolve(place, pathOf(sql, node.ColumnRef));
  }
  if (await intervalOf(names, node))
    throw sql.unsupported(
      placeOf(node),
      "An interval as a value",
      "Add it to a date or a timestamp, or use date_diff().",
    );
  if ("A_Expr" in node) return operatorTerm(names, node.A_Expr);
  if ("FuncCall" in node) return functionTerm(names, node.FuncCall);
  if ("CaseExpr" in node) return caseTerm(names, node.CaseExpr);
  if ("BooleanTest" in node) return truthTerm(names, node.BooleanTest);
  if ("A_Indirection" in node) return fieldTerm(names, node.A_Indirection);
  if ("SubLink" in node) return subqueryTerm(names, node.SubLink);
  if ("CoalesceExpr" in node) return call(place, "coalesce", await termsOf(names, node.CoalesceExpr.args));
  if ("MinMaxExpr" in node)
    return namedFunction(names, place, sql.tokenAt(place).word, await termsOf(names, node.MinMaxExpr.args));
  if ("BoolExpr" in node) {
    const { boolop, args } = node.BoolExpr;
    return call(
      place,
      boolop === "OR_EXPR" ? "or" : boolop === "NOT_EXPR" ? "not" : "and",
      await termsOf(names, args),
    );
  }
  if ("NullTest" in node) {
    const { nulltesttype, arg } = node.NullTest;
    return call(place, nulltesttype === "IS_NULL" ? "isNull" : "isNotNull", await termsOf(names, [arg]));
  }
  if ("TypeCast" in node) {
    const { arg, typeName = {} } = node.TypeCast;
    const [input] = await termsOf(names, [arg]);
    const at = place < 0 ? placeOf(node) : place;
    return cast(at, input, typeOf(sql, typeName), sql.tokenAt(at).word === "try_cast");
  }
  if ("SQLValueFunction" in node) {
    // The grammar keeps words such as USER for itself, but they are good names for columns.
    const { word, text } = sql.tokenAt(place);
    const clock = node.SQLValueFunction.typmod === -1 ? CLOCKS.get(word) : undefined;
    return clock ? namedFunction(names, place, clock, []) : names.resolve(place, [text]);
  }
  throw unsupportedNode(sql, node);
}

/** Leaves out those that are not there. */
export async function termsOf(names: Names, nodes: readonly (Node | undefined)[] = []): Promise<Term[]> {
  const terms: Term[] = [];
  for (const node of nodes) if (node) terms.push(await termOf(names, node));
  return terms;
}
