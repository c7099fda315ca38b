// Computes expressions while a query is planned: of constants, or of the entries of a dictionary.

import { dictionaryBatchBytes, writeDictionary } from "../columns/batch.ts";
import type { Dictionary } from "../columns/dictionary.ts";
import { type Selection, selectRange } from "../columns/selection.ts";
import type { Member, Storage } from "../columns/types.ts";
import { decimalText } from "../columns/value-text.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { BYTES } from "../kernels/layout/batch.ts";
import type { Extent } from "../memory/free-list.ts";
import { KiB } from "../memory/sizes.ts";
import { type Machine, PLANNING_BYTES, withPlanningMemory } from "../runtime/machine.ts";
import { AND, OR } from "./branching.ts";
import { compile, ProgramData } from "./evaluate/compile.ts";
import { Evaluator, HeapTooSmall } from "./evaluate/evaluator.ts";
import { evaluatorRoom, readValue } from "./evaluate/program.ts";
import { type Call, DRAW, type Expression, rewrite, type Value } from "./expression.ts";
import { constantOf } from "./types/constants.ts";
import { isExactNumber, scaleOf } from "./types/exact-types.ts";

/** A few rows that are known before a query runs. */
export interface KnownRows {
  readonly count: number;
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
  placeOf(column: Member): number;
  store(machine: Machine, block: Extent): void;
}

export function rowsOfEntries(dictionary: Dictionary): KnownRows {
  return {
    count: dictionary.entries.length,
    storages: [BYTES],
    batchBytes: dictionaryBatchBytes(dictionary),
    placeOf: () => 0,
    store: (machine, block) => writeDictionary(machine, dictionary, block),
  };
}

/**
 * By the kernels that would have computed it for each row, so that this cannot change a result. Unset if it fails,
 * which is an error only if a row gets to it.
 *
 * @param known the values of the columns that it reads, if it reads any
 */
export function valuesOf(expression: Expression, known?: KnownRows): Value[] | undefined {
  const data = new ProgramData();
  const program = compile([expression], known?.placeOf ?? (() => 0), data);
  const { vectorRows, bytes } = evaluatorRoom([program], known ? 64 * KiB : KiB);
  if (Math.max(data.bytes + bytes, 2 * (known?.batchBytes ?? 0)) > PLANNING_BYTES / 2) return undefined;
  try {
    return withPlanningMemory((machine, arena) => {
      const address = arena.take(data.bytes);
      data.store(machine, address);
      let selection: Selection = { rows: 1, columns: [] };
      if (known) {
        const batch = arena.take(known.batchBytes);
        known.store(machine, { address: batch, size: known.batchBytes });
        selection = selectRange({ batch, start: 0, end: known.count }, known.storages);
      }
      const evaluator = new Evaluator(machine, program, { data: address, vectorRows }, arena.rest);
      const values: Value[] = [];
      for (let taken = 0; values.length < selection.rows; ) {
        if (taken > PLANNING_BYTES) return undefined;
        const rows = evaluator.evaluate(selection, values.length);
        for (let row = 0; row < rows; row++) {
          const value = readValue(machine, evaluator.results[0], row);
          taken += value instanceof Uint8Array ? value.length : 0;
          values.push(value);
        }
      }
      return values;
    });
  } catch (thrown) {
    if (thrown instanceof SpillwayError || thrown instanceof HeapTooSmall) return undefined;
    throw thrown;
  }
}

/** @param failed the calls of constants that have no value, which a branch around them may still pass by */
function foldCall(call: Call, failed: Set<Expression>): Expression {
  if (call.operation === DRAW) return call;
  if (call.inputs.every((input) => input.kind === "constant" || failed.has(input))) {
    const values = valuesOf(call);
    if (values) return constantOf(call.type, values[0]);
    failed.add(call);
    return call;
  }
  if (call.operation !== AND.name && call.operation !== OR.name) return call;
  const index = call.inputs.findIndex((input) => input.kind === "constant" && input.value !== null);
  const known = call.inputs[index];
  if (known?.kind !== "constant") return call;
  return known.value === (call.operation === OR.name) ? known : call.inputs[1 - index];
}

/** Computes the parts that no column goes into. One that fails is left as it is. */
export function foldConstants(expression: Expression): Expression {
  const failed = new Set<Expression>();
  return rewrite(expression, (part) => (part.kind === "call" ? foldCall(part, failed) : part));
}

/** Its value, where the plan needs that before any row is read. Unset if it has none yet, or is of another type. */
export function knownValue(expression: Expression): number | string | boolean | null | undefined {
  const folded = foldConstants(expression);
  if (folded.kind !== "constant") return undefined;
  const { type, value } = folded;
  if (value instanceof Uint8Array) return type.kind === "string" ? Buffer.from(value).toString() : undefined;
  if (typeof value !== "bigint") return value;
  return isExactNumber(type) ? Number(decimalText(value, scaleOf(type))) : undefined;
}
