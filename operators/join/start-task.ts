import { Loading } from "./build/loading.ts";
import { tableBytes } from "./build/table.ts";
import { isEmpty, isLive, type Supply } from "./feed.ts";
import { bySide, otherSide, SIDES, type Side } from "./shape.ts";
import { Splitting } from "./split/splitting.ts";
import { type Join, type Phase, roomForTable, type Task } from "./task.ts";

/** Up to this many tables, reading the probe side for each costs less than splitting both sides. */
const MOST_CHUNKS = 2;

function expectedBytes(supply: Supply): number {
  const coming = isLive(supply) ? (supply.input?.estimatedBytes ?? 0) : 0;
  return isEmpty(supply) ? 0 : tableBytes(supply.pile) + coming;
}

/** Whether nothing can come of a side's rows when they have no others to meet. */
function isOfNoUse({ shape }: Join, task: Task, side: Side): boolean {
  const { singles } = shape[side];
  // A spilled row may have been matched before.
  return isEmpty(task[side]) || !singles || (singles === "matched" && task[side].pile.rows === 0);
}

function chooseBuildSide(task: Task): Side {
  const tooLarge = SIDES.filter((side) => task[side].input?.isTooLarge && isLive(task[side]));
  if (tooLarge.length === 1) return otherSide(tooLarge[0]);
  const bytes = bySide((side) => expectedBytes(task[side]));
  return bytes.left < bytes.right ? "left" : "right";
}

/** Decides how to go about a task. Gives nothing if it turns out that there is nothing to do. */
export async function startTask(join: Join, task: Task): Promise<Phase | undefined> {
  if (SIDES.some((side) => isEmpty(task[otherSide(side)]) && isOfNoUse(join, task, side))) {
    for (const side of SIDES) {
      task[side].pile.discard();
      await task[side].input?.close();
    }
    return undefined;
  }
  const side = chooseBuildSide(task);

  const chunks = isLive(task[side]) ? 0 : expectedBytes(task[side]) / roomForTable(join, task);
  const isStreamed = isLive(task[otherSide(side)]);
  const maySplit = isStreamed || (task.maySplit && join.shape.left.keys.length > 0);
  if (maySplit && chunks > MOST_CHUNKS) return new Splitting(join, task, side);
  // A join without pairs is done with a left row once it matches, so with the right side in chunks it soon ends.
  return new Loading(join, task, chunks > MOST_CHUNKS && !join.shape.givesPairs ? "right" : side);
}
