import { countRefsBelow } from "../filter/narrow";
import { RUNS_READ, STEP_VALUES } from "../layout/runs";
import { indexesAreBelow, unpackRuns } from "./runs";

function pick<Value>(to: usize, dictionary: usize, indexes: usize, refs: usize, count: u32): void {
  for (const end = refs + (count << 2); refs < end; refs += 4, to += sizeof<Value>()) {
    const index = load<u32>(indexes + (load<u32>(refs) << 2));
    store<Value>(to, load<Value>(dictionary + <usize>index * sizeof<Value>()));
  }
}

/** As `lookUpRuns`, but it writes only the rows that ascending refs name. The first index is that of `row`. */
export function pickFromRuns(
  runs: usize,
  from: usize,
  fromEnd: usize,
  unpacked: usize,
  dictionary: usize,
  entries: u32,
  width: u32,
  to: usize,
  count: u32,
  row: u32,
  refs: usize,
  refCount: u32,
): i32 {
  let input = from;
  let done: u32 = 0;
  while (done < count) {
    const step = unpackRuns(runs, input, fromEnd, unpacked, min<u32>(count - done, STEP_VALUES));
    input += load<u32>(runs, RUNS_READ);
    if (step === 0) break;
    if (!indexesAreBelow(unpacked, step, entries)) return -1;
    const indexes = unpacked - ((row + done) << 2);
    done += step;
    const picked = countRefsBelow(refs, min(refCount, step), row + done);
    if (width === 8) pick<u64>(to, dictionary, indexes, refs, picked);
    else if (width === 4) pick<u32>(to, dictionary, indexes, refs, picked);
    else if (width === 1) pick<u8>(to, dictionary, indexes, refs, picked);
    else if (width === 2) pick<u16>(to, dictionary, indexes, refs, picked);
    else pick<v128>(to, dictionary, indexes, refs, picked);
    to += picked * width;
    refs += picked << 2;
    refCount -= picked;
  }
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return done;
}
