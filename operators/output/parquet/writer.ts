// The calling thread's half of the Parquet writer. An open row group is a range of morsels, whose tasks share its
// dictionaries. It holds their pages until it is written, since a column's must lie together in the file.

import { storeTypeTree, typeTreeBytes } from "../../../columns/type-tree.ts";
import { type Metadata, type Schema, storagesOf } from "../../../columns/types.ts";
import { installZstd } from "../../../formats/codecs/zstd.ts";
import { columnState } from "../../../formats/parquet/write/data-page.ts";
import { encodeFooter, keyValuesFor, MAGIC } from "../../../formats/parquet/write/footer.ts";
import type { Compression } from "../../../formats/parquet/write/page.ts";
import { fileSchemaOf } from "../../../formats/parquet/write/schema.ts";
import { SNAPPY_TABLE_BYTES } from "../../../kernels/layout/codecs.ts";
import type { Block } from "../../../memory/free-list.ts";
import type { Reservation } from "../../../memory/pool.ts";
import { Arena, blockSize, pieceSize, total } from "../../../memory/sizes.ts";
import type { RunningPipeline, Sink, TaskHandle } from "../../../runtime/pipeline.ts";
import { FEED_BYTES, feedSource } from "../../feed.ts";
import { type Exclusively, exclusiveSteps, type OperatorContext, type Sizing } from "../../operator.ts";
import { type FormatWriter, pushRows } from "../sink.ts";
import { type Dictionaries, FinishedGroups, GroupMaker, type HeldPages, runsOf } from "./group-maker.ts";
import {
  GROUP,
  type GroupSlot,
  type MadePages,
  type PageSpec,
  pageTaskBytes,
  parquetSink,
  type SlotRequest,
  type SlotWanted,
} from "./page-task.ts";

/** The part of the writer's share that its tasks' leases take together, beyond their next pages. */
const LEASES_PART = 1 / 8;
/** The part of that share for groups whose turn has not come. No shrink gets it back while a stream has stalled. */
const AHEAD_PART = { file: 1 / 2, stream: 1 / 8 };
/** The earliest group is not ended for memory while it has less than this part of what is held ahead. */
const LEAST_PART_OF_AHEAD = 1 / 8;

interface Group {
  /** Its morsels. No other group has any rows between two of its own. */
  readonly first: number;
  last: number;
  rows: number;
  bytes: number;
  /** Memory has run short, so it takes no later morsel. */
  isSealed: boolean;
  readonly held: HeldPages[];
  readonly dictionaries: Dictionaries;
}

interface TakenSlot {
  readonly group: Group;
  readonly morsel: number;
  readonly rows: number;
  readonly lease: Block | undefined;
}

/** Pages that still lie in their task's own memory. */
interface Loan {
  readonly group: Group;
  readonly held: HeldPages;
}

/** The calling half of `parquetSink` in page-task.ts. */
class RowGroups implements Sink {
  readonly code = parquetSink;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly mayStall: boolean;
  pipeline: RunningPipeline | undefined;
  readonly #context: OperatorContext;
  readonly #maker: GroupMaker;
  readonly #finished: FinishedGroups;
  readonly #spec: Omit<PageSpec, "fillsMorsels">;
  readonly #exclusively: Exclusively;
  /** In order. */
  readonly #open: Group[] = [];
  readonly #closing: Group[] = [];
  readonly #slots = new Map<TaskHandle, TakenSlot>();
  readonly #loans = new Map<TaskHandle, Loan>();
  #lenders = 0;
  /** A failure has dropped a lender, whose memory may now be another query's. So nothing more is written. */
  #hasLostPages = false;
  #writing: Promise<void> = Promise.resolve();
  /** Of finishing, writing or spilling: how many are under way, and how many are done. */
  readonly #steps = { busy: 0, done: 0 };
  /** Morsels are numbered on from one pipeline to the next. */
  #base = 0;
  #lastMorsel = -1;

  constructor(
    context: OperatorContext,
    maker: GroupMaker,
    finished: FinishedGroups,
    spec: Omit<PageSpec, "fillsMorsels">,
    workBytes: number,
  ) {
    this.reservation = context.reservation;
    this.workBytes = workBytes;
    this.mayStall = context.mayStall ?? true;
    this.#context = context;
    this.#maker = maker;
    this.#finished = finished;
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

  /** A lender that is dropped keeps its memory while a step may be reading that. */
  get loans(): number {
    return this.#steps.busy > 0 ? this.#lenders : 0;
  }

  spec(): PageSpec {
    return { fillsMorsels: this.fillsMorsels, ...this.#spec };
  }

  async answer({ made, wanted, isRecalled }: SlotRequest, task: TaskHandle): Promise<GroupSlot | undefined> {
    this.#takeBackSlot(task, made);
    if (isRecalled) return undefined;
    const loan = this.#loans.get(task);
    this.#loans.delete(task);
    if (loan) await this.#awaitReturn(loan, task);
    if (wanted === undefined) return undefined;
    for (;;) {
      // No shrink can take back what is made ahead of a stream that has stalled.
      const slot = this.mayStall && this.#steps.busy > 0 ? undefined : this.#trySlot(task, wanted);
      if (slot) return slot;
      await this.#makeRoom(task);
    }
  }

  review(): void {
    for (let group = this.#open.at(0); group && this.#isComplete(group); group = this.#open.at(0))
      this.#close(group);
    if (this.#steps.busy === 0 && this.#isOneDue) this.#step(() => this.#writeDue());
  }

  endPipeline(): void {
    this.#base = this.#lastMorsel + 1;
  }

  /** Writes all that it holds, and spills that whose turn has not come. */
  flush(): Promise<void> {
    while (this.#open.length > 0) this.#close(this.#open[0]);
    this.#step(async () => {
      await this.#writeDue();
      await this.#finished.spill();
    });
    return this.#writing;
  }

  /** The morsels before this one have been given all their slots. */
  get #firstMorsel(): number {
    return this.#base + (this.pipeline?.firstMorsel ?? 0);
  }

  get #isOneDue(): boolean {
    const morsel = this.#finished.nextMorsel;
    if (morsel === undefined || morsel > this.#firstMorsel || this.#hasLostPages) return false;
    return [...this.#open, ...this.#closing].every(({ first }) => first >= morsel);
  }

  get #aheadBytes(): number {
    const firstMorsel = this.#firstMorsel;
    const ahead = [...this.#open, ...this.#closing].filter(({ first }) => first > firstMorsel);
    return (
      this.#finished.heldBytes + total(ahead, ({ bytes, dictionaries }) => bytes + dictionaries.growthBytes)
    );
  }

  /** Whether a group that begins with this morsel may take more memory. If not, its tasks wait for its turn. */
  #mayGrow(first: number): boolean {
    const part = this.mayStall ? AHEAD_PART.stream : AHEAD_PART.file;
    return first <= this.#firstMorsel || this.#aheadBytes <= this.reservation.share * part;
  }

  #slotsIn(group: Group): [TaskHandle, TakenSlot][] {
    return [...this.#slots].filter(([, slot]) => slot.group === group);
  }

  #isComplete(group: Group): boolean {
    const takesMore = group.last === this.#lastMorsel && !group.isSealed && group.rows < GROUP.full;
    return !takesMore && group.last < this.#firstMorsel && this.#slotsIn(group).length === 0;
  }

  #trySlot(task: TaskHandle, wanted: SlotWanted): GroupSlot | undefined {
    const { reservation } = this;
    const morsel = this.#base + wanted.morsel;
    const group = this.#groupFor(morsel, wanted.rows) ?? this.#tryOpen(morsel, wanted.rows);
    if (group === undefined) return undefined;
    group.last = Math.max(group.last, morsel);
    this.#lastMorsel = Math.max(this.#lastMorsel, morsel);
    const bytes = wanted.bytes + (reservation.share * LEASES_PART) / this.#context.sizing.tasks;
    const mayLease =
      wanted.bytes > 0 &&
      this.#mayGrow(group.first) &&
      reservation.growthBytes + 2 * bytes <= reservation.share;
    const lease = mayLease ? reservation.tryReserve(Math.ceil(bytes)) : undefined;
    this.#slots.set(task, { group, morsel, rows: wanted.rows, lease });
    return {
      dictionaries: group.dictionaries.addresses,
      rows: GROUP.most - group.rows,
      lease: lease?.extent,
    };
  }

  #groupFor(morsel: number, rows: number): Group | undefined {
    const group = this.#open.findLast(({ first }) => first <= morsel);
    if (group === undefined) return undefined;
    const expected = group.rows + total(this.#slotsIn(group), ([, slot]) => slot.rows);
    const isOverfull = group.rows >= GROUP.most || group.bytes >= GROUP.bytes;
    if (morsel > group.last) {
      const hasRoom = expected < GROUP.full && expected + rows <= GROUP.most && !isOverfull;
      return hasRoom && group.last === this.#lastMorsel && !group.isSealed ? group : undefined;
    }
    if (isOverfull) this.#close(group);
    return isOverfull ? undefined : group;
  }

  #tryOpen(morsel: number, rows: number): Group | undefined {
    // Short morsels may come a little out of order.
    const first = rows < GROUP.decent ? Math.min(morsel, this.#lastMorsel + 1) : morsel;
    const isEarliest = morsel <= this.#firstMorsel && this.#open.every((other) => other.first > morsel);
    if (!this.#mayGrow(first)) return undefined;
    const dictionaries = this.#maker.tryStartDictionaries(isEarliest && this.#steps.busy === 0);
    if (dictionaries === undefined) return undefined;
    const group = { first, last: morsel, rows: 0, bytes: 0, isSealed: false, held: [], dictionaries };
    this.#open.splice(this.#open.findLastIndex((other) => other.first < first) + 1, 0, group);
    return group;
  }

  #takeBackSlot(task: TaskHandle, made: MadePages | undefined): void {
    const slot = this.#slots.get(task);
    this.#slots.delete(task);
    if (!made) slot?.lease?.release();
    if (!slot || !made) return;
    const { group, morsel, lease } = slot;
    const held: HeldPages = { morsel, made };
    group.held.push(held);
    group.rows += made.rows;
    group.bytes += made.size;
    // What is left of a lease would be a gap too small for the next.
    if (this.#tryMove(group, held)) lease?.release();
    else if (lease) [held.block] = this.reservation.carve(lease, [blockSize(made.size)]);
    else this.#loans.set(task, { group, held });
  }

  /** The writer needs little, so it claims a share only once it has been refused that little. */
  #tryMove(group: Group, held: HeldPages): boolean {
    const { reservation } = this;
    const { address, size } = held.made;
    if (reservation.growthBytes + size > reservation.share || !this.#mayGrow(group.first)) return false;
    held.block = reservation.tryReserve(size);
    if (!held.block && !reservation.wantsShare && group.rows < GROUP.decent) {
      reservation.wantsShare = true;
      held.block = reservation.tryReserve(size);
    }
    if (held.block) this.#context.scope.machine.kernels.copyBytes(held.block.address, address, size);
    return held.block !== undefined;
  }

  async #awaitReturn({ group, held }: Loan, task: TaskHandle): Promise<void> {
    this.#lenders++;
    try {
      while (!held.isGone && !(this.#open.includes(group) && this.#tryMove(group, held)))
        await this.#makeRoom(task);
    } catch (error) {
      this.#hasLostPages = true;
      throw error;
    }
    this.#lenders--;
  }

  /** Resolves once there may be room. Only the first task ends a group for that, so the others' do not end small. */
  async #makeRoom(task: TaskHandle): Promise<void> {
    const [{ done }, firstMorsel] = [this.#steps, this.#firstMorsel];
    await task.blockUntil(() => {
      if (this.#steps.done > done || this.#firstMorsel > firstMorsel) return true;
      if (this.#steps.busy > 0) return false;
      const earliest = this.#open.at(0);
      if (earliest) earliest.isSealed = true;
      if (!task.isFirst) return false;
      const isWorthEnding =
        earliest && earliest.first <= firstMorsel && earliest.bytes >= this.#aheadBytes * LEAST_PART_OF_AHEAD;
      if (this.#isOneDue) this.#step(() => this.#writeDue());
      else if (isWorthEnding) this.#close(earliest);
      else void this.flush();
      return false;
    });
  }

  #close(group: Group): void {
    const firstMorsel = this.#firstMorsel;
    this.#closing.push(...this.#open.splice(this.#open.indexOf(group), 1));
    this.#step(async () => {
      if (this.#slotsIn(group).length > 0) await this.pipeline?.notify(this, undefined);
      for (const [task] of this.#slotsIn(group)) this.#takeBackSlot(task, undefined);
      const runs = runsOf(group.held, firstMorsel);
      for (const made of await this.#maker.finish(runs, group.dictionaries, group.isSealed))
        this.#finished.add(made);
      this.#closing.shift();
      await this.#writeDue();
    });
  }

  async #writeDue(): Promise<void> {
    while (this.#isOneDue) {
      // A file is put in place only after the source's last check.
      if (!this.#finished.isToFile) await this.pipeline?.verify();
      this.#context.scope.signal.throwIfAborted();
      await this.#finished.writeNext();
    }
  }

  #step(work: () => Promise<void>): void {
    this.#steps.busy++;
    const step = this.#exclusively(async () => {
      await work();
      this.#steps.busy--;
      this.#steps.done++;
      this.pipeline?.review();
    });
    this.#writing = this.#context.scope.background(step);
  }
}

/** What the smallest useful dictionary takes. */
const LEAST_DICTIONARY_BYTES = 512;

/**
 * Writes row groups that are as large as the memory allows. Throws for a column that Parquet cannot hold. That is a
 * union, a struct with no fields, or a decimal whose scale is negative or above its precision. A null map key, seconds
 * that overflow as milliseconds, and an interval that is negative, finer than a millisecond or over 1,193 hours fail
 * at their row.
 */
export async function parquetWriter(
  schema: Schema,
  compression: Compression,
  metadata?: Metadata,
): Promise<FormatWriter> {
  const file = fileSchemaOf(schema);
  const keyValues = await keyValuesFor(schema, metadata);
  const leaves = file.leaves.flat();
  const treesBytes = total(schema, (column) => pieceSize(typeTreeBytes(column)));
  const ownBytes = ({ batchBytes }: Sizing): number =>
    blockSize(treesBytes + SNAPPY_TABLE_BYTES + batchBytes / 4 + leaves.length * LEAST_DICTIONARY_BYTES);
  const workBytes = ({ batchBytes }: Sizing): number =>
    pageTaskBytes(file.required, leaves.length, batchBytes);

  return {
    minimumBytes: (sizing) => ownBytes(sizing) + FEED_BYTES + workBytes(sizing),
    taskBytes: (sizing) => FEED_BYTES + workBytes(sizing),
    takesLongMorsels: true,
    async write(context, rows, output) {
      const { scope, reservation, sizing } = context;
      if (compression === "zstd") await installZstd(scope);
      const block = await reservation.reserve(ownBytes(sizing), "describing the columns");
      scope.signal.throwIfAborted();
      const own = new Arena(block);
      const columns = schema.map((column, index) => {
        const tree = own.take(typeTreeBytes(column));
        storeTypeTree(scope.machine, column, tree);
        return columnState(column, index, file, tree);
      });
      const { batchBytes, tasks } = sizing;
      const spec = { columns, storages: storagesOf(schema), compression, batchBytes, isAlone: tasks === 1 };
      // Groups are finished and read back one at a time, so the compressor's table serves for both.
      const table = { address: own.take(SNAPPY_TABLE_BYTES), size: SNAPPY_TABLE_BYTES };
      const maker = new GroupMaker(context, leaves, { compression, table: table.address }, own.rest);
      const finished = new FinishedGroups(context, output, compression, table);
      const sink = new RowGroups(context, maker, finished, spec, workBytes(sizing));
      reservation.onShrink = () => sink.flush();
      await pushRows(context, rows, sink);
      await sink.flush();
      [reservation.onShrink, reservation.wantsShare] = [undefined, false];
      block.release();
      const { groups } = finished.written;
      const footer = encodeFooter(file, { keyValues, ...finished.written });
      await output.write(groups.length === 0 ? [MAGIC, ...footer] : footer);
    },
  };
}
