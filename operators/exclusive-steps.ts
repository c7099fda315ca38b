import pLimit from "p-limit";
import type { TaskScope } from "../runtime/task-scope.ts";

export type Exclusively = <Result>(step: () => Promise<Result>) => Promise<Result>;

/**
 * `shrink` may come at any time, and takes its turn between an operator's own steps. A step that fails
 * may leave jobs running, so it stops the query, and no later step releases their blocks.
 */
export function exclusiveSteps(scope: TaskScope): Exclusively {
  const turns = pLimit(1);
  return (step) =>
    turns(() => {
      scope.signal.throwIfAborted();
      return scope.background(step());
    });
}
