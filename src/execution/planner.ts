// From a query to a physical plan: bind, optimize, choose files, lower.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { describe } from "../../functions/describe.ts";
import { type Call, type Column, columnsIn } from "../../functions/expression.ts";
import type { Operator } from "../../operators/operator.ts";
import type { ScanFilter } from "../../operators/scan/source.ts";
import { FirstPass, type PlanContext, type QueryNode } from "../logical/context.ts";
import type { LogicalPlan, Relation } from "../logical/relation.ts";
import type { Reliance, SourceHistory } from "../logical/source-history.ts";
import { childrenOf, fallibleCallsOf, relationsOf } from "../logical/walk.ts";
import { gatherStatistics, optimize } from "../optimizer/optimize.ts";
import type { Rule } from "../optimizer/rule.ts";
import { lower, type PhysicalPlan } from "../physical/lowering.ts";
import type { BackEnd } from "./engine-core.ts";
import type { PlanCache } from "./plan-cache.ts";
import type { ProvisionalTypes } from "./provisional-types.ts";

/** What one attempt at a query runs. */
export interface AttemptPlan extends PhysicalPlan {
  readonly logical?: LogicalPlan;
  /** Set if it only finds what binding waits for. */
  readonly firstPass?: FirstPass | undefined;
  /** It only reads rows, so that the next attempt can trust their types. */
  readonly confirmsTypes?: boolean;
}

/** Plans one attempt at a query: binds it, optimizes it and lowers it to operators. May throw `OtherFilesChosen`. */
export async function planQuery(
  context: PlanContext,
  node: QueryNode,
  { rules, backEnd }: { readonly rules: readonly Rule[]; readonly backEnd: BackEnd | undefined },
  types: ProvisionalTypes,
  plans: PlanCache,
): Promise<AttemptPlan> {
  const { reliance, sources, pace } = context;
  const known = await plans.find(node, rules, context);
  if (known) return lower(known.logical, context, known.names, types);

  const bound = await bind(context, node, types);
  if ("confirmsTypes" in bound) return bound;
  const plan = (await backEnd?.plan(bound.plan, context)) ?? bound.plan;
  const logical = await optimize(plan, await gatherStatistics(plan, sources, pace), pace, rules);
  await settleFiles(logical, context);
  if (!backEnd) plans.keep(node, rules, context, plan, { logical, names: bound.names });
  const physical = await lower(logical, context, bound.names, types);
  await pace.giveTurnIfOwed();

  const firstPass = bound instanceof FirstPass ? bound : undefined;
  const pass = types.passForPlan(physical, firstPass !== undefined);
  if (pass) return { ...pass, logical, confirmsTypes: true };
  return { ...physical, root: explainingCasts(physical.root, logical, reliance), logical, firstPass };
}

/** The logical plan of the query, or of its first pass. Where provisional types decided something, a pass over those. */
async function bind(
  context: PlanContext,
  node: QueryNode,
  types: ProvisionalTypes,
): Promise<{ plan: LogicalPlan; names: string[] } | (PhysicalPlan & { confirmsTypes: true })> {
  const bound = await context.plan(node).catch((error: unknown) => {
    if (error instanceof FirstPass || (error instanceof SpillwayError && error.code === "INVALID_QUERY"))
      return error;
    throw error;
  });
  const pass = await (bound instanceof SpillwayError ? types.passForError() : types.passForBinding());
  if (pass) return { ...pass, confirmsTypes: true };
  if (!(bound instanceof SpillwayError)) return bound;
  tryAllFiles(context);
  throw await explainTypeError(bound, context.reliance);
}

/** Thrown when a query has been bound to other files than it needs. */
export class OtherFilesChosen {}

/** Has each source take the files that the conditions on its scans leave. */
export async function settleFiles(plan: LogicalPlan, { sources, pace }: PlanContext): Promise<void> {
  if (!sources.some(({ history }) => history.listing?.choice)) return;
  const relations = relationsOf(plan);
  const filters = new Map<SourceHistory, ScanFilter[]>();
  for (const parent of [undefined, ...relations]) {
    const roots = (): Relation[] => [plan.main, ...plan.shared.values()].map(({ relation }) => relation);
    for (const scan of parent ? childrenOf(parent) : roots()) {
      if (scan.kind !== "scan" || scan.rowLimit === 0) continue;
      const { history } = sources[scan.source];
      // A limit counts the rows of every file.
      const conditions = parent?.kind === "filter" && scan.rowLimit === Infinity ? parent.conditions : [];
      filters.set(history, [...(filters.get(history) ?? []), { columns: scan.columns, conditions }]);
    }
  }
  const changed: SourceHistory[] = [];
  for (const [history, own] of filters)
    if (await history.listing?.choice?.settle(own, pace)) changed.push(history);
  planAgainFor(changed);
}

function planAgainFor(changed: readonly SourceHistory[]): void {
  for (const history of changed) history.forget();
  if (changed.length > 0) throw new OtherFilesChosen();
}

/** The files that were left out may have a column that was missed, or give one another type. Suspects are tried first. */
function tryAllFiles({ sources, reliance }: PlanContext): void {
  const suspects = [
    ...reliance.lacking,
    ...reliance.sourcesOf(reliance.suspects).map(({ source }) => source),
  ];
  for (const some of [suspects, sources])
    planAgainFor(some.map(({ history }) => history).filter(({ listing }) => listing?.choice?.takeAll()));
}

// An error about text that is used as something else tells why that column was inferred as text.

/** How the checks of types name an expression that is text, or its last word. */
const NAMED_TEXT = /\S+(?= \(string\)| is string\b)/g;
/** Before the line of SQL and its caret, if the message has those. */
const END_OF_PROBLEM = /(?=\nline \d+: [^\n]*\n *\^$)|$/;
const MOST_REASONS = 3;

/** @param described the expressions at fault, which are made of some of the columns */
async function withReasons(
  error: SpillwayError,
  described: string,
  reliance: Reliance,
  columns: readonly Column[],
): Promise<SpillwayError> {
  const parts = described.split(/[".(),]+ ?/);
  const named = columns.filter(({ name }) => parts.includes(name));
  const reasons = new Set<string>();
  for (const scan of reliance.sourcesOf(named.length > 0 ? named : columns)) {
    const { opened } = scan.source;
    for (const { name } of scan.columns) {
      if (reasons.size === MOST_REASONS) break;
      const index = opened.columns.findIndex((column) => column.name === name);
      const reason = await opened.whyText?.(index, parts);
      if (reason) reasons.add(reason);
    }
  }
  if (reasons.size === 0) return error;
  const message = error.message.replace(END_OF_PROBLEM, () => ` ${[...reasons].join(" ")}`);
  return new SpillwayError(error.code, message);
}

async function explainTypeError(error: SpillwayError, reliance: Reliance): Promise<SpillwayError> {
  const named = error.message.match(NAMED_TEXT);
  return named ? withReasons(error, named.join(), reliance, reliance.suspects) : error;
}

function convertsText({ type, inputs }: Call): boolean {
  return type.kind !== "string" && inputs.some((input) => input.type.kind === "string");
}

/** The operator of a plan, but that a cast of text which fails in it is explained. */
function explainingCasts(operator: Operator, plan: LogicalPlan, reliance: Reliance): Operator {
  const casts = fallibleCallsOf(plan).filter(convertsText);
  if (casts.length === 0) return operator;
  return {
    ...operator,
    async explain(error) {
      if (!(error instanceof SpillwayError) || error.code !== "INVALID_INPUT") return error;
      const cast = casts.find((call) => error.message.startsWith(`${describe(call)} `));
      return cast ? withReasons(error, describe(cast), reliance, columnsIn(cast)) : error;
    },
  };
}
