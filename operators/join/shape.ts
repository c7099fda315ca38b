// The kinds of join, and what tasks know of one. A side whose rows may come out alone has a mark on each, which
// spills with it, so either side can build for every kind.

import type { StoredDictionary } from "../../columns/selection.ts";
import type { Storage } from "../../columns/types.ts";
import type { Setting } from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";

export type JoinKind = "inner" | "left" | "right" | "full" | "semi" | "anti" | "mark";
export type JoinSide = "left" | "right";
export type BySide<Value> = Readonly<Record<JoinSide, Value>>;

export const SIDES: readonly JoinSide[] = ["left", "right"];

export function otherSide(side: JoinSide): JoinSide {
  return side === "left" ? "right" : "left";
}

export function bySide<Value>(make: (side: JoinSide) => Value): BySide<Value> {
  return { left: make("left"), right: make("right") };
}

export interface SideColumn {
  readonly side: JoinSide;
  readonly column: number;
}

export interface DecodedColumn extends SideColumn {
  /** Set when the column holds codes that are to be read as strings. */
  readonly decode?: StoredDictionary;
}

export interface JoinKeyColumn {
  readonly column: number;
  readonly storage: Storage;
  /** The address of its type, if it is nested and has floats inside; else 0. */
  readonly tree: number;
}

/** Which of a side's rows come out alone, with no row of the other side. Such a side's rows carry marks. */
type Unpaired = "matched" | "unmatched" | "all" | undefined;

export const UNPAIRED: Record<JoinKind, BySide<Unpaired>> = {
  inner: { left: undefined, right: undefined },
  left: { left: "unmatched", right: undefined },
  right: { left: undefined, right: "unmatched" },
  full: { left: "unmatched", right: "unmatched" },
  semi: { left: "matched", right: undefined },
  anti: { left: "unmatched", right: undefined },
  mark: { left: "all", right: undefined },
};

export function givesMatched({ unpaired }: SideShape): boolean {
  return unpaired === "matched" || unpaired === "all";
}

export function givesUnmatched({ unpaired }: SideShape): boolean {
  return unpaired === "unmatched" || unpaired === "all";
}

export interface SideShape {
  /** On a side that gives unpaired rows, the last is that of the marks. */
  readonly storages: readonly Storage[];
  readonly keys: readonly JoinKeyColumn[];
  readonly unpaired: Unpaired;
}

export interface StoredCondition extends Setting {
  readonly program: Program;
  /** What the program reads. */
  readonly columns: readonly DecodedColumn[];
}

/** What jobs know of a join. Plain data. */
export interface JoinShape extends BySide<SideShape> {
  /** Unset for semi, anti and mark joins, in which a match only sets a mark. */
  readonly givesPairs: boolean;
  readonly output: readonly DecodedColumn[];
  readonly condition: StoredCondition | undefined;
}
