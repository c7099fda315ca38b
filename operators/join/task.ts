import type { Batch } from "../../columns/batch.ts";
import type { Supply } from "./feed.ts";
import type { Pile } from "./piles/pile.ts";
import type { Rows } from "./rows.ts";
import type { BySide, JoinShape, Side } from "./shape.ts";
import type { Workshop } from "./workshop.ts";

/** Rows of both sides that have yet to meet. A join starts as one task, and breaks up those that do not fit. */
export interface Task extends BySide<Supply> {
  /** For a side whose rows must meet further rows afterwards: where they go, with their marks. */
  readonly carry: Partial<BySide<Pile>>;
  /** How often its rows have been split. */
  readonly depth: number;
  /** Unset once splitting has stopped making it smaller, as with one hot key. */
  readonly maySplit: boolean;
  /** The part of the budget that its table may take. It falls when tables are evicted before they pay off. */
  readonly thrift: number;
}

/** What the phases of a join share. */
export interface Join {
  readonly shop: Workshop;
  readonly shape: JoinShape;
  /** The last is next. */
  readonly tasks: Task[];
  /** Output that a shrink has spilled. */
  readonly backlog: Pile;
}

/** "wait" is for a change in the workshop. */
export type Outcome = Batch | Phase | "wait" | "done";

/** A stretch of work on a task. Its methods take turns, and none waits for an input. */
export interface Phase {
  advance(): Promise<Outcome>;
  /** Called once the workshop has settled. Says whether the phase goes on; if not, it leaves a task. */
  shrink(): Promise<boolean>;
  /** Called once the workshop has settled, when the join ends early. */
  release(): void;
}

/** The minimum alone has room for a table of one piece. */
export function roomForTable({ shop }: Join, { thrift }: Task): number {
  return Math.max(shop.budget * thrift, shop.sizes.windowBytes());
}

const LOW_THRIFT = 1 / 64;

/** Such a task holds next to nothing, and is let get somewhere before it is evicted yet again. */
export function isWornDown({ shop }: Join, { thrift }: Task): boolean {
  return thrift < LOW_THRIFT && shop.budget * thrift < shop.sizes.windowBytes();
}

/** Spills rows, with their marks, back to where they came from. */
export async function putBack({ shape }: Join, task: Task, side: Side, list: readonly Rows[]): Promise<void> {
  const writes = list.map(async (rows) => {
    await task[side].pile.write(rows.select(shape[side]));
    rows.release();
  });
  await Promise.all(writes);
}
