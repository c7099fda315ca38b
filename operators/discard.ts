import type { Target } from "../runtime/pipeline.ts";
import { into } from "../runtime/pipeline.ts";
import type { PartCode, SinkTask } from "../runtime/task.ts";
import { NO_WORK } from "../runtime/task.ts";
import type { OperatorContext } from "./operator.ts";

export const discardingSink: PartCode<undefined> = {
  name: "discard",
  open: (): SinkTask => ({ push: () => NO_WORK, endMorsel: () => NO_WORK, end: () => NO_WORK }),
};

/** For a pipeline whose rows are not wanted. */
export function intoNothing({ reservation }: OperatorContext): Target {
  return into({ code: discardingSink, reservation, workBytes: 0, spec: () => undefined });
}
