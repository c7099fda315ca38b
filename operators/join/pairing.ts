import { total } from "../../memory/sizes.ts";
import type { Input } from "../operator.ts";
import type { Collector } from "./collector.ts";
import type { JoinMemory } from "./memory.ts";
import { RowSet } from "./row-set.ts";
import type { BySide, JoinShape, Side } from "./shape.ts";
import { bySide, givesMatched, givesUnmatched, otherSide, SIDES } from "./shape.ts";
import { tableBytes } from "./table.ts";

/** One of a join's inputs, while it has rows to give. */
export interface LiveInput {
  readonly input: Input;
  readonly estimatedBytes: number;
  /** Set once it has been begun, other than for a probe. */
  collector?: Collector;
}

/** Rows of both sides that have yet to meet. A join starts as one pairing, and breaks up those that do not fit. */
export interface Pairing extends BySide<RowSet> {
  readonly live: Partial<Record<Side, LiveInput | undefined>>;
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

export function isUnread({ live }: Pairing, side: Side): boolean {
  return live[side] !== undefined && live[side].collector === undefined;
}

/** One side is empty, and no row of the other can come out alone. */
export function isSettled(shape: JoinShape, pairing: Pairing): boolean {
  const isEmpty = (side: Side): boolean => pairing[side].rows === 0 && pairing.live[side] === undefined;
  const givesRows = (side: Side): boolean =>
    !isEmpty(side) && (givesUnmatched(shape[side]) || (givesMatched(shape[side]) && pairing.hasMatches));
  return SIDES.some((side) => isEmpty(otherSide(side)) && !givesRows(side));
}

export function buildSideOf(memory: JoinMemory, pairing: Pairing): Side {
  // A side that has been read whole comes first, and one that was paused for its size last.
  const rank = bySide((side) => (isUnread(pairing, side) ? 1 : pairing.live[side] ? 2 : 0));
  if (rank.left !== rank.right) return rank.left < rank.right ? "left" : "right";
  const bytes = bySide(
    (side) => pairing.live[side]?.estimatedBytes ?? tableBytes(memory, side, pairing[side]),
  );
  return bytes.left < bytes.right ? "left" : "right";
}

export function roomFor({ budget, sizes }: JoinMemory, { budgetPart }: Pairing): number {
  return Math.max(budget, sizes.windowBytes()) * budgetPart;
}

/** The minimum alone has room for a table of one piece. */
export function isOnePiece({ sizes }: JoinMemory, { held, pieces, rows }: RowSet): boolean {
  return held.length + pieces === 1 && rows <= sizes.pieceRows;
}

/** @param tables how many the side may take */
export function fits(memory: JoinMemory, pairing: Pairing, side: Side, tables = 1): boolean {
  const rows = pairing[side];
  return isOnePiece(memory, rows) || tableBytes(memory, side, rows) <= tables * roomFor(memory, pairing);
}

/**
 * Gives a pairing with as much of one side as makes a table, and one with the rest, to which the other side's rows go
 * on. Within an exclusive step.
 */
export async function splitOffChunk(
  memory: JoinMemory,
  whole: Pairing,
  side: Side,
): Promise<[Pairing, Pairing]> {
  const other = otherSide(side);
  const hasMarks = memory.shape[other].singles !== undefined;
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

/** What is left once both sides have been partitioned. The first partition of a side has the rows that cannot match. */
export function pairPartitions(whole: Pairing, partitions: BySide<readonly RowSet[]>): Pairing[] {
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
