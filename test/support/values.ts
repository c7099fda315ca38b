import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  offsetAt,
  readColumn,
  rowsOf,
} from "../../columns/batch.ts";
import { widthOf } from "../../columns/types.ts";
import { BYTES, F32, F64, SIGNED } from "../../kernels/layout/batch.ts";

// Batches to and from columns of stored values: null, a bigint, a number for floats, a Buffer for strings.

function writeValue(machine, address, storage, value) {
  if (storage === F32) return machine.view.setFloat32(address, value, true);
  if (storage === F64) return machine.view.setFloat64(address, value, true);
  const width = widthOf(storage);
  if (width >= 8) machine.view.setBigUint64(address, BigInt(value), true);
  if (width === 16) machine.view.setBigUint64(address + 8, BigInt(value) >> 64n, true);
  if (width >= 8) return;
  const word = Number(BigInt.asUintN(32, BigInt(value)));
  for (let byte = 0; byte < width; byte++) machine.view.setUint8(address + byte, word >>> (8 * byte));
}

function readUnsigned(view, address, width) {
  if (width === 16) return view.getBigUint64(address, true) | (view.getBigUint64(address + 8, true) << 64n);
  if (width === 8) return view.getBigUint64(address, true);
  if (width === 4) return BigInt(view.getUint32(address, true));
  return BigInt(width === 2 ? view.getUint16(address, true) : view.getUint8(address));
}

function readValue(machine, address, storage) {
  if (storage === F32) return machine.view.getFloat32(address, true);
  if (storage === F64) return machine.view.getFloat64(address, true);
  const unsigned = readUnsigned(machine.view, address, widthOf(storage));
  return storage & SIGNED ? BigInt.asIntN(8 * widthOf(storage), unsigned) : unsigned;
}

/** Strings may be given as text or as bytes. */
export function makeBatch({ scope: { machine }, reservation }, storages, columns) {
  const rows = columns[0].length;
  const strings = columns.map((values, c) =>
    storages[c] === BYTES ? values.map((v) => Buffer.from(v ?? "")) : [],
  );
  const stringBytes = strings.flat().reduce((sum, value) => sum + value.length, 0);
  const block = reservation.tryReserve(batchBytesFor(storages, rows, stringBytes));
  const builder = new BatchBuilder(machine, block, storages.length);
  for (const [column, storage] of storages.entries()) {
    const validity = columns[column].includes(null) ? builder.take(bitmapBytes(rows)) : 0;
    if (validity) {
      const bits = machine.bytes(validity, bitmapBytes(rows)).fill(0);
      for (const [row, value] of columns[column].entries())
        bits[row >> 3] |= Number(value !== null) << (row & 7);
    }
    if (storage === BYTES) {
      const offsets = builder.take(4 * (rows + 1));
      const joined = Buffer.concat(strings[column]);
      const values = builder.take(joined.length);
      machine.bytes(values, joined.length).set(joined);
      machine.setU32(offsets, 0);
      for (const [row, { length }] of strings[column].entries()) {
        machine.setU32(offsets + 4 * (row + 1), offsetAt(machine, offsets, row) + length);
      }
      builder.setColumn(column, { validity, offsets, values });
    } else {
      const values = builder.take(rows * widthOf(storage));
      for (const [row, value] of columns[column].entries()) {
        writeValue(machine, values + row * widthOf(storage), storage, value ?? 0);
      }
      builder.setColumn(column, { validity, offsets: 0, values });
    }
  }
  builder.finish(rows);
  return { block, rows };
}

/** Throws if the batch breaks a rule that kernels rely on. */
export function readBatch(machine, address, storages) {
  return storages.map((storage, column) => {
    const { validity, offsets, values } = readColumn(machine, address, column);
    if (offsets && offsetAt(machine, offsets, 0) !== 0) throw new Error("The first offset is not 0.");
    return Array.from({ length: rowsOf(machine, address) }, (_, row) => {
      const start = storage === BYTES ? offsetAt(machine, offsets, row) : row * widthOf(storage);
      const length = storage === BYTES ? offsetAt(machine, offsets, row + 1) - start : widthOf(storage);
      const bytes = () => machine.bytes(values + start, length);
      if (validity === 0 || (machine.view.getUint8(validity + (row >> 3)) >> (row & 7)) & 1) {
        return storage === BYTES ? Buffer.from(bytes()) : readValue(machine, values + start, storage);
      }
      if (storage === BYTES ? length > 0 : bytes().some(Boolean))
        throw new Error("A null's value is not zero.");
      return null;
    });
  });
}
