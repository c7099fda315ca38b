import { FLOATING, WIDTH_MASK } from "../../layout/storage";
import { TWO_TO_THE_64 } from "../floats";
import { floatAt, highHalfAt, lowHalfAt } from "./numbers";

/** An origin is a float64 or a 128-bit integer. */
// @inline
export function originAt(origins: usize, storage: u32, group: u32): usize {
  return origins + (group << (storage & FLOATING ? 3 : 4));
}

// @inline
export function setOrigin(origin: usize, storage: u32, value: usize): void {
  if (storage & FLOATING) {
    store<f64>(origin, floatAt(storage, value));
  } else {
    store<u64>(origin, lowHalfAt(storage, value));
    store<i64>(origin, highHalfAt(storage, value), 8);
  }
}

// @inline
export function distanceFrom(origin: usize, storage: u32, value: usize): f64 {
  if (storage & FLOATING) return floatAt(storage, value) - load<f64>(origin);
  const low = lowHalfAt(storage, value);
  const lowDistance = <i64>(low - load<u64>(origin));
  if ((storage & WIDTH_MASK) < 8) return <f64>lowDistance;
  // The low half is taken as signed, and lends its sign.
  const high = highHalfAt(storage, value) - <i64>(low < load<u64>(origin)) + <i64>(lowDistance < 0);
  const originHigh = load<i64>(origin, 8);
  if (high === originHigh) return <f64>lowDistance;
  // Across zero the difference may not fit, but then no digits cancel.
  const highDistance = (high ^ originHigh) < 0 ? <f64>high - <f64>originHigh : <f64>(high - originHigh);
  return highDistance * TWO_TO_THE_64 + <f64>lowDistance;
}
