import { MiB, total } from "../../../memory/sizes.ts";
import { tableBytes } from "../build/table.ts";
import { Pile } from "../piles/pile.ts";
import { type BySide, bySide, SIDES } from "../shape.ts";
import type { Task } from "../task.ts";

/** A part that keeps this much of both sides is mostly one key, and splitting it again would not help. */
const NO_PROGRESS = 3 / 4;
/** Small parts are joined together, for as long as their table stays in the cache. */
const COMBINED = { bytes: 8 * MiB, partOfBudget: 1 / 2 };

/** The tasks that are left once a task has been split. The first part of a side has the rows that cannot match. */
export function tasksOfParts(whole: Task, parts: BySide<readonly Pile[]>, budget: number): Task[] {
  const rows = bySide((side) => total(parts[side], (pile) => pile.rows));
  const taskOf = (piles: BySide<Pile>): Task => ({
    ...whole,
    ...bySide((side) => ({ pile: piles[side] })),
    depth: whole.depth + 1,
    maySplit: SIDES.some((side) => piles[side].rows < rows[side] * NO_PROGRESS),
  });
  const room = Math.min(COMBINED.bytes, budget * COMBINED.partOfBudget);
  const combined: BySide<Pile>[] = [];
  for (let part = 1; part < parts.left.length; part++) {
    const piles = bySide((side) => parts[side][part]);
    const last = combined.at(-1);
    if (last && SIDES.some((side) => tableBytes(last[side]) + tableBytes(piles[side]) <= room)) {
      for (const side of SIDES) last[side].absorb(piles[side]);
    } else {
      combined.push(piles);
    }
  }
  const matchless = SIDES.map((own) =>
    bySide((side) => (side === own ? parts[side][0] : new Pile(parts[side][0].store))),
  );
  return [...combined.reverse(), ...matchless].map(taskOf);
}
