// A hybrid hash join, as a stack of pairings: rows of the two sides that have yet to meet.
//
//   the smaller side fits        load it as a table, and push the other side past that
//   it does not                  partition both sides by hash, into a pairing for each partition
//   partitioning does not help   load what fits; the probe rows go on, with their marks, to the rest
//
// A pairing always says what is left to do. So a shrink has only to spill the table's rows back into it, and a
// table's own singles are a pairing whose other side is empty.

import type { Batch } from "../../columns/batch.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import type { Target } from "../../runtime/pipeline.ts";
import { through } from "../../runtime/pipeline.ts";
import { noteLongestValues } from "../batches/longest-values.ts";
import { pushBatches } from "../feed.ts";
import type { Input, OperatorContext } from "../operator.ts";
import { pullFrom } from "../queue.ts";
import { filtersOnSide, type KeyFilter, keyFiltersFor } from "./key-filter.ts";
import { markingBytes, markStep } from "./marks.ts";
import type { JoinMemory } from "./memory.ts";
import type { LiveInput, Pairing } from "./pairing.ts";
import { isEmpty, pairHybrid, pairPartitions } from "./pairing.ts";
import type { Partitioner } from "./partition-job.ts";
import { countPartitions, PartitionWriter, tryCreateFilter } from "./partitioning.ts";
import { ProbeStep } from "./probe.ts";
import type { RowSet } from "./row-set.ts";
import type { BySide, JoinShape, Side } from "./shape.ts";
import { bySide, givesMatched, givesUnmatched, otherSide, SIDES } from "./shape.ts";
import type { SpilledRows } from "./spilled-rows.ts";
import { Table, tableBytes } from "./table.ts";
import { buildIndex } from "./table-index.ts";

/** Up to this many tables, reading the probe side for each costs less than partitioning both sides. */
const MOST_CHUNKS = 2;
/** The most of the pool in which a second input runs, when the first has proved too large. */
const MOST_FOR_SECOND_INPUT = 1 / 4;

function buildSideOf({ live }: Pairing, bytes: BySide<number>): Side {
  // A side that has been read whole, or begun, is not passed over for one of which there is only a guess.
  const rank = (side: Side): number =>
    live[side]?.isTooLarge ? 3 : live[side] ? (live[side].batches ? 1 : 2) : 0;
  if (rank("left") !== rank("right")) return rank("left") < rank("right") ? "left" : "right";
  return bytes.left < bytes.right ? "left" : "right";
}

export class HashJoin {
  readonly #memory: JoinMemory;
  readonly #shape: JoinShape;
  readonly #target: Target;
  readonly #backlog: RowSet;
  /** The last is next. */
  readonly #pairings: Pairing[] = [];
  #current: Pairing | undefined;
  #table: { readonly rows: Table; readonly side: Side } | undefined;
  #probe: ProbeStep | undefined;
  #writer: PartitionWriter | undefined;
  /** A Bloom filter of the keys of the side that was partitioned first. */
  #filter: Block | undefined;
  /** Those that the input being read has been offered. */
  readonly #keyFilters = new Set<KeyFilter>();
  /** Where pipelines run while an input waits, half read, in the usual place. */
  #region: Block | undefined;

  constructor(memory: JoinMemory, shape: JoinShape, backlog: RowSet, target: Target) {
    this.#memory = memory;
    this.#shape = shape;
    this.#backlog = backlog;
    this.#target = target;
  }

  async run(first: Pairing): Promise<void> {
    const memory = this.#memory;
    memory.reservation.onShrink = () => this.#shrink();
    for (this.#current = first; this.#current; this.#current = this.#pairings.pop()) {
      await this.#join(this.#current);
      memory.releaseSpares();
      if (this.#pairings.some(({ live }) => live.left ?? live.right)) continue;
      this.#releaseFilter();
      this.#region?.release();
      this.#region = undefined;
    }
    // No table is left, so this cannot grow any more.
    if (this.#backlog.rows > 0) await pushBatches(memory.context, this.#stored(this.#backlog), this.#target);
  }

  get #context(): OperatorContext {
    const { context } = this.#memory;
    return this.#region ? { ...context, work: this.#region.extent } : context;
  }

  /** The minimum alone has room for a table of one piece. */
  #roomFor({ budgetPart }: Pairing): number {
    return Math.max(this.#memory.budget * budgetPart, this.#memory.sizes.windowBytes());
  }

  async #join(pairing: Pairing): Promise<void> {
    const { live, hasMatches, maySplit } = pairing;
    const isOfNoUse = (side: Side): boolean => {
      const { singles } = this.#shape[side];
      return isEmpty(pairing, side) || !singles || (singles === "matched" && !hasMatches);
    };
    if (SIDES.some((side) => isEmpty(pairing, otherSide(side)) && isOfNoUse(side))) {
      for (const side of SIDES) await live[side]?.batches?.return(undefined);
      return this.#memory.exclusively(async () => {
        for (const side of SIDES) pairing[side].discard();
      });
    }
    const bytes = bySide((side) =>
      isEmpty(pairing, side) ? -1 : tableBytes(pairing[side]) + (live[side]?.estimatedBytes ?? 0),
    );
    const side = buildSideOf(pairing, bytes);
    const isLarge = !live[side] && bytes[side] > MOST_CHUNKS * this.#roomFor(pairing);
    const isStreamed = live[otherSide(side)] !== undefined;
    if (isLarge && !pairing.routing && (isStreamed || (maySplit && this.#shape.left.keys.length > 0)))
      return this.#partition(pairing, side);
    // A join without pairs is done with a left row once it matches, so with the right side in chunks it soon ends.
    return this.#joinInMemory(pairing, isLarge && !isStreamed && !this.#shape.givesPairs ? "right" : side);
  }

  async #joinInMemory(pairing: Pairing, side: Side): Promise<void> {
    const { live } = pairing;
    const other = otherSide(side);
    const isStored = !live[side] && !live[other];
    const wasLive = live[side] !== undefined;
    const isWhole = await this.#load(pairing, side, isStored ? "some" : "all");
    if (this.#table === undefined && !pairing.routing) return this.#retry(pairing);
    // With one side known to be empty, the other may not have to be read.
    if (wasLive && isWhole && this.#table?.rows.rows === 0) {
      this.#dismantle(pairing);
      return void this.#pairings.push(pairing);
    }
    if (isWhole || isStored)
      return this.#probeWith(isWhole ? pairing : await this.#deferRest(pairing, side), side);
    await this.#memory.exclusively(async () => {
      this.#dismantle(pairing);
      if (pairing.routing) await pairing[side].spill();
    });
    if (pairing.routing) return this.#probeWith(pairing, side);
    if (await this.#trySetAside(pairing, side)) return void this.#pairings.push(pairing);
    return this.#partition(pairing, side);
  }

  /** For a pairing whose table was evicted. Each time it takes less, until the minimum will do. */
  #retry(pairing: Pairing, hasPaidOff = false): void {
    this.#pairings.push({ ...pairing, budgetPart: pairing.budgetPart / (hasPaidOff ? 1 : 2) });
  }

  /** The estimates were wrong or missing. If the other side fits, the rest of this one need not be spilled. */
  async #trySetAside(pairing: Pairing, side: Side): Promise<boolean> {
    const { budget, reservation, exclusively } = this.#memory;
    const [own, other] = [pairing.live[side], pairing.live[otherSide(side)]];
    // With little in the table it is the pool that was full, and that says nothing of this side's size.
    if (!own || !other || other.batches || pairing[side].held.length === 0) return false;
    const bytes = other.input.minimumBytes;
    const mayFit = other.estimatedBytes === Infinity || other.estimatedBytes < budget;
    if (!mayFit || bytes > reservation.admission.pool.capacity * MOST_FOR_SECOND_INPUT) return false;
    await exclusively(() => pairing[side].spill());
    this.#memory.releaseSpares();
    this.#region = reservation.tryReserve(bytes);
    own.isTooLarge = this.#region !== undefined;
    return own.isTooLarge;
  }

  /** Leaves the build rows that did not fit for later, and has the probe rows go on to them. */
  #deferRest(pairing: Pairing, side: Side): Promise<Pairing> {
    const other = otherSide(side);
    return this.#memory.exclusively(async () => {
      const hasMarks = this.#shape[other].singles !== undefined;
      if (this.#table === undefined) return pairing;
      if (!hasMarks) await pairing[other].spill();
      const next = pairing[other].sibling(hasMarks ? undefined : pairing[other].spilled.copy());
      this.#pairings.push({ ...pairing, [other]: next, hasMatches: true });
      const carry = hasMarks ? { ...pairing.carry, [other]: next.spilled } : pairing.carry;
      this.#current = { ...pairing, [side]: pairing[side].sibling(), carry };
      return this.#current;
    });
  }

  /** The next batch of a side: stored, or else live. */
  async #next(
    pairing: Pairing,
    side: Side,
    wanted: Parameters<RowSet["take"]>[0],
  ): Promise<Batch | undefined> {
    const memory = this.#memory;
    const live = pairing.live[side];
    if (pairing[side].rows > 0 || live === undefined) return pairing[side].take(wanted);
    const { storages } = this.#shape[side];
    const bloomFilter = (): Extent | undefined =>
      this.#writer?.partitioner.fillsFilter ? undefined : this.#writer?.partitioner.filter;
    live.batches ??= pullFrom(
      this.#context,
      storages,
      (place, target) => this.#pushInput(live, side, target, bloomFilter, place),
      true,
    );
    const { value: batch } = await live.batches.next();
    if (batch === undefined) {
      pairing.live[side] = undefined;
      return undefined;
    }
    const lengths = [...memory.longestValues[side]];
    const hasRisen = noteLongestValues(
      memory.context.scope.machine,
      batch.block.address,
      batch.rows,
      storages,
      lengths,
    );
    if (hasRisen && !memory.tryWiden(side, lengths)) await memory.widen(side, lengths, () => this.#shrink());
    return batch;
  }

  async *#stored(rows: RowSet, goesOn = (): boolean => true): AsyncGenerator<Batch> {
    while (goesOn()) {
      const batch = await rows.take("any");
      if (batch === undefined) return;
      yield batch;
    }
  }

  /** @param others gives all the rows of the other side, or their Bloom filter */
  async #pushInput(
    { input }: LiveInput,
    side: Side,
    target: Target,
    others: () => Table | Extent | undefined,
    place?: Parameters<Input["pushTo"]>[1],
  ): Promise<void> {
    const { storages, singles } = this.#shape[side];
    const { reservation, sizes } = this.#memory;
    const workBytes = markingBytes(storages.length, sizes.batchRows);
    const marking = { code: markStep, reservation, workBytes, spec: () => storages.length - 1 };
    const own = await this.#memory.exclusively(async () => {
      const from = others();
      const made = from ? keyFiltersFor(this.#memory, this.#shape, side, from) : [];
      for (const { filter } of made) this.#keyFilters.add(filter);
      return made;
    });
    const filters = [...own, ...filtersOnSide(this.#target.filters, this.#shape, side)];
    await input.pushTo({ ...(singles ? through(marking, target) : target), filters }, place);
    if (own.length > 0) await this.#withdrawKeyFilters();
  }

  async #withdrawKeyFilters(): Promise<void> {
    for (const filter of this.#keyFilters) {
      await filter.withdraw();
      this.#keyFilters.delete(filter);
    }
  }

  /**
   * Moves a side's rows into a new table for as long as they fit, and says whether that was all of them. There is
   * no table afterwards if it was evicted.
   *
   * @param wanted "some" is at least one piece, whatever the pool says
   */
  async #load(pairing: Pairing, side: Side, wanted: "all" | "some"): Promise<boolean> {
    const memory = this.#memory;
    const table = { rows: new Table(memory, this.#shape[side]), side };
    const budget = (): number => memory.budget * pairing.budgetPart;
    this.#table = table;
    let size: "any" | "least" = budget() < memory.sizes.batchBytes ? "least" : "any";
    while (!isEmpty(pairing, side)) {
      memory.reservation.wantsShare = true;
      const isFirst = table.rows.rows === 0;
      const batch = await this.#next(pairing, side, isFirst ? size : "growth");
      if (batch === undefined) break;
      const isAdded = await memory.exclusively(async () => {
        if (this.#table === table && table.rows.tryAdd(batch, budget())) return true;
        pairing[side].held.unshift(batch);
        if (!memory.reservation.tryAdopt(batch.block)) await pairing[side].spill();
        return false;
      });
      if (isAdded) continue;
      if (this.#table !== table || !isFirst || wanted === "all") break;
      if (size === "least") throw new SpillwayError("INTERNAL", "A join has no room for one piece.");
      size = "least";
    }
    return this.#table === table && isEmpty(pairing, side);
  }

  /** Gives the table's rows back to their pairing. */
  #dismantle(pairing: Pairing): void {
    if (this.#table) pairing[this.#table.side].held.push(...this.#table.rows.dismantle());
    this.#table = undefined;
  }

  /** Indexes the table, unless it has been evicted, and lets the step use it. */
  #publish(step: ProbeStep): Promise<void> {
    return this.#memory.exclusively(async () => {
      const table = this.#table;
      if (table === undefined) return;
      const hasNullRow = this.#shape.givesPairs && this.#shape[otherSide(table.side)].singles !== undefined;
      const view = await buildIndex(this.#memory, table.rows, hasNullRow);
      step.maySpill &&= !table.rows.isInMinimum;
      step.table = view ?? "empty";
      // The last table has all that it needs, and others may share the rest.
      this.#memory.reservation.wantsShare = this.#pairings.length > 0;
    });
  }

  async #probeWith(pairing: Pairing, buildSide: Side): Promise<void> {
    const memory = this.#memory;
    const side = otherSide(buildSide);
    let isReloading = false;
    const reload = async (): Promise<void> => {
      if (
        isReloading ||
        this.#table ||
        memory.hasWideRows ||
        tableBytes(pairing[buildSide]) > this.#roomFor(pairing)
      )
        return;
      isReloading = true;
      if (await this.#load(pairing, buildSide, "all")) await this.#publish(step);
      else await memory.exclusively(() => this.#spillTable());
      isReloading = false;
    };
    const setting = {
      memory,
      shape: this.#shape,
      backlog: this.#backlog.spilled,
      shrink: () => this.#shrink(),
      reload,
    };
    const step = new ProbeStep(setting, pairing, side);
    const target = through(step, this.#target);
    this.#probe = step;
    await this.#publish(step);
    const live = pairing.live[side];
    if (live?.batches) await pushBatches(this.#context, live.batches, target);
    else if (live)
      await this.#pushInput(live, side, target, () =>
        pairing.routing ? pairing.routing.partitioner.filter : this.#table?.rows,
      );
    pairing.live[side] = undefined;
    const [buildRows, storedRows] = [this.#table?.rows.rows ?? 0, pairing[side].rows];
    while (step.table && pairing[side].rows > 0)
      await pushBatches(
        this.#context,
        this.#stored(pairing[side], () => step.table !== undefined),
        target,
      );
    this.#probe = undefined;
    await memory.exclusively(async () => {
      const hasPaidOff =
        live !== undefined || storedRows - pairing[side].rows >= Math.max(buildRows, memory.sizes.batchRows);
      const hadRows = this.#table === undefined || this.#table.rows.rows > 0;
      this.#dismantle(pairing);
      if (hadRows)
        this.#retry(
          { ...pairing, hasMatches: true, routing: undefined },
          hasPaidOff || pairing[side].rows === 0,
        );
    });
  }

  async #partition(pairing: Pairing, first: Side): Promise<void> {
    const memory = this.#memory;
    const second = otherSide(first);
    const { depth, hasMatches } = pairing;
    const count = countPartitions(memory, pairing, first);
    const wasLive = pairing.live[first] !== undefined;
    const partitionerOf = (side: Side): Partitioner => {
      const shape = this.#shape[side];
      const keepsMatchless = givesUnmatched(shape) || (givesMatched(shape) && hasMatches);
      return {
        shape,
        count,
        depth,
        filter: this.#filter?.extent,
        fillsFilter: side === first,
        keepsMatchless,
      };
    };
    memory.reservation.wantsShare = true;
    if (depth === 0) this.#filter ??= tryCreateFilter(memory);
    const partitions = await this.#write(pairing, first, partitionerOf(first));
    const room = this.#roomFor(pairing);
    // If the pool was full only for a while and this side would fit after all, the other need not be spilled.
    if (wasLive && total(partitions, tableBytes) <= room) {
      for (const partition of partitions) pairing[first].spilled.absorb(partition);
      this.#releaseFilter();
      return void this.#pairings.push(pairing);
    }
    const routingBytes = memory.context.sizing.tasks * memory.sizes.batchBytes;
    const hybrid = pairHybrid(
      pairing,
      second,
      { partitions, partitioner: partitionerOf(second) },
      { room: room - (this.#filter?.size ?? 0), routingBytes },
    );
    if (hybrid) return void this.#pairings.push(...hybrid);
    const others = await this.#write(pairing, second, partitionerOf(second));
    this.#releaseFilter();
    this.#pairings.push(
      ...pairPartitions(
        pairing,
        bySide((side) => (side === first ? partitions : others)),
        room,
      ),
    );
  }

  async #write(pairing: Pairing, side: Side, partitioner: Partitioner): Promise<readonly SpilledRows[]> {
    const { exclusively } = this.#memory;
    const writer = new PartitionWriter(this.#memory, pairing[side].spilled.store, partitioner);
    this.#writer = writer;
    while (!isEmpty(pairing, side)) {
      const batch = await this.#next(pairing, side, "any");
      if (batch) await exclusively(() => writer.add(batch));
    }
    await exclusively(() => writer.flush());
    this.#writer = undefined;
    return writer.partitions;
  }

  /** Nothing may be using it. */
  #releaseFilter(): void {
    this.#filter?.release();
    this.#filter = undefined;
    for (const user of [
      this.#writer,
      ...[this.#current, ...this.#pairings].map((pairing) => pairing?.routing),
    ]) {
      if (user) user.partitioner = { ...user.partitioner, filter: undefined };
    }
  }

  async #spillTable(): Promise<void> {
    const side = this.#table?.side;
    if (this.#current === undefined || side === undefined) return;
    this.#dismantle(this.#current);
    await this.#current[side].spill();
  }

  /** Moves everything to disk. Tasks may need an exclusive step to answer a notice, so those are sent outside one. */
  async #shrink(): Promise<void> {
    const memory = this.#memory;
    const staysLoaded = (): boolean => this.#table?.rows.isInMinimum === true && this.#filter === undefined;
    for (let isDone = false; !isDone; ) {
      await this.#withdrawKeyFilters();
      if (!staysLoaded()) await this.#probe?.withdrawTable();
      isDone = await memory.exclusively(async () => {
        if (this.#keyFilters.size > 0 || (!staysLoaded() && this.#probe?.table)) return false;
        await this.#writer?.flush();
        if (!staysLoaded()) await this.#spillTable();
        this.#releaseFilter();
        const sets = [this.#current, ...this.#pairings].flatMap((pairing) =>
          pairing ? [pairing.left, pairing.right] : [],
        );
        for (const rows of [...sets, this.#backlog])
          if (rows.held.some(({ block }) => !block.fromMinimum)) await rows.spill();
        memory.releaseSpares();
        return true;
      });
    }
  }
}
