import { shapeOf } from "../shape.ts";
import { familyOf, isSortable } from "../types.ts";
import { columnOf } from "./scope.ts";
import { step } from "./steps.ts";

const ROW_ENDS = [-Infinity, -Infinity, -700, -3, -1, 0, 0, 0, 1, 2, 600, Infinity];
const NEAR_ENDS = [-2, -1, 0, 0, 1, 3];
const VALUE_ENDS = [-Infinity, -1000, -2, -0.5, 0, 0, 1, 2.5, 40, Infinity];
const DAY_ENDS = [-Infinity, -400, -1, 0, 0, 2, 30, Infinity];
/** Sums of these are exact, even as floats. */
const isSmall = ({ type }) => /^u?int(8|16|32)$/.test(type);
const isText = ({ type }) => type === "string";

/** `takes` picks its argument. Those that `seesOrder` need rows in a fixed order, and lists a short frame. */
const FUNCTIONS = [
  { op: "rowNumber", type: "int64", seesOrder: true },
  { op: "ntile", type: "int64", seesOrder: true, options: [1, 3, 100] },
  ...["rank", "denseRank"].map((op) => ({ op, type: "int64" })),
  ...["percentRank", "cumeDist"].map((op) => ({ op, type: "float64" })),
  ...["lag", "lead"].map((op) => ({ op, takes: Boolean, seesOrder: true, options: [0, 1, 1, 2, -1, 2500] })),
  ...["firstValue", "lastValue"].map((op) => ({ op, takes: Boolean, seesOrder: true, isFramed: true })),
  { op: "nthValue", takes: Boolean, seesOrder: true, isFramed: true, options: [1, 2, 50] },
  ...[
    { op: "count", type: "int64" },
    ...["count", "countDistinct"].map((op) => ({ op, type: "int64", takes: Boolean })),
    { op: "sum", type: "int64", takes: isSmall },
    ...["avg", "median"].map((op) => ({ op, type: "float64", takes: isSmall })),
    ...["min", "max"].map((op) => ({ op, takes: Boolean })),
    { op: "stringAgg", type: "string", takes: isText, seesOrder: true, isShort: true, options: [","] },
  ].map((aggregate) => ({ ...aggregate, isFramed: true })),
];

function drawEnds(draws, ends) {
  const [from, to] = [draws.pick(ends.slice(0, -1)), draws.pick(ends.slice(1))];
  if (from === -Infinity && to === -Infinity) return [from, 0];
  return from <= to ? [from, to] : [to, from];
}

function drawFrame(draws, { isShort }, order, isOrdered) {
  if (isShort || (isOrdered && draws.chance(45)))
    return { rows: drawEnds(draws, isShort ? NEAR_ENDS : ROW_ENDS) };
  if (draws.chance(30)) return {};
  const family = order.length === 1 && familyOf(order[0].expression.type);
  if (family === "int" || family === "decimal") return { range: drawEnds(draws, VALUE_ENDS) };
  if (family !== "date" && family !== "timestamp") return { range: [0, draws.pick([0, Infinity])] };
  return { range: drawEnds(draws, DAY_ENDS).map((end) => (Number.isFinite(end) ? `${end} days` : end)) };
}

/** New columns, or with `most` the rows whose first result is no greater. */
export function drawWindows(draws, input, drawKeys) {
  const { columns, ordered } = shapeOf(input);
  const values = columns.filter(({ loose, type }) => !loose && isSortable(type));
  const functions = FUNCTIONS.filter(
    ({ takes, seesOrder }) => (ordered || !seesOrder) && (!takes || values.some(takes)),
  );
  const drawOver = () => ({
    partition: drawKeys(0),
    order: drawKeys(draws.pick([0, 1, 1])).map((expression) => ({
      expression,
      descending: draws.chance(40),
      nulls: draws.pick([undefined, "first"]),
    })),
  });
  const usual = drawOver();
  const drawCall = (way) => {
    const args = way.takes ? [columnOf(draws.pick(values.filter(way.takes)))] : [];
    const over = draws.chance(70) ? usual : drawOver();
    const frame = way.isFramed ? drawFrame(draws, way, over.order, ordered) : {};
    const option = way.options && draws.pick(way.options);
    return {
      name: draws.name(),
      op: way.op,
      type: way.type ?? args[0].type,
      args,
      option,
      ...over,
      ...frame,
    };
  };
  if (draws.chance(20))
    return step("window", [input], { windows: [drawCall(functions[0])], most: draws.pick([1, 1, 3]) });
  return step("window", [input], { windows: draws.several(1, 3, () => drawCall(draws.pick(functions))) });
}
