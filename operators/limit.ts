import { storagesOf } from "../columns/storage.ts";
import { trimBatch } from "./batches/trim-batch.ts";
import type { Operator } from "./operator.ts";

/** Passes over `offset` rows, gives `count`, and then stops its input. */
export function limitOperator(input: Operator, count: number, offset: number): Operator {
  const storages = storagesOf(input.schema);
  return {
    name: "Limit",
    detail: offset > 0 ? `${count} after ${offset}` : `${count}`,
    schema: input.schema,
    inputs: [input],
    minimumBytes: () => 0,
    async *run({ scope: { machine } }, [batches]) {
      let toSkip = offset;
      let wanted = count;
      if (wanted === 0) return;
      for await (const batch of batches) {
        const start = Math.min(toSkip, batch.rows);
        const rows = Math.min(wanted, batch.rows - start);
        toSkip -= start;
        wanted -= rows;
        if (rows > 0) trimBatch(machine, batch.block.address, storages, start, rows);
        if (rows > 0) yield { block: batch.block, rows };
        else batch.block.release();
        if (wanted === 0) return;
      }
    },
  };
}
