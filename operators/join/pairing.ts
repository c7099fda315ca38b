import type { Batch } from "../../columns/batch.ts";
import { MiB, total } from "../../memory/sizes.ts";
import type { Input } from "../operator.ts";
import type { Partitioner } from "./partition-job.ts";
import type { RowSet } from "./row-set.ts";
import type { BySide, Side } from "./shape.ts";
import { bySide, givesUnmatched, SIDES } from "./shape.ts";
import { PIECES_PER_BATCH } from "./sizes.ts";
import { SpilledRows } from "./spilled-rows.ts";
import { tableBytes } from "./table.ts";

/** One of a join's inputs, while it has rows to give. */
export interface LiveInput {
  readonly input: Input;
  readonly estimatedBytes: number;
  /** Set once it has been pulled. Until then it can be pushed instead. */
  batches?: AsyncGenerator<Batch>;
  /** Set once it is known not to fit in memory. */
  isTooLarge?: boolean;
}

/** Rows of both sides that have yet to meet. A join starts as one pairing, and breaks up those that do not fit. */
export interface Pairing extends BySide<RowSet> {
  readonly live: Partial<Record<Side, LiveInput | undefined>>;
  /** For a side whose rows must meet further rows afterwards: where they go, with their marks. */
  readonly carry: Partial<BySide<SpilledRows>>;
  /** How often its rows have been partitioned. */
  readonly depth: number;
  /** Unset once partitioning has stopped making it smaller, as with one hot key. */
  readonly maySplit: boolean;
  /** The part of the budget that its table may take. It falls when tables are evicted before they pay off. */
  readonly budgetPart: number;
  /** Some of its rows may have been matched already. */
  readonly hasMatches: boolean;
  /** Set if a live side has rows for other pairings too: those of place `n` go to `partitions[n]`. The last is its own. */
  readonly routing?: Routing | undefined;
}

export interface Routing {
  readonly side: Side;
  partitioner: Partitioner;
  readonly partitions: readonly SpilledRows[];
}

/** A partition that keeps this much of both sides is mostly one key, and splitting it again would not help. */
const NO_PROGRESS = 3 / 4;
/** Small partitions are joined together, for as long as their table stays in the cache. */
const COMBINED = { bytes: 8 * MiB, partOfBudget: 1 / 2 };
/** A task that routes rows has a copy of those that it keeps. */
const MOST_ROOM_FOR_ROUTING = 1 / 4;

export function isEmpty(pairing: Pairing, side: Side): boolean {
  return pairing[side].rows === 0 && pairing.live[side] === undefined;
}

function pairingOf(whole: Pairing, sides: BySide<SpilledRows>): Pairing {
  return {
    ...whole,
    ...bySide((side) => whole[side].sibling(sides[side])),
    live: {},
    depth: whole.depth + 1,
  };
}

/** What is left once both sides have been partitioned. The first partition of a side has the rows that cannot match. */
export function pairPartitions(
  whole: Pairing,
  partitions: BySide<readonly SpilledRows[]>,
  budget: number,
): Pairing[] {
  const rows = bySide((side) => total(partitions[side], ({ rows }) => rows));
  const room = Math.min(COMBINED.bytes, budget * COMBINED.partOfBudget);
  const combined: BySide<SpilledRows>[] = [];
  for (let place = 1; place < partitions.left.length; place++) {
    const sides = bySide((side) => partitions[side][place]);
    const last = combined.at(-1);
    if (last && SIDES.some((side) => tableBytes(last[side]) + tableBytes(sides[side]) <= room)) {
      for (const side of SIDES) last[side].absorb(sides[side]);
    } else {
      combined.push(sides);
    }
  }
  const matchless = SIDES.map((own) =>
    bySide((side) => (side === own ? partitions[side][0] : new SpilledRows(partitions[side][0].store))),
  );
  return [...combined.reverse(), ...matchless].map((sides) => ({
    ...pairingOf(whole, sides),
    maySplit: SIDES.some((side) => sides[side].rows < rows[side] * NO_PROGRESS),
  }));
}

/** Puts partitions together for as long as their table fits. */
function groupPartitions(partitions: readonly SpilledRows[], room: number): SpilledRows[][] {
  const groups: SpilledRows[][] = [];
  for (const partition of partitions.toSorted((a, b) => b.bytes - a.bytes)) {
    const group = groups.find((each) => total([...each, partition], tableBytes) <= room);
    if (group) group.push(partition);
    else groups.push([partition]);
  }
  return groups;
}

/**
 * A hybrid hash join: once one side has been partitioned, the other need not be spilled whole, since the rows of
 * as many partitions as fit are joined as they come. Gives the pairings for that, of which the last routes rows to
 * the others. Gives nothing where that would spare too little, or cut each batch into too many pieces.
 *
 * @param partitioner for the side that is still live
 * @param room for a table, and for routing in `routingBytes`
 */
export function pairHybrid(
  whole: Pairing,
  side: Side,
  { partitions, partitioner }: { partitions: readonly SpilledRows[]; partitioner: Partitioner },
  { room, routingBytes }: { room: number; routingBytes: number },
): Pairing[] | undefined {
  if (whole.live[side] === undefined || whole[side].rows > 0) return undefined;
  const forTable = room - Math.min(routingBytes, room * MOST_ROOM_FOR_ROUTING);
  const [matchless, ...others] = partitions;
  const all = groupPartitions(others, forTable);
  // A pairing with no build rows would stop the input, which the others need.
  const first = all.find((group) => group[0].rows > 0 && total(group, tableBytes) <= forTable);
  if (first === undefined || all.length > PIECES_PER_BATCH) return undefined;
  const groups = [[matchless], ...all.filter((group) => group !== first), first];
  const routed = groups.map(() => new SpilledRows(whole[side].spilled.store));
  const places = partitions.map((partition) => groups.findIndex((group) => group.includes(partition)));
  // Rows that cannot match may pass any table to come out alone.
  if (givesUnmatched(partitioner.shape)) places[0] = groups.length - 1;
  const routing = {
    side,
    partitioner: { ...partitioner, places, keepsMatchless: false },
    partitions: routed,
  };
  return groups.map((group, place) => {
    const build = group.reduce((merged, partition) => merged.absorb(partition));
    const pairing = pairingOf(
      whole,
      bySide((each) => (each === side ? routed[place] : build)),
    );
    return group === first ? { ...pairing, live: whole.live, routing } : pairing;
  });
}
