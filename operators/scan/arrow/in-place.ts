import type { Batch } from "../../../columns/batch.ts";
import { BatchImport } from "../../../formats/ipc/batch-import.ts";
import { type DictionaryUpdate, planDictionary } from "../../../formats/ipc/import-dictionary.ts";
import type { InputArray } from "../../../formats/ipc/input-array.ts";
import { StagingFull } from "../../../formats/ipc/staging.ts";
import type { Block } from "../../../memory/block.ts";
import { ownTurn } from "../../../runtime/turns.ts";
import { reserveBatch } from "../reserve-batch.ts";
import type { ArrowRead } from "./scan.ts";

// Importing on the calling thread, for input that only it can see.

/** Lets the event loop turn first, which also makes sure that the query still owns the block. */
async function build({ context }: ArrowRead, plan: BatchImport, block: Block): Promise<void> {
  await context.scope.track(async () => {
    await ownTurn();
    plan.build(block);
  });
}

async function planWithRoom({ context, memory }: ArrowRead, plan: () => BatchImport): Promise<BatchImport> {
  for (;;) {
    context.scope.signal.throwIfAborted();
    try {
      return plan();
    } catch (thrown) {
      if (!(thrown instanceof StagingFull)) throw thrown;
      await memory.growStaging(thrown.bytes);
    }
  }
}

export async function importDictionary(read: ArrowRead, update: DictionaryUpdate): Promise<void> {
  const { context, memory } = read;
  const plan = await planWithRoom(read, () => planDictionary(context.scope.machine, memory.target, update));
  const { name } = update.entries[0];
  await memory.setDictionary({ ...update, name, bytes: plan.bytes }, (block) => build(read, plan, block));
}

/** Cuts one record batch into pool batches. */
export async function* importRows(
  read: ArrowRead,
  arrays: readonly InputArray[],
  rows: number,
): AsyncIterable<Batch> {
  const { context, memory } = read;
  for (let row = 0, likelyRows = Infinity; row < rows; ) {
    const plan = await planWithRoom(read, () => {
      const attempt = new BatchImport(context.scope.machine, memory.target);
      attempt.add(arrays, row, Math.min(rows, row + likelyRows));
      return attempt;
    });
    row += plan.rows;
    likelyRows = plan.rowsLikelyToFit;
    const block = await reserveBatch(context, plan.bytes);
    await build(read, plan, block);
    memory.shrinkStaging();
    yield { block, rows: plan.rows };
  }
}
