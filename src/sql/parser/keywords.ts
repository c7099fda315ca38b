// DuckDB's keywords, as far as they cannot be names. Any word is a name after AS or a dot.

export function words(spaced: string): ReadonlySet<string> {
  return new Set(spaced.split(/\s+/));
}

export const RESERVED =
  words(`all analyse analyze and any array as asc asymmetric both case cast check collate
  column constraint create default deferrable desc describe distinct do else end except false fetch for foreign
  from group having in initially intersect into lambda lateral leading limit not null offset on only or order
  pivot pivot_longer pivot_wider placing primary qualify references returning select show some summarize
  symmetric table then to trailing true union unique unpivot using variadic when where window with`);

/** These may name a function or a type, but not a column or a table. */
export const FUNCTIONS_ONLY = words(`anti asof at authorization binary by collation concurrently cross freeze
  full glob ilike inner is isnull join left like natural notnull outer overlaps positional right semi similar
  tablesample unpack verbose`);

/** Each spelling of an interval's unit, and its singular. */
export const UNITS: ReadonlyMap<string, string> = new Map([
  ...[...words("decade year quarter month week day hour minute second millisecond microsecond")].flatMap(
    (unit): [string, string][] => [
      [unit, unit],
      [`${unit}s`, unit],
    ],
  ),
  ["century", "century"],
  ["centuries", "century"],
  ["millennium", "millennium"],
  ["millennia", "millennium"],
]);

/** As an alias these need AS, like the units, since they could belong to the expression before them. */
export const NEEDS_AS = words(
  "escape exclude export_state filter ignore over precision rename replace respect varying within without",
);
