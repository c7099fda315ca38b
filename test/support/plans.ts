import { expect, vi } from "vitest";
import { RULES } from "../../src/optimizer/optimize.ts";
import { guardedCores } from "./engine.ts";
import { OPTIONAL_RULES, rulesWithout } from "./rules.ts";

/** The lines of `explain()` without their estimates, and with the caller's data shortened to its columns. */
export async function planOf(query) {
  const plan = (await query.explain()).replaceAll(/ \(~[\d,]+ rows?\)$/gm, "");
  return plan.replaceAll("the data given to engine.from; columns ", "").split("\n");
}

/** Just the operators, as in "Select Sort Scan". */
export async function shapeOf(query) {
  return (await planOf(query)).map((line) => /\w+/.exec(line)[0]).join(" ");
}

export const inAnyOrder = (rows) => rows.map((row) => JSON.stringify(row)).sort();

/** Does some work on guarded engines with only the rules that `keeps` passes, and those that no plan can do without. */
export async function withRules(keeps, work) {
  const [first, ...others] = rulesWithout(OPTIONAL_RULES.filter((rule) => !keeps(rule)));
  const witness = vi.fn(first);
  for (const core of guardedCores) core.rules = [witness, ...others];
  try {
    const result = await work();
    expect(witness).toHaveBeenCalled();
    return result;
  } finally {
    for (const core of guardedCores) core.rules = RULES;
  }
}

/** Runs the query with the optimizer and without, and gives the rows that they agree on. */
export async function checkedRows(query, arrange = (rows) => rows) {
  const rows = await query.toArray();
  expect(arrange(rows)).toEqual(
    arrange(
      await withRules(
        () => false,
        () => query.toArray(),
      ),
    ),
  );
  return rows;
}
