import { cellWidth } from "../../columns/cells.ts";
import type { DataType } from "../../columns/types.ts";
import { SPAN_LENGTH } from "../../kernels/layout/cells.ts";
import { BYTES, F64, I128, U8 } from "../../kernels/layout/storage.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Value } from "../expression.ts";
import type { Vector } from "../operation.ts";
import type { Form } from "../types/form.ts";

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
