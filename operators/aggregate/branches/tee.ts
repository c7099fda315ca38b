import type { Batch } from "../../../columns/batch.ts";
import { storageOf } from "../../../columns/storage.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { unlessAborted } from "../../../runtime/unless-aborted.ts";
import { copyRows } from "../../batches/copy-rows.ts";
import type { Operator } from "../../operator.ts";

/** Shows each batch of one input to several readers, and pulls the next when all have asked for it. */
class Lockstep {
  source: AsyncIterator<Batch> | undefined;
  readers = 0;
  #shown: Batch | undefined;
  readonly #waiting: ((batch: Promise<Batch | undefined>) => void)[] = [];

  next(): Promise<Batch | undefined> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#pullIfAllWait();
    });
  }

  async leave(): Promise<void> {
    if (--this.readers > 0) this.#pullIfAllWait();
    else await this.source?.return?.();
  }

  #pullIfAllWait(): void {
    if (this.#waiting.length < this.readers) return;
    const batch = this.#pull();
    for (const resolve of this.#waiting.splice(0)) resolve(batch);
  }

  async #pull(): Promise<Batch | undefined> {
    this.#shown?.block.release();
    this.#shown = (await this.source?.next())?.value;
    return this.#shown;
  }
}

/**
 * Lets several branches of a plan read one input in one pass. Each call of the result starts a branch, with
 * a copy of some columns. No branch gets ahead of another, so all must be pulled at once: see `openTogether`.
 */
export function tee(input: Operator): (columns: readonly number[]) => Operator {
  const lockstep = new Lockstep();
  let firstSignal: AbortSignal | undefined;
  return (columns) => {
    const schema = columns.map((column) => input.schema[column]);
    // A plan is a tree, so the input hangs from the first branch alone.
    const isFirst = lockstep.readers++ === 0;
    const names = schema.map(({ name }) => name).join(", ");
    return {
      name: "Tee",
      detail: isFirst ? names : `${names} of the same rows`,
      schema,
      inputs: isFirst ? [input] : [],
      minimumBytes: ({ batchBytes }) => blockSize(batchBytes),
      async *run(context, [batches]) {
        if (isFirst) lockstep.source = batches[Symbol.asyncIterator]();
        if (isFirst) firstSignal = context.scope.signal;
        try {
          for (let shown = await lockstep.next(); shown; shown = await lockstep.next()) {
            const batch = shown.block.address;
            const ranges = columns.map((column, index) => ({
              batch,
              column,
              start: 0,
              storage: storageOf(schema[index]),
            }));
            yield* copyRows(context, ranges, shown.rows);
          }
        } catch (error) {
          // The input runs in the first branch, and stops if that fails. Its error is the one to report.
          if (!isFirst && firstSignal?.aborted)
            await unlessAborted(context.scope.signal, new Promise(() => {}));
          throw error;
        } finally {
          if (!context.scope.signal.aborted) await lockstep.leave();
        }
      },
    };
  };
}
