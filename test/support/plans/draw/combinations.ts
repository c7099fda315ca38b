import { CAN_FAIL } from "../render/expression-sql.ts";
import { pairedColumns, partsOf, shapeOf } from "../shape.ts";
import { commonType, familyOf, isSortable } from "../types.ts";
import { comparableWith } from "./conditions.ts";
import { columnOf, Scope } from "./scope.ts";
import { named, step, without } from "./steps.ts";

const isLoose = ({ loose }) => loose;

/** Pairs of columns that can be compared, none of which is in two pairs. */
function drawKeyPairs(draws, left, right) {
  const pairs = [];
  const wanted = draws.pick([1, 1, 1, 1, 2, 2, 3]);
  for (const column of draws.some(left, left.length, left.length)) {
    const partners = right.filter(
      (other) =>
        isSortable(other.type) &&
        comparableWith(familyOf(column.type)).includes(familyOf(other.type)) &&
        commonType([column.type, other.type]) &&
        !pairs.some((pair) => pair.right.name === other.name),
    );
    if (partners.length === 0 || pairs.length === wanted) continue;
    const namesake = partners.find(({ name }) => name === column.name);
    pairs.push({
      left: columnOf(column),
      right: columnOf(namesake && draws.chance(70) ? namesake : draws.pick(partners)),
    });
  }
  return pairs;
}

/** It cannot fail, since an engine is free to choose the pairs that it tries. */
function drawWhere(draws, columns) {
  for (;;) {
    const where = new Scope(draws, columns, draws.pick([1, 1, 2])).of("bool");
    if (!partsOf(where).some(({ op }) => op === "map" || CAN_FAIL.includes(op))) return where;
  }
}

export function drawJoin(draws, input, drawBranch) {
  const hasKeys = draws.chance(80);
  const other = hasKeys && draws.chance(15) ? input : drawBranch({ isTiny: !hasKeys });
  const inputs = [input, other].map((side) => without(side, isLoose));
  if (draws.chance(30)) inputs.reverse();
  const shapes = inputs.map(shapeOf);
  const keys = hasKeys ? drawKeyPairs(draws, ...shapes.map(({ columns }) => columns)) : [];
  const isCross = !hasKeys && draws.chance(30);
  const join = step("join", inputs, {
    how: isCross ? "cross" : draws.pick(["inner", "inner", "left", "right", "full", "semi", "anti"]),
    keys,
    on: hasKeys && keys.every(({ left, right }) => left.name === right.name) && draws.chance(80),
    suffix: draws.chance(50) ? "_right" : `_${draws.name()}`,
  });
  const hasWhere = (!hasKeys && !isCross) || draws.chance(25);
  return hasWhere ? { ...join, where: drawWhere(draws, pairedColumns(join, ...shapes)) } : join;
}

/** EXCEPT or INTERSECT, mostly of two parts of one query, since other rows would seldom be equal. */
export const drawComparison = (verb) => (draws, drawnInput, drawBranch) => {
  const input = without(drawnInput, ({ loose, type }) => loose || !isSortable(type) || draws.chance(50));
  const part = () =>
    step("filter", [input], { condition: new Scope(draws, shapeOf(input).columns, 1).of("bool") });
  const inputs = draws.chance(60)
    ? [draws.chance(50) ? input : part(), part()]
    : drawUnion(draws, input, drawBranch).inputs;
  return step(verb, inputs, { all: draws.chance(50) });
};

/** The other side is given the first one's names, in another order and with types of the same families. */
export function drawUnion(draws, drawnInput, drawBranch) {
  const input = without(drawnInput, ({ loose, type }) => loose || !isSortable(type));
  if (draws.chance(15)) return step("unionAll", [input, input]);
  const branch = drawBranch();
  const scope = new Scope(draws, shapeOf(branch).columns, 0);
  const { columns } = shapeOf(input);
  const matching = draws
    .some(columns, columns.length, columns.length)
    .map(({ name, type }) => named(name, scope.of(familyOf(type))));
  return step("unionAll", draws.some([input, step("select", [branch], { columns: matching })], 2, 2));
}
