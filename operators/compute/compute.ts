// Plans a filter and a projection as one step: which conditions need no program, which columns are only copied, and
// which may stay codes.

import { batchBytesFor, dictionaryBatchBytes, maxBatchRows } from "../../columns/batch.ts";
import { type Field, type Member, type Schema, storageOf, storagesOf, widthOf } from "../../columns/types.ts";
import { allOf, conjunctsOf, impliedFor } from "../../functions/branching.ts";
import { ByEntry } from "../../functions/by-entry.ts";
import { describe } from "../../functions/describe.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import { columnsIn, type Expression, mayFail, partsOf, rewrite } from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { constantOf } from "../../functions/types/constants.ts";
import { type Bounds, boundsOf, formOf } from "../../functions/types/exact-types.ts";
import { BYTES, I64 } from "../../kernels/layout/batch.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { filtersOn, type Target, through } from "../../runtime/pipeline.ts";
import {
  type Input,
  type Operator,
  type OperatorContext,
  type Sizing,
  storeDictionary,
  takeFromMinimum,
} from "../operator.ts";
import { type Computation, type ComputeSpec, computeStep } from "./compute-step.ts";
import { type Condition, conditionBytes, rowFilterBytes } from "./row-filter.ts";

/** What `column <comparison> value` says of the column. */
const LIMITS: Readonly<Record<string, ((value: bigint) => Partial<Bounds>) | undefined>> = {
  eq: (value) => ({ least: value, greatest: value }),
  lt: (value) => ({ greatest: value - 1n }),
  le: (value) => ({ greatest: value }),
  gt: (value) => ({ least: value + 1n }),
  ge: (value) => ({ least: value }),
};

function limitIn(condition: Expression): { column: Member; limits: Partial<Bounds> } | undefined {
  if (condition.kind !== "call" || condition.inputs.length !== 2) return undefined;
  const [subject, bound] = condition.inputs;
  if (subject.kind !== "column" || bound.kind !== "constant" || typeof bound.value !== "bigint")
    return undefined;
  const limits = LIMITS[condition.operation]?.(bound.value);
  const hasKernel = formOf(subject.type) === I64 && widthOf(storageOf(subject)) >= 4;
  return limits && hasKernel ? { column: subject.column, limits } : undefined;
}

function narrowed(bounds: Bounds, { least, greatest }: Partial<Bounds>): Bounds {
  return {
    least: least !== undefined && least > bounds.least ? least : bounds.least,
    greatest: greatest !== undefined && greatest < bounds.greatest ? greatest : bounds.greatest,
  };
}

/** An entry of a dictionary may be in no row, so a condition that may fail is not tried on them. */
function onlyColumnOf(condition: Expression): Member | undefined {
  const columns = new Set(columnsIn(condition));
  return columns.size === 1 && !mayFail(condition) ? [...columns][0] : undefined;
}

function rejectsNull(condition: Expression): boolean {
  const onNull = foldConstants(
    rewrite(condition, (part) => (part.kind === "column" ? constantOf(part.type, null) : part)),
  );
  return onNull.kind === "constant" && onNull.value !== true;
}

function isCheap(condition: Expression): boolean {
  return !mayFail(condition) && partsOf(condition).every(({ type }) => formOf(type) !== BYTES);
}

/** The commonest conditions need no vectors: bounds on a number or a time, and any on codes. */
function planConditions(
  conditions: readonly Expression[],
  input: Schema,
  placeOf: (column: Member) => number,
  data: ProgramData,
  byEntry: ByEntry,
): Condition[] {
  const ranges = new Map<Member, Bounds>();
  const onCodes: Condition[] = [];
  const others: Expression[] = [];
  const testCodes = (condition: Expression, column: Member | undefined): boolean => {
    const entries = column && input[placeOf(column)].dictionary?.entries.length;
    if (!column || !entries || !rejectsNull(condition)) return false;
    onCodes.push({ column: placeOf(column), entries, program: compile([condition], () => 0, data) });
    return true;
  };
  for (const condition of conditions.flatMap(conjunctsOf)) {
    const found = limitIn(condition);
    if (found)
      ranges.set(
        found.column,
        narrowed(ranges.get(found.column) ?? boundsOf(found.column.type), found.limits),
      );
    else if (!testCodes(condition, onlyColumnOf(condition))) others.push(condition);
  }
  // Codes rule out most rows of an OR over several columns, before their strings are compared.
  for (const condition of others.filter((other) => !mayFail(other))) {
    const coded = [...new Set(columnsIn(condition))].filter((column) => input[placeOf(column)].dictionary);
    for (const column of coded)
      for (const implied of impliedFor(new Set([column]), condition)) testCodes(implied, column);
  }
  const ofRows = others.map(byEntry.rewrite);
  const cheap = ofRows.filter(isCheap);
  return [
    ...[...ranges].map(([column, bounds]) => ({ column: placeOf(column), ...bounds })),
    ...onCodes,
    ...(cheap.length > 0 ? [{ program: compile([allOf(cheap)], placeOf, data), isGuarded: false }] : []),
    ...ofRows
      .filter((condition) => !isCheap(condition))
      .map((condition) => ({ program: compile([condition], placeOf, data), isGuarded: true })),
  ];
}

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
        [
          data.bytes,
          ...input.schema.flatMap(({ dictionary }) => (dictionary ? dictionaryBatchBytes(dictionary) : [])),
        ],
        blockSize,
      ),
    consumers: [{ kind: "step", workBytes: (sizing) => sizesFor(sizing).workBytes }],
    produce,
  };
}
