// A task's half of a merge. It arranges all the rounds of a morsel before it pushes the first, so a task that
// waits for its consumer holds nothing of the runs, and those can be spilled at any time.

import { bytesOf, writeHeader } from "../../columns/batch.ts";
import { gather } from "../../columns/gather.ts";
import type { StoredDictionary } from "../../columns/selection.ts";
import { type PackedSlices, placeSlices } from "../../columns/slices.ts";
import { type Storage, widthOf } from "../../columns/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Consumer, PartContext, Work } from "../../runtime/task.ts";
import type { Arrangers } from "./run-jobs.ts";

export interface MergeSpec<Spec> {
  readonly spec: Spec;
  /** Of the batches that it gives. */
  readonly storages: readonly Storage[];
  /** Set in the last merge, with an entry for each output column. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[] | undefined;
  /** A task's own room for batches, and what each round's takes at most. */
  readonly outputBytes: number;
  readonly roundBytes: number;
  /** The sink may take all of a task's morsels for one. */
  readonly joinsMorsels: boolean;
}

export interface Round {
  readonly slices: PackedSlices;
  /** The rows of its batch that are over a quota. */
  readonly excess?: { readonly start: number; readonly end: number } | undefined;
}

/** The answer to a task that has room for so many rounds. */
export interface MergeMorsel {
  readonly morsel: number;
  readonly rounds: readonly Round[];
  /** Room for more rounds, from now on. */
  readonly lease: Extent | undefined;
  readonly isLast: boolean;
}

/** Gives the number of rows in the output. */
export function mergeRound<Spec>(
  machine: Machine,
  arrangers: Arrangers<Spec>,
  { spec, storages, dictionaries }: MergeSpec<Spec>,
  { slices, excess }: Round,
  scratch: Arena,
  output: Extent,
): number {
  const arrange = dictionaries ? arrangers.output : arrangers.runs;
  const selection = arrange(machine, spec, placeSlices(machine, slices, scratch), scratch);
  gather(machine, selection, 0, selection.rows, output, dictionaries);
  if (excess === undefined) return selection.rows;
  const [{ start, end }, { address }] = [excess, output];
  for (const [column, storage] of storages.entries())
    machine.kernels.closeUpRows(address, column, widthOf(storage), start, end, selection.rows);
  const rows = selection.rows - (end - start);
  writeHeader(machine, address, { rows, columnCount: storages.length, bytes: bytesOf(machine, address) });
  return rows;
}

export function* pushMerged<Spec>(
  context: PartContext,
  arrangers: Arrangers<Spec>,
  spec: MergeSpec<Spec>,
  next: Consumer,
): Work {
  const work = new Arena(context.work);
  const size = spec.roundBytes;
  const outputs: Extent[] = [];
  const addRoom = (room: Extent): void => {
    for (const arena = new Arena(room); arena.room >= size; )
      outputs.push({ address: arena.take(size), size });
  };
  addRoom({ address: work.take(spec.outputBytes), size: spec.outputBytes });
  for (let isLast = false; !isLast; ) {
    const given = yield* context.ask<MergeMorsel | undefined>(outputs.length);
    if (given === undefined) return;
    const { morsel, rounds, lease } = given;
    if (lease) addRoom(lease);
    context.beginMorsel(morsel);
    const lengths = rounds.map((round, index) =>
      mergeRound(context.machine, arrangers, spec, round, new Arena(work.rest), outputs[index]),
    );
    for (const [index, rows] of lengths.entries()) {
      if (rows > 0) yield* next.push(outputs[index].address, rows);
      yield* context.checkpoint();
    }
    yield* context.sink.endMorsel(spec.joinsMorsels);
    isLast = given.isLast;
  }
}
