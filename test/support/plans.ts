import { expect, vi } from "vitest";
import * as optimizer from "../../src/optimizer/optimize.ts";
import { hoistFunctions } from "../../src/plan/rules/hoist-functions.ts";

/** The lines of `explain()`, with the caller's data shortened to its columns. */
export async function planOf(query) {
  return (await query.explain()).replaceAll("the data given to engine.from; columns ", "").split("\n");
}

/** Just the operators, as in "Select Sort Scan". */
export async function shapeOf(query) {
  return (await planOf(query)).map((line) => /\w+/.exec(line)[0]).join(" ");
}

export const inAnyOrder = (rows) => rows.map((row) => JSON.stringify(row)).sort();

/** Runs the query with the optimizer and without, and gives the rows that they agree on. */
export async function checkedRows(query, arrange = (rows) => rows) {
  const rows = await query.toArray();
  const spy = vi.spyOn(optimizer, "optimize").mockImplementation(hoistFunctions);
  try {
    expect(arrange(rows)).toEqual(arrange(await query.toArray()));
    expect(spy).toHaveBeenCalled();
  } finally {
    spy.mockRestore();
  }
  return rows;
}
