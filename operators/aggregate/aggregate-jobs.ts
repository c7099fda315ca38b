import type { Key } from "../../columns/keys.ts";
import type { SelectedColumn, Selection } from "../../columns/selection.ts";
import type { SliceTable } from "../../columns/slices.ts";
import type { Finisher, Reducer } from "../../functions/aggregate/reducers.ts";
import { UNMOVED } from "../../kernels/layout/gather.ts";
import type { Arena } from "../../memory/arena.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Arrangers, RunJobs } from "../runs/run-jobs.ts";
import { defineRunJobs } from "../runs/run-jobs.ts";
import { canonicalizeKeys, canonicalizingBytes, type FloatKey } from "./canonical-keys.ts";
import { Grouping, groupingBytes } from "./find-groups.ts";
import { finish, finisherBytes } from "./finishers.ts";
import { GroupTask } from "./group-task.ts";
import { Reduction, readsEveryRow, reducerBytes } from "./reduction.ts";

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

function aggregateScratchBytes({ floatKeys, input, runs, finishers }: AggregateSpec, rows: number): number {
  const states = Math.max(
    ...[input, runs].map(({ reducers }) => total(reducers, (reducer) => reducerBytes(reducer, rows))),
  );
  const results = total(finishers, (finisher) => finisherBytes(finisher, rows));
  return canonicalizingBytes(floatKeys) + groupingBytes(rows, input.keys.length) + states + results;
}

function reduce(machine: Machine, { reducers }: Stage, groups: Grouping, scratch: Arena): SelectedColumn[] {
  const reduction = new Reduction(machine, groups, scratch);
  return reducers.flatMap((reducer) => reduction.states(reducer));
}

function keyColumns({ keys }: Stage, { table, firstRefs }: Grouping): SelectedColumn[] {
  return keys.map(({ column, storage }) => ({ column, storage, table, refs: firstRefs }));
}

function toRun(machine: Machine, stage: Stage, grouping: Grouping, scratch: Arena): Selection {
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
  const grouping = new Grouping(machine, table, runs.keys, "runs", scratch);
  const isUnmoved = grouping.count === table.rows;
  if (isUnmoved) grouping.keepRowOrder();
  const states = reduce(machine, runs, grouping, scratch);
  const finishing = { machine, states, groups: grouping.count, scratch };
  const results = finishers.map((finisher) => finish(finishing, finisher));
  const columns = [...keyColumns(runs, grouping), ...results];
  return { rows: grouping.count, columns: isUnmoved ? markUnmoved(columns, grouping.firstRefs) : columns };
}

const arrangers: Arrangers<AggregateSpec> = {
  input(machine, { floatKeys, input }, table, scratch) {
    canonicalizeKeys(machine, floatKeys, table, scratch);
    return toRun(machine, input, new Grouping(machine, table, input.keys, "input", scratch), scratch);
  },
  runs: (machine, { runs }, table, scratch) =>
    toRun(machine, runs, new Grouping(machine, table, runs.keys, "runs", scratch), scratch),
  output: toOutput,
  scratchBytes: aggregateScratchBytes,
};

export const aggregateJobs: RunJobs<AggregateSpec> = {
  ...defineRunJobs("aggregate", arrangers),
  sink: { name: "aggregate", open: (context, spec) => new GroupTask(context, spec, arrangers) },
};
