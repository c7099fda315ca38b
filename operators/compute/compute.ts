import { batchBytesFor, maxBatchRows } from "../../columns/batch-size.ts";
import { storageOf, storagesOf } from "../../columns/storage.ts";
import type { Field, Member, Schema } from "../../columns/types.ts";
import { ByEntry } from "../../functions/by-entry.ts";
import { allOf } from "../../functions/conjuncts.ts";
import { describe } from "../../functions/describe.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import { columnsIn, type Expression, mayFail } from "../../functions/expression.ts";
import { formOf } from "../../functions/types/form.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import type { Target } from "../../runtime/pipeline.ts";
import { filtersOn, through } from "../../runtime/pipeline.ts";
import { conditionBytes } from "../filter/conditions.ts";
import { planConditions } from "../filter/plan-conditions.ts";
import { rowFilterBytes } from "../filter/row-filter.ts";
import { storeDictionary, takeFromMinimum } from "../minimum.ts";
import type { Input, Operator, OperatorContext, Sizing } from "../operator.ts";
import type { Computation } from "./computation.ts";
import type { ComputeSpec } from "./compute-step.ts";
import { computeStep } from "./compute-step.ts";

interface ComputeRequest {
  /** What expressions call the columns of the input, in its order. */
  readonly inputColumns: readonly Member[];
  /** Each sees only the rows that passed those before. */
  readonly conditions: readonly Expression[];
  readonly outputs: readonly { readonly name: string; readonly expression: Expression }[];
  /** Columns that arrive as dictionary codes may stay so. */
  readonly allowCodes: boolean;
}

function planComputation(
  input: Schema,
  request: ComputeRequest,
  data: ProgramData,
): { computation: Computation; schema: Schema } {
  const placeOf = placesOf(request.inputColumns);
  const byEntry = new ByEntry((column) => input[placeOf(column)].dictionary);
  const outputs = request.outputs.map(({ name, expression }, place) => {
    const isCopy = expression.kind === "column";
    const coded = request.allowCodes ? byEntry.encode(expression) : undefined;
    const dictionary =
      request.allowCodes && isCopy ? input[placeOf(expression.column)].dictionary : coded?.dictionary;
    const field: Field = { name, type: expression.type, ...(dictionary && { dictionary }) };
    return { field, place, expression: coded?.codes ?? byEntry.rewrite(expression) };
  });
  const computed = outputs.filter(({ expression }) => expression.kind !== "column");
  const fixed = computed.filter(({ expression }) => formOf(expression.type) !== BYTES);
  const copied = outputs.flatMap(({ expression, place }) =>
    expression.kind === "column"
      ? { place, column: placeOf(expression.column), decodes: !request.allowCodes }
      : [],
  );
  const wanted = [...new Set(outputs.flatMap(({ expression }) => columnsIn(expression)).map(placeOf))];
  const computation: Computation = {
    inputStorages: storagesOf(input),
    conditions: planConditions(request.conditions, input, placeOf, data, byEntry),
    wanted,
    onlySelects:
      request.conditions.length > 0 &&
      computed.length === 0 &&
      wanted.length === copied.length &&
      !copied.some(({ column, decodes }) => decodes && input[column].dictionary),
    copied,
    fixed: {
      program: compile(
        fixed.map(({ expression }) => expression),
        placeOf,
        data,
      ),
      places: fixed.map(({ place }) => place),
      storages: fixed.map(({ field }) => storageOf(field)),
    },
    strings: computed
      .filter(({ expression }) => formOf(expression.type) === BYTES)
      .map(({ expression, place }) => ({ place, program: compile([expression], placeOf, data) })),
  };
  return { computation, schema: outputs.map(({ field }) => field) };
}

function detailOf({ conditions, outputs }: ComputeRequest): string {
  const columns = outputs.map(({ name, expression }) => {
    const text = describe(expression);
    return text === name ? name : `${name} = ${text}`;
  });
  const parts = [conditions.length > 0 ? describe(allOf(conditions)) : "", columns.join(", ")];
  return parts.filter((part) => part !== "").join("; ");
}

/** Filters rows and computes columns. */
export function computeOperator(input: Operator, request: ComputeRequest): Operator {
  const data = new ProgramData();
  const { computation, schema } = planComputation(input.schema, request, data);
  const { inputStorages, conditions, onlySelects, copied, fixed, strings } = computation;
  const programs = [...conditions, fixed, ...strings].flatMap((part) =>
    "program" in part ? part.program : [],
  );
  const storages = storagesOf(schema);

  function sizesFor({
    batchBytes,
  }: Sizing): Pick<ComputeSpec, "vectorRows" | "scratchBytes" | "mostRows"> & { workBytes: number } {
    const { vectorRows, bytes: scratchBytes } = evaluatorRoom(programs, batchBytes);
    const mostRows = {
      input: maxBatchRows(inputStorages, batchBytes),
      output: maxBatchRows(storages, batchBytes),
    };
    const filterBytes =
      conditions.length > 0 ? rowFilterBytes(mostRows.input) + total(conditions, conditionBytes) : 0;
    const outputBytes = onlySelects ? 0 : Math.max(batchBytes, 2 * batchBytesFor(storages, 1));
    const workBytes = blockSize(filterBytes + scratchBytes) + blockSize(outputBytes);
    return { vectorRows, scratchBytes, mostRows, workBytes };
  }

  function produce(context: OperatorContext, [rows]: readonly Input[], target: Target): Promise<void> {
    const { scope, sizing, reservation } = context;
    const stored = takeFromMinimum(context, data.bytes);
    data.store(scope.machine, stored.address);
    const dictionaries = input.schema.map(
      ({ dictionary }) => dictionary && storeDictionary(context, dictionary),
    );
    const { workBytes, ...sizes } = sizesFor(sizing);
    const spec: ComputeSpec = { computation, dictionaries, data: stored.address, ...sizes };
    // A query must not fail or succeed by whether a filter was at work.
    const canFail = [...request.conditions, ...request.outputs.map(({ expression }) => expression)].some(
      mayFail,
    );
    const columnAt = (place: number): number | undefined =>
      copied.find((copy) => copy.place === place)?.column;
    const filters = canFail ? [] : filtersOn(target.filters, columnAt);
    return rows.pushTo(
      through({ code: computeStep, reservation, workBytes, spec: () => spec }, target, filters),
    );
  }

  return {
    name: request.conditions.length > 0 ? "Filter" : "Compute",
    detail: detailOf(request),
    schema,
    inputs: [input],
    minimumBytes: () =>
      total(
        [data.bytes, ...input.schema.flatMap(({ dictionary }) => dictionary?.batchBytes ?? [])],
        blockSize,
      ),
    consumers: [{ kind: "step", workBytes: (sizing) => sizesFor(sizing).workBytes }],
    produce,
  };
}
