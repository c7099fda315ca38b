import type { Batch } from "../../columns/batch.ts";
import { total } from "../../memory/sizes.ts";
import { tryKeepBatch } from "../batches/keep-batch.ts";
import { noteLongestValues } from "../batches/longest-values.ts";
import { clearMarks, marksBytes, Rows } from "./rows.ts";
import type { SideShape } from "./shape.ts";
import type { Sieve } from "./split/sieve.ts";
import type { Workshop } from "./workshop.ts";

/** One of a join's inputs. It is pulled in the background, so that a slow source holds up nothing else. */
export class Input {
  readonly estimatedBytes: number;
  hasEnded = false;
  /** Set once it is known not to fit in memory. */
  isTooLarge = false;
  /** Set once only some of its rows belong to the task that has it. */
  sieve: Sieve | undefined;
  failure: { readonly error: unknown } | undefined;

  readonly #shop: Workshop;
  readonly #shape: SideShape;
  readonly #batches: AsyncIterator<Batch>;
  readonly #longestValues: number[];
  #pulling: Promise<void> | undefined;
  #arrived: Batch | undefined;
  #isMeasured = false;

  constructor(shop: Workshop, shape: SideShape, batches: AsyncIterable<Batch>, estimatedBytes: number) {
    this.estimatedBytes = estimatedBytes;
    this.#shop = shop;
    this.#shape = shape;
    this.#batches = batches[Symbol.asyncIterator]();
    this.#longestValues = shape.storages.map(() => 0);
  }

  /** Looks at the batch that has arrived, and gives the most that the strings of a row may take so far. */
  measure(): number {
    const { machine } = this.#shop.scope;
    if (this.#arrived && !this.#isMeasured)
      noteLongestValues(
        machine,
        this.#arrived.block.address,
        this.#arrived.rows,
        this.#shape.storages,
        this.#longestValues,
      );
    this.#isMeasured = true;
    return total(this.#longestValues, (length) => length);
  }

  get isReady(): boolean {
    return this.#arrived !== undefined && this.#isMeasured;
  }

  /** The batch that has arrived and been measured. Without one, it asks for the next. */
  take(): Rows | undefined {
    const batch = this.#arrived;
    if (batch === undefined) this.pull();
    if (batch === undefined || !this.#isMeasured) return undefined;
    this.#arrived = undefined;
    const shop = this.#shop;
    const kept = tryKeepBatch(shop.context, batch);
    if (!this.#shape.singles) return new Rows(kept ?? batch, kept === undefined);
    const marks =
      shop.reservation.tryReserve(marksBytes(this.#shape, batch.rows)) ?? shop.take(shop.sizes.windowBytes());
    clearMarks(shop.scope.machine, this.#shape, batch.rows, marks);
    return new Rows(kept ?? batch, kept === undefined || marks.fromMinimum, marks);
  }

  pull(): void {
    if (this.#pulling || this.#arrived || this.hasEnded || this.failure) return;
    const receive = ({ done, value }: IteratorResult<Batch>): void => {
      if (done) this.hasEnded = true;
      else this.#arrived = value;
      this.#isMeasured = false;
    };
    this.#pulling = this.#batches
      .next()
      .then(receive, (error: unknown) => {
        this.failure = { error };
      })
      .then(() => {
        this.#pulling = undefined;
        this.#shop.noteChange();
      });
  }

  /** Stops the input. A batch that is on its way may never come, so that is not waited for. */
  async close(): Promise<void> {
    const stop = async (): Promise<void> => {
      this.#arrived?.block.release();
      this.#arrived = undefined;
      await this.#batches.return?.();
    };
    this.hasEnded = true;
    // Nothing that the input does from here on has a bearing on the result.
    if (this.#pulling) void Promise.allSettled([this.#pulling.then(stop)]);
    else await stop();
  }
}
