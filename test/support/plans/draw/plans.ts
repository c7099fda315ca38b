import { InvalidPlan, shapeOf } from "../shape.ts";
import { isSortable, SORTABLE } from "../types.ts";
import { drawAggregate } from "./aggregates.ts";
import { drawComparison, drawJoin, drawUnion } from "./combinations.ts";
import { drawExplode, drawPivot, drawUnpivot } from "./pivots.ts";
import { columnOf, Scope } from "./scope.ts";
import { named, step, without } from "./steps.ts";
import { drawWindows } from "./windows.ts";

const STEP_WEIGHTS = {
  filter: 5,
  select: 2,
  withColumns: 4,
  rename: 1,
  drop: 1,
  limit: 2,
  sort: 4,
  distinct: 1,
  head: 2,
  window: 4,
  aggregate: 5,
  pivot: 1,
  unpivot: 1,
  explode: 1,
  join: 6,
  unionAll: 2,
  except: 1,
  intersect: 1,
};

const scopeOf = (draws, input, depths) => new Scope(draws, shapeOf(input).columns, draws.pick(depths));
const firmColumns = (input) => shapeOf(input).columns.filter((column) => !column.loose);

function drawComputed(draws, input, drawName) {
  return draws.several(1, 3, () => named(drawName(), scopeOf(draws, input, [1, 1, 2, 3]).ofAny(SORTABLE)));
}

/** Mostly plain columns, and now and then an expression. */
function drawKeys(draws, input, min, accepts = () => true) {
  const columns = firmColumns(input).filter(({ type }) => accepts(type));
  return draws
    .some(columns, min, draws.pick([1, 2, 3]))
    .map((column) => (draws.chance(80) ? columnOf(column) : scopeOf(draws, input, [1, 2]).ofAny(SORTABLE)));
}

/** Where the input's order is free, further keys leave ties only between equal rows. */
function drawSort(draws, input) {
  const { ordered, unique, columns } = shapeOf(input);
  const lastKeys = ordered ? [] : columns.filter(({ name }) => unique?.includes(name) ?? true);
  const keys = [...drawKeys(draws, input, 1, isSortable), ...lastKeys.map(columnOf)];
  const directed = keys.map((expression) => ({
    expression,
    descending: draws.chance(40),
    nulls: draws.pick([undefined, undefined, "first", "last"]),
  }));
  return step("sort", [input], { keys: directed });
}

function sorted(draws, input) {
  const { ordered, unique } = shapeOf(input);
  const staysAsItIs = ordered || unique;
  return drawSort(
    draws,
    staysAsItIs ? input : without(input, ({ loose, type }) => loose || !isSortable(type)),
  );
}

const inOrder = (draws, input, percentSorted) =>
  shapeOf(input).ordered && !draws.chance(percentSorted) ? input : sorted(draws, input);

const STEPS = {
  filter: (draws, input) =>
    step("filter", [input], { condition: scopeOf(draws, input, [1, 1, 2, 2, 3]).of("bool") }),
  select(draws, input) {
    const kept = draws.some(firmColumns(input), 1, 4).map((column) => named(column.name, columnOf(column)));
    return step("select", [input], {
      columns: [...kept, ...(draws.chance(60) ? drawComputed(draws, input, () => draws.name()) : [])],
    });
  },
  withColumns(draws, input) {
    const drawName = () => (draws.chance(20) ? draws.pick(shapeOf(input).columns).name : draws.name());
    const columns = new Map(drawComputed(draws, input, drawName).map((column) => [column.name, column]));
    return step("withColumns", [input], { columns: [...columns.values()] });
  },
  rename(draws, input) {
    const names = draws.some(shapeOf(input).columns, 1, 2).map(({ name }) => name);
    const swaps = names.length === 2 && draws.chance(50);
    return step("rename", [input], {
      names: Object.fromEntries(names.map((name, at) => [name, swaps ? names[1 - at] : draws.name()])),
    });
  },
  drop: (draws, input) =>
    step("drop", [input], { names: draws.some(shapeOf(input).columns, 1, 2).map(({ name }) => name) }),
  limit: (draws, input) =>
    step("limit", [inOrder(draws, input, 60)], {
      count: draws.pick([0, 1, 10, 10, 300, 300, 2049, 5000, 5000, 1e6]),
      offset: draws.pick([0, 0, 0, 0, 1, 50, 2100]),
    }),
  sort: sorted,
  distinct: (_draws, input) => step("distinct", [without(input, ({ loose }) => loose)]),
  head(draws, input) {
    const ordered = inOrder(draws, input, 70);
    return step("head", [ordered], {
      keys: drawKeys(draws, ordered, 1),
      count: draws.pick([1, 1, 2, 3, 100]),
    });
  },
  aggregate(draws, drawnInput) {
    const input = draws.chance(15) ? sorted(draws, drawnInput) : drawnInput;
    const keys = draws.chance(12)
      ? []
      : drawKeys(draws, input, 1).map((key) => named(key.name ?? draws.name(), key));
    const aggregates = draws.several(1, 5, () =>
      drawAggregate(scopeOf(draws, input, [0, 0, 1]), shapeOf(input).ordered),
    );
    return step("aggregate", [input], { keys, aggregates });
  },
  pivot: drawPivot,
  unpivot: drawUnpivot,
  explode: drawExplode,
  window(draws, drawnInput) {
    const input = draws.chance(60) ? inOrder(draws, drawnInput, 20) : drawnInput;
    return drawWindows(draws, input, (min) => drawKeys(draws, input, min, isSortable));
  },
  join: drawJoin,
  unionAll: drawUnion,
  except: drawComparison("except"),
  intersect: drawComparison("intersect"),
};

function drawRead(draws, tables) {
  const { name, columns } = draws.pick(
    tables.flatMap((table) => Array(Math.ceil(Math.log2(table.rows + 2))).fill(table)),
  );
  return step("read", [], { table: name, columns: columns.map(({ name, type }) => ({ name, type })) });
}

/** A read and up to `mostSteps` draws of what follows it, each of which may take a few verbs. */
export function drawPlan(draws, tables, mostSteps = 5) {
  const drawBranch = ({ isTiny = false } = {}) =>
    drawPlan(
      draws,
      tables.filter(({ isLarge }) => !(isTiny && isLarge)),
      Math.floor(mostSteps / 2),
    );
  let plan = drawRead(draws, tables);
  for (let left = draws.integer(mostSteps > 2 ? 1 : 0, mostSteps); left > 0; left--) {
    try {
      const longer = STEPS[draws.weighted(STEP_WEIGHTS)](draws, plan, drawBranch);
      shapeOf(longer);
      plan = longer;
    } catch (error) {
      if (!(error instanceof InvalidPlan)) throw error;
    }
  }
  return plan;
}
