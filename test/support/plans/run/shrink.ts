import { InvalidPlan, shapeOf } from "../shape.ts";

const MOST_TRIES = 1500;

/** Each list that has one item fewer, and then each that has one item simpler. */
function* simplerLists(items, simpler) {
  for (const at of items.keys()) yield items.toSpliced(at, 1);
  yield* withOneSimpler(items, simpler);
}

function* withOneSimpler(items, simpler) {
  for (const [at, item] of items.entries()) for (const other of simpler(item)) yield items.with(at, other);
}

function* partsOf({ args }) {
  for (const arg of args) if (arg.op !== "lit") yield* [...partsOf(arg), arg];
}

/** Inside an expression a part must keep its type, but the whole may have any. */
function* simplerExpressions(expression, isWhole = false) {
  for (const part of partsOf(expression)) if (isWhole || part.type === expression.type) yield part;
  yield* withSimplerArgs(expression);
}

function* withSimplerArgs(expression) {
  for (const args of withOneSimpler(expression.args, simplerExpressions)) yield { ...expression, args };
}

function* simplerItems(item) {
  if (item.op) yield* simplerExpressions(item, true);
  if (item.expression)
    for (const expression of simplerExpressions(item.expression, true)) yield { ...item, expression };
}

function* candidatesFor(plan) {
  if (plan.verb === "read") return;
  yield* plan.inputs;
  for (const inputs of withOneSimpler(plan.inputs, candidatesFor)) yield { ...plan, inputs };
  for (const detail of ["columns", "keys", "aggregates"].filter((name) => plan[name])) {
    const simpler = detail === "aggregates" ? withSimplerArgs : simplerItems;
    for (const items of simplerLists(plan[detail], simpler)) yield { ...plan, [detail]: items };
  }
  for (const at of plan.windows?.keys() ?? []) yield { ...plan, windows: plan.windows.toSpliced(at, 1) };
  if (plan.where) {
    yield { ...plan, where: undefined };
    for (const where of simplerExpressions(plan.where)) yield { ...plan, where };
  }
  if (!plan.condition) return;
  for (const condition of simplerExpressions(plan.condition)) yield { ...plan, condition };
  // A wrong value says more as a column than as a missing row.
  yield { verb: "select", inputs: plan.inputs, columns: [{ name: "condition", expression: plan.condition }] };
}

function isValid(plan) {
  try {
    return Boolean(shapeOf(plan));
  } catch (error) {
    if (error instanceof InvalidPlan) return false;
    throw error;
  }
}

export function* simplerPlans(plan) {
  for (const candidate of candidatesFor(plan)) if (isValid(candidate)) yield candidate;
}

/** The simplest plan found of which `stillFails` holds, going by way of the `simpler` ones of each. */
export async function shrink(plan, simpler, stillFails) {
  let [smallest, tries] = [plan, 0];
  for (let isSmaller = true; isSmaller; ) {
    isSmaller = false;
    for (const candidate of simpler(smallest)) {
      if (++tries > MOST_TRIES) return smallest;
      isSmaller = await stillFails(candidate);
      if (!isSmaller) continue;
      smallest = candidate;
      break;
    }
  }
  return smallest;
}
