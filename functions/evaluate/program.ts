// A program: compiled expressions, as plain data that a job can be sent.

import { cellWidth } from "../../columns/batch.ts";
import { REF_BYTES } from "../../columns/selection.ts";
import type { DataType } from "../../columns/types.ts";
import { BYTES, F64, I128, SPAN_LENGTH, U8 } from "../../kernels/layout/batch.ts";
import { ROWS_PER_STEP, STATE_FAULTS } from "../../kernels/layout/vectors.ts";
import { arrayBytes, clamp, KiB, pieceSize, total, VECTOR_BYTES } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Value } from "../expression.ts";
import { operationNamed, type Vector } from "../operation.ts";
import { type Form, WIDE_BYTES } from "../types/exact-types.ts";

/** A part of the data that a query's programs share. */
export interface DataRange {
  readonly offset: number;
  readonly length: number;
}

/** What it takes to word a fault. */
export interface Failing {
  readonly description: string;
  readonly type: DataType;
  readonly inputTypes: readonly DataType[];
  readonly needs: string | undefined;
}

export interface LambdaStep {
  /** Of its parameters. */
  readonly forms: readonly Form[];
  readonly spares: number;
  readonly program: Program;
}

export interface CallStep {
  readonly operation: string;
  readonly inputs: readonly number[];
  readonly detail: unknown;
  readonly data: DataRange | undefined;
  readonly failing: Failing | undefined;
  readonly lambda: LambdaStep | undefined;
  /** It may fail, or a step that goes into it may. See faults.ts. */
  readonly hasMarks: boolean;
}

export interface ConstantStep {
  readonly constant: DataRange;
  readonly isNull: boolean;
  /** It has a vector of its own. Otherwise it is put into a shared one each time that it is read. */
  readonly isKept: boolean;
}

/** Each step gives one vector, by which later ones know it. */
export type ProgramStep = { readonly form: Form } & ({ readonly column: number } | ConstantStep | CallStep);

/** Expressions as a flat list of steps. It is plain data, so a job can be sent it. */
export interface Program {
  readonly steps: readonly ProgramStep[];
  /** The step that gives each expression. */
  readonly results: readonly number[];
}

// The room that a program takes to run.

/** Enough that a kernel's call costs nothing beside its loop, and few enough to stay in the cache. */
const MOST_VECTOR_ROWS = 8192;
/** Of a batch's bytes, what the vectors and the heap for their strings may take. */
const VECTORS_PART = 1 / 2;
const HEAP_PART = 1 / 2;
const MOST_HEAP_BYTES = 256 * KiB;
/** The faults, the spare bools, and a column's values between being gathered and being widened. */
const SHARED_ROW_BYTES = 1 + 1 + WIDE_BYTES / 2;

/** More than any kernel has inputs. */
export const SHARED_CONSTANT_VECTORS = 4;

export function usesHeap(operation: string, form: Form): boolean {
  return form === BYTES || operationNamed(operation).usesHeap === true;
}

export function isMarked(step: ProgramStep): boolean {
  return "hasMarks" in step && step.hasMarks;
}

export function sharesVector(
  step: ProgramStep,
): step is ProgramStep & ConstantStep & { readonly isKept: false } {
  return "isKept" in step && !step.isKept;
}

export const SPARE_WIDTH = 8;

function vectorBytes(form: Form, rows: number): number {
  return arrayBytes(rows, cellWidth(form)) + arrayBytes(rows, 1);
}

function lambdaBytes({ forms, spares, program }: LambdaStep, rows: number): number {
  const own = arrayBytes(rows, REF_BYTES) + spares * arrayBytes(rows, SPARE_WIDTH);
  return own + total(forms, (form) => vectorBytes(form, rows)) + pieceSize(evaluatorBytes(program, rows));
}

function stepBytes(step: ProgramStep, rows: number): number {
  if (sharesVector(step)) return 0;
  const inner = "lambda" in step && step.lambda ? lambdaBytes(step.lambda, rows) : 0;
  return vectorBytes(step.form, rows) + (isMarked(step) ? arrayBytes(rows, 1) : 0) + inner;
}

/** What an evaluator takes of its scratch. The rest is its heap. */
export function evaluatorBytes({ steps }: Program, rows: number): number {
  const vectors = total(steps, (step) => stepBytes(step, rows));
  const shared = steps.some(sharesVector) ? SHARED_CONSTANT_VECTORS * arrayBytes(rows, WIDE_BYTES) : 0;
  return vectors + shared + STATE_FAULTS + arrayBytes(rows, SHARED_ROW_BYTES) + VECTOR_BYTES;
}

/** The length of vectors, and the scratch, with which any one of the programs can run beside such batches. */
export function evaluatorRoom(
  programs: readonly Program[],
  batchBytes: number,
): { vectorRows: number; bytes: number } {
  const largest = (rows: number): number =>
    programs.reduce((most, program) => Math.max(most, evaluatorBytes(program, rows)), 0);
  const steps = Math.floor((batchBytes * VECTORS_PART) / Math.max(largest(ROWS_PER_STEP) - largest(0), 1));
  const vectorRows = clamp(steps * ROWS_PER_STEP, ROWS_PER_STEP, MOST_VECTOR_ROWS);
  const hasHeap = programs.some(({ steps }) =>
    steps.some((step) => "operation" in step && usesHeap(step.operation, step.form)),
  );
  return {
    vectorRows,
    bytes: largest(vectorRows) + (hasHeap ? Math.min(batchBytes * HEAP_PART, MOST_HEAP_BYTES) : 0),
  };
}

// Values, to and from the bytes of vectors.

/** Writes a value as a vector holds it; for a span, the bytes that it points to. */
export function writeValue(bytes: Buffer, at: number, value: Value, form: Form): void {
  if (value instanceof Uint8Array) bytes.set(value, at);
  else if (typeof value === "boolean") bytes[at] = Number(value);
  else if (typeof value === "number") bytes.writeDoubleLE(value, at);
  else if (value !== null) {
    const high = bytes.writeBigInt64LE(BigInt.asIntN(64, value), at);
    if (form === I128) bytes.writeBigInt64LE(value >> 64n, high);
  }
}

export function valueBytes(value: Value, form: Form): Uint8Array {
  if (value instanceof Uint8Array) return value;
  const bytes = Buffer.alloc(form === BYTES ? 0 : cellWidth(form));
  writeValue(bytes, 0, value, form);
  return bytes;
}

export function readValue(
  machine: Machine,
  { form, width, values, validity }: Vector,
  row: number,
  mostBytes = Infinity,
): Value {
  const { view } = machine;
  const at = values + row * width;
  if (validity !== 0 && view.getUint8(validity + row) === 0) return null;
  if (form === U8) return view.getUint8(at) !== 0;
  if (form === F64) return view.getFloat64(at, true);
  if (form === BYTES)
    return Buffer.from(
      machine.bytes(machine.getU32(at), Math.min(machine.getU32(at + SPAN_LENGTH), mostBytes)),
    );
  if (form !== I128) return view.getBigInt64(at, true);
  return (view.getBigInt64(at + width / 2, true) << 64n) + view.getBigUint64(at, true);
}

/** The value of a fixed width that is all of these bytes. */
export function valueIn(bytes: Uint8Array, type: DataType): Value {
  const view = Buffer.from(bytes);
  if (type.kind === "bool") return view[0] !== 0;
  if (type.kind === "float")
    return view.length === Float32Array.BYTES_PER_ELEMENT ? view.readFloatLE() : view.readDoubleLE();
  const bits = BigInt(`0x${view.reverse().toString("hex")}`);
  return type.kind === "int" && !type.signed ? bits : BigInt.asIntN(8 * view.length, bits);
}
