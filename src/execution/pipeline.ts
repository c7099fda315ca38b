import type { Batch } from "../../columns/batch.ts";
import { minimumOf } from "../../memory/admission.ts";
import type { Reservation } from "../../memory/reservation.ts";
import { total } from "../../memory/sizes.ts";
import type { Operator, OperatorContext } from "../../operators/operator.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { unlessAborted } from "../../runtime/unless-aborted.ts";
import { preorder } from "../logical/recursion.ts";
import { inputProgress } from "./input-progress.ts";
import type { Progress } from "./progress.ts";
import { minimumsOf, Stage, type Step } from "./stage.ts";
import type { QueryStats } from "./stats.ts";

export type NewContext = (reservation: Reservation, scope: TaskScope) => OperatorContext;

/** Joins up stages that run together, given a context for each. Gives the batches of each, in their order. */
function connect(
  stages: readonly Stage[],
  contexts: readonly OperatorContext[],
  newContext: NewContext,
): AsyncGenerator<Batch>[] {
  const places = new Map(stages.map((stage, index) => [stage, index]));
  const batches = new Array<AsyncGenerator<Batch>>(stages.length);
  for (const [index, stage] of [...stages.entries()].reverse()) {
    const context = contexts[index];
    const inputs = stage.inputs.map((input) => {
      const place = places.get(input);
      return place === undefined ? takeTurn(input, context, newContext) : batches[place];
    });
    batches[index] = stage.run(context, inputs);
  }
  return batches;
}

/** Runs an input in its consumer's minimum, and then leaves nothing of it there. */
async function* takeTurn(
  input: Stage,
  consumer: OperatorContext,
  newContext: NewContext,
): AsyncGenerator<Batch> {
  const { admission } = consumer.reservation;
  const stages = input.together;
  const minimums = minimumsOf(stages, consumer.sizing);
  const region = await consumer.reservation.reserve(minimumOf(minimums), "one of its inputs");
  const reservations = admission.divide(region, minimums);
  const scope = consumer.scope.openPart();
  const turn = new AbortController();
  const newContextForTurn: NewContext = (reservation, part) => {
    const context = newContext(reservation, part);
    return {
      ...context,
      waitForCaller: (answer) => context.waitForCaller(unlessAborted(turn.signal, answer)),
    };
  };
  const contexts = reservations.map((reservation) => newContextForTurn(reservation, scope));
  const running = connect(stages, contexts, newContextForTurn);
  yield* running[0];

  // An operator may have left an input of its own unfinished: with jobs at work, or waiting for the caller.
  scope.abandon();
  turn.abort();
  for (const batches of running) await Promise.allSettled([batches.return(undefined)]);
  await scope.endPart();
  admission.retire(reservations);
  region.release();
}

/** The operators of a plan. Nothing runs until the batches that `start` gives are pulled. */
export class Pipeline {
  /** Each before its inputs. */
  readonly #stages: Stage[];

  constructor(root: Operator) {
    this.#stages = preorder(new Stage(root), (stage) => {
      stage.inputs = stage.operator.inputs.map((input) => new Stage(input, stage));
      return stage.inputs;
    });
  }

  get steps(): readonly Step[] {
    return this.#stages[0].together;
  }

  get rows(): number {
    return this.#stages[0].stats.rows;
  }

  get progress(): Omit<Progress, "memoryBytes" | "elapsedMs"> {
    const { rows } = this;
    const { isOver, rowsRead, fraction } = inputProgress(this.#stages[0]);
    const spilledBytes = total(this.#stages, ({ stats }) => stats.spilledBytes);
    const afterReading = rows > 0 ? "writing" : "merging";
    return { phase: isOver ? afterReading : "reading", rowsRead, rows, fraction, spilledBytes };
  }

  /** @param contexts one for each of `steps` */
  start(contexts: readonly OperatorContext[], newContext: NewContext): AsyncGenerator<Batch> {
    return connect(this.#stages[0].together, contexts, newContext)[0];
  }

  stats(overall: Pick<QueryStats, "elapsedMs" | "peakMemoryBytes">): QueryStats {
    const operators = this.#stages.map((stage) => stage.stats);
    return {
      rows: this.rows,
      ...overall,
      spillCount: total(operators, ({ spillCount }) => spillCount),
      spilledRows: total(operators, ({ spilledRows }) => spilledRows),
      spilledBytes: total(operators, ({ spilledBytes }) => spilledBytes),
      operators,
    };
  }
}
