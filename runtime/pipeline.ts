// A pipeline is a source, some steps and a sink. Each of these parts has two halves: code that runs in tasks
// (see task.ts), and what is declared here, which stays on the calling thread with the pool and the spill files.

import type { Block, Extent } from "../memory/free-list.ts";
import type { Reservation } from "../memory/pool.ts";
import { blockSize, total } from "../memory/sizes.ts";
import type { Need, PartCode } from "./task.ts";

/** What a part's calling half may do with the task that has called it. */
export interface TaskHandle {
  readonly number: number;
  /** That of the rows that it has at hand. */
  morsel: number;
  /** It has been asked to end with its morsel. */
  readonly isRetiring: boolean;
  /** What it works in, unless that is the minimum. */
  readonly area: Block | undefined;
  /** No other task has an earlier morsel. */
  readonly isFirst: boolean;
  /** For a wait on the consumer, on the caller or on another task. A shrink does not wait for such a task. */
  blockUntil(isReady: () => boolean): Promise<void>;
  /** The same, for a wait that a promise ends. */
  blockOn(work: Promise<void>): Promise<void>;
  /** Does work that may wait for memory, once the task is the first and the others have given way. */
  alone<Result>(work: () => Promise<Result>): Promise<Result>;
  /** The task holds the block until it releases that, or ends. */
  hold(block: Block): Extent;
  /** Holds a block that the task cannot do without, in the name of a part. */
  reserve(part: Reservation, need: Need): Promise<Extent>;
  /** Holds a block that only saves it calls. A shrink has the task end for that. */
  tryLease(bytes: number): Extent | undefined;
  /** For the answer to an `ask`: resolves once the task has acted on that and called again, or has ended. */
  nextCall(): Promise<void>;
}

/** What a part's calling half may do with its pipeline. */
export interface RunningPipeline {
  readonly source: Source;
  /** The rows of all the morsels before this one have left their tasks. */
  readonly firstMorsel: number;
  /** Resolves once this part has received the message in every task. Later tasks get a new spec instead. */
  notify(part: Part, message: unknown): Promise<void>;
  /** Has the driver look again at all that waits. */
  review(): void;
  /** Takes back what it can of the memory beyond the minimum, the sink's backlog included. */
  shrink(): Promise<void>;
  /** See `Source.verify`. */
  verify(): Promise<void> | undefined;
}

/** The calling half of a source, step or sink. Its `code` is the task half: a constant, often of the same name. */
export interface Part {
  readonly code: PartCode;
  /** Names the part in errors. */
  readonly reservation: Reservation;
  /** What it works in, in each task. */
  readonly workBytes: number;
  /** Given a morsel again, it may not give the same rows in the same order. */
  readonly isUnrepeatable?: boolean;
  /** A step that reduces rows to groups, in no order. What the sink wants of those says nothing of the rows. */
  readonly makesGroups?: boolean;
  /** For a sink, or a step that makes groups: nothing is to be read ahead yet, as when only a few rows may be wanted. */
  readonly isPeeking?: boolean;
  /** Set by the driver. A step or a sink may be part of several pipelines, one after another. */
  pipeline?: RunningPipeline | undefined;
  /** Asked as each task starts. */
  spec(): unknown;
  answer?(request: never, task: TaskHandle): unknown;
}

export interface Source extends Part {
  /** Unset if its calling half hands them out. */
  readonly morsels?: number;
  /** For such a source: whether rows wait for a task, and whether it has given all. */
  readonly isWaiting?: boolean;
  readonly hasEnded?: boolean;
  /** Its rows take less time than a trip to a worker. */
  readonly isBrief?: boolean;
  /** Each is one batch. */
  readonly hasShortMorsels?: boolean;
  /** Rejects if the rows so far cannot be trusted, as when their file has changed. */
  verify?(): Promise<void>;
}

export interface Backlog {
  /** That of its first row, or `NO_MORSEL`. */
  readonly firstMorsel: number;
  /** It has been dropped before, and the morsel at which that was is still being made again. */
  readonly isCatchingUp: boolean;
  drop(firstMorsel: number): void;
}

export interface Sink extends Part {
  /** Further sinks, which this one feeds in each task. */
  readonly branches?: readonly Sink[];
  /** Its tasks may have to wait for the query's caller, so a shrink cannot take back what they hold. */
  readonly mayStall?: boolean;
  /**
   * It needs long morsels, and its tasks have `wantsMore`. A sort does, since it is stable only if each run is one range
   * of the input. So a source of short morsels, as text is, sends its rows through a queue and a feed, which joins them.
   */
  readonly fillsMorsels?: boolean;
  /** Its consumer is still at work on earlier rows. */
  readonly isBusy?: boolean;
  /** How many batches its consumer has that lie in a task's memory. */
  readonly loans?: number;
  /** For a sink that can drop the rows that it has not handed on, if they are made again. */
  readonly backlog?: Backlog | undefined;
  /** Called whenever a task has come back. */
  review?(): void;
  /** Called as each pipeline into it ends. Rows after `lastMorsel` are not wanted: there was a failure in that one. */
  endPipeline?(lastMorsel: number): Promise<void> | void;
}

/** Counts an operator's rows. */
export interface RowCounter {
  rows: number;
  /** Those of the pipeline that is running. */
  running?: (() => number) | undefined;
}

/** Rows that fail it, or are null in one of its columns, will be dropped further on. So they may be left out. */
export interface TargetFilter {
  readonly columns: readonly number[];
  /** For a source that knows its kind. */
  readonly filter: object;
}

/** The filters whose columns all come as they are from an input, as that numbers them. */
export function filtersOn(
  filters: readonly TargetFilter[],
  inputColumnOf: (column: number) => number | undefined,
): TargetFilter[] {
  return filters.flatMap(({ filter, columns: own }) => {
    const columns = own.flatMap((column) => inputColumnOf(column) ?? []);
    return columns.length === own.length ? { filter, columns } : [];
  });
}

/** Where an operator's rows go: through some steps, and into a sink. */
export interface Target {
  readonly steps: readonly Part[];
  readonly sink: Sink;
  /** Each counts the rows that are given to one of the steps, or to the sink. */
  readonly counters: readonly { readonly counter: RowCounter; readonly before: Part }[];
  readonly filters: readonly TargetFilter[];
}

/** What a task works in for a target's parts. */
export function targetBytes({ steps, sink }: Target): number {
  return total([...steps, sink, ...(sink.branches ?? [])], ({ workBytes }) => blockSize(workBytes));
}

export function into(sink: Sink, filters: readonly TargetFilter[] = []): Target {
  return { steps: [], sink, counters: [], filters };
}

/** @param filters on the rows that the step is given */
export function through(step: Part, target: Target, filters: readonly TargetFilter[] = []): Target {
  return { ...target, steps: [step, ...target.steps], filters };
}

export function counted(counter: RowCounter, target: Target): Target {
  const before = target.steps[0] ?? target.sink;
  return { ...target, counters: [...target.counters, { counter, before }] };
}

/** For rows that a source rules out before its pipeline starts. Progress goes by them too. */
export function countPassedOver({ steps, sink, counters }: Target, rows: number): void {
  for (const { counter, before } of counters) if (before === (steps[0] ?? sink)) counter.rows += rows;
}
