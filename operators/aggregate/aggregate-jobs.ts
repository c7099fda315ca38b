import { orderValuesInPlace } from "../../columns/gather.ts";
import type { Key } from "../../columns/keys.ts";
import type { SelectedColumn, Selection } from "../../columns/selection.ts";
import type { SliceTable } from "../../columns/slices.ts";
import type { Finisher, Reducer } from "../../functions/aggregate/reducers.ts";
import { UNMOVED } from "../../kernels/layout/gather.ts";
import type { Arena } from "../../memory/arena.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { defineRunJobs } from "../runs/run-jobs.ts";
import { canonicalizeKeys, canonicalizingBytes, type FloatKey } from "./canonical-keys.ts";
import { tryDirectGroups } from "./direct-groups.ts";
import { Grouping, type Groups, groupingBytes } from "./find-groups.ts";
import { finish, finisherBytes } from "./finishers.ts";
import { Reduction, readsEveryRow, reducerBytes } from "./reduction.ts";
import { singleGroup } from "./single-group.ts";

interface Stage {
  readonly keys: readonly Key[];
  readonly reducers: readonly Reducer[];
}

export interface AggregateSpec {
  readonly floatKeys: readonly FloatKey[];
  readonly input: Stage;
  /** The same keys and states, as the columns of runs. */
  readonly runs: Stage;
  readonly finishers: readonly Finisher[];
}

function aggregateScratchBytes(
  { floatKeys, input, runs, finishers }: AggregateSpec,
  rows: number,
  mayHoldNulls: boolean,
): number {
  const states = Math.max(
    ...[input, runs].map(({ reducers }) =>
      total(reducers, (reducer) => reducerBytes(reducer, rows, mayHoldNulls)),
    ),
  );
  const results = total(finishers, (finisher) => finisherBytes(finisher, rows));
  return canonicalizingBytes(floatKeys) + groupingBytes(rows, input.keys.length) + states + results;
}

function findGroups(
  machine: Machine,
  { keys }: Stage,
  from: "input" | "runs",
  table: SliceTable,
  scratch: Arena,
): Groups {
  if (keys.length === 0) return singleGroup(machine, table, scratch);
  const direct = from === "input" ? tryDirectGroups(machine, table, keys, scratch) : undefined;
  return direct ?? new Grouping(machine, table, keys, from, scratch);
}

function reduce(machine: Machine, { reducers }: Stage, groups: Groups, scratch: Arena): SelectedColumn[] {
  const reduction = new Reduction(machine, groups, scratch);
  return reducers.flatMap((reducer) => reduction.states(reducer));
}

function keyColumns({ keys }: Stage, { table, firstRefs }: Groups): SelectedColumn[] {
  return keys.map(({ column, storage }) => ({ column, storage, table, refs: firstRefs }));
}

function toRun(machine: Machine, stage: Stage, grouping: Groups, scratch: Arena): Selection {
  const renumber = stage.reducers.some((reducer) => readsEveryRow(machine, reducer, grouping));
  const hashes = grouping.order(scratch, renumber);
  const states = reduce(machine, stage, grouping, scratch);
  return { rows: grouping.count, columns: [hashes.selected, ...keyColumns(stage, grouping), ...states] };
}

/** Those that are picked by `refs`, which name every row in turn, are then copied whole. */
function markUnmoved(columns: readonly SelectedColumn[], refs: number): SelectedColumn[] {
  return columns.map((selected) => {
    if (!("refs" in selected) || selected.refs !== refs) return selected;
    const { column, storage, table, decode } = selected;
    return { column, storage, table, refs, order: UNMOVED, decode };
  });
}

function toOutput(
  machine: Machine,
  { runs, finishers }: AggregateSpec,
  table: SliceTable,
  scratch: Arena,
): Selection {
  const grouping = findGroups(machine, runs, "runs", table, scratch);
  const isUnmoved = grouping instanceof Grouping && grouping.count === table.rows;
  if (isUnmoved) grouping.keepRowOrder();
  const states = reduce(machine, runs, grouping, scratch);
  const finishing = { machine, states, groups: grouping.count, scratch };
  const results = finishers.map((finisher) => finish(finishing, finisher));
  const columns = [...keyColumns(runs, grouping), ...results];
  return { rows: grouping.count, columns: isUnmoved ? markUnmoved(columns, grouping.firstRefs) : columns };
}

export const aggregateJobs = defineRunJobs<AggregateSpec>("aggregate", {
  input(machine, { floatKeys, input }, table, scratch) {
    canonicalizeKeys(machine, floatKeys, table, scratch);
    const grouping = findGroups(machine, input, "input", table, scratch);
    return orderValuesInPlace(machine, toRun(machine, input, grouping, scratch), grouping.spare);
  },
  runs: (machine, { runs }, table, scratch) =>
    toRun(machine, runs, findGroups(machine, runs, "runs", table, scratch), scratch),
  output: toOutput,
  scratchBytes: aggregateScratchBytes,
});
