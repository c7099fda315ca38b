import type { Operator } from "../../operators/operator.ts";
import type { Sink } from "../../operators/output/sink.ts";
import type { Scan } from "../../operators/scan/source.ts";
import { preorder } from "../logical/recursion.ts";

/** The steps that give no more rows than they are given. A join may make any amount of one morsel. */
const BOUNDED_STEPS = ["Filter", "Compute", "Select", "Union"];
/** The part of the limit that a row group for each task may take. */
const ROW_GROUPS_PART = 1 / 4;
/** With fewer, tasks would be idle for much of the time. */
const LEAST_GROUPS_PER_TASK = 4;

interface PushSetting {
  readonly memoryLimit: number;
  readonly threads: number;
}

function stepInputs({ inputs, consumers }: Operator): Operator[] {
  return inputs.filter((_, place) => consumers?.[place]?.kind === "step");
}

/**
 * Whether the sink should end the plan's last pipeline. Tasks that write in turn work side by side only while each can
 * hold the output of a morsel. Otherwise the batches are better dealt out anew, through a queue.
 */
export function isWorthPushing(
  root: Operator,
  sink: Omit<Sink, "consume">,
  { memoryLimit, threads }: PushSetting,
): boolean {
  if (root.produce === undefined) return false;
  const parts: (Operator & Partial<Scan>)[] = preorder(root, stepInputs);
  const tasks = Math.max(threads, 1);
  // Dealing out pays such a sink only where there are too few row groups to keep the tasks busy.
  const hasFewMorsels = ({ rowGroups }: Partial<Scan>): boolean =>
    tasks > 1 &&
    rowGroups?.all !== undefined &&
    rowGroups.all > 0 &&
    rowGroups.all - rowGroups.skipped < LEAST_GROUPS_PER_TASK * tasks;
  if (sink.takesLongMorsels)
    return !parts.filter((part) => stepInputs(part).length === 0).every(hasFewMorsels);
  // A queue also joins the small batches that a filter leaves of a row group.
  const takesRowGroups = sink.canRewind && !parts.some(({ name }) => name === "Filter");
  const fits = (part: (typeof parts)[number]): boolean => {
    const { name, rowGroups, estimatedBytes = Infinity } = part;
    if (stepInputs(part).length > 0) return BOUNDED_STEPS.includes(name);
    // Batches that are fed, and the rounds of a merge.
    if (!part.produce || (part.inputs.length === 1 && part.consumers?.[0]?.kind === "sink")) return true;
    if (!rowGroups?.all) return part.hasShortMorsels === true;
    const each = (rowGroups.all - rowGroups.skipped) / tasks;
    return (
      takesRowGroups === true &&
      each >= LEAST_GROUPS_PER_TASK &&
      estimatedBytes / each <= memoryLimit * ROW_GROUPS_PART
    );
  };
  return sink.isUnordered || parts.every(fits);
}
