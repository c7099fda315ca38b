/** An interval is months, days and microseconds, since none of them is a fixed number of the next. */
export const INTERVAL_PARTS = ["month", "day", "microsecond"] as const;

export interface IntervalUnit {
  readonly part: (typeof INTERVAL_PARTS)[number];
  readonly size: number;
}

const UNITS = new Map<string, IntervalUnit>([
  ["millennium", { part: "month", size: 12_000 }],
  ["century", { part: "month", size: 1200 }],
  ["decade", { part: "month", size: 120 }],
  ["year", { part: "month", size: 12 }],
  ["quarter", { part: "month", size: 3 }],
  ["month", { part: "month", size: 1 }],
  ["week", { part: "day", size: 7 }],
  ["day", { part: "day", size: 1 }],
  ["hour", { part: "microsecond", size: 3600e6 }],
  ["minute", { part: "microsecond", size: 60e6 }],
  ["second", { part: "microsecond", size: 1e6 }],
  ["millisecond", { part: "microsecond", size: 1e3 }],
  ["microsecond", { part: "microsecond", size: 1 }],
]);

const PLURALS = new Map([
  ["millennia", "millennium"],
  ["centuries", "century"],
]);

export function intervalUnitOf(word: string): IntervalUnit | undefined {
  return UNITS.get(PLURALS.get(word) ?? word.replace(/s$/, ""));
}

/** Only inside quotes, since outside them these would be aliases. */
const ABBREVIATIONS = {
  year: "y yr yrs",
  month: "mon mons",
  week: "w",
  day: "d",
  hour: "h hr hrs",
  minute: "m min mins",
  second: "s sec secs",
  millisecond: "ms msec msecs",
  microsecond: "us usec usecs",
};

export function unitInText(word: string): IntervalUnit | undefined {
  const [unit] = Object.entries(ABBREVIATIONS).find(([, short]) => short.split(" ").includes(word)) ?? [word];
  return intervalUnitOf(unit);
}
