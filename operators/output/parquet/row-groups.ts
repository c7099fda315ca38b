// The calling thread's half of the Parquet writer. An open row group is a range of morsels, whose tasks share its
// dictionaries. It holds their pages until it is written, since a column's must lie together in the file.

import type { Block } from "../../../memory/block.ts";
import type { Reservation } from "../../../memory/reservation.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import type { RunningPipeline, Sink, TaskHandle } from "../../../runtime/pipeline.ts";
import { type Exclusively, exclusiveSteps } from "../../exclusive-steps.ts";
import { feedSource } from "../../feed.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Dictionaries, GroupWriter, Held } from "./group-writer.ts";
import {
  GROUP,
  type Made,
  type PageRequest,
  type PageSpec,
  parquetSink,
  type Seat,
  type SeatWanted,
} from "./page-task.ts";

/** The part of the writer's share that its tasks' leases take together, beyond their next pages. */
const LEASES_PART = 1 / 8;

interface Group {
  /** Its morsels. No other group has any rows between two of its own. */
  readonly first: number;
  last: number;
  rows: number;
  bytes: number;
  /** Memory has run short, so it takes no later morsel. */
  isSealed: boolean;
  readonly held: Held[];
  readonly dictionaries: Dictionaries;
}

interface TakenSeat {
  readonly group: Group;
  readonly morsel: number;
  readonly rows: number;
  readonly lease: Block | undefined;
}

export class RowGroups implements Sink {
  readonly code = parquetSink;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly mayStall: boolean;
  pipeline: RunningPipeline | undefined;
  readonly #context: OperatorContext;
  readonly #writer: GroupWriter;
  readonly #spec: Omit<PageSpec, "fillsMorsels">;
  readonly #exclusively: Exclusively;
  /** In order. */
  readonly #open: Group[] = [];
  readonly #closing: Group[] = [];
  readonly #seats = new Map<TaskHandle, TakenSeat>();
  /** Pages that still lie in their task's own memory. */
  readonly #loans = new Map<TaskHandle, { readonly group: Group; readonly held: Held }>();
  #writing: Promise<void> = Promise.resolve();
  #writes = 0;
  /** Morsels are numbered on from one pipeline to the next. */
  #base = 0;
  #lastMorsel = -1;

  constructor(
    context: OperatorContext,
    writer: GroupWriter,
    spec: Omit<PageSpec, "fillsMorsels">,
    workBytes: number,
  ) {
    this.reservation = context.reservation;
    this.workBytes = workBytes;
    this.mayStall = context.mayStall ?? true;
    this.#context = context;
    this.#writer = writer;
    this.#spec = spec;
    this.#exclusively = exclusiveSteps(context.scope);
  }

  /** A feed's batches may be tiny. Other sources would run on one thread to fill morsels. */
  get fillsMorsels(): boolean {
    return this.pipeline?.source.code === feedSource;
  }

  /** A task copies a fed batch at once, unless it is a long row, beside which the next may not fit. */
  get isPeeking(): boolean {
    return this.fillsMorsels;
  }

  spec(): PageSpec {
    return { fillsMorsels: this.fillsMorsels, ...this.#spec };
  }

  async answer({ made, wanted, isRecalled }: PageRequest, task: TaskHandle): Promise<Seat | undefined> {
    this.#takeBackSeat(task, made);
    if (isRecalled) return undefined;
    const loan = this.#loans.get(task);
    this.#loans.delete(task);
    while (
      loan &&
      (this.#closing.includes(loan.group) ||
        (this.#open.includes(loan.group) && !this.#tryMove(loan.group, loan.held)))
    )
      await this.#makeRoom(task);
    if (wanted === undefined) return undefined;
    for (;;) {
      // No shrink can take back what is made ahead of a stream that has stalled.
      const seat = this.mayStall && this.#closing.length > 0 ? undefined : this.#trySeat(task, wanted);
      if (seat) return seat;
      await this.#makeRoom(task);
    }
  }

  review(): void {
    for (let group = this.#open.at(0); group && this.#isComplete(group); group = this.#open.at(0))
      this.#close(group);
  }

  endPipeline(): void {
    this.#base = this.#lastMorsel + 1;
  }

  /** Writes all that it holds. */
  flush(): Promise<void> {
    while (this.#open.length > 0) this.#close(this.#open[0]);
    return this.#writing;
  }

  /** The morsels before this one have been given all their seats. */
  get #firstMorsel(): number {
    return this.#base + (this.pipeline?.firstMorsel ?? 0);
  }

  #seatsIn(group: Group): [TaskHandle, TakenSeat][] {
    return [...this.#seats].filter(([, seat]) => seat.group === group);
  }

  #isComplete(group: Group): boolean {
    const takesMore = group.last === this.#lastMorsel && !group.isSealed && group.rows < GROUP.full;
    return !takesMore && group.last < this.#firstMorsel && this.#seatsIn(group).length === 0;
  }

  #trySeat(task: TaskHandle, wanted: SeatWanted): Seat | undefined {
    const { reservation } = this;
    const morsel = this.#base + wanted.morsel;
    const group = this.#groupFor(morsel, wanted.rows) ?? this.#tryOpen(morsel, wanted.rows);
    if (group === undefined) return undefined;
    group.last = Math.max(group.last, morsel);
    this.#lastMorsel = Math.max(this.#lastMorsel, morsel);
    const bytes = wanted.bytes + (reservation.share * LEASES_PART) / this.#context.sizing.tasks;
    const mayLease = wanted.bytes > 0 && reservation.growthBytes + 2 * bytes <= reservation.share;
    const lease = mayLease ? reservation.tryReserve(Math.ceil(bytes)) : undefined;
    this.#seats.set(task, { group, morsel, rows: wanted.rows, lease });
    return {
      dictionaries: group.dictionaries.addresses,
      rows: GROUP.most - group.rows,
      lease: lease?.extent,
    };
  }

  #groupFor(morsel: number, rows: number): Group | undefined {
    const group = this.#open.findLast(({ first }) => first <= morsel);
    if (group === undefined) return undefined;
    const expected = group.rows + total(this.#seatsIn(group), ([, seat]) => seat.rows);
    const isOverfull = group.rows >= GROUP.most || group.bytes >= GROUP.bytes;
    if (morsel > group.last) {
      const hasRoom = expected < GROUP.full && expected + rows <= GROUP.most && !isOverfull;
      return hasRoom && group.last === this.#lastMorsel && !group.isSealed ? group : undefined;
    }
    if (isOverfull) this.#close(group);
    return isOverfull ? undefined : group;
  }

  #tryOpen(morsel: number, rows: number): Group | undefined {
    const dictionaries = this.#writer.tryStartDictionaries(this.#open.length + this.#closing.length === 0);
    if (dictionaries === undefined) return undefined;
    // Short morsels may come a little out of order.
    const first = rows < GROUP.decent ? Math.min(morsel, this.#lastMorsel + 1) : morsel;
    const group = { first, last: morsel, rows: 0, bytes: 0, isSealed: false, held: [], dictionaries };
    this.#open.splice(this.#open.findLastIndex((other) => other.first < first) + 1, 0, group);
    return group;
  }

  #takeBackSeat(task: TaskHandle, made: Made | undefined): void {
    const seat = this.#seats.get(task);
    this.#seats.delete(task);
    if (!made) seat?.lease?.release();
    if (!seat || !made) return;
    const { group, morsel, lease } = seat;
    const held: Held = { morsel, made };
    group.held.push(held);
    group.rows += made.rows;
    group.bytes += made.size;
    // What is left of a lease would be a gap too small for the next.
    if (this.#tryMove(group, held)) lease?.release();
    else if (lease) [held.block] = this.reservation.carve(lease, [blockSize(made.size)]);
    else this.#loans.set(task, { group, held });
  }

  /** The writer needs little, so it claims a share only once it has been refused that little. */
  #tryMove(group: Group, held: Held): boolean {
    const { reservation } = this;
    const { address, size } = held.made;
    if (reservation.growthBytes + size > reservation.share) return false;
    held.block = reservation.tryReserve(size);
    if (!held.block && !reservation.wantsShare && group.rows < GROUP.decent) {
      reservation.wantsShare = true;
      held.block = reservation.tryReserve(size);
    }
    if (held.block) this.#context.scope.machine.kernels.copyBytes(held.block.address, address, size);
    return held.block !== undefined;
  }

  /** Resolves once a group has been written. Only the first task ends one for that, so the others' do not end small. */
  async #makeRoom(task: TaskHandle): Promise<void> {
    const writes = this.#writes;
    await task.blockUntil(() => {
      if (this.#writes > writes) return true;
      if (this.#closing.length > 0) return false;
      const largest = this.#open.reduce((most, group) => (group.bytes > most.bytes ? group : most));
      largest.isSealed = true;
      if (task.isFirst) this.#close(largest);
      return false;
    });
  }

  #close(group: Group): void {
    const { scope } = this.#context;
    const firstMorsel = this.#firstMorsel;
    this.#closing.push(...this.#open.splice(this.#open.indexOf(group), 1));
    const write = async (): Promise<void> => {
      if (this.#seatsIn(group).length > 0) await this.pipeline?.notify(this, undefined);
      for (const [task] of this.#seatsIn(group)) this.#takeBackSeat(task, undefined);
      // A morsel that is still at work may have more rows, so those of the next cannot share a row group with it.
      const runs: Held[][] = [];
      for (const held of group.held.toSorted((a, b) => a.morsel - b.morsel)) {
        const run = runs.at(-1);
        if (run && (held.morsel <= firstMorsel || held.morsel === run[0].morsel)) run.push(held);
        else runs.push([held]);
      }
      // A file is put in place only after the source's last check.
      if (!this.#writer.isToFile) await this.pipeline?.verify();
      await this.#writer.write(runs, group.dictionaries, group.isSealed);
      for (const { block } of [group.dictionaries, ...group.held]) block?.release();
      this.#closing.shift();
      this.#writes++;
      this.pipeline?.review();
    };
    this.#writing = scope.background(this.#exclusively(write));
  }
}
