import { typeName } from "../../columns/type-names.ts";
import { aggregateWithId } from "../../functions/aggregates.ts";
import type { AggregateSpeller } from "../../functions/spark-spelling.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import type { AggregateCall } from "../logical/relation.ts";
import type { Expressions } from "./expressions.ts";
import { cannotMatch } from "./refusal.ts";
import { cast } from "./types.ts";

/** @param over the window that it is computed in, if any */
export function aggregateInSpark(expressions: Expressions, call: AggregateCall, over = ""): string {
  const { function: name, argument, parameter, filter, result } = call;
  const { spark } = aggregateWithId(name);
  const distinct = call.distinct || name === "countDistinct" ? "DISTINCT " : "";
  const where = filter ? ` FILTER (WHERE ${expressions.nameOf(filter)})` : "";
  const speller: AggregateSpeller = {
    ...expressions.speller,
    argument: argument ? expressions.nameOf(argument) : "1",
    argumentType: argument?.type ?? INT64,
    parameter,
    call: (own, ...inputs) => `${own}(${distinct}${inputs.join(", ")})${where}${over}`,
  };
  const spelt = typeof spark === "string" ? speller.call(spark, speller.argument) : spark?.(speller);
  if (spelt === undefined)
    throw cannotMatch(`the aggregate ${name}${argument ? ` of ${typeName(argument.type)}` : ""}`);
  return cast(spelt, result.type);
}
