// The PLAIN encoding: of dictionary pages, of data pages, and of what other encodings are expanded to.

import { offsetAt } from "../../columns/batch.ts";
import { findOutOfRange } from "../../columns/conversions.ts";
import type { Picks } from "../../columns/selection.ts";
import { MAX_VALUE_BYTES } from "../../columns/types.ts";
import { AS_IS, FROM_BIG_ENDIAN, FROM_INT32, TO_NOTHING } from "../../kernels/layout/parquet.ts";
import { VECTOR_BYTES } from "../../memory/sizes.ts";
import type { ColumnCursor } from "./cursor.ts";
import { Interrupted } from "./cursor.ts";
import { expand } from "./expansion.ts";
import { LENGTH_PREFIX_BYTES, PhysicalType } from "./metadata.ts";
import { peekLength, requireBytes } from "./page-body.ts";

/** Where strings are appended: after the offset at `offsets`, while the values stay within `room` bytes. */
export interface StringSink {
  readonly offsets: number;
  readonly values: number;
  readonly room: number;
}

interface Window {
  read: number;
  readonly filled: number;
}

function hasLengths({ format }: ColumnCursor): boolean {
  return format.physicalType === PhysicalType.byteArray;
}

function windowOf({ expanded, state }: ColumnCursor): Window {
  return state.expandedFrom ? expanded : state;
}

/** The window, with at least one whole value in it. */
function requireValue(cursor: ColumnCursor): Window {
  const { expanded } = cursor;
  if (!cursor.state.expandedFrom) {
    const length = hasLengths(cursor) ? peekLength(cursor) : 0;
    if (length > MAX_VALUE_BYTES) throw cursor.tooLarge();
    requireBytes(cursor, cursor.format.plainWidth + length);
  } else if (expanded.read === expanded.filled) {
    expand(cursor);
  }
  return windowOf(cursor);
}

/** At least one, and at most `count`. */
function wholeValues(cursor: ColumnCursor, count: number): number {
  const { read, filled } = requireValue(cursor);
  return hasLengths(cursor)
    ? cursor.machine.kernels.countPlainStrings(read, filled, count)
    : Math.min(count, Math.floor((filled - read) / cursor.format.plainWidth));
}

/** Gives 0 if a value does not fit. */
function tryConvert(cursor: ColumnCursor, to: number, from: number, count: number): number {
  const { kernels } = cursor.machine;
  const { conversion, width, storage, plainWidth } = cursor.format;
  const size = hasLengths(cursor) ? 0 : plainWidth;
  if (conversion === FROM_INT32) return kernels.resizeInt32s(to, from, count, storage);
  if (conversion === FROM_BIG_ENDIAN && size > 0 && Math.max(size, width) <= VECTOR_BYTES) {
    return kernels.readBigEndian(to, from, count, size, width);
  }
  return kernels.convertPlainValues(to, width, from, size, count, conversion);
}

function misfit(cursor: ColumnCursor): Error {
  const { format } = cursor;
  return format.physicalType === PhysicalType.int96 && format.conversion !== TO_NOTHING
    ? new Interrupted({ int96Misfit: format })
    : cursor.damaged("a value does not fit the column's type");
}

function checkRange(cursor: ColumnCursor, values: number, count: number): void {
  const { machine, format } = cursor;
  const problem = format.range && findOutOfRange(machine, format.range, values, format.width, count);
  if (problem) throw cursor.damaged(`there is ${problem}`);
}

/** Converts at least one value to a fixed width, and at most `count`, and stays where it is. */
function peekPlainValues(cursor: ColumnCursor, to: number, count: number): number {
  const { machine, format } = cursor;
  const whole = wholeValues(cursor, count);
  const { read } = windowOf(cursor);
  if (format.conversion === AS_IS) machine.kernels.copyBytes(to, read, whole * format.width);
  else if (!tryConvert(cursor, to, read, whole)) throw misfit(cursor);
  checkRange(cursor, to, whole);
  return whole;
}

function passPlainValues(cursor: ColumnCursor, count: number): void {
  const window = windowOf(cursor);
  window.read += hasLengths(cursor)
    ? cursor.machine.kernels.plainStringsBytes(window.read, count)
    : count * cursor.format.plainWidth;
}

/** Reads at least one value of fixed width and at most `count`. */
export function takePlainValues(cursor: ColumnCursor, to: number, count: number): number {
  const taken = peekPlainValues(cursor, to, count);
  passPlainValues(cursor, taken);
  return taken;
}

/** As `takePlainValues`, for values that need no conversion, of which it writes only those picked. */
export function pickPlainValues(
  cursor: ColumnCursor,
  to: number,
  count: number,
  row: number,
  picks: Picks,
): number {
  const { kernels } = cursor.machine;
  const { width } = cursor.format;
  const whole = wholeValues(cursor, count);
  const picked = kernels.countRefsBelow(picks.refs, picks.count, row + whole);
  kernels.pickValues(to, width, windowOf(cursor).read - row * width, picks.refs, picked);
  checkRange(cursor, to, picked);
  passPlainValues(cursor, whole);
  return whole;
}

export function skipPlainValues(cursor: ColumnCursor, count: number): void {
  for (let left = count; left > 0; ) {
    const whole = wholeValues(cursor, left);
    passPlainValues(cursor, whole);
    left -= whole;
  }
}

export function nextPlainLength(cursor: ColumnCursor): number {
  return cursor.format.width || cursor.machine.getU32(requireValue(cursor).read);
}

/** Appends up to `count` strings, and stays where it is. Gives 0 only if the first does not fit. */
export function peekPlainStrings(
  cursor: ColumnCursor,
  { offsets, values, room }: StringSink,
  count: number,
): number {
  const { machine, format } = cursor;
  const { kernels } = machine;
  const start = machine.getU32(offsets);
  if (format.width > 0) {
    const most = Math.min(count, Math.floor((room - start) / format.width));
    const converted = most && peekPlainValues(cursor, values + start, most);
    kernels.appendEvenOffsets(offsets, converted, format.width);
    return converted;
  }
  const { read, filled } = requireValue(cursor);
  const appended = kernels.appendPlainStrings(offsets, values, room, read, filled, count);
  if (format.isText) {
    const isValid =
      kernels.isUtf8(values + start, offsetAt(machine, offsets, appended) - start) &&
      kernels.offsetsOnCharacterBoundaries(offsets, appended, values);
    if (!isValid)
      throw cursor.unreadable("a string is not UTF-8. Write the column as binary, or mend the text");
  }
  return appended;
}

/** Moves past `count` strings that were peeked at, and are `bytes` long in all. */
export function passPlainStrings(cursor: ColumnCursor, count: number, bytes: number): void {
  if (cursor.format.width > 0) passPlainValues(cursor, count);
  else windowOf(cursor).read += LENGTH_PREFIX_BYTES * count + bytes;
}
