import { BATCH_ROWS } from "../layout/batch";
import { UNREAD_END, UNREAD_LAST_BATCH, UNREAD_POSITION, UNREAD_SIZE } from "../layout/merge";
import { endsEarlier } from "../lib/key-order";

/** The run with more on disk whose loaded rows end earliest, and so runs dry next; -1 if all are read. */
export function neediestRun(table: usize, count: u32, keys: usize): i32 {
  let best = -1;
  let bestBatch: usize = 0;
  for (let run: u32 = 0; run < count; run++) {
    const unread = table + run * UNREAD_SIZE;
    if (load<f64>(unread, UNREAD_POSITION) >= load<f64>(unread, UNREAD_END)) continue;
    const batch = <usize>load<u32>(unread, UNREAD_LAST_BATCH);
    if (batch === 0) return run;
    const rows = load<u32>(batch, BATCH_ROWS);
    if (best >= 0 && !endsEarlier(keys, batch, rows, bestBatch, load<u32>(bestBatch, BATCH_ROWS))) continue;
    best = run;
    bestBatch = batch;
  }
  return best;
}
