import { isDate, isMap, isUint8Array } from "node:util/types";
import { BOOL, BYTES, DATE, LIST, MAP, NUMBER, STRING, STRUCT } from "../../../formats/json/shape.ts";

export type Row = Readonly<Record<string, unknown>>;

export const UNREADABLE = 0;
const SHOWN_CHARACTERS = 40;

/** An instance of a class will do for a row, since database drivers make those. */
export function isRow(value: unknown): value is Row {
  if (typeof value !== "object" || value === null) return false;
  return value.constructor === Object || Object.prototype.toString.call(value) === "[object Object]";
}

/** Also one from another realm, such as a test runner's sandbox. */
function isPlain(value: object): boolean {
  const prototype: object | null = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** For a value that is not null. */
export function kindOf(value: unknown): number {
  if (typeof value === "number" || typeof value === "bigint") return NUMBER;
  if (typeof value === "string") return STRING;
  if (typeof value === "boolean") return BOOL;
  if (typeof value !== "object" || value === null) return UNREADABLE;
  if (Array.isArray(value)) return LIST;
  if (!(value instanceof Date) && isPlain(value)) return STRUCT;
  if (value instanceof Date || isDate(value)) return Number.isNaN(value.getTime()) ? UNREADABLE : DATE;
  if (isUint8Array(value)) return BYTES;
  return isMap(value) ? MAP : UNREADABLE;
}

/** For errors. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") {
    return JSON.stringify(value.slice(0, SHOWN_CHARACTERS)) + (value.length > SHOWN_CHARACTERS ? "…" : "");
  }
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (isDate(value)) return kindOf(value) === DATE ? `the Date ${value.toJSON()}` : "an invalid Date";
  if (Array.isArray(value)) return "an array";
  return isPlain(value) ? "an object" : `an instance of ${value.constructor?.name || "a class"}`;
}
