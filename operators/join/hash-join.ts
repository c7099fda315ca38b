// A hybrid hash join, as a stack of partition pairs: rows of the two sides that have yet to meet.
//
//   the smaller side fits        load it as a table, and push the other side past that
//   it does not                  partition both sides by hash, into a pair for each partition
//   partitioning does not help   load what fits; the probe rows go on, with their marks, to the rest
//
// Each of these is a pipeline from an input or a set of rows, into a collector or past a table, and gives the pairs
// that are left. A table is only an index of one of its pair's sets. So a shrink drops that and spills the sets,
// and a table's own unpaired rows are a pair whose other side is empty.
//
// If the chosen side outgrows memory and the other's size is unknown or small, it is paused, and the other is tried
// first. A table that a shrink evicts before it has paid off comes back half as large. One of a single piece lies in
// the minimum, and is never evicted.

import { maxBatchRows } from "../../columns/batch.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Block } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import {
  type Part,
  type RunningPipeline,
  type Target,
  type TaskHandle,
  targetBytes,
  through,
} from "../../runtime/pipeline.ts";
import type { OperatorContext } from "../operator.ts";
import { Collector, type Partitioning } from "./collector.ts";
import { inputStepOf } from "./input-step.ts";
import { filtersOnSide, type KeyFilter, keyFiltersFor } from "./key-filter.ts";
import type { JoinMemory } from "./memory.ts";
import {
  buildSideOf,
  countPartitions,
  fits,
  groupPartitions,
  isSettled,
  isUnread,
  type LiveInput,
  type PartitionPair,
  pairPartitions,
  partitioningOf,
  roomFor,
  splitOffChunk,
  tryCreateFilter,
} from "./partition-pair.ts";
import { type ProbeRequest, type ProbeSpec, probeStep } from "./probe-step.ts";
import { RowSet } from "./row-set.ts";
import { pushRows } from "./row-source.ts";
import { bySide, type JoinSide, otherSide, SIDES } from "./shape.ts";
import { isOnePiece, JoinTable } from "./table.ts";

/** An evicted table is loaded again once this many times its rows have been spilled for want of it. */
const ROWS_WORTH_A_RELOAD = 2;

interface ProbeSetting {
  readonly memory: JoinMemory;
  readonly pair: PartitionPair;
  readonly side: JoinSide;
  /** Set if the table has only the last of these partitions. */
  readonly routing: Partitioning | undefined;
  readonly backlog: RowSet;
  table(): ProbeSpec["table"];
  /** Loads the table again if it has been evicted and fits, without waiting for memory. */
  reload(): Promise<void>;
}

/** Takes one side of a pair past a table of the other. The calling half of `probeStep` in probe-step.ts. */
class ProbeStep implements Part {
  readonly code = probeStep;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly isUnrepeatable = true;
  pipeline: RunningPipeline | undefined;
  readonly #setting: ProbeSetting;
  /** The number of spilled probe rows at which to try a reload. */
  #reloadsAt: number;

  constructor(setting: ProbeSetting) {
    this.reservation = setting.memory.reservation;
    this.workBytes = setting.memory.sizes.probeBytes;
    this.#setting = setting;
    this.#reloadsAt = this.#nextReload;
  }

  spec(): ProbeSpec {
    const { memory, pair, side, routing, backlog, table } = this.#setting;
    const { batchBytes, probeScratchBytes } = memory.sizes;
    return {
      shape: memory.shape,
      side,
      table: table(),
      nullRow: memory.nullRow,
      carries: pair.carry[side] !== undefined,
      partitioner: routing?.partitioner,
      scratchBytes: probeScratchBytes,
      batchBytes,
      outputRows: maxBatchRows(backlog.store.storages, batchBytes),
    };
  }

  async answer(request: ProbeRequest, task: TaskHandle): Promise<unknown> {
    const { memory, pair, side, routing, backlog, table, reload } = this.#setting;
    if (request === "workspace") {
      const workspace = await memory.workspaces.borrow();
      void task.nextCall().then(() => memory.workspaces.giveBack(workspace));
      return workspace.extent;
    }
    if ("lease" in request)
      return task.hold(await this.reservation.reserveGrowth(request.lease, "its condition"));
    if (request.to === "partitions") await routing?.write(request);
    else await { backlog, later: pair[side], carry: pair.carry[side] }[request.to]?.write(request.selection);
    // Stored rows can wait for a new pair, but an input that is being pushed cannot.
    if (isUnread(pair, side) && pair[side].rows >= this.#reloadsAt) {
      this.#reloadsAt = Infinity;
      await reload();
      this.#reloadsAt = this.#nextReload;
    }
    return table();
  }

  get #nextReload(): number {
    const { pair, side } = this.#setting;
    return pair[side].rows + ROWS_WORTH_A_RELOAD * pair[otherSide(side)].rows;
  }
}

/** Up to this many tables, reading the probe side for each costs less than partitioning both sides. */
const MOST_CHUNKS = 2;
/** The most of the pool in which a second input runs, when the first has proved too large. */
const MOST_FOR_SECOND_INPUT = 1 / 4;
/** The first then goes past the table in rounds of this part of the budget. */
const ROUND_PART = 1 / 8;

export class HashJoin {
  readonly #memory: JoinMemory;
  readonly #target: Target;
  /** Output that an eviction has spilled. */
  readonly #backlog: RowSet;
  /** Those that the input being read has been offered. */
  readonly #keyFilters = new Set<KeyFilter>();
  /** No other has rows in memory. */
  #current: PartitionPair;
  #table: JoinTable | undefined;
  #probe: ProbeStep | undefined;
  /** Where pipelines run while an input is set aside, half read, in the usual place. */
  #region: Block | undefined;
  #shrinking: Promise<void> | undefined;

  constructor(memory: JoinMemory, first: PartitionPair, backlog: RowSet, target: Target) {
    this.#memory = memory;
    this.#current = first;
    this.#backlog = backlog;
    this.#target = target;
  }

  async run(): Promise<void> {
    const memory = this.#memory;
    memory.reservation.onShrink = () => {
      this.#shrinking = this.#shrink().finally(() => {
        this.#shrinking = undefined;
      });
      return this.#shrinking;
    };
    const pairs = [this.#current];
    for (let pair = pairs.pop(); pair; pair = pairs.pop()) {
      this.#current = pair;
      await this.#shrinking;
      pairs.push(...(await this.#join(pair)));
      memory.workspaces.shrink();
    }
    await pushRows(memory, this.#setting, this.#backlog, this.#target);
  }

  get #setting(): OperatorContext {
    const { context } = this.#memory;
    return this.#region ? { ...context, work: this.#region.extent } : context;
  }

  async #join(pair: PartitionPair): Promise<PartitionPair[]> {
    const memory = this.#memory;
    const { shape, exclusively } = memory;
    if (isSettled(shape, pair)) {
      for (const side of SIDES) await exclusively(async () => pair[side].discard());
      return [];
    }
    const side = buildSideOf(memory, pair);
    if (pair.live[side]) {
      const hasEnded = await this.#read(pair, side, () => !fits(memory, pair, side));
      return hasEnded || (await this.#trySetAside(pair, side)) ? [pair] : this.#partition(pair, side);
    }
    if (fits(memory, pair, side)) return this.#probeWith(pair, side);
    const isLarge = !fits(memory, pair, side, MOST_CHUNKS);
    if (pair.live[otherSide(side)] || (isLarge && pair.maySplit && shape.left.keys.length > 0))
      return this.#partition(pair, side);
    // A join without pairs is done with a left row once it matches, so with the right side in chunks it soon ends.
    const chunked = isLarge && !shape.givesPairs ? "right" : side;
    const [chunk, rest] = await exclusively(() => splitOffChunk(memory, pair, chunked));
    return [rest, ...(await this.#probeWith(chunk, chunked))];
  }

  /** Collects an input's rows until it ends, or is paused. Says whether it has ended. */
  async #read(
    pair: PartitionPair,
    side: JoinSide,
    isFull?: () => boolean,
    partitioning?: Partitioning,
  ): Promise<boolean> {
    const live = pair.live[side];
    if (live === undefined) return true;
    const push = (target: Target): Promise<void> => this.#pushInput(live, side, target, partitioning);
    live.collector ??= new Collector(this.#memory, pair[side], push, partitioning);
    if (!(await live.collector.fill(isFull))) return false;
    pair.live[side] = undefined;
    if (pair.live[otherSide(side)]?.collector === undefined) {
      this.#region?.release();
      this.#region = undefined;
    }
    return true;
  }

  async #pushInput(
    { input, collector }: LiveInput,
    side: JoinSide,
    target: Target,
    partitioning?: Partitioning,
  ): Promise<void> {
    const memory = this.#memory;
    const { places, filter } = partitioning?.partitioner ?? {};
    const own = keyFiltersFor(memory, side, partitioning ? places && filter : this.#table);
    for (const { filter } of own) this.#keyFilters.add(filter);
    const maySpill = partitioning !== undefined || this.#table?.isInMinimum !== true;
    const step = inputStepOf(memory, side, { mayBuild: collector !== undefined, maySpill });
    const filters = [...own, ...filtersOnSide(this.#target.filters, memory.shape, side)];
    await input.pushTo(through(step, target, filters), this.#setting);
    if (own.length > 0) await this.#withdrawKeyFilters();
  }

  /** The estimates were wrong or missing. If the other side fits, the rest of this one need not be spilled. */
  async #trySetAside(pair: PartitionPair, side: JoinSide): Promise<boolean> {
    const { reservation, sizes, workspaces, exclusively } = this.#memory;
    const other = pair.live[otherSide(side)];
    if (!other || other.collector) return false;
    if (other.estimatedBytes >= pair[side].bytes && other.estimatedBytes < Infinity) return false;
    const bytes = Math.max(other.input.minimumBytes, sizes.sourceBytes + targetBytes(this.#target));
    if (bytes > reservation.admission.pool.capacity * MOST_FOR_SECOND_INPUT) return false;
    await pair.live[side]?.collector?.update();
    await exclusively(() => pair[side].spill());
    workspaces.shrink();
    this.#region = reservation.tryReserve(bytes);
    return this.#region !== undefined;
  }

  /** Runs pipelines of the join's own rows while an input has the usual place, if the pool has room for them. */
  async #tryBesideInput(run: (setting: OperatorContext) => Promise<unknown>): Promise<void> {
    const { reservation, sizes, context } = this.#memory;
    const place = reservation.tryReserve(sizes.readBytes + sizes.collectBytes);
    if (place) await run({ ...context, work: place.extent });
    place?.release();
  }

  /** Makes a table of a side, unless the pool refuses. */
  async #load(pair: PartitionPair, side: JoinSide, setting: OperatorContext): Promise<boolean> {
    const memory = this.#memory;
    const [rows, others] = [pair[side], pair[otherSide(side)]];
    const spilled = new RowSet(rows.store);
    await memory.exclusively(async () => {
      if (!isOnePiece(memory, rows)) return void spilled.absorb(rows);
      if (others.held.some(({ block }) => block.fromMinimum)) await others.spill();
      for (const piece of [...rows.take()]) rows.keep(await rows.store.read(piece));
    });
    const push = (target: Target): Promise<void> =>
      pushRows(memory, setting, spilled, target, () => rows.pieces === 0);
    if (spilled.rows > 0) await new Collector(memory, rows, push).fill();
    return memory.exclusively(async () => {
      const isHeld = rows.absorb(spilled).pieces === 0;
      const table = isHeld ? JoinTable.tryCreate(memory, side, rows, roomFor(memory, pair)) : undefined;
      if (table && (table.isInMinimum || !this.#shrinking)) {
        this.#table = table;
        return table.build().then(() => true);
      }
      if (table === undefined && isHeld && isOnePiece(memory, rows))
        throw new SpillwayError("INTERNAL", "A join has no room for one piece.");
      table?.release();
      // Scraps come back from the disk as one piece.
      if (rows.bytes <= memory.sizes.windowBytes()) await rows.spill();
      return false;
    });
  }

  /** @param routing set if the probe side has rows for other pairs too */
  async #probeWith(
    pair: PartitionPair,
    buildSide: JoinSide,
    routing?: Partitioning,
  ): Promise<PartitionPair[]> {
    const memory = this.#memory;
    const side = otherSide(buildSide);
    // Each time that a table does not pay off, the next takes less, until the minimum will do.
    const halved = { ...pair, budgetPart: pair.budgetPart / 2 };
    this.#current = pair;
    if (!(await this.#load(pair, buildSide, this.#setting)) && !routing) return [halved];
    const [live, buildRows, storedRows] = [pair.live[side], pair[buildSide].rows, pair[side].rows];
    // An input's table has all that it needs, and others may share the rest.
    memory.reservation.wantsShare = !live || routing !== undefined;
    const hasTable = (): boolean => this.#table !== undefined;
    const reload = async (): Promise<void> => {
      if (hasTable() || this.#shrinking || memory.hasWideRows || !fits(memory, pair, buildSide)) return;
      await this.#tryBesideInput((setting) => this.#load(pair, buildSide, setting));
    };
    const setting = {
      memory,
      pair,
      side,
      routing,
      backlog: this.#backlog,
      table: () => this.#table?.view,
      reload,
    };
    this.#probe = new ProbeStep(setting);
    const target = through(this.#probe, this.#target);
    if (live && !live.collector) {
      await this.#pushInput(live, side, target, routing);
      pair.live[side] = undefined;
    } else {
      await pushRows(memory, this.#setting, pair[side], target, hasTable);
      while (hasTable() && pair.live[side]) {
        await this.#read(pair, side, () => pair[side].bytes >= memory.budget * ROUND_PART);
        await pushRows(memory, this.#setting, pair[side], target, hasTable);
      }
    }
    const isDone = pair[side].rows === 0 && !pair.live[side];
    const probedRows = live && !pair.live[side] ? Infinity : storedRows - pair[side].rows;
    this.#table?.release();
    [this.#table, this.#probe] = [undefined, undefined];
    return [
      {
        ...(isDone || probedRows >= Math.max(buildRows, memory.sizes.batchRows) ? pair : halved),
        hasMatches: true,
      },
    ];
  }

  async #partition(pair: PartitionPair, first: JoinSide): Promise<PartitionPair[]> {
    const memory = this.#memory;
    const second = otherSide(first);
    const count = countPartitions(memory, pair, first);
    if (pair.depth === 0) memory.bloomFilter = tryCreateFilter(memory);
    const own = partitioningOf(memory, pair, first, count);
    await this.#write(pair, first, own);
    const { groups, places, isHybrid } = groupPartitions(memory, pair, first, own.partitions);
    const others = partitioningOf(memory, pair, second, count, places);
    const pairUp = (): PartitionPair[] =>
      pairPartitions(
        pair,
        bySide((side) => (side === first ? groups : others.partitions)),
      );
    let afterProbe: PartitionPair[] = [];
    if (isHybrid)
      afterProbe = await this.#probeWith({ ...pairUp()[groups.length], live: pair.live }, first, others);
    else await this.#write(pair, second, others);
    memory.bloomFilter?.release();
    memory.bloomFilter = undefined;
    return [...pairUp().slice(0, isHybrid ? -1 : undefined), ...afterProbe];
  }

  /** Moves all of a side's rows into partitions. */
  async #write(pair: PartitionPair, side: JoinSide, partitioning: Partitioning): Promise<void> {
    const memory = this.#memory;
    const [rows, paused] = [pair[side], pair.live[side]?.collector];
    const move = (setting: OperatorContext, goesOn?: () => boolean): Promise<boolean> =>
      new Collector(
        memory,
        rows,
        (target) => pushRows(memory, setting, rows, target, goesOn),
        partitioning,
      ).fill();
    if (paused) {
      paused.partitioning = partitioning;
      await paused.update();
      // The rows in memory go first, which makes room for the chunks of the rest.
      await this.#tryBesideInput((setting) => move(setting, () => rows.held.length > 0));
    }
    await this.#read(pair, side, undefined, partitioning);
    await move(this.#setting);
  }

  async #withdrawKeyFilters(): Promise<void> {
    for (const filter of this.#keyFilters) {
      await filter.withdraw();
      this.#keyFilters.delete(filter);
    }
  }

  /** Moves everything to disk. Tasks may need an exclusive step to answer a notice, so those are sent outside one. */
  async #shrink(): Promise<void> {
    const memory = this.#memory;
    const filter = memory.bloomFilter;
    const stays = this.#table?.isInMinimum === true && filter === undefined;
    const evicted = stays ? undefined : this.#table;
    memory.bloomFilter = undefined;
    if (!stays) this.#table = undefined;
    const probe = stays ? undefined : this.#probe;
    await this.#withdrawKeyFilters();
    await probe?.pipeline?.notify(probe, undefined);
    await Promise.all([...memory.collectors].map((collector) => collector.update()));
    await memory.exclusively(async () => {
      filter?.release();
      evicted?.release();
      for (const side of SIDES) {
        const rows = this.#current[side];
        if (rows.held.some(({ block }) => !block.fromMinimum)) await rows.spill();
      }
      memory.workspaces.shrink();
    });
  }
}
