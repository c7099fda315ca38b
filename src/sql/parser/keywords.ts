// Keywords, as far as they cannot be names. Any word is a name after AS or a dot. DuckDB reserves a few more, such as
// `at` and `show`, which are common names of columns.

export function words(spaced: string): ReadonlySet<string> {
  return new Set(spaced.split(/\s+/));
}

export const RESERVED =
  words(`all analyse analyze and any array as asc asymmetric both case cast check collate
  column constraint create default deferrable desc distinct do else end except false fetch for foreign
  from group having in initially intersect into lateral leading limit not null offset on only or order
  placing primary qualify references returning select some symmetric table then to trailing true union
  unique using variadic when where window with`);

/** These may name a function or a type, but not a column or a table. */
export const FUNCTIONS_ONLY = words(`authorization binary collation concurrently cross freeze full ilike inner
  is isnull join left like natural notnull outer overlaps right similar tablesample verbose`);

/** These are names, but after a table or an expression they go on with it, unless AS comes first. */
export const CONTINUATIONS = words("anti asof glob pivot pivot_longer pivot_wider positional semi unpivot");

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
