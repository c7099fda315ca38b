// Fetches rows of a table by their numbers, a page at a time. `places` has a ref for each number, to where its row
// has been copied. That is 0 until then, and for good if the table has no such row.

/** The first number from `first` on whose row is yet to be copied, or `count`. */
export function nextUnfetched(numbers: usize, places: usize, first: u32, count: u32, tableRows: f64): u32 {
  const rows = <u64>tableRows;
  while (
    first < count &&
    (load<u32>(places + (first << 2)) !== 0 || load<u64>(numbers + (first << 3)) >= rows)
  )
    first++;
  return first;
}

/** Lists the rows that are wanted of one page, and gives them the places from `place` on. Says how many those are. */
export function listRowsOfPage(
  toRefs: usize,
  numbers: usize,
  places: usize,
  first: u32,
  count: u32,
  firstRow: f64,
  rows: u32,
  place: u32,
): u32 {
  const from = <u64>firstRow;
  let listed: u32 = 0;
  let last = u64.MAX_VALUE;
  for (let index = first; index < count; index++) {
    const row = load<u64>(numbers + (index << 3)) - from;
    if (row >= <u64>rows || load<u32>(places + (index << 2)) !== 0) continue;
    store<u32>(toRefs + (listed << 2), <u32>row);
    listed += <u32>(row !== last);
    last = row;
    store<u32>(places + (index << 2), place + listed - 1);
  }
  return listed;
}
