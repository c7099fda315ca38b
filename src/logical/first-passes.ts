import { isDeepStrictEqual } from "node:util";
import type { DataType } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Value } from "../../functions/expression.ts";
import type { LogicalPlan } from "./relation.ts";

/** The rows of a first pass, or why they were not kept. */
export type Finding = readonly (readonly Value[])[] | "too many" | "too long";

/** A type is seldom widened after a pass has read its column, so only an input that keeps changing gets this far. */
const MOST_REPEATS = 16;

/** Thrown when binding cannot go on without the rows of a plan. That is run, and the query is bound again. */
export class FirstPass {
  readonly plan: LogicalPlan;
  readonly names: string[];
  readonly keep: (finding: Finding) => void;

  constructor(plan: LogicalPlan, keep: FirstPass["keep"]) {
    this.plan = plan;
    this.names = [...plan.main.outputs.values()].map(({ name }) => name);
    this.keep = keep;
  }
}

/** Lasts for one run of a query. Each attempt asks for its passes in the same order, so they go by number. */
export class FirstPasses {
  readonly #done: { readonly types: readonly DataType[]; readonly finding: Finding }[] = [];
  #repeats = 0;

  findingOf(number: number, plan: LogicalPlan): Finding {
    const types = [...plan.main.outputs.values()].map(({ type }) => type);
    const done = this.#done.at(number);
    if (done && isDeepStrictEqual(done.types, types)) return done.finding;
    if (done && ++this.#repeats > MOST_REPEATS)
      throw new SpillwayError(
        "INVALID_INPUT",
        "A pivot's column has another type each time that it is read.",
      );
    throw new FirstPass(plan, (finding) => this.#done.splice(number, Infinity, { types, finding }));
  }
}
