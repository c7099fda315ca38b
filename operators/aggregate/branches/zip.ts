import { storagesOf } from "../../../columns/storage.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { copyRows } from "../../batches/copy-rows.ts";
import type { Operator } from "../../operator.ts";
import { openTogether } from "./cursor.ts";

/** Sets inputs that have equally many rows side by side. */
export function zipOperator(inputs: readonly Operator[]): Operator {
  const storages = inputs.map(({ schema }) => storagesOf(schema));
  return {
    name: "Zip",
    detail: "",
    schema: inputs.flatMap(({ schema }) => schema),
    inputs,
    minimumBytes: ({ batchBytes }) => blockSize(batchBytes),
    run: (context, batches) =>
      openTogether(batches, async function* (cursors) {
        while (cursors[0].batch) {
          const rows = Math.min(...cursors.map(({ rowsLeft }) => rowsLeft));
          const columns = cursors.flatMap((cursor, index) => cursor.columns(storages[index]));
          yield* copyRows(context, columns, rows);
          for (const cursor of cursors) await cursor.advance(rows);
        }
      }),
  };
}
