import type { Batch } from "../../../columns/batch.ts";
import { storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Block } from "../../../memory/block.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { reserveOutput } from "../../batches/reserve-output.ts";
import type { Operator, OperatorContext } from "../../operator.ts";
import { type Cursor, openTogether } from "../branches/cursor.ts";
import { type FoldSpec, foldScratchBytes, runStep } from "./fold-job.ts";
import { FoldOutput } from "./fold-output.ts";

/** Arrow's offsets are signed 32-bit numbers. */
const MOST_RESULT_BYTES = 2 ** 31 - 1;

/** For one group, whose results are more than a batch usually holds. */
async function reserveOversize(
  context: OperatorContext,
  { folds }: FoldSpec,
  output: FoldOutput,
  bytes: number,
): Promise<Block> {
  const [largest] = folds.toSorted((a, b) => output.resultBytes(b, 1) - output.resultBytes(a, 1));
  const what = `one group's value of "${largest.result.name}"`;
  const block = await reserveOutput(context, bytes, what);
  if (output.resultBytes(largest, 1) <= MOST_RESULT_BYTES) return block;
  throw new SpillwayError(
    "OVERFLOW",
    `A value can take ${formatBytes(MOST_RESULT_BYTES)}, and ${what} is larger. Make the groups smaller.`,
  );
}

async function* foldGroups(
  context: OperatorContext,
  spec: FoldSpec,
  groupSchema: Schema,
  [groups, values]: readonly Cursor[],
): AsyncGenerator<Batch> {
  const { scope, reservation, sizing } = context;
  const scratch = await reservation.reserve(foldScratchBytes(spec), "its state");
  const output = new FoldOutput(scope.machine, groups, storagesOf(groupSchema), spec.folds);
  let begin = 0;
  while (groups.batch) {
    const { rows, bytes } = output.fit(sizing.batchBytes);
    let block: Block;
    if (bytes > sizing.batchBytes) {
      for (const cursor of [values, groups]) cursor.moveToMinimum(context);
      block = await reserveOversize(context, spec, output, bytes);
    } else {
      block = await reserveOutput(context, bytes, "a batch of its result");
    }
    output.layOut({ block, rows });

    // Values run out early only for the one group that no rows make.
    for (let group = 0; group < rows && values.batch; ) {
      const valueRows = values.batch.rows;
      const place = await runStep(scope, {
        ...spec,
        group,
        begin,
        output: { batch: block.address, rows, firstResult: groupSchema.length },
        values: { batch: values.address, rows: valueRows },
        scratch: scratch.extent,
      });
      ({ group, begin } = place);
      if (group === rows && begin < valueRows) break;
      await values.advance(valueRows);
      begin -= valueRows;
    }
    yield { block, rows };
    await groups.advance(rows);
  }
  scratch.release();
}

/**
 * Adds a column to `groups` for each fold. `values` has the groups' rows, in the same order. Each group says
 * how many are its own, so no keys are compared, and a group of any size passes through a batch at a time.
 */
export function foldOperator(groups: Operator, values: Operator, spec: FoldSpec, detail: string): Operator {
  return {
    name: "Fold",
    detail,
    schema: [...groups.schema, ...spec.folds.map(({ result }) => result)],
    inputs: [groups, values],
    // One batch of output, and room to move an input's batch out of the way.
    minimumBytes: ({ batchBytes }) => blockSize(foldScratchBytes(spec)) + 2 * blockSize(batchBytes),
    run: (context, inputs) =>
      openTogether(inputs, (cursors) => foldGroups(context, spec, groups.schema, cursors)),
  };
}
