import { offsetAt } from "../../columns/batch.ts";
import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import {
  MALFORMED,
  VIEW_BUFFER,
  VIEW_LENGTH,
  VIEW_OFFSET,
  VIEW_SIZE,
} from "../../kernels/layout/arrow-import.ts";
import { KiB } from "../../memory/sizes.ts";
import { malformedColumn } from "./malformed.ts";
import type { ArrayRows, Staging } from "./staging.ts";
import { checkText } from "./validate.ts";

const WINDOW_BYTES = 256 * KiB;
/** A window that gave fewer strings was not worth reading. */
const LEAST_STRINGS_PER_WINDOW = 16;
/** After such a window, this many strings are read one by one. */
const SINGLE_READS = 1024;

function outsideBuffers(name: string): Error {
  return malformedColumn(name, "has a view that lies outside its buffers");
}

/** Views may point anywhere. Mostly they point near each other, so the data is read a window at a time. */
function copyLongStrings(
  staging: Staging,
  { array, rows }: ArrayRows,
  views: number,
  offsets: number,
  values: number,
): void {
  const { machine, top: window } = staging;
  const { kernels } = machine;
  const room = Math.min(staging.room, WINDOW_BYTES);
  let singleReads = 0;
  for (
    let row = kernels.nextLongView(views, 0, rows);
    row < rows;
    row = kernels.nextLongView(views, row + 1, rows)
  ) {
    const view = views + row * VIEW_SIZE;
    const length = machine.getU32(view + VIEW_LENGTH);
    const buffer = machine.getU32(view + VIEW_BUFFER);
    const offset = machine.getU32(view + VIEW_OFFSET);
    const bufferBytes = array.data.at(buffer)?.length ?? 0;
    if (offset + length > bufferBytes) throw outsideBuffers(array.name);
    if (length > room || singleReads-- > 0) {
      array.read(buffer, offset, length, values + offsetAt(machine, offsets, row));
      continue;
    }
    const start = bufferBytes <= room ? 0 : offset;
    const size = Math.min(room, bufferBytes - start);
    array.read(buffer, start, size, window);
    const rowOffset = offsets + row * OFFSET_BYTES;
    const copied = kernels.copyViewsFrom(rowOffset, values, view, rows - row, buffer, window, start, size);
    singleReads = copied < LEAST_STRINGS_PER_WINDOW ? SINGLE_READS : 0;
  }
}

export function stageViews(staging: Staging, part: ArrayRows, isText: boolean): number {
  const { machine } = staging;
  const { array, rows } = part;
  const validity = staging.loadValidity(part);
  const views = staging.load(part, "values", VIEW_SIZE);
  const bytes = machine.kernels.measureViews(views, validity, rows);
  if (
    bytes === MALFORMED ||
    (rows === 1 && bytes > VIEW_SIZE && !array.data.some(({ length }) => length >= bytes))
  ) {
    throw outsideBuffers(array.name);
  }
  return staging.bytesBatch(rows, validity, bytes, (offsets, values) => {
    machine.kernels.placeViews(offsets, values, views, rows);
    copyLongStrings(staging, part, views, offsets, values);
    if (isText) checkText(machine, array, { rows, validity }, { offsets, width: OFFSET_BYTES, values });
  });
}
