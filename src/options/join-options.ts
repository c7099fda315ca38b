// The options of `join` and `joinAsOf`, and their checks.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { keyNode } from "../builder/arguments.ts";
import type { Computed } from "../builder/parts.ts";
import { unboundColumn } from "../builder/unbound.ts";
import type { JoinSettings } from "../builder/verbs.ts";
import type { AnyNeed, KeyIn } from "../typing/needs.ts";
import type { NameIn } from "../typing/values.ts";
import { checkChoice, checkColumnName, checkOptions, checkText } from "./check.ts";

type OneOrMore<Item> = Item | readonly Item[];

type PairedName<Left, Right> = NameIn<Left> | NameIn<Right> | `${NameIn<Right>}${string}`;

/** Keys are either `on`, or `leftOn` and `rightOn`. Only a cross join, or one with `where`, can do without. */
export interface JoinOptions<Left = object, Right = object> {
  /** Columns that both sides have. Each comes out once. */
  readonly on?: OneOrMore<NameIn<Left> & NameIn<Right>>;
  /** Columns or expressions of this query, each to equal the one at its place in `rightOn`. */
  readonly leftOn?: OneOrMore<KeyIn<Left>>;
  readonly rightOn?: OneOrMore<KeyIn<Right>>;
  /** By default `"inner"`. `"semi"` keeps the left rows that have a match, and `"anti"` those that have none. */
  readonly how?: "inner" | "left" | "right" | "full" | "semi" | "anti" | "cross";
  /**
   * What a pair of rows must also meet to match. It names columns as an inner join's result does, with `suffix`.
   * Equalities, an `or` of them, and inequalities such as `between` spare the join from comparing every pair.
   */
  readonly where?: PairedName<Left, Right> | Computed<unknown, PairedName<Left, Right> | AnyNeed>;
  /** For a column of the right whose name the left has too. By default `"_right"`. */
  readonly suffix?: string;
}

/** What is to be near is either `on`, or `leftOn` and `rightOn`. */
export interface JoinAsOfOptions<Left = object, Right = object> {
  /** A column that both sides have, such as a time. It comes out once, with the left's values. */
  readonly on?: NameIn<Left> & NameIn<Right>;
  /** A column or an expression of this query, to be near `rightOn`. Both sides keep their columns. */
  readonly leftOn?: KeyIn<Left>;
  readonly rightOn?: KeyIn<Right>;
  /** Columns that both sides have, and that must be equal. Each comes out once. */
  readonly by?: OneOrMore<NameIn<Left> & NameIn<Right>>;
  /** `"backward"`, the default, finds the nearest row at or before each, and `"forward"` the nearest at or after it. */
  readonly direction?: "backward" | "forward";
  /** `"left"`, the default, keeps the rows that have no match. */
  readonly how?: "left" | "inner";
  /** For a column of the right whose name the left has too. By default `"_right"`. */
  readonly suffix?: string;
}

type Keys = Pick<JoinSettings, "keys" | "on">;

function refuse(problem: string, verb = "join"): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `${verb}() ${problem}.`);
}

function listOf(option: string, given: unknown): unknown[] {
  const list = Array.isArray(given) ? Array.from(given) : [given];
  if (list.length === 0) throw refuse(`needs at least one key in ${option}`);
  return list;
}

function sharedKeys(given: unknown): Keys {
  const on = listOf("on", given).map((name, index, names) => {
    checkColumnName("Each key in on (for an expression, use leftOn and rightOn)", name);
    if (names.indexOf(name) < index) throw refuse(`has "${name}" twice in on`);
    return name;
  });
  return {
    on,
    keys: on.map((name) => ({ left: unboundColumn(name), right: unboundColumn(name) })),
  };
}

function pairedKeys(leftOn: unknown, rightOn: unknown): Keys {
  const left = listOf("leftOn", leftOn).map((key) => keyNode("Each key in leftOn", key));
  const right = listOf("rightOn", rightOn).map((key) => keyNode("Each key in rightOn", key));
  if (left.length !== right.length)
    throw refuse(`needs as many keys in leftOn as in rightOn, not ${left.length} and ${right.length}`);
  return { on: [], keys: left.map((key, index) => ({ left: key, right: right[index] })) };
}

function keysOf({ on, leftOn, rightOn, how, where }: JoinOptions): Keys {
  const hasKeys = [on, leftOn, rightOn].some((keys) => keys !== undefined);
  if (how === "cross" && hasKeys) throw refuse('takes no keys with { how: "cross" }');
  if (!hasKeys && (how === "cross" || where !== undefined)) return { on: [], keys: [] };
  if (on !== undefined && leftOn === undefined && rightOn === undefined) return sharedKeys(on);
  if (on === undefined && leftOn !== undefined && rightOn !== undefined) return pairedKeys(leftOn, rightOn);
  throw refuse(
    `needs either { on }, or both { leftOn, rightOn }${hasKeys ? "" : ', or else { where } or { how: "cross" }'}`,
  );
}

export function joinSettings(options: object = {}): JoinSettings {
  checkOptions("join()", options, ["on", "leftOn", "rightOn", "where", "how", "suffix"]);
  const { how = "inner", suffix = "_right", where }: JoinOptions = options;
  checkChoice("how", how, ["inner", "left", "right", "full", "semi", "anti", "cross"]);
  checkText("suffix", suffix);
  return {
    verb: "join",
    ...keysOf(options),
    how: how === "cross" ? "inner" : how,
    where: where === undefined ? undefined : keyNode("where", where),
    suffix,
  };
}

function nearKeys({ on, leftOn, rightOn }: JoinAsOfOptions): Keys {
  if (on === undefined && leftOn !== undefined && rightOn !== undefined)
    return { on: [], keys: [{ left: keyNode("leftOn", leftOn), right: keyNode("rightOn", rightOn) }] };
  if (on === undefined || leftOn !== undefined || rightOn !== undefined)
    throw refuse("needs either { on }, or both { leftOn, rightOn }", "joinAsOf");
  checkColumnName("on (for an expression, use leftOn and rightOn; for equal keys, by)", on);
  return sharedKeys(on);
}

export function joinAsOfSettings(options: object = {}): JoinSettings {
  checkOptions("joinAsOf()", options, ["on", "leftOn", "rightOn", "by", "direction", "how", "suffix"]);
  const { by = [], direction = "backward", how = "left", suffix = "_right" }: JoinAsOfOptions = options;
  checkChoice("direction", direction, ["backward", "forward"]);
  checkChoice("how", how, ["left", "inner"]);
  checkText("suffix", suffix);
  const near = nearKeys(options);
  const equal: string[] = Array.isArray(by) ? Array.from(by) : [by];
  for (const name of equal) checkColumnName("Each key in by", name);
  const on = [...equal, ...near.on];
  const twice = on.find((name, index) => on.indexOf(name) < index);
  if (twice !== undefined) throw refuse(`has "${twice}" twice in by and on`, "joinAsOf");
  const keys = [...equal.flatMap((name) => sharedKeys(name).keys), ...near.keys];
  return {
    verb: "joinAsOf",
    how,
    on,
    keys,
    inequality: direction === "backward" ? "ge" : "le",
    where: undefined,
    suffix,
  };
}
