import type { Column } from "../../../functions/expression.ts";
import { type Expression, newColumn, referenceTo } from "../../../functions/expression.ts";
import { checkArity } from "../../../functions/registry.ts";
import { failure } from "../../../functions/scalar/logic.ts";
import { seriesOf } from "../../../functions/series.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { compute, filter, ONE_ROW, type Relation } from "../../logical/relation.ts";
import type { Table } from "../../logical/table.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
import type { Expressions } from "./expressions.ts";

import { Stage } from "./stage.ts";
import type { Binding } from "./statement.ts";
import { atPlace } from "./statement.ts";

// `range` and `generate_series` repeat one row as often as they have values, and compute each from its number.

/** Where the count is known, the rows can be made on all threads. */
function countedUpTo(binding: Binding, count: Expression, ordinal: Column): Relation {
  if (count.kind === "constant") {
    const rows = Math.max(Number(count.value), 0);
    return { kind: "number", input: { kind: "values", rows, columns: new Map() }, ordinal };
  }
  const stage = new Stage(binding, ONE_ROW);
  const column = stage.columnFor(count, "count");
  return { kind: "repeat", input: stage.finish(), count: column, ordinal };
}

export async function bindRange(
  expressions: Expressions,
  syntax: Syntax & CallSyntax,
): Promise<Table & { readonly ordinal: Column }> {
  const { binding } = expressions.scope;
  const { at, name, inputs } = syntax;
  atPlace(binding, at, () =>
    checkArity({ names: [name], arity: [1, 3], doc: "" }, `${name}()`, inputs.length),
  );
  const given = await expressions.all(inputs);
  const { message } = binding.sql.error(at, `The step of ${name}() cannot be 0.`);
  const series = atPlace(binding, at, () =>
    seriesOf(`${name}()`, given, name !== "range", (step) => failure(message, INT64, step)),
  );
  const ordinal = newColumn(name, INT64);
  const repeated = countedUpTo(binding, series.count, ordinal);
  const value = series.valueAt(referenceTo(ordinal));
  const column = newColumn(name, value.type);
  const relation = filter(
    compute(repeated, new Map([[column, value]])),
    series.isWithin ? [series.isWithin(referenceTo(column))] : [],
  );
  return { relation, columns: new Map([[name, { column }]]), openEnded: [], ordinal };
}
