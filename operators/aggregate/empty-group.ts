import type { Batch } from "../../columns/batch.ts";
import { BatchBuilder } from "../../columns/batch-builder.ts";
import { batchBytesFor } from "../../columns/batch-size.ts";
import { storagesOf } from "../../columns/storage.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { VECTOR_BYTES } from "../../memory/arena.ts";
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
    scope.machine.kernels.fillBytes(block.address, 0, block.size);
    const builder = new BatchBuilder(scope.machine, block, storages.length);
    for (const [column, storage] of storages.entries()) {
      const validity = isCount(calls[column]) ? 0 : builder.take(1);
      const offsets = storage === BYTES ? builder.take(VECTOR_BYTES) : 0;
      builder.setColumn(column, { validity, offsets, values: builder.take(VECTOR_BYTES) });
    }
    builder.finish(1);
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
