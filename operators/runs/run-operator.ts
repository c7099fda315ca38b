import { withoutCodes } from "../../columns/types.ts";
import { filtersOn, into, type Target } from "../../runtime/pipeline.ts";
import { exclusiveSteps } from "../exclusive-steps.ts";
import type { Input, Operator, Sizing } from "../operator.ts";
import { RunBuilder } from "./run-builder.ts";
import { RunMerger } from "./run-merger.ts";
import type { RunPlan } from "./run-plan.ts";
import { RunSet } from "./run-set.ts";
import { RunSizes } from "./run-sizes.ts";

/** The life of an operator on runs: make them, merge them down to one pass, and deliver that pass. */
async function makeAndMerge(set: RunSet, input: Input, target: Target): Promise<void> {
  const { reservation, scope } = set.context;
  const exclusively = exclusiveSteps(scope);
  const merger = new RunMerger(set);
  const builder = new RunBuilder(set, merger, exclusively);
  reservation.onShrink = () => builder.shrink();
  await input.pushTo(
    into(
      builder,
      filtersOn(target.filters, (column) => set.plan.groupColumns?.[column]),
    ),
  );
  await merger.mergeInto(target, exclusively);
}

/** An operator that takes all of its input before it gives any output, and spills what does not fit. */
export function runOperator<Spec>(
  name: string,
  detail: string,
  input: Operator,
  plan: RunPlan<Spec>,
): Operator {
  const sizesAt = (sizing: Sizing): RunSizes => new RunSizes(input.schema, plan, sizing);
  return {
    name,
    detail,
    schema: withoutCodes(plan.outputSchema),
    inputs: [input],
    minimumBytes: (sizing) => sizesAt(sizing).minimumBytes,
    sourceBytes: (sizing) => sizesAt(sizing).sourceBytes,
    consumers: [{ kind: "sink", workBytes: (sizing) => sizesAt(sizing).taskBytes }],
    produce: (context, [rows], target) =>
      makeAndMerge(new RunSet(context, plan, sizesAt(context.sizing)), rows, target),
  };
}
