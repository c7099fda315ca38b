import { blockSize } from "../../memory/sizes.ts";
import { filtersOn, type Part, type TaskHandle, through } from "../../runtime/pipeline.ts";
import type { PartCode } from "../../runtime/task.ts";
import type { Sizing } from "../operator.ts";
import type { Scan } from "./source.ts";

interface ScanStep {
  workBytes(sizing: Sizing): number;
  open(sizing: Sizing): Omit<Part, "reservation" | "workBytes">;
  /** The scan's column that one of the step's is, if a filter on that may be applied before the step. */
  ownColumnOf?(column: number): number | undefined;
}

/** The scan, with a step of its own that keeps every row. */
export function withStep(scan: Scan, { workBytes, open, ownColumnOf = () => undefined }: ScanStep): Scan {
  return {
    ...scan,
    sourceBytes: (sizing) => (scan.sourceBytes?.(sizing) ?? 0) + blockSize(workBytes(sizing)),
    async produce(context, inputs, target) {
      const { reservation, sizing } = context;
      const step = { ...open(sizing), reservation, workBytes: workBytes(sizing) };
      // Progress goes by the scan's rows, with those that a filter lets it pass over.
      const first = target.steps[0] ?? target.sink;
      const counters = target.counters.map((each) =>
        each.before === first ? { ...each, before: step } : each,
      );
      const filters = filtersOn(target.filters, ownColumnOf);
      await scan.produce(context, inputs, through(step, { ...target, counters }, filters));
    },
  };
}

export const inOrderStep: PartCode<undefined> = {
  name: "in order",
  open: (context, _, next) => ({
    *push(batch, rows) {
      yield* context.wait(rows);
      yield* next.push(batch, rows);
    },
  }),
};

/** Counts each batch before it goes on, and only after all those before it, however far tasks have read ahead. */
export function countedInOrder(scan: Scan, counter: { rows: number }): Scan {
  async function answer(rows: number, task: TaskHandle): Promise<void> {
    await task.blockUntil(() => task.isFirst);
    counter.rows += rows;
  }
  return withStep(scan, {
    workBytes: () => 0,
    open: () => ({ code: inOrderStep, isUnrepeatable: true, spec: () => undefined, answer }),
  });
}
