// A group's values come sorted, with the nulls last, and their count is known. So a quantile only has to wait
// for one or two of them.
import { AS_IT_IS } from "../layout/fold";
import { BYTES, WIDTH_MASK } from "../layout/storage";
import { discreteRank, interpolate, lowerRank, upperWeight } from "../lib/aggregate/quantiles";
import { append, countAt, pauseResult, resumeResult, Stretch } from "../lib/aggregate/stretch";
import { lengthAt } from "../lib/batch";

function pickValues(stretch: Stretch, fraction: f64, denominator: u64): void {
  const width = stretch.storage & WIDTH_MASK;
  let begin = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const row = begin + discreteRank(<u64>countAt(stretch.counts, group), fraction, denominator);
    const isHere = row >= 0 && row < stretch.rows;
    if (stretch.storage === BYTES) {
      const at = resumeResult(stretch, group, begin);
      const offset = stretch.offsets + ((<u32>row) << 2);
      pauseResult(
        stretch,
        group,
        isHere ? append(at, stretch.values + load<u32>(offset), lengthAt(offset)) : at,
      );
    } else if (isHere) {
      append(stretch.toValues + group * width, stretch.values + <u32>row * width, width);
    }
    begin += countAt(stretch.sizes, group);
  }
}

/** Writes results of `width` bytes in one of the forms in layout/fold.ts. False if one does not fit. */
export function foldQuantiles(
  address: usize,
  lower: usize,
  fraction: f64,
  denominator: u32,
  form: u32,
  unit: f64,
  width: u32,
): bool {
  const stretch = changetype<Stretch>(address);
  if (form === AS_IT_IS) {
    pickValues(stretch, fraction, denominator);
    return true;
  }
  const storage = stretch.storage;
  let end = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const begin = end;
    end += countAt(stretch.sizes, group);
    if (countAt(stretch.counts, group) === 0) continue;
    const last = <u64>countAt(stretch.counts, group) - 1;
    const weight = upperWeight(last, fraction, denominator);
    let row = begin + <i64>lowerRank(last, fraction, denominator);
    if (<u64>row < <u64>stretch.rows)
      v128.store(lower, v128.load(stretch.values + <u32>row * (storage & WIDTH_MASK)));
    row += <i64>(weight > 0);
    if (<u64>row >= <u64>stretch.rows) continue;
    const upper = stretch.values + <u32>row * (storage & WIDTH_MASK);
    const to = stretch.toValues + group * width;
    if (!interpolate(to, width, storage, lower, upper, weight, denominator, form, unit)) return false;
  }
  return true;
}
