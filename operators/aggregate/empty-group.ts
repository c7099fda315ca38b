import type { Batch } from "../../columns/batch.ts";
import { batchBytesFor } from "../../columns/batch-size.ts";
import { writeNullRow } from "../../columns/null-row.ts";
import { storagesOf } from "../../columns/storage.ts";
import { blockSize } from "../../memory/sizes.ts";
import { counted } from "../../runtime/pipeline.ts";
import { pushBatches } from "../feed.ts";
import type { Operator, OperatorContext } from "../operator.ts";
import { isCount, type ReducedCall } from "./reduced-functions.ts";

/** With no keys there is one group, even of no rows. Its counts are 0 and all else is null. */
export function withRowForNoInput(operator: Operator, calls: readonly ReducedCall[]): Operator {
  const storages = storagesOf(operator.schema);

  async function* emptyGroup({ scope, reservation }: OperatorContext): AsyncGenerator<Batch> {
    const block = await reservation.reserve(batchBytesFor(storages, 1), "its result");
    writeNullRow(scope.machine, block, storages, (column) => !isCount(calls[column]));
    yield { block, rows: 1 };
  }

  return {
    ...operator,
    minimumBytes: (sizing) => operator.minimumBytes(sizing) + blockSize(batchBytesFor(storages, 1)),
    async produce(context, inputs, target) {
      const counter = { rows: 0 };
      await operator.produce?.(context, inputs, counted(counter, target));
      if (counter.rows === 0) await pushBatches(context, emptyGroup(context), target);
    },
  };
}
