import type { Batch } from "../../columns/batch.ts";
import { withoutCodes } from "../../columns/types.ts";
import { into } from "../../runtime/pipeline.ts";
import { exclusiveSteps } from "../exclusive-steps.ts";
import type { Input, Operator } from "../operator.ts";
import { RunBuilder } from "./run-builder.ts";
import { RunMerger } from "./run-merger.ts";
import type { RunPlan } from "./run-plan.ts";
import { RunSet } from "./run-set.ts";
import { RunSizes } from "./run-sizes.ts";

/** The life of an operator on runs: make them, merge them down to one pass, and deliver that pass. */
async function* makeAndMerge(set: RunSet, input: Input): AsyncGenerator<Batch> {
  const { reservation, scope } = set.context;
  const exclusively = exclusiveSteps(scope);
  const merger = new RunMerger(set);
  const builder = new RunBuilder(set, merger, exclusively);
  reservation.onShrink = () => builder.shrink();
  await input.pushTo(into(builder));
  set.releaseSpares();
  while (!merger.isDone) {
    const batch = await exclusively(() => merger.step());
    if (batch) yield batch;
  }
}

/** An operator that takes all of its input before it gives any output, and spills what does not fit. */
export function runOperator<Spec>(
  name: string,
  detail: string,
  input: Operator,
  plan: RunPlan<Spec>,
): Operator {
  return {
    name,
    detail,
    schema: withoutCodes(plan.outputSchema),
    inputs: [input],
    minimumBytes: (sizing) => new RunSizes(input.schema, plan, sizing).minimumBytes,
    consumers: [{ kind: "sink", workBytes: (sizing) => new RunSizes(input.schema, plan, sizing).taskBytes }],
    run: (context, [rows]) =>
      makeAndMerge(new RunSet(context, plan, new RunSizes(input.schema, plan, context.sizing)), rows),
  };
}
