import { selectRange } from "../../../columns/selection.ts";
import type { Storage } from "../../../columns/storage.ts";
import { storagesOf } from "../../../columns/storage.ts";
import { BatchOutput } from "../../batches/batch-output.ts";
import type { Operator } from "../../operator.ts";
import { besideGroups, stepBesideGroups } from "./beside-groups.ts";

export const zipStep = stepBesideGroups<readonly Storage[]>("zip", (turn, next) => {
  const output = new BatchOutput(turn.context, turn.kept, next);
  return function* (batch, end) {
    for (let start = 0; start < end; ) {
      const groups = yield* turn.nextGroups();
      const rows = Math.min(groups.rows, end - start);
      const { columns } = selectRange({ batch, start, end }, turn.spec);
      yield* output.pushAll({ rows, columns: [...groups.columns, ...columns] });
      turn.place.row += rows;
      start += rows;
    }
  };
});

/** Adds the columns of `results`, which has a row for each group. */
export function zipOperator(groups: Operator, results: Operator): Operator {
  const { schema } = results;
  const step = { code: zipStep, spec: storagesOf(schema), stateBytes: 0 };
  return besideGroups(groups, results, { name: "Zip", detail: "", results: schema, ...step });
}
