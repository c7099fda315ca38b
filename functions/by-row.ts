// Operations that JavaScript computes a row at a time, for what the runtime does well or is seldom hot.
// They are several times slower than a kernel, and their values pass through the heap.

import { F64, I128, SPAN_LENGTH, WRITE_SLACK } from "../kernels/layout/batch.ts";
import {
  FAULT_MALFORMED,
  FAULT_OVERFLOW,
  STATE_FAULTS,
  STATE_HAS_FAULTS,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../kernels/layout/vectors.ts";
import { writeValue } from "./evaluate/program.ts";
import { defineOperation, type Invocation, type Operation } from "./operation.ts";
import type { Spelling } from "./spark-spelling.ts";
import type { Form } from "./types/exact-types.ts";

/** Reads the value at an address of a vector. */
export type Reader<Value> = (memory: Buffer, at: number, form: Form) => Value;

export const readText: Reader<string> = (memory, at) => {
  const start = memory.readUInt32LE(at);
  return memory.toString("utf8", start, start + memory.readUInt32LE(at + SPAN_LENGTH));
};

/** A view, which lasts only for its row. */
export const readBytes: Reader<Buffer> = (memory, at) => {
  const start = memory.readUInt32LE(at);
  return memory.subarray(start, start + memory.readUInt32LE(at + SPAN_LENGTH));
};

export const readBool: Reader<boolean> = (memory, at) => memory[at] !== 0;

export const readInteger: Reader<bigint> = (memory, at, form) =>
  form === I128
    ? (memory.readBigInt64LE(at + 8) << 64n) + memory.readBigUInt64LE(at)
    : memory.readBigInt64LE(at);

/** A float, or the nearest to an integer of 64 bits. */
export const readNumber: Reader<number> = (memory, at, form) =>
  form === F64 ? memory.readDoubleLE(at) : memory.readInt32LE(at + 4) * 2 ** 32 + memory.readUInt32LE(at);

/** The row is an error if a result depends on it. Its call must be one that `mayFail`. */
export class RowFault {
  static readonly MALFORMED = new RowFault(FAULT_MALFORMED);
  static readonly OVERFLOW = new RowFault(FAULT_OVERFLOW);
  readonly reason: number;

  constructor(reason: number) {
    this.reason = reason;
  }
}

/** An integer may be given as a number. */
export type RowResult = null | boolean | number | bigint | string | Uint8Array | RowFault;

/** Writes the escape of each byte that has one. A `replace` would keep an array of all its matches on the heap. */
export function escaper(escapeOf: (byte: number) => string | undefined): (bytes: Buffer) => Buffer {
  const table = Array.from({ length: 256 }, (_, byte) => Buffer.from(escapeOf(byte) ?? [byte]));
  return (bytes) => {
    const escaped = Buffer.allocUnsafe(bytes.reduce((length, byte) => length + table[byte].length, 0));
    for (let at = 0, end = 0; at < bytes.length; at++) {
      const written = table[bytes[at]];
      for (let place = 0; place < written.length; place++) escaped[end++] = written[place];
    }
    return escaped;
  };
}

type Readers<Values> = { readonly [Place in keyof Values]: Reader<Values[Place]> };

/** Says whether the heap had room. */
function keepOnHeap(memory: Buffer, state: number, at: number, value: string | Uint8Array): boolean {
  const start = memory.readUInt32LE(state + STATE_HEAP_NEXT);
  const length = typeof value === "string" ? Buffer.byteLength(value) : value.length;
  if (start + length + WRITE_SLACK > memory.readUInt32LE(state + STATE_HEAP_END)) {
    memory.writeUInt32LE(1, state + STATE_HEAP_IS_FULL);
    return false;
  }
  if (typeof value === "string") memory.write(value, start, length);
  else memory.set(value, start);
  memory.writeUInt32LE(start, at);
  memory.writeUInt32LE(length, at + SPAN_LENGTH);
  memory.writeUInt32LE(start + length, state + STATE_HEAP_NEXT);
  return true;
}

/**
 * The result is null, and is not computed, where an input is null.
 *
 * @param readers one for each input; the last serves for any further ones
 * @param prepare is called once for a call in a task, with its detail
 */
export function defineByRow<Values extends unknown[], Detail = undefined>(
  name: string,
  readers: Readers<Values>,
  prepare: (detail: Detail) => (...values: Values) => RowResult,
  spark?: Spelling<Detail>,
): Operation<Detail> {
  const prepared = new WeakMap<Invocation<Detail>, (...values: Values) => RowResult>();
  return defineOperation<Detail>({
    name,
    spark,
    nulls: "adds",
    run(invocation) {
      const { machine, state, rows, inputs, to, detail } = invocation;
      const memory = Buffer.from(machine.view.buffer);
      const compute = prepared.get(invocation) ?? prepare(detail);
      prepared.set(invocation, compute);
      const values = inputs.map((): unknown => undefined) as Values;
      const reading = inputs.map((_, place) => readers[Math.min(place, readers.length - 1)]);
      // Constants may take turns in a few vectors, so each is copied out while it has one.
      const fixed = inputs.map(
        ({ isShared, values, form }, place) => isShared && [reading[place](memory, values, form)],
      );
      memory.fill(0, to.values, to.values + rows * to.width);
      for (let row = 0; row < rows; row++) {
        let result: RowResult = null;
        if (inputs.every(({ validity }) => validity === 0 || memory[validity + row] !== 0)) {
          for (let place = 0; place < inputs.length; place++) {
            const input = inputs[place];
            const constant = fixed[place];
            values[place] = constant
              ? constant[0]
              : reading[place](memory, input.values + row * input.width, input.form);
          }
          result = compute(...values);
        }
        const at = to.values + row * to.width;
        memory[to.validity + row] = Number(result !== null);
        if (result === null) continue;
        if (result instanceof RowFault) {
          memory[state + STATE_FAULTS + row] = result.reason;
          memory.writeUInt32LE(1, state + STATE_HAS_FAULTS);
        } else if (typeof result === "string" || result instanceof Uint8Array) {
          if (!keepOnHeap(memory, state, at, result)) return;
        } else
          writeValue(
            memory,
            at,
            typeof result === "number" && to.form !== F64 ? BigInt(result) : result,
            to.form,
          );
      }
    },
  });
}
