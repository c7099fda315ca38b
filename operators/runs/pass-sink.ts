import type { Slice } from "../../columns/slices.ts";
import { into, type Target, type TaskHandle } from "../../runtime/pipeline.ts";
import { NO_WORK, type PartCode, type SinkTask } from "../../runtime/task.ts";
import type { RunSet } from "./run-set.ts";

export const passSink: PartCode<undefined, SinkTask> = {
  name: "pass",
  open: (context) => ({
    push: (batch, end) => context.wait({ batch, start: 0, end } satisfies Slice),
    endMorsel: () => NO_WORK,
    end: () => NO_WORK,
  }),
};

/** The target of a merge that makes a longer run. Each batch is stored in its turn, from where its task has it. */
export function storing({ context }: RunSet, store: (batch: Slice) => Promise<void>): Target {
  return into({
    code: passSink,
    reservation: context.reservation,
    workBytes: 0,
    spec: () => undefined,
    async answer(batch: Slice, task: TaskHandle) {
      await task.blockUntil(() => task.isFirst);
      await store(batch);
    },
  });
}
