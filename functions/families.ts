// Most functions are in families that are loaded when a query first calls one. Each is a folder of families/, with
// kernels of its own in kernels/families/. The build lists their names, which is all that is known of them till then.
// Workers are sent a family as a script.

import type { DataType, NestedType } from "../columns/types.ts";
import { LAZY_FUNCTIONS } from "../generated/function-index.ts";
import type { Column, Expression } from "./expression.ts";
import type { ScalarFunction } from "./operation.ts";
import type { IntervalPart, IntervalParts } from "./types/interval-text.ts";
import type { CalendarUnit } from "./types/time-units.ts";

/** What every family has. The rest is what other binders leave to it, and is documented where it is defined. */
interface Family {
  readonly FUNCTIONS: readonly ScalarFunction[];
}

type Inputs = readonly Expression[];
type Transform = (input: Expression) => Expression;

interface JsonFamily extends Family {
  castJson(input: Expression, type: DataType, orNull: boolean): Expression;
  comparedWith(what: string, json: Expression, other: Expression): Expression;
  jsonAt(input: Expression, path: Expression): Expression;
  jsonMember(input: Expression, name: string): Expression;
}

interface NestedFamily extends Family {
  accumulatorType(what: string, soFar: Column, body: Expression): DataType;
  castNested(input: Expression, type: NestedType, orNull: boolean): Expression | undefined;
  checkedMapOf(what: string, keys: Expression, values: Expression): Expression;
  concatenated(what: string, lists: Inputs): Expression;
  concatenatedStrictly(what: string, lists: Inputs): Expression;
  contains(what: string, inputs: Inputs): Expression;
  each(lists: Inputs, body: Transform): Expression;
  entriesOf(what: string, map: Expression): Expression;
  joined(what: string, list: Expression, separator: Expression): Expression;
  quantified(test: "any" | "all", list: Expression, holds: Transform): Expression;
  repeated(list: Expression, count: Expression): Expression;
  unifyLists(what: string, lists: Inputs): Expression[];
  valueFor(what: string, inputs: Inputs): Expression;
}

interface NumbersFamily extends Family {
  randomFraction(seed?: bigint, rowNumbers?: Inputs): Expression;
  roundByRow(rounding: "round", what: string, inputs: Inputs): Expression;
}

interface TextFamily extends Family {
  slice(what: string, text: Expression, first: Expression, last: Expression): Expression;
}

interface TimeFamily extends Family {
  // Parts and units.
  byParts(what: string, parts: Expression, bind: (part: string) => Expression): Expression;
  byUnit(what: string, unit: Expression, bind: (unit: string) => Expression): Expression;
  derivedPart(what: string, point: Expression, unit: CalendarUnit): Expression;

  // Intervals.
  asInterval(what: string, input: Expression): Expression;
  calculate(sign: "+" | "-" | "*" | "/", inputs: Inputs): Expression | undefined;
  castInterval(input: Expression, type: DataType): Expression | undefined;
  countsIn(span: Expression): Expression[];
  inWholeMicroseconds(parts: IntervalParts): IntervalParts;
  nanosIn(interval: Expression): Expression;
  packInterval(counts: Inputs): Expression;
  partOfInterval(what: string, span: Expression, unit: CalendarUnit): Expression;
  stepsOf(what: string, count: Expression, size: bigint, part: IntervalPart): Expression;
  sumOver(span: Expression, sumOf: Transform, count: Expression): Expression;
  truncateInterval(interval: Expression, unit: CalendarUnit): Expression;

  // Zones.
  addInZone(instant: Expression, count: Expression, unit: CalendarUnit): Expression;
  atTimeZone(what: string, input: Expression, zone: Expression): Expression;
  byWallClock(instant: Expression, move: Transform, keepsOffset: boolean): Expression;
  castInZone(instant: Expression, type: DataType): Expression;
  countedInZone(sides: Inputs, unit: CalendarUnit): Expression[];
  instantSpelt(time: string, zone: string, type: DataType): Expression | undefined;
  wallClockOf(instant: Expression): Expression;
}

/** What the index.ts of each exports. */
export interface Families {
  readonly json: JsonFamily;
  readonly nested: NestedFamily;
  readonly numbers: NumbersFamily;
  readonly patterns: Family;
  readonly text: TextFamily;
  readonly time: TimeFamily;
}

export type FamilyName = keyof Families;

export const loadedFamilies: { -readonly [Name in FamilyName]?: Families[Name] } = {};

/** Binding cannot wait, so it throws this. The query is planned again once the family is there. */
export class FamilyWanted {
  readonly family: FamilyName;

  constructor(family: FamilyName) {
    this.family = family;
  }
}

/** For a binder that leaves some types to a family. */
export function family<Name extends FamilyName>(name: Name): Families[Name] {
  const loaded: Families[Name] | undefined = loadedFamilies[name];
  if (loaded) return loaded;
  throw new FamilyWanted(name);
}

/** Stand-ins for a family's entries, without their doc lines. */
export function functionsOf(name: FamilyName): ScalarFunction[] {
  return (LAZY_FUNCTIONS[name] ?? []).map(([least, most, isOperator, ...names], place) => ({
    names,
    syntax: isOperator ? names[0] : undefined,
    arity: [least, most ?? Infinity],
    doc: "",
    bind: (...call) => family(name).FUNCTIONS[place].bind(...call),
  }));
}
