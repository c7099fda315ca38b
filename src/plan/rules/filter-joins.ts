import type { Member } from "../../../columns/types.ts";
import { type Expression, mayFail } from "../../../functions/expression.ts";
import { readsOnly } from "../expression-tools.ts";
import type { Join, Side } from "../relations.ts";
import { branchesOf, fromBranches } from "./branches.ts";
import { findJoinKeys } from "./find-join-keys.ts";
import { divide } from "./movable.ts";
import { narrowOuterJoin } from "./narrow-outer-joins.ts";
import { conditionsAcrossKeys } from "./share-key-conditions.ts";

type SidesByKind = Record<Join["how"], readonly Side[]>;

/** The sides that are never filled with nulls, so that a filter on the result may be put on them. */
const NEVER_PADDED: SidesByKind = {
  inner: ["left", "right"],
  left: ["left"],
  right: ["right"],
  full: [],
  semi: ["left"],
  anti: ["left"],
};

/** The sides whose rows count for nothing unless they match, so that what a match needs may be put on them. */
const ONLY_MATCHES: SidesByKind = {
  inner: ["left", "right"],
  left: ["right"],
  right: ["left"],
  full: [],
  semi: ["left", "right"],
  anti: ["right"],
};

interface Placement {
  readonly join: Join;
  readonly below: Record<Side, Expression[]>;
  readonly above: readonly Expression[];
}

/** What an `or` of two sides' columns asks of one side, whichever branch holds. */
function impliedFor(columns: ReadonlySet<Member>, condition: Expression): Expression[] {
  const branches = branchesOf(condition).map((branch) =>
    branch.filter((part) => readsOnly(part, columns) && !mayFail(part)),
  );
  return branches.length > 1 && branches.every((branch) => branch.length > 0) ? [fromBranches(branches)] : [];
}

/** Finds the place for a join's own conditions, and for those of a filter above it. */
export function placeInJoin(given: Join, conditions: readonly Expression[]): Placement {
  const how = narrowOuterJoin(given, conditions);
  const below: Placement["below"] = { left: [], right: [] };
  const columns = { left: new Set(given.left.columns), right: new Set(given.right.columns) };
  const moveInto = (sides: readonly Side[], all: readonly Expression[]): readonly Expression[] =>
    sides.reduce((rest, side) => {
      // A side has rows that the join drops, and a condition that may fail must not see those.
      const { moved, kept } = divide(rest, (part) => readsOnly(part, columns[side]) && !mayFail(part));
      below[side].push(...moved, ...kept.flatMap((part) => impliedFor(columns[side], part)));
      return kept;
    }, all);

  let above = moveInto(NEVER_PADDED[how], conditions);
  let own = moveInto(ONLY_MATCHES[how], given.conditions);
  if (how === "inner") {
    // A pair that fails these is then never built, and an equality among them can become a key.
    const { moved, kept } = divide(above, (part) => !mayFail(part));
    own = [...moved, ...own];
    above = kept;
  }
  const join = findJoinKeys({ ...given, how, conditions: own });
  const shared = ONLY_MATCHES[how].map((side) => [side, conditionsAcrossKeys(join, side, below)] as const);
  for (const [side, more] of shared) below[side].push(...more);
  return { join, below, above };
}
