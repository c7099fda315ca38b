// The names of columns, and of the fields of structs.

interface Named {
  readonly name: string;
}

/** Parquet and Arrow let names repeat, and a row's object could hold only one of the values. Repeats get a number. */
export function distinctNames(fields: readonly Named[]): string[] {
  const taken = new Set(fields.map(({ name }) => name));
  const repeats = new Map<string, number>();
  return fields.map(({ name }) => {
    let number = repeats.get(name) ?? 0;
    while (number > 0 && taken.has(`${name}_${number}`)) number++;
    repeats.set(name, number + 1);
    const distinct = number > 0 ? `${name}_${number}` : name;
    taken.add(distinct);
    return distinct;
  });
}

/** For each name that is wanted, the place of its counterpart among those found, or -1. None serves twice. */
export type NameMatch = (wanted: readonly Named[], found: readonly Named[]) => number[];

export const matchExactly: NameMatch = (wanted, found) => {
  const places = new Map(found.map(({ name }, place) => [name, place]));
  return wanted.map(({ name }) => places.get(name) ?? -1);
};

/** As names match across files. The same spelling goes first, so two that differ only in case stay two. */
export const matchInAnyCase: NameMatch = (wanted, found) => {
  const exact = matchExactly(wanted, found);
  const taken = new Set(exact);
  const left = new Map<string, number[]>();
  for (const [place, { name }] of found.entries()) {
    if (taken.has(place)) continue;
    const alike = left.get(name.toLowerCase()) ?? [];
    left.set(name.toLowerCase(), alike);
    alike.push(place);
  }
  return exact.map((place, index) =>
    place >= 0 ? place : (left.get(wanted[index].name.toLowerCase())?.shift() ?? -1),
  );
};

/** The found that have no counterpart, given what a match gave. */
export function unmatched<Found>(found: readonly Found[], places: readonly number[]): Found[] {
  const taken = new Set(places);
  return found.filter((_, place) => !taken.has(place));
}

export function asNamed(names: Iterable<string>): Named[] {
  return Array.from(names, (name) => ({ name }));
}

/** What an option gives for each of the names, which it may spell in another case. */
export function byName<Value>(
  option: ReadonlyMap<string, Value>,
  names: readonly string[],
): (Value | undefined)[] {
  const values = [...option.values()];
  return matchInAnyCase(asNamed(names), asNamed(option.keys())).map((place) => values[place]);
}
