// USING SAMPLE and TABLESAMPLE. Each row draws a fraction, and those with the least are kept.

import { suggestName } from "../../../errors/nearest-name.ts";
import type { Column } from "../../../functions/expression.ts";
import { newColumn, referenceTo } from "../../../functions/expression.ts";
import { family } from "../../../functions/families.ts";
import { knownValue } from "../../../functions/fold.ts";
import { bindCall } from "../../../functions/registry.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { FLOAT64, INT64 } from "../../../functions/types/exact-types.ts";
import type { OrderKey, WindowCall } from "../../logical/relation.ts";
import { ascending, asTable, compute, filter, limit, type Relation, sort } from "../../logical/relation.ts";
import type { Sample, Syntax } from "../parser/tree.ts";
import { Expressions } from "./expressions.ts";
import { NO_NAMES, Scope } from "./scope.ts";
import type { Environment } from "./statement.ts";

const METHODS = ["bernoulli", "reservoir", "system"];

export async function sampled<Rows extends { readonly relation: Relation }>(
  environment: Environment,
  from: Rows,
  sample: Sample,
): Promise<Rows> {
  return { ...from, relation: await sampleOf(environment, asTable(from.relation), sample), isJoin: false };
}

async function sampleOf(environment: Environment, input: Relation, sample: Sample): Promise<Relation> {
  const { sql } = environment.binding;
  const expressions = new Expressions(new Scope(environment, NO_NAMES));
  async function numberAt(syntax: Syntax, what: string, most: number): Promise<number> {
    const value = knownValue(await expressions.bind(syntax));
    if (typeof value === "number" && value >= 0 && value <= most) return value;
    throw sql.error(syntax.at, `${what} must be a number from 0 to ${most}.`);
  }
  const { at, isPercent } = sample;
  const method = sample.method?.text.toLowerCase();
  if (method !== undefined && !METHODS.includes(method))
    throw sql.error(
      sample.method?.at ?? at,
      `There is no method of sampling "${method}".${suggestName(method, METHODS)}`,
    );
  if (method === "bernoulli" && !isPercent)
    throw sql.error(at, "A Bernoulli sample takes a percentage, and not a number of rows.");
  const size = await numberAt(
    sample.size,
    "The size of this sample",
    isPercent ? 100 : Number.MAX_SAFE_INTEGER,
  );
  const seed = sample.seed && (await numberAt(sample.seed, "A seed", Number.MAX_SAFE_INTEGER));

  const { randomFraction } = family("numbers");
  const ordinal = newColumn("row", INT64);
  const rows: Relation = seed === undefined ? input : { kind: "number", input, ordinal };
  const fraction =
    seed === undefined ? randomFraction() : randomFraction(BigInt(Math.floor(seed)), [referenceTo(ordinal)]);
  const share = constantOf(FLOAT64, size / 100);
  if (isPercent && method !== "reservoir") return filter(rows, [bindCall("lt", [fraction, share])]);

  const key = newColumn("random()", FLOAT64);
  const keyed = compute(rows, new Map([[key, fraction]]));
  if (!isPercent) return limit(sort(keyed, [ascending(key)]), Math.floor(size));
  const [place, count] = [newColumn("place", INT64), newColumn("rows", INT64)];
  const counting = (
    result: Column,
    order: readonly OrderKey[],
    to: "current row" | "following",
  ): WindowCall => ({
    call: { result, function: "count" },
    partition: [],
    order,
    frame: { unit: "rows", from: { kind: "preceding" }, to: { kind: to } },
  });
  const calls = [counting(place, [ascending(key)], "current row"), counting(count, [], "following")];
  const wanted = bindCall("round", [bindCall("mul", [referenceTo(count), share])]);
  return filter({ kind: "window", input: keyed, calls }, [bindCall("le", [referenceTo(place), wanted])]);
}
