import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { columnsIn, newColumn, referenceTo } from "../../functions/expression.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import type { AddedColumns } from "../logical/added-columns.ts";
import type { PlanContext } from "../logical/context.ts";
import { treatsPeersAlike } from "../logical/frames.ts";
import type { Ordinal, Relation, WindowCall } from "../logical/relation.ts";
import { ascending, sort } from "../logical/relation.ts";

/** The rows with a column that has their order. That of an earlier verb's windows serves again. */
function numbered(input: Relation): { input: Relation; ordinal: Ordinal } {
  let below = input;
  while (below.kind === "compute" || below.kind === "filter") below = below.input;
  const earlier: Ordinal | undefined = below.kind === "sort" ? below.order[0].column : undefined;
  if (earlier?.onlyOrders) return { input, ordinal: earlier };
  const ordinal = { ...newColumn("input order", INT64), onlyOrders: true };
  return { input: { kind: "number", input, ordinal }, ordinal };
}

/** The windows in the expressions of one verb. */
export class VerbWindows {
  readonly added: AddedColumns;
  readonly #calls = new Map<Column, WindowCall>();

  constructor(context: PlanContext) {
    this.added = context.addedColumns();
  }

  /** Gives its result. */
  add(window: WindowCall, inputs: readonly Expression[]): Expression {
    if (inputs.flatMap(columnsIn).some((column) => this.#calls.has(column)))
      throw new SpillwayError(
        "INVALID_QUERY",
        "A window cannot be inside another. Compute it with withColumns() first.",
      );
    this.#calls.set(window.call.result, window);
    return referenceTo(window.call.result);
  }

  /** The rows with every result, in the order that they had. The optimizer drops the sorts that this does not need. */
  addTo(rows: Relation): Relation {
    if (this.#calls.size === 0) return rows;
    const { input, ordinal } = numbered(rows);
    const calls = [...this.#calls.values()].map((call) =>
      treatsPeersAlike(call) ? call : { ...call, tieBreaker: ordinal },
    );
    return sort({ kind: "window", input: this.added.addTo(input), calls }, [ascending(ordinal)]);
  }
}
