import { batchBytesFor, maxBatchRows } from "../../columns/batch-size.ts";
import { REF_BYTES, sliceTableBytes } from "../../columns/slices.ts";
import { storageOf, storagesOf } from "../../columns/storage.ts";
import type { Field, Member, Schema } from "../../columns/types.ts";
import { allOf, conjunctsOf } from "../../functions/conjuncts.ts";
import { describe } from "../../functions/describe.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import { type Expression, mayFail, partsOf } from "../../functions/expression.ts";
import { formOf } from "../../functions/types/form.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { pieceSize } from "../../memory/arena.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import type { Target } from "../../runtime/pipeline.ts";
import { through } from "../../runtime/pipeline.ts";
import { storeDictionary, takeFromMinimum } from "../minimum.ts";
import type { Input, Operator, OperatorContext, Sizing } from "../operator.ts";
import { takeColumnTests } from "./column-tests.ts";
import type { Computation } from "./computation.ts";
import type { ComputeSpec } from "./compute-step.ts";
import { computeStep } from "./compute-step.ts";
import { columnTestBytes } from "./test-columns.ts";

interface ComputeRequest {
  /** What expressions call the columns of the input, in its order. */
  readonly inputColumns: readonly Member[];
  /** Each sees only the rows that passed those before. */
  readonly conditions: readonly Expression[];
  readonly outputs: readonly { readonly name: string; readonly expression: Expression }[];
  /** Columns that arrive as dictionary codes may stay so. */
  readonly allowCodes: boolean;
}

function isCheap(condition: Expression): boolean {
  return !mayFail(condition) && partsOf(condition).every(({ type }) => formOf(type) !== BYTES);
}

/** Comparing numbers for every row costs less than picking out the rows that are left, so those go first, as one. */
function stagesOf(conjuncts: readonly Expression[]): Expression[] {
  const cheap = conjuncts.filter(isCheap);
  return [
    ...(cheap.length > 0 ? [allOf(cheap)] : []),
    ...conjuncts.filter((condition) => !isCheap(condition)),
  ];
}

function planComputation(
  input: Schema,
  request: ComputeRequest,
  data: ProgramData,
): { computation: Computation; schema: Schema } {
  const placeOf = placesOf(request.inputColumns);
  const outputs = request.outputs.map((output, place) => ({ ...output, place }));
  const computed = outputs.filter(({ expression }) => expression.kind !== "column");
  const fixed = computed.filter(({ expression }) => formOf(expression.type) !== BYTES);
  const { tests, others } = takeColumnTests(request.conditions.flatMap(conjunctsOf), input, placeOf, data);
  const computation: Computation = {
    inputStorages: storagesOf(input),
    tests,
    filters: stagesOf(others).map((condition) => compile([condition], placeOf, data)),
    copied: outputs.flatMap(({ expression, place }) =>
      expression.kind === "column"
        ? { place, column: placeOf(expression.column), decodes: !request.allowCodes }
        : [],
    ),
    fixed: {
      program: compile(
        fixed.map(({ expression }) => expression),
        placeOf,
        data,
      ),
      places: fixed.map(({ place }) => place),
      storages: fixed.map(({ expression }) => storageOf(expression)),
    },
    strings: computed
      .filter(({ expression }) => formOf(expression.type) === BYTES)
      .map(({ expression, place }) => ({ place, program: compile([expression], placeOf, data) })),
  };
  const schema = outputs.map(({ name, expression }): Field => {
    const staysCoded = request.allowCodes && expression.kind === "column";
    return staysCoded ? { ...input[placeOf(expression.column)], name } : { name, type: expression.type };
  });
  return { computation, schema };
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
  const { inputStorages, tests, filters, fixed, strings } = computation;
  const programs = [
    ...filters,
    ...[...tests, fixed, ...strings].flatMap((part) => ("program" in part ? part.program : [])),
  ];
  const storages = storagesOf(schema);

  function sizesFor({ batchBytes }: Sizing): { vectorRows: number; scratchBytes: number; workBytes: number } {
    const { vectorRows, bytes } = evaluatorRoom(programs, batchBytes);
    const rows = maxBatchRows(inputStorages, batchBytes);
    const refsBytes = pieceSize(rows * REF_BYTES) + pieceSize(sliceTableBytes(1));
    const scratchBytes = request.conditions.length > 0 ? refsBytes + columnTestBytes(rows) + bytes : bytes;
    const outputBytes = Math.max(batchBytes, 2 * batchBytesFor(storages, 1));
    return { vectorRows, scratchBytes, workBytes: blockSize(scratchBytes) + blockSize(outputBytes) };
  }

  function produce(context: OperatorContext, [rows]: readonly Input[], target: Target): Promise<void> {
    const { scope, sizing, reservation } = context;
    const stored = takeFromMinimum(context, data.bytes);
    data.store(scope.machine, stored.address);
    const dictionaries = input.schema.map(
      ({ dictionary }) => dictionary && storeDictionary(context, dictionary),
    );
    const { vectorRows, scratchBytes, workBytes } = sizesFor(sizing);
    const mostRows = maxBatchRows(storages, sizing.batchBytes);
    const spec: ComputeSpec = {
      computation,
      dictionaries,
      mostRows,
      data: stored.address,
      vectorRows,
      scratchBytes,
    };
    return rows.pushTo(through({ code: computeStep, reservation, workBytes, spec: () => spec }, target));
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
