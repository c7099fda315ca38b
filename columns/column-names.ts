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
