import type { Schema } from "../columns/types.ts";
import { blockSize } from "../memory/sizes.ts";
import { filtersOn, through } from "../runtime/pipeline.ts";
import type { PartCode } from "../runtime/task.ts";
import type { Operator, Sizing } from "./operator.ts";

interface StepPlan<Spec> extends Pick<Operator, "name" | "detail"> {
  readonly schema: Schema;
  readonly code: PartCode<Spec>;
  spec(sizing: Sizing): Spec;
  workBytes(sizing: Sizing): number;
  /** The input's column of which each of its own is a copy, if a filter on those may drop rows sooner. */
  readonly copied?: readonly number[];
}

/** An operator that is one step of its input's pipelines, and keeps nothing between batches. */
export function stepOperator<Spec>(input: Operator, plan: StepPlan<Spec>): Operator {
  const { name, detail, schema, code, copied = [] } = plan;
  const workBytes = (sizing: Sizing): number => blockSize(plan.workBytes(sizing));
  return {
    name,
    detail,
    schema,
    inputs: [input],
    minimumBytes: () => 0,
    consumers: [{ kind: "step", workBytes }],
    produce({ reservation, sizing }, [rows], target) {
      const step = { code, reservation, workBytes: workBytes(sizing), spec: () => plan.spec(sizing) };
      return rows.pushTo(
        through(
          step,
          target,
          filtersOn(target.filters, (column) => copied[column]),
        ),
      );
    },
  };
}
