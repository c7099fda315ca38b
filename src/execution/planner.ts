import { SpillwayError } from "../../errors/spillway-error.ts";
import type { PlanContext } from "../logical/context.ts";
import { FirstPass } from "../logical/first-passes.ts";
import type { QueryNode } from "../logical/query-node.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import type { SourceColumns } from "../logical/reliance.ts";
import type { OpenSource } from "../logical/source-history.ts";
import { optimize } from "../optimizer/optimize.ts";
import type { Rule } from "../optimizer/rule.ts";
import { gatherStatistics } from "../optimizer/statistics.ts";
import { OF_WHOLE_INPUT } from "../physical/demand.ts";
import { lower, type PhysicalPlan } from "../physical/lowering.ts";
import { type Doubt, type InputSizes, Scans } from "../physical/scans.ts";
import { explainingCasts, explainTypeError } from "./why-text.ts";

/** Thrown when a query cannot be planned, or refused, until some inferred columns have been confirmed. */
export class Undecided {
  readonly plan: InputSizes & { readonly doubts: readonly Doubt[] };

  constructor({ sizes, doubts }: Scans) {
    this.plan = { ...sizes, doubts };
  }
}

async function requireConfirmed(
  parts: readonly SourceColumns[],
  readWhole: readonly OpenSource[] = [],
): Promise<void> {
  const scans = new Scans(new Set(readWhole));
  for (const { source, columns } of parts)
    await scans.add(source, columns, { ...OF_WHOLE_INPUT, allowCodes: false });
  if (scans.doubts.length > 0) throw new Undecided(scans);
}

/** An error stands only once the columns that led to it are known for sure. */
async function confirmed(error: unknown, { reliance }: PlanContext): Promise<unknown> {
  if (!(error instanceof SpillwayError) || error.code !== "INVALID_QUERY") return error;
  const lacking = [...new Set(reliance.lacking)].filter(({ opened }) => opened.mayHaveMoreColumns);
  const whole = lacking.map((source) => ({
    source,
    columns: source.opened.columns.filter((column) => "type" in column),
  }));
  await requireConfirmed(whole, lacking);
  await requireConfirmed(reliance.sourcesOf([...reliance.suspects, ...reliance.assumed]));
  return explainTypeError(error, reliance);
}

/**
 * Plans one attempt at a query: binds it, optimizes it and lowers it to operators. Where binding waits for a first
 * pass, the plan is that of the pass. May throw `Undecided`.
 */
export async function planQuery(
  context: PlanContext,
  node: QueryNode,
  rules: readonly Rule[],
): Promise<PhysicalPlan & { readonly logical: LogicalPlan; readonly firstPass: FirstPass | undefined }> {
  const { reliance, sources, pace } = context;
  const bound = await context.plan(node).catch(async (error: unknown) => {
    if (error instanceof FirstPass) return error;
    throw await confirmed(error, context);
  });
  const { plan, names } = bound;
  const firstPass = bound instanceof FirstPass ? bound : undefined;
  await requireConfirmed(reliance.sourcesOf(reliance.assumed));
  const logical = await optimize(plan, await gatherStatistics(plan, sources, pace), pace, rules);
  const physical = await lower(logical, context, names);
  await pace.giveTurnIfOwed();
  return { ...physical, root: explainingCasts(physical.root, logical, reliance), logical, firstPass };
}
