import { impliedFor } from "../../../functions/branching.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  inputsOf,
  mayFail,
  memoized,
  operationOf,
  readsOnly,
  referenceTo,
  sizeOf,
  substituter,
  withInputs,
  withoutRepeats,
} from "../../../functions/expression.ts";
import { foldConstants } from "../../../functions/fold.ts";
import { isStrict } from "../../../functions/operation.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { BOOL } from "../../../functions/types/exact-types.ts";
import { widen } from "../../../functions/types/widen.ts";
import { total } from "../../../memory/sizes.ts";
import {
  compute,
  filter,
  type Join,
  limit,
  onlyTestsRight,
  type Relation,
  type Side,
} from "../../logical/relation.ts";
import type { StandIn } from "../../logical/set-operations.ts";
import { columnsMadeBy, columnsOf, descend, each, type Recursion, withChildren } from "../../logical/walk.ts";
import { comparisonAcross, divide, isComparison, simplify, treatsEqualKeysAlike } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

/** Moves each condition as far towards the scans as it can go. One that may fail never moves to where it sees more rows. */
export const pushFilters = forEachTree((root) => push(root, []));

/** No larger condition is built, so that a long chain of verbs does not compute each column again and again. */
const MOST_PARTS = 128;
/** More than these stop at a computation, which keeps a long chain of verbs and filters from taking quadratic time. */
const MOST_CONDITIONS = 256;

type Unary = Exclude<Extract<Relation, { input: Relation }>, { kind: "filter" }>;

function staysSmall(condition: Expression, computed: ReadonlyMap<Column, Expression>): boolean {
  const added = total(
    columnsIn(condition),
    (column) => sizeOf(computed.get(column) ?? referenceTo(column)) - 1,
  );
  return added === 0 || sizeOf(condition) + added <= MOST_PARTS;
}

/** Tells the conditions that give the same result below the relation as above it. */
function passing(relation: Unary, conditions: readonly Expression[]): (condition: Expression) => boolean {
  const readsInput = (condition: Expression): boolean => {
    const made = columnsMadeBy(relation);
    return !columnsIn(condition).some((column) => made.includes(column));
  };
  switch (relation.kind) {
    case "compute":
      if (conditions.length > MOST_CONDITIONS) return () => false;
      // A condition on a stand-in would fold to a constant, and rule out the scan that could show it to be wrong.
      if (conditions.every((condition) => staysSmall(condition, relation.computed)))
        return (condition) => !columnsIn(condition).some((column: StandIn) => column.isStandIn);
      // They stop together, or a long chain of verbs would be left with a filter at each step.
      return readsInput;
    case "call":
    case "unpivot":
      return readsInput;
    case "repeat":
      return (condition) => readsInput(condition) && !mayFail(condition);
    case "sort":
      return () => relation.count === Infinity;
    case "grouping sets":
    case "limit":
    case "lookup":
      return () => false;
    case "number":
      return (condition) => relation.ordinal.onlyOrders === true && readsInput(condition);
    case "window": {
      const has = (column: Column): boolean =>
        relation.calls.every(({ partition }) => partition.includes(column));
      return (condition) => readsOnly(condition, { has }) && treatsEqualKeysAlike(condition);
    }
    default: {
      // Without keys an aggregate has a row even for no input, and a head of 0 shows a condition no key at all.
      if (relation.kind === "head" ? relation.count === 0 : relation.keys.length === 0) return () => false;
      const keys = new Set(relation.keys);
      return (condition) => readsOnly(condition, keys) && treatsEqualKeysAlike(condition);
    }
  }
}

/**
 * Gives the rows of the relation that meet the conditions.
 *
 * @param eager those that a join above had as its own, which may be tried on any rows of the joins below it
 */
function* push(
  relation: Relation,
  conditions: readonly Expression[],
  eager: ReadonlySet<Expression> = new Set(),
): Recursion<Relation> {
  if (conditions.some(({ kind }) => kind === "constant")) return limit(relation, 0);
  switch (relation.kind) {
    case "scan":
    case "values":
    case "reference":
      return filter(relation, conditions);
    case "filter": {
      const filters: (readonly Expression[])[] = [conditions];
      let input: Relation = relation;
      for (; input.kind === "filter"; input = input.input) filters.push(input.conditions);
      return yield* descend(push(input, simplify(filters.reverse().flat())));
    }
    case "union": {
      const inputs = yield* each(relation.branches, (branch) => {
        const own = new Map(
          relation.columns.map((column, place) => [column, referenceTo(branch.columns[place])]),
        );
        return push(branch.relation, conditions.map(substituter(own)));
      });
      return withChildren(relation, inputs);
    }
    case "join": {
      const { join, below, above, settled, ownBelow } = placeInJoin(relation, conditions, eager);
      const left = yield* descend(push(join.left, below.left, ownBelow));
      const right = yield* descend(push(join.right, below.right, ownBelow));
      return filter(compute({ ...join, left, right }, settled), above);
    }
    default: {
      const passes = passing(relation, conditions);
      const { moved, kept } = divide(conditions, passes);
      const passed = { has: (column: Column) => passes(referenceTo(column)) };
      const below =
        relation.kind === "compute"
          ? simplify(moved.map(substituter(relation.computed)))
          : [...moved, ...kept.flatMap((condition) => impliedFor(passed, condition))];
      return filter({ ...relation, input: yield* descend(push(relation.input, below)) }, kept);
    }
  }
}

// Taking conditions through a join, which becomes a simpler kind where they allow.

type SidesByKind = Record<Join["how"], readonly Side[]>;
type Columns = Pick<ReadonlySet<Column>, "has">;

/** The sides that are never filled with nulls, so that a filter on the result may be put on them. */
const NEVER_PADDED: SidesByKind = {
  inner: ["left", "right"],
  left: ["left"],
  right: ["right"],
  full: [],
  semi: ["left"],
  anti: ["left"],
  mark: ["left"],
};

/** The sides whose rows count for nothing unless they match, so that what a match needs may be put on them. */
const ONLY_MATCHES: SidesByKind = {
  inner: ["left", "right"],
  left: ["right"],
  right: ["left"],
  full: [],
  semi: ["left", "right"],
  anti: ["right"],
  mark: ["right"],
};

/** Looking no further keeps a long chain of joins from taking quadratic time. */
const MOST_DEPTH = 16;

interface Placement {
  readonly join: Join;
  readonly below: Record<Side, Expression[]>;
  /** Those of `below` that were a join's own conditions. */
  readonly ownBelow: ReadonlySet<Expression>;
  readonly above: readonly Expression[];
  /** The mark of a join that has become a semi or an anti join. */
  readonly settled: ReadonlyMap<Column, Expression>;
}

/** Whether the condition cannot be true of a row in which these columns are null. */
function rejectsNulls(condition: Expression, columns: Columns): boolean {
  const isNull = memoized<boolean>((part, inner) =>
    part.kind === "column"
      ? columns.has(part.column)
      : part.kind === "call" && isStrict(part) && part.inputs.some(inner),
  );
  return memoized<boolean>((part, inner) => {
    const inputs = inputsOf(part);
    if (operationOf(part) === "and") return inputs.some(inner);
    if (operationOf(part) === "or") return inputs.every(inner);
    if (operationOf(part) === "not" && operationOf(inputs[0]) === "isNull")
      return isNull(inputsOf(inputs[0])[0]);
    return isNull(operationOf(part) === "isNotNull" ? inputs[0] : part);
  })(condition);
}

/** The kind that an outer join can be, given that the conditions above it drop the rows that it fills with nulls. */
function narrowed(
  { how }: Join,
  conditions: readonly Expression[],
  columns: Record<Side, Columns>,
): Join["how"] {
  if (how !== "left" && how !== "right" && how !== "full") return how;
  const allowsNulls = (side: Side): boolean =>
    !conditions.some((condition) => rejectsNulls(condition, columns[side]));
  const keepsLeft = how !== "right" && allowsNulls("right");
  const keepsRight = how !== "left" && allowsNulls("left");
  if (keepsLeft) return keepsRight ? "full" : "left";
  return keepsRight ? "right" : "inner";
}

/** What the condition says that the mark is, if that is all that it says. */
function markIn(condition: Expression, mark: Column | undefined): boolean | undefined {
  const isNegated = operationOf(condition) === "not";
  const subject = isNegated ? inputsOf(condition)[0] : condition;
  return subject.kind === "column" && subject.column === mark ? !isNegated : undefined;
}

/** Conditions that every row of the relation has met. Some may be on columns that it no longer has. */
function knownOf(relation: Relation, depth = 0): readonly Expression[] {
  if (depth === MOST_DEPTH) return [];
  if (relation.kind === "join")
    return NEVER_PADDED[relation.how].flatMap((side) => knownOf(relation[side], depth + 1));
  if (!("input" in relation)) return [];
  return knownOf(relation.input, depth + 1).concat(relation.kind === "filter" ? relation.conditions : []);
}

/** The integer column that a key is a wider form of, if it holds each of that column's values exactly. */
function narrowFormOf(key: Expression): Column | undefined {
  const [input] = ["widen", "toFloat"].includes(operationOf(key) ?? "") ? inputsOf(key) : [];
  if (input?.kind !== "column" || input.type.kind !== "int") return undefined;
  return key.type.kind === "int" || (key.type.kind === "float" && input.type.bits < 64)
    ? input.column
    : undefined;
}

/** What one side's keys must meet if they are to match, since the other side's have met it. */
function acrossKeys(
  keys: readonly { from: Expression; to: Expression }[],
  known: readonly Expression[],
): Expression[] {
  const across = new Map(
    keys.flatMap(({ from, to }) => (from.kind === "column" ? [[from.column, to] as const] : [])),
  );
  const widened = new Map(keys.map(({ from, to }) => [narrowFormOf(from), to]));
  return known.flatMap((condition) => {
    // A null key matches nothing anyway.
    if (mayFail(condition) || !treatsEqualKeysAlike(condition) || operationOf(condition) === "isNotNull")
      return [];
    if (columnsIn(condition).length > 0 && readsOnly(condition, across))
      return substituter(across)(condition);
    const [operand, constant] = isComparison(operationOf(condition)) ? inputsOf(condition) : [];
    const key = operand?.kind === "column" && constant.kind === "constant" && widened.get(operand.column);
    return key ? withInputs(condition, [key, foldConstants(widen(constant, key.type))]) : [];
  });
}

function inferAcrossKeys(join: Join, columns: Record<Side, Columns>, below: Placement["below"]): void {
  const keys = join.conditions.flatMap((condition) => {
    const found = mayFail(condition)
      ? undefined
      : comparisonAcross(condition, (column) => columns.left.has(column));
    return found?.operator === "eq" && !found.nullable && found.left.type.kind === found.right.type.kind
      ? found
      : [];
  });
  if (keys.length === 0) return;
  const known = {
    left: [...below.left, ...knownOf(join.left)],
    right: [...below.right, ...knownOf(join.right)],
  };
  for (const to of ONLY_MATCHES[join.how]) {
    const from = to === "left" ? "right" : "left";
    const inferred = acrossKeys(
      keys.map((key) => ({ from: key[from], to: key[to] })),
      known[from],
    );
    const own = withoutRepeats(known[to]);
    below[to].push(...withoutRepeats([...own, ...inferred]).slice(own.length));
  }
}

/** Finds the place for a join's own conditions, and for those of a filter above it. */
function placeInJoin(
  given: Join,
  conditions: readonly Expression[],
  eager: ReadonlySet<Expression>,
): Placement {
  const right = columnsOf(given.right);
  const columns = { right, left: { has: (column: Column) => column !== given.mark && !right.has(column) } };
  const test = conditions.find((condition) => markIn(condition, given.mark) !== undefined);
  const isMatched = test && markIn(test, given.mark);
  const settled = new Map(test && given.mark ? [[given.mark, constantOf(BOOL, isMatched === true)]] : []);
  const how = test ? (isMatched ? "semi" : "anti") : narrowed(given, conditions, columns);

  const below: Placement["below"] = { left: [], right: [] };
  const moveInto = (
    sides: readonly Side[],
    all: readonly Expression[],
    isEager: (part: Expression) => boolean,
  ): readonly Expression[] =>
    sides.reduce((rest, side) => {
      // A side has rows that the join drops, and a filter that may fail must not see those.
      const moves = (part: Expression): boolean =>
        readsOnly(part, columns[side]) && (!mayFail(part) || isEager(part));
      const kept = rest.filter((part) => !moves(part));
      below[side].push(...rest.filter(moves), ...kept.flatMap((part) => impliedFor(columns[side], part)));
      return kept;
    }, all);
  const isEager = (part: Expression): boolean => eager.has(part) && !onlyTestsRight(given) && !given.isTable;
  const simplified = simplify(given.conditions);
  let own = moveInto(ONLY_MATCHES[how], simplified, () => true);
  let above = moveInto(
    NEVER_PADDED[how].filter((side) => side === "left" || !given.asOf),
    conditions.filter((condition) => condition !== test),
    isEager,
  );
  if (how === "inner" && !given.asOf) {
    // A pair that fails these is then never built, and an equality among them can become a key.
    const { moved, kept } = divide(above, (part) => !mayFail(part));
    own = withoutRepeats([...moved, ...own, ...kept.filter(isEager)]);
    above = kept.filter((part) => !isEager(part));
  }
  const join = { ...given, how, conditions: own, mark: test ? undefined : given.mark };
  inferAcrossKeys(join, columns, below);
  return {
    join,
    below,
    above,
    settled,
    ownBelow: new Set([...simplified, ...conditions.filter(isEager)].filter(mayFail)),
  };
}
