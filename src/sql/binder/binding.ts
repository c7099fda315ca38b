// What all the parts of a statement are bound with: its text for errors, its parameters, and calls of functions.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { functionNamed } from "../../../functions/names.ts";
import type { CallSetting } from "../../../functions/operation.ts";
import { applyFunction } from "../../../functions/registry.ts";
import type { PlanContext, QueryNode } from "../../logical/context.ts";
import type { Join } from "../../logical/relation.ts";
import type { ReadOptions } from "../../read/sources.ts";
import type { Parameter, Parameters } from "../parameters.ts";
import type { SqlText } from "../parser/tokens.ts";
import { typeNamed } from "./types.ts";

/** The tables that a statement can name. */
export interface Catalog {
  /** Of those that are registered. */
  names(): string[];
  /** The one that is registered under a name, without regard to case. */
  table(name: string): QueryNode | undefined;
  /** The same arguments give the same node, since what is learnt of a file is kept with that. */
  file(paths: readonly string[], options: ReadOptions): QueryNode;
}

/** A subquery in an expression. It is joined to the rows of whichever clause first uses its answer. */
export interface Subquery {
  join: Pick<Join, "how" | "right" | "mark" | "comparison">;
  isJoined: boolean;
}

/** What every part of a statement is bound with. */
export interface Binding {
  readonly sql: SqlText;
  readonly parameters: Parameters;
  readonly catalog: Catalog;
  readonly context: PlanContext;
  /** By the columns of their answers. */
  readonly subqueries: Map<Column, Subquery>;
  /** Those that a subquery reads of a query around it. */
  readonly outerColumns: Set<Column>;
}

/** Types are checked by the builder's rules, whose remedies speak of its methods. These are SQL's words for them. */
const REMEDIES: readonly (readonly [builder: string, sql: string])[] = [
  ['Use cast("string").', "Use CAST(… AS VARCHAR)."],
  ["Use addInterval() or diff().", "Add an INTERVAL, or use date_diff()."],
  ['Use extract("epoch") or diff().', "Use epoch() or date_diff()."],
  ["cast().", "CAST."],
  ["cast() first.", "CAST first."],
  ["cast() to int64.", "CAST to BIGINT."],
];

/** Runs a check of types, and has its error show the place. */
export function atPlace<Result>({ sql }: Binding, at: number, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof SpillwayError) || error.code !== "INVALID_QUERY") throw error;
    const { message } = error;
    const [builder, own] = REMEDIES.find(([ending]) => message.endsWith(ending)) ?? ["", ""];
    throw sql.error(at, message.slice(0, message.length - builder.length).replace(/^cast\(\)/, "CAST") + own);
  }
}

/** Binds a function of these inputs, which is written at this place. */
export function applyAt(
  binding: Binding,
  at: number,
  inputs: readonly Expression[],
  bind: () => Expression,
): Expression {
  return atPlace(binding, at, () => binding.context.reliance.apply(inputs, bind));
}

/** Calls one of SQL's scalar functions or operators. By default, errors name it as an operator. */
export function callFunction(
  binding: Binding,
  at: number,
  name: string,
  inputs: readonly Expression[],
  what = name.toUpperCase().replace("CASE OF", "CASE"),
  setting?: Omit<CallSetting, "now">,
): Expression {
  const definition = functionNamed(name);
  if (definition === undefined || "plan" in definition || "define" in definition)
    throw binding.sql.unsupported(at, `The operator ${what}`);
  return applyAt(binding, at, inputs, () =>
    applyFunction(definition, what, inputs, {
      now: binding.context.now,
      typeNamed: (text) => typeNamed(binding.sql, at, text),
      ...setting,
    }),
  );
}

const USES = {
  value: "a value",
  list: "an array, which can stand only in IN (…) or = ANY (…)",
  table: "a query, which can stand only where a table does",
};

/** What was passed for a parameter, which must be of one of these kinds. */
export function passedFor<Kind extends Parameter["kind"]>(
  { sql, parameters }: Binding,
  { at, name }: { readonly at: number; readonly name: string },
  ...kinds: Kind[]
): Extract<Parameter, { kind: Kind }> {
  const parameter =
    parameters.get(name) ?? [...parameters].find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
  if (parameter === undefined) {
    const example = /^\d/.test(name) ? "an array" : `{ ${name}: … }`;
    throw sql.error(at, `Nothing was passed for $${name}. Pass ${example} after the text of the query.`);
  }
  if ((kinds as string[]).includes(parameter.kind)) return parameter as Extract<Parameter, { kind: Kind }>;
  const remedy = kinds[0] === "table" ? " A table is a query, such as engine.read(path)." : "";
  throw sql.error(at, `$${name} is ${USES[parameter.kind]}.${remedy}`);
}
