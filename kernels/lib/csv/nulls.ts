import { WORK_NULLS, WORK_UNDECIDED, WORK_UNUSUAL } from "../../layout/csv";
import { bitmapBytes, clearBit } from "../bits";

export function startColumn(work: usize, validity: usize, rows: u32): void {
  memory.fill(validity, 0xff, bitmapBytes(rows));
  store<u32>(work, 0, WORK_NULLS);
  store<u32>(work, 0, WORK_UNUSUAL);
  store<u32>(work, 0, WORK_UNDECIDED);
}

// @inline
export function setNull(work: usize, validity: usize, row: u32): void {
  clearBit(validity, row);
  store<u32>(work, 1, WORK_NULLS);
}
