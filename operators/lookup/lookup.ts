import type { Schema } from "../../columns/types.ts";
import { storageOf, storagesOf, withoutCodes } from "../../columns/types.ts";
import { combinersOf } from "../../functions/aggregate/reducers.ts";
import { aggregateType, aggregateWithId } from "../../functions/aggregates.ts";
import type { Column } from "../../functions/expression.ts";
import type { FrameCall, Lookup } from "../../functions/lookups.ts";
import { through } from "../../runtime/pipeline.ts";
import { compileReduced, StatePlan } from "../aggregate/hash-aggregate.ts";
import type { Operator } from "../operator.ts";
import type { SharedRows } from "../shared.ts";
import { LookupProgram, Summaries } from "./lookup-program.ts";
import type { Method } from "./lookup-step.ts";
import type { SlideSpec } from "./slide.ts";

interface LookupRequest extends Pick<Operator, "name" | "detail"> {
  /** What the lookups call the columns of the input, in its order. None is dictionary codes. */
  readonly inputColumns: readonly Column[];
  readonly table: SharedRows;
  placeInTable(column: Column): number;
  readonly lookups: readonly Lookup[];
  readonly outputs: readonly Column[];
}

function slideOf(
  table: Schema,
  column: number,
  { function: verb, parameter, distinct }: FrameCall,
): SlideSpec {
  const argument = table[column];
  const type = aggregateType(verb, argument, parameter);
  const fold = aggregateWithId(verb).fold?.({ verb, argument, parameter, type, measure: () => 0 });
  if (fold?.kind === "quantile") return { column, distinct, quantile: fold, storage: storageOf({ type }) };
  const { reducers, use } = new StatePlan(table);
  return {
    column,
    distinct,
    reducers,
    finisher: compileReduced({ name: "", function: verb, column }, table, use).finisher,
  };
}

/** @param summarized is asked for the states that the table's summaries must have */
function methodOf(lookup: Lookup, columns: readonly number[], table: Schema, summarized: StatePlan): Method {
  switch (lookup.kind) {
    case "fetch":
      return { kind: "fetch", columns };
    case "search":
      return {
        kind: "search",
        key: { ...lookup.direction, column: columns[0] },
        passesEqual: lookup.passesEqual,
      };
    case "run":
      return { kind: "run", keys: columns.map((column, key) => ({ ...lookup.directions[key], column })) };
    case "slide":
      return { kind: "slide", slide: slideOf(table, columns[0], lookup.call) };
    case "reduce": {
      const plan = new StatePlan(table);
      const { reducers } = plan;
      const finishers = lookup.calls.map(({ function: name, argument, parameter }) => {
        const column = argument === undefined ? undefined : columns[argument];
        return compileReduced({ name: "", function: name, column, parameter }, table, plan.use).finisher;
      });
      const ofSummaries = lookup.isShort
        ? undefined
        : reducers.flatMap((reducer) => combinersOf(reducer, summarized.use(reducer)));
      const states = {
        reducers,
        combiners: plan.combiners(),
        ofSummaries,
        storages: storagesOf(plan.states),
      };
      return { kind: "reduce", states, finishers };
    }
  }
}

/** Adds to each row what it looks up in a buffer, which may be far larger than the memory. */
export function lookupOperator(input: Operator, request: LookupRequest): Operator {
  const { name, detail, table, outputs } = request;
  const program = new LookupProgram(input.schema, request.inputColumns);
  const summarized = new StatePlan(table.schema);
  for (const lookup of request.lookups) {
    const method = methodOf(lookup, lookup.columns.map(request.placeInTable), table.schema, summarized);
    program.add(lookup.inputs, method, lookup.results);
  }
  const summaries = summarized.states.length > 0 ? new Summaries(table.schema, summarized) : undefined;
  const kinds = [storagesOf(table.schema), ...(summaries ? [summaries.storages] : [])];
  const openTable = table.addReader();
  return {
    name,
    detail,
    schema: withoutCodes(outputs),
    inputs: [input],
    minimumBytes: (sizing) => program.minimumBytes + (summaries?.minimumBytes(sizing) ?? 0),
    consumers: [{ kind: "step", workBytes: (sizing) => program.workBytes(kinds, sizing) }],
    preparingBytes: (sizing) => summaries?.workBytes(sizing) ?? 0,
    async produce(context, [rows], target) {
      const buffer = openTable(context);
      const buffers = (await summaries?.make(context, buffer)) ?? [buffer];
      await rows.pushTo(through(program.store(context, kinds, outputs)(buffers), target));
    },
  };
}
