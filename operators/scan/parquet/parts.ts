import { type Batch, readColumn } from "../../../columns/batch.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Scan, ScanParts } from "../source.ts";
import { narrowPlan } from "./narrow-plan.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";

/** In descending order. */
async function readPositions(machine: Machine, batches: AsyncIterable<Batch>): Promise<number[]> {
  const parts: number[][] = [];
  for await (const { block, rows } of batches) {
    const { values } = readColumn(machine, block.address, 0);
    parts.push(Array.from(new BigInt64Array(machine.view.buffer, values, rows), Number));
    block.release();
  }
  return parts.flat().sort((a, b) => b - a);
}

/** The row groups that hold any of the positions, each up to the last of them. */
function groupsAround(groups: readonly RowGroup[], positions: number[]): RowGroup[] {
  let start = 0;
  return groups.flatMap((group) => {
    let rows = 0;
    while ((positions.at(-1) ?? Infinity) < start + group.rows) rows = Number(positions.pop()) - start + 1;
    start += group.rows;
    return rows > 0 ? { ...group, rows } : [];
  });
}

/** A Parquet file's parts are its row groups. */
export function partsOf(plan: ScanPlan, scanOf: (plan: ScanPlan) => Scan): ScanParts {
  return {
    count: plan.groups.length,
    narrow: (columns) => scanOf(narrowPlan(plan, columns)),
    around: (positions) => ({
      ...scanOf(plan),
      inputs: [positions],
      async produce(context, [batches], target) {
        const groups = groupsAround(plan.groups, await readPositions(context.scope.machine, batches));
        await scanOf({ ...plan, groups }).produce(context, [], target);
      },
    }),
  };
}
