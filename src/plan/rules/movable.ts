import { type Expression, mayFail } from "../../../functions/expression.ts";

interface Division {
  readonly moved: Expression[];
  readonly kept: Expression[];
}

/** Picks the conditions that move ahead of the rest. One that may fail never overtakes what could be its guard. */
export function divide(
  conditions: readonly Expression[],
  canMove: (condition: Expression) => boolean,
): Division {
  const division: Division = { moved: [], kept: [] };
  for (const condition of conditions) {
    const moves = canMove(condition) && (division.kept.length === 0 || !mayFail(condition));
    division[moves ? "moved" : "kept"].push(condition);
  }
  return division;
}
