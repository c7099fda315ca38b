import { InvalidPlan, shapeOf } from "../shape.ts";
import { familyOf, isSortable } from "../types.ts";
import { call } from "./literals.ts";
import { columnOf } from "./scope.ts";
import { named, step } from "./steps.ts";

function plainColumns(input, accepts = isSortable) {
  const columns = shapeOf(input).columns.filter(({ loose, type }) => !loose && accepts(type));
  if (columns.length === 0) throw new InvalidPlan();
  return columns;
}

/** On a column's remainder by 20. Most of those take more than one level to spread. */
export function drawPivot(draws, input) {
  const subject = columnOf(
    draws.pick(plainColumns(input, (type) => familyOf(type) === "int" && type !== "uint64")),
  );
  const keys = draws.some(plainColumns(input), 1, 2).map((column) => named(column.name, columnOf(column)));
  const [op, value] = [draws.pick(["count", "countDistinct", "min", "max"]), draws.pick(plainColumns(input))];
  const cell = call(op, op.startsWith("count") ? "int64" : value.type, [columnOf(value)]);
  const names = Array.from({ length: draws.pick([2, 18]) }, () => draws.name());
  return step("pivot", [input], { keys, subject, cell, names });
}

export function drawUnpivot(draws, input) {
  const family = familyOf(draws.pick(plainColumns(input)).type);
  const entries = draws
    .some(
      plainColumns(input, (type) => familyOf(type) === family),
      1,
      3,
    )
    .map(columnOf);
  return step("unpivot", [input], { entries, name: draws.name(), value: draws.name() });
}

/** Of a list that has some columns of one type, as far as the remainder of an integer by 4 says. */
export function drawExplode(draws, input) {
  const subject = columnOf(
    draws.pick(plainColumns(input, (type) => familyOf(type) === "int" && type !== "uint64")),
  );
  const { type } = draws.pick(plainColumns(input, (own) => familyOf(own) !== "list"));
  const entries = draws
    .some(
      plainColumns(input, (own) => own === type),
      1,
      3,
    )
    .map(columnOf);
  return step("explode", [input], { entries, subject, name: draws.name() });
}
