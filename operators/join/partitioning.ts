// Breaks up a pairing by hash. One side is cut into many partitions first. Those are put together in groups that each
// make a table, and the other side is then cut straight into the same groups.

import type { Block } from "../../memory/block.ts";
import { clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import type { JoinMemory } from "./memory.ts";
import type { Pairing } from "./pairing.ts";
import { isUnread, roomFor } from "./pairing.ts";
import type { Partitioned, Partitioner } from "./partitioner.ts";
import { RowSet } from "./row-set.ts";
import type { Side } from "./shape.ts";
import { givesMatched, givesUnmatched, otherSide } from "./shape.ts";
import { MOST_PARTITIONS, PIECES_PER_BATCH } from "./sizes.ts";
import { tableBytes } from "./table.ts";

/** Larger chunks fall out of the cache while they are gathered. */
const MOST_CHUNK_BYTES = 6 * MiB;
/** Smaller pieces cost too much each, on disk and in the lists of them. */
const LEAST_PIECE_BYTES = 24 * KiB;
const LEAST_PARTITIONS = 4;
/** Partitions are meant to be this much smaller than would just fit. A guess at the size gets more leeway. */
const LEEWAY = { known: 2, guessed: 6 };
const FILTER_LIMITS = { least: 4 * KiB, most: 4 * MiB, partOfBudget: 1 / 8 };
/** Small partitions are joined together, for as long as their table stays in the cache. */
const GROUP_LIMITS = { bytes: 8 * MiB, partOfRoom: 1 / 2 };

export function partitionChunkBytes({ budget, sizes }: JoinMemory): number {
  return Math.min(MOST_CHUNK_BYTES, budget / (sizes.tasks + 1));
}

export function countPartitions(memory: JoinMemory, pairing: Pairing, side: Side): number {
  const { budget, sizes } = memory;
  const live = pairing.live[side];
  const guessed = live ? Math.max(live.estimatedBytes, 2 * budget) : 0;
  const bytes = tableBytes(memory, side, pairing[side]) * LEEWAY.known + guessed * LEEWAY.guessed;
  const most = Math.min(
    Math.max(partitionChunkBytes(memory), sizes.batchBytes) / LEAST_PIECE_BYTES,
    MOST_PARTITIONS,
  );
  return Math.ceil(clamp(bytes / roomFor(memory, pairing), LEAST_PARTITIONS, most));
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

/** One side's partitions. A chunk is written as one run, so they have no files or buffers of their own. */
export class Partitioning {
  /** The first has the rows that cannot match. */
  readonly partitions: readonly RowSet[];
  readonly #memory: JoinMemory;
  readonly #partitioner: Omit<Partitioner, "filter">;

  constructor(memory: JoinMemory, pairing: Pairing, side: Side, count: number, places?: readonly number[]) {
    const shape = memory.shape[side];
    const keepsMatchless = givesUnmatched(shape) || (givesMatched(shape) && pairing.hasMatches);
    const length = (places ? Math.max(...places) : count) + 1;
    this.partitions = Array.from({ length }, () => new RowSet(pairing[side].store));
    this.#memory = memory;
    this.#partitioner = { shape, count, places, depth: pairing.depth, keepsMatchless };
  }

  get partitioner(): Partitioner {
    return { filter: this.#memory.bloomFilter?.extent, ...this.#partitioner };
  }

  write({ selection, ends }: Partitioned): Promise<void> {
    return this.partitions[0].store.write(selection, ends, this.partitions);
  }
}

interface Groups {
  /** The first has the rows that cannot match. */
  readonly groups: readonly RowSet[];
  /** For each partition, its group. */
  readonly places: readonly number[];
  /** The last group is to be loaded at once, so that the other side's rows for it need not be spilled. */
  readonly isHybrid: boolean;
}

export function groupPartitions(
  memory: JoinMemory,
  pairing: Pairing,
  side: Side,
  partitions: readonly RowSet[],
): Groups {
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
  const room = roomFor(memory, pairing) - (bloomFilter?.size ?? 0);
  const [other, allBytes] = [otherSide(side), bytesOf(rest)];
  // A probe spills each batch as it comes, in a piece for each group.
  const isHybrid =
    isUnread(pairing, other) &&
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
