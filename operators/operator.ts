import type { Batch } from "../columns/batch.ts";
import type { Schema } from "../columns/types.ts";
import type { Reservation } from "../memory/reservation.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import type { SpillCounters, SpillSpace } from "../spill/spill-space.ts";

/** Chosen for each query from the limit, so that its plan's minimum is a small part of that. */
export interface Sizing {
  /** What a batch takes at most, unless one row is larger. It also bounds its rows: see `maxBatchRows`. */
  readonly batchBytes: number;
  /** How many jobs can run at once. */
  readonly lanes: number;
  /** Set where the plan has no room for a cursor on every column that it scans: what one scan's may take. */
  readonly cursorBytes?: number;
}

export interface OperatorContext {
  readonly scope: TaskScope;
  readonly reservation: Reservation;
  readonly sizing: Sizing;
  readonly spillSpace: SpillSpace;
  /** This operator's own. */
  readonly spilled: SpillCounters;
  /** Awaits the caller's own code, which may never answer. Rejects as soon as the query stops. */
  waitForCaller<Result>(answer: Promise<Result>): Promise<Result>;
}

/**
 * A step of a running plan. Whoever pulls a batch releases or adopts its block before pulling the next,
 * so one block of the minimum is always enough to go on with. An operator that is abandoned need not
 * release anything: the end of the query does.
 */
export interface Operator {
  readonly name: string;
  /** For `explain()`: the file, the keys. */
  readonly detail: string;
  readonly schema: Schema;
  readonly inputs: readonly Operator[];
  /** For `explain()`: the planner's guess, where it has one. */
  readonly expectedRows?: number;
  /** It takes each input to its end before it starts the next, so they need only one minimum between them. */
  readonly takesInputsInTurn?: boolean;
  /** With this much it finishes, unless one value or page is too large. A sum of `blockSize`s. */
  minimumBytes(sizing: Sizing): number;
  /** What a page that is known to be too large for the minimum will take. */
  readonly oversizeBytes?: number;
  run(context: OperatorContext, inputs: readonly AsyncIterable<Batch>[]): AsyncIterable<Batch>;
}
