import { total } from "../../../memory/sizes.ts";
import { tableBytes } from "../build/table.ts";
import { Pile } from "../piles/pile.ts";
import { bySide, givesUnmatched, otherSide, type Side } from "../shape.ts";
import { PIECES_PER_BATCH } from "../sizes.ts";
import { type Join, roomForTable, type Task } from "../task.ts";
import type { KeyFilter } from "./key-filter.ts";
import { Sieve } from "./sieve.ts";

/** A batch that is being sifted comes with the copy of the rows that pass. */
const BATCHES_PER_SIFT = 2;
const MOST_ROOM_FOR_SIFTS = 1 / 4;

/** Puts parts together for as long as their table fits. */
function groupParts(parts: readonly Pile[], room: number): Pile[][] {
  const groups: Pile[][] = [];
  for (const part of parts.toSorted((a, b) => b.bytes - a.bytes)) {
    const group = groups.find((each) => total([...each, part], tableBytes) <= room);
    if (group) group.push(part);
    else groups.push([part]);
  }
  return groups;
}

/**
 * Once one side has been split, the other need not be spilled whole: the rows of as many parts as fit are
 * joined as they come. Gives the tasks for that, of which the last fills the others' piles through a sieve.
 * Gives nothing where that would spare too little, or cut each batch into too many pieces.
 */
export function hybridTasks(
  join: Join,
  whole: Task,
  buildSide: Side,
  parts: readonly Pile[],
  filter: KeyFilter | undefined,
): Task[] | undefined {
  const { shop } = join;
  const shape = join.shape[otherSide(buildSide)];
  const { pile, input } = whole[otherSide(buildSide)];
  if (input === undefined || input.hasEnded || input.sieve || pile.rows > 0) return undefined;

  const { batchBytes, lanes } = shop.context.sizing;
  const room = roomForTable(join, whole) - (filter?.extent.size ?? 0);
  const forTable = room - Math.min(lanes * BATCHES_PER_SIFT * batchBytes, room * MOST_ROOM_FOR_SIFTS);
  const [matchless, ...others] = parts;
  const all = groupParts(others, forTable);
  // A task with no build rows would stop the input, which the other tasks need.
  const first = all.find((group) => group[0].rows > 0 && total(group, tableBytes) <= forTable);
  if (first === undefined || all.length > PIECES_PER_BATCH) return undefined;

  const groups = [[matchless], ...all.filter((group) => group !== first), first];
  const piles = groups.map(() => new Pile(pile.store));
  const places = parts.map((part) => groups.findIndex((group) => group.includes(part)));
  // Rows that cannot match may pass any table to come out alone.
  if (givesUnmatched(shape)) places[0] = groups.length - 1;
  input.sieve = new Sieve(shop, { shape, depth: whole.depth, places, piles, filter });
  return groups.map((group, place) => {
    const build = { pile: group.reduce((merged, part) => merged.absorb(part)) };
    const probe = { pile: piles[place], input: group === first ? input : undefined };
    return { ...whole, ...bySide((side) => (side === buildSide ? build : probe)), depth: whole.depth + 1 };
  });
}
