// Tables of few values, so that rows match and repeat. `id` is unique, and never null.

const SQL_TYPES = ["INTEGER", "INTEGER", "INTEGER", "BIGINT", "SMALLINT", "DECIMAL(9,1)", "DOUBLE"];
const TINY_ROW_COUNTS = [0, 1, 2, 3, 4, 5, 6, 7, 9, 14];
const LARGE_ROW_COUNTS = [400, 2200];

const COLUMNS = [
  ...["id", "a", "b", "c"].map((name) => ({ name, type: "number" })),
  { name: "s", type: "text" },
];

/** Some are too long to be held inline. */
export const TEXTS = ["", "a", "b", "a text of some length", "a text of some more"];

function drawTable(draws, rows, index) {
  const isLarge = LARGE_ROW_COUNTS.includes(rows);
  const random = (count) => `(hash(i, ${draws.integer(0, 1e6)}) % ${count})::INT`;
  const small = () => random(draws.pick(isLarge ? [40, 300, 2000, 2000] : [2, 3, 4, 5]));
  const orNull = (sql) =>
    `CASE WHEN ${random(100)} >= ${draws.pick([0, 0, 0, 15, 15, 30, 30, 60])} THEN ${sql} END`;
  const number = (type) =>
    orNull(`(${small()}${/^D/.test(type) ? ` + (${random(4)} // 3) / 2` : ""})::${type}`);
  const values = {
    id: "i::INT",
    a: number("INTEGER"),
    b: number(draws.pick(SQL_TYPES)),
    c: number(draws.pick(SQL_TYPES)),
    s: orNull(
      isLarge ? `repeat('wide ', 16) || ${small()}` : `[${TEXTS.map((text) => `'${text}'`)}][1 + ${small()}]`,
    ),
  };
  const columns = COLUMNS.map((column) => ({ ...column, sql: values[column.name] }));
  return { name: `u${index}`, rows, isLarge, columns, codec: "uncompressed" };
}

export const drawQueryTables = (draws) =>
  [...TINY_ROW_COUNTS, ...LARGE_ROW_COUNTS].map((rows, index) => drawTable(draws, rows, index));
