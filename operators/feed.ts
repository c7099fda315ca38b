// The source of a pipeline whose rows come from the calling thread, which hands each batch to a task that is free.
// A morsel is one batch, or as many in a row as the sink would rather have together.

import type { Batch } from "../columns/batch.ts";
import type { Block } from "../memory/free-list.ts";
import type { Reservation } from "../memory/pool.ts";
import { blockSize } from "../memory/sizes.ts";
import { runPipeline } from "../runtime/driver.ts";
import type { RunningPipeline, Sink, Source, Target, TaskHandle } from "../runtime/pipeline.ts";
import { NO_MORSEL } from "../runtime/pipeline-state.ts";
import type { Consumer, MaybeWork, PartCode, PartContext, Work } from "../runtime/task.ts";
import type { OperatorContext } from "./operator.ts";

/** The next batch, for a new morsel or for the one at hand; or none, since that morsel is over. */
type FeedRequest = "begin" | "continue" | "end";

interface Fed {
  readonly batch: number;
  readonly rows: number;
  readonly morsel: number;
  readonly input: number;
  readonly firstRow: number;
}

function* pushFed(context: PartContext, next: Consumer): Work {
  const { sink } = context;
  const fetch = (request: FeedRequest): Work<Fed | undefined> => context.wait(request);
  const push = ({ batch, rows, input, firstRow }: Fed): MaybeWork => {
    [context.input, context.firstRow] = [input, firstRow];
    return next.push(batch, rows);
  };
  for (let fed = yield* fetch("begin"); fed; fed = yield* fetch("begin")) {
    context.beginMorsel(fed.morsel);
    yield* push(fed);
    while (sink.wantsMore?.()) {
      const more = yield* fetch("continue");
      if (more === undefined) break;
      yield* push(more);
    }
    // Another task can fill its morsel while this one's is worked on.
    if (sink.wantsMore) yield* context.ask("end" satisfies FeedRequest);
    yield* sink.endMorsel(false);
  }
}

export const feedSource: PartCode<undefined> = {
  name: "feed",
  open: (context, _, next) => ({ run: () => pushFed(context, next) }),
};

class Feed implements Source {
  readonly code = feedSource;
  readonly reservation: Reservation;
  readonly workBytes = 0;
  pipeline: RunningPipeline | undefined;
  isPulling = false;
  readonly #batches: AsyncIterator<Batch>;
  readonly #sink: Sink;
  /** By the number of their task. */
  readonly #given = new Map<number, Block>();
  #arrived: Batch | undefined;
  #isExhausted = false;
  #failure: { readonly error: unknown } | undefined;
  #morsels = 0;
  #rows = 0;
  /** The task whose morsel may go on. */
  #filler: number | undefined;

  constructor(reservation: Reservation, batches: AsyncIterator<Batch>, sink: Sink) {
    this.reservation = reservation;
    this.#batches = batches;
    this.#sink = sink;
  }

  get isWaiting(): boolean {
    return this.#arrived !== undefined && this.#filler === undefined && !this.#hasHugeRow;
  }

  get hasEnded(): boolean {
    return this.#isExhausted && this.#failure === undefined;
  }

  spec(): undefined {}

  async answer(request: FeedRequest, task: TaskHandle): Promise<Fed | undefined> {
    this.#given.get(task.number)?.release();
    this.#given.delete(task.number);
    if (request !== "continue" && this.#filler === task.number) this.#filler = undefined;
    if (request === "end") return void this.#pull();
    if (request === "begin") task.morsel = NO_MORSEL;
    let fed: Fed | undefined;
    await task.blockUntil(() => {
      if (fed || task.isRetiring || (task.area && this.#hasHugeRow)) return true;
      if ((this.#filler ?? task.number) !== task.number) return false;
      fed = this.#take(task, request === "begin");
      if (fed === undefined || this.#mayPullAhead) this.#pull();
      return fed !== undefined || (this.#isExhausted && this.#arrived === undefined);
    });
    if (fed === undefined && !task.isRetiring && this.#failure) throw this.#failure.error;
    return fed;
  }

  release(): void {
    this.#isExhausted = true;
    for (const block of [...this.#given.values(), this.#arrived?.block]) block?.release();
  }

  /** It is left to the task in the minimum. Another's own memory could lie in the way of what the row needs next. */
  get #hasHugeRow(): boolean {
    return (this.#arrived?.block.size ?? 0) > this.reservation.admission.pool.hugeBytes;
  }

  get #mayPullAhead(): boolean {
    const { pinsGrowth, admission } = this.reservation;
    return !this.#sink.isPeeking && (!pinsGrowth || admission.roomToPin > 0);
  }

  #take(task: TaskHandle, begins: boolean): Fed | undefined {
    if (this.#arrived === undefined) return undefined;
    const { block, rows, input = 0 } = this.#arrived;
    this.#arrived = undefined;
    this.#given.set(task.number, block);
    if (begins) task.morsel = this.#morsels++;
    if (this.#sink.fillsMorsels) this.#filler = task.number;
    this.#rows += rows;
    return { batch: block.address, rows, morsel: task.morsel, input, firstRow: this.#rows - rows };
  }

  #pull(): void {
    // A batch on loan must go back before the next is pulled, and two huge rows may not fit at once.
    const hasLoan = [...this.#given.values()].some(
      ({ owner, size }) => owner !== this.reservation || size > this.reservation.admission.pool.hugeBytes,
    );
    if (this.isPulling || this.#arrived || this.#isExhausted || hasLoan) return;
    const receive = ({ done, value }: IteratorResult<Batch>): void => {
      if (done) this.#isExhausted = true;
      else if (this.#isExhausted) value.block.release();
      else {
        this.reservation.tryAdopt(value.block);
        this.#arrived = value;
      }
    };
    this.isPulling = true;
    void this.#batches
      .next()
      .then(receive)
      .catch((error: unknown) => {
        this.#failure = { error };
        this.#isExhausted = true;
      })
      .then(() => {
        this.isPulling = false;
        this.pipeline?.review();
      });
  }
}

/** The first task's part of a pipeline that `pushBatches` runs. */
export const FEED_BYTES = blockSize(0);

/** Runs a pipeline whose source is these batches. */
export async function pushBatches(
  context: OperatorContext,
  batches: AsyncIterable<Batch>,
  target: Target,
): Promise<void> {
  const scope = context.scope.openPart();
  const iterator = batches[Symbol.asyncIterator]();
  const reservation = context.reservation.admission.openReservation(context.reservation.name);
  const feed = new Feed(reservation, iterator, target.sink);
  reservation.pinsGrowth = target.sink.mayStall === true;
  // Once the query has stopped, a job of the sink's may still be reading a batch.
  scope.defer(() => {
    feed.release();
    reservation.close();
  });
  try {
    await runPipeline(context, feed, target);
  } finally {
    await scope.stop();
    // A batch that is on its way may never come, and the end of the batches waits for that.
    const ending = Promise.allSettled([iterator.return?.()]);
    if (!feed.isPulling && !context.scope.signal.aborted) await ending;
  }
}
