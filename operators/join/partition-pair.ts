// Rows of both sides that have yet to meet, and the ways to break up those that do not fit.
//
// One side is cut by hash into many partitions first. Those are put together in groups that each make a table, and
// the other side is then cut straight into the same groups. If they are few, one is loaded at once, and the other
// side's rows for it are joined as they come. Where that makes nothing smaller, one side is taken in chunks.

import type { Block } from "../../memory/free-list.ts";
import { clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import type { Input } from "../operator.ts";
import { type Collector, Partitioning, partitionChunkBytes } from "./collector.ts";
import { type JoinMemory, MOST_PARTITIONS, PIECES_PER_BATCH } from "./memory.ts";
import { RowSet } from "./row-set.ts";
import {
  type BySide,
  bySide,
  givesMatched,
  givesUnmatched,
  type JoinShape,
  type JoinSide,
  otherSide,
  SIDES,
} from "./shape.ts";
import { isOnePiece, tableBytes } from "./table.ts";

/** One of a join's inputs, while it has rows to give. */
export interface LiveInput {
  readonly input: Input;
  readonly estimatedBytes: number;
  /** Set once it has been begun, other than for a probe. */
  collector?: Collector;
}

/** Rows of both sides that have yet to meet. A join starts as one pair, and breaks up those that do not fit. */
export interface PartitionPair extends BySide<RowSet> {
  readonly live: Partial<Record<JoinSide, LiveInput | undefined>>;
  /** For a side whose rows must meet further rows afterwards: where they go, with their marks. */
  readonly carry: Partial<BySide<RowSet>>;
  /** How often its rows have been partitioned. */
  readonly depth: number;
  /** Unset once partitioning has stopped making it smaller, as with one hot key. */
  readonly maySplit: boolean;
  /** The part of the budget that its table may take. It falls when tables are evicted before they pay off. */
  readonly budgetPart: number;
  /** Some of its rows may have been matched already. */
  readonly hasMatches: boolean;
}

/** A partition that keeps this much of both sides is mostly one key, and splitting it again would not help. */
const NO_PROGRESS = 3 / 4;

export function isUnread({ live }: PartitionPair, side: JoinSide): boolean {
  return live[side] !== undefined && live[side].collector === undefined;
}

/** One side is empty, and no row of the other can come out alone. */
export function isSettled(shape: JoinShape, pair: PartitionPair): boolean {
  const isEmpty = (side: JoinSide): boolean => pair[side].rows === 0 && pair.live[side] === undefined;
  const givesRows = (side: JoinSide): boolean =>
    !isEmpty(side) && (givesUnmatched(shape[side]) || (givesMatched(shape[side]) && pair.hasMatches));
  return SIDES.some((side) => isEmpty(otherSide(side)) && !givesRows(side));
}

export function buildSideOf(memory: JoinMemory, pair: PartitionPair): JoinSide {
  // A side that has been read whole comes first, and one that was paused for its size last.
  const rank = bySide((side) => (isUnread(pair, side) ? 1 : pair.live[side] ? 2 : 0));
  if (rank.left !== rank.right) return rank.left < rank.right ? "left" : "right";
  const bytes = bySide((side) => pair.live[side]?.estimatedBytes ?? tableBytes(memory, side, pair[side]));
  return bytes.left < bytes.right ? "left" : "right";
}

export function roomFor({ budget, sizes }: JoinMemory, { budgetPart }: PartitionPair): number {
  return Math.max(budget, sizes.windowBytes()) * budgetPart;
}

/** @param tables how many the side may take */
export function fits(memory: JoinMemory, pair: PartitionPair, side: JoinSide, tables = 1): boolean {
  const rows = pair[side];
  return isOnePiece(memory, rows) || tableBytes(memory, side, rows) <= tables * roomFor(memory, pair);
}

/**
 * Gives a pair with as much of one side as makes a table, and one with the rest, to which the other side's rows go
 * on. Within an exclusive step.
 */
export async function splitOffChunk(
  memory: JoinMemory,
  whole: PartitionPair,
  side: JoinSide,
): Promise<[PartitionPair, PartitionPair]> {
  const other = otherSide(side);
  const hasMarks = memory.shape[other].unpaired !== undefined;
  for (const each of SIDES) await whole[each].spill();
  const room = roomFor(memory, whole);
  const chunk = new RowSet(whole[side].store).absorb(
    whole[side],
    (taken) => taken.pieces === 1 || tableBytes(memory, side, taken) <= room,
  );
  const next = hasMarks ? new RowSet(whole[other].store) : whole[other].copy();
  const carry = hasMarks ? { ...whole.carry, [other]: next } : whole.carry;
  return [
    { ...whole, [side]: chunk, carry, hasMatches: true },
    { ...whole, [other]: next, hasMatches: true },
  ];
}

/** Smaller pieces cost too much each, on disk and in the lists of them. */
const LEAST_PIECE_BYTES = 24 * KiB;

const LEAST_PARTITIONS = 4;

/** Partitions are meant to be this much smaller than would just fit. A guess at the size gets more leeway. */
const LEEWAY = { known: 2, guessed: 6 };

const FILTER_LIMITS = { least: 4 * KiB, most: 4 * MiB, partOfBudget: 1 / 8 };

/** Small partitions are joined together, for as long as their table stays in the cache. */
const GROUP_LIMITS = { bytes: 8 * MiB, partOfRoom: 1 / 2 };

export function countPartitions(memory: JoinMemory, pair: PartitionPair, side: JoinSide): number {
  const { budget, sizes } = memory;
  const live = pair.live[side];
  const guessed = live ? Math.max(live.estimatedBytes, 2 * budget) : 0;
  const bytes = tableBytes(memory, side, pair[side]) * LEEWAY.known + guessed * LEEWAY.guessed;
  const most = Math.min(
    Math.max(partitionChunkBytes(memory), sizes.batchBytes) / LEAST_PIECE_BYTES,
    MOST_PARTITIONS,
  );
  return Math.ceil(clamp(bytes / roomFor(memory, pair), LEAST_PARTITIONS, most));
}

/** An empty Bloom filter, as large as the pool allows. */
export function tryCreateFilter({ reservation, budget, context }: JoinMemory): Block | undefined {
  const { least, most, partOfBudget } = FILTER_LIMITS;
  for (let bytes = Math.min(most, budget * partOfBudget); bytes >= least; bytes /= 2) {
    const block = reservation.tryReserve(bytes);
    if (block === undefined) continue;
    context.scope.machine.kernels.fillBytes(block.address, 0, block.size);
    return block;
  }
  return undefined;
}

export function partitioningOf(
  memory: JoinMemory,
  pair: PartitionPair,
  side: JoinSide,
  count: number,
  places?: readonly number[],
): Partitioning {
  const shape = memory.shape[side];
  const keepsMatchless = givesUnmatched(shape) || (givesMatched(shape) && pair.hasMatches);
  return new Partitioning(memory, pair[side].store, {
    shape,
    count,
    places,
    depth: pair.depth,
    keepsMatchless,
  });
}

interface PartitionGroups {
  /** The first has the rows that cannot match. */
  readonly groups: readonly RowSet[];
  /** For each partition, its group. */
  readonly places: readonly number[];
  /** The last group is to be loaded at once, so that the other side's rows for it need not be spilled. */
  readonly isHybrid: boolean;
}

export function groupPartitions(
  memory: JoinMemory,
  pair: PartitionPair,
  side: JoinSide,
  partitions: readonly RowSet[],
): PartitionGroups {
  const { sizes, shape, bloomFilter } = memory;
  const bytesOf = (sets: readonly RowSet[]): number =>
    tableBytes(memory, side, {
      rows: total(sets, ({ rows }) => rows),
      bytes: total(sets, ({ bytes }) => bytes),
    });
  let rest = partitions.slice(1).sort((a, b) => b.bytes - a.bytes);
  const takeGroup = (room: number, group: RowSet[]): RowSet[] => {
    for (const partition of rest) if (bytesOf([...group, partition]) <= room) group.push(partition);
    rest = rest.filter((partition) => !group.includes(partition));
    return group;
  };
  const room = roomFor(memory, pair) - (bloomFilter?.size ?? 0);
  const [other, allBytes] = [otherSide(side), bytesOf(rest)];
  // A probe spills each batch as it comes, in a piece for each group.
  const isHybrid =
    isUnread(pair, other) &&
    allBytes <= PIECES_PER_BATCH * room &&
    rest.some((partition) => partition.rows > 0 && bytesOf([partition]) <= room);
  const forPieces = isHybrid ? Math.min((2 * allBytes * LEAST_PIECE_BYTES) / sizes.batchBytes, room) : 0;
  const groupBytes = Math.max(Math.min(GROUP_LIMITS.bytes, room * GROUP_LIMITS.partOfRoom), forPieces);
  const loaded = isHybrid ? [takeGroup(room, [])] : [];
  const groups = [[partitions[0]]];
  while (rest.length > 0) groups.push(takeGroup(groupBytes, rest.splice(0, 1)));
  groups.push(...loaded);
  const places = partitions.map((partition) => groups.findIndex((group) => group.includes(partition)));
  // Rows that cannot match may pass any table to come out alone.
  if (isHybrid && givesUnmatched(shape[other])) places[0] = groups.length - 1;
  return { groups: groups.map((group) => group.reduce((all, each) => all.absorb(each))), places, isHybrid };
}

/** What is left once both sides have been partitioned. The first partition of a side has the rows that cannot match. */
export function pairPartitions(whole: PartitionPair, partitions: BySide<readonly RowSet[]>): PartitionPair[] {
  const rows = bySide((side) => total(partitions[side], ({ rows }) => rows));
  const matchless = SIDES.map((own) =>
    bySide((side) => (side === own ? partitions[side][0] : new RowSet(whole[side].store))),
  );
  const others = partitions.left.map((_, place) => bySide((side) => partitions[side][place])).slice(1);
  return [...matchless, ...others].map((sides) => ({
    ...whole,
    ...sides,
    live: {},
    depth: whole.depth + 1,
    maySplit: SIDES.some((side) => sides[side].rows < rows[side] * NO_PROGRESS),
  }));
}
