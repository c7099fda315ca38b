/*
 * What a window means. Each row of its partition, in order, is an item with the values of its `keys` and its `args`,
 * the number of its `group` of peers, and whether it `passes` the filter.
 */

/** Below 0 if the other row is before this end of the frame, and above 0 if it is after it. */
function sideOf({ unit, sortKeys }, items, at, other, { kind, offset }) {
  const sign = { PRECEDING: -1, FOLLOWING: 1 }[kind] ?? 0;
  if (sign !== 0 && offset === undefined) return -sign;
  const [own, theirs] = [items[at], items[other]];
  const steps = sign * (offset ?? 0);
  if (unit === "ROWS") return other - at - steps;
  if (unit === "GROUPS" || sign === 0) return theirs.group - own.group - steps;
  if (own.keys[0] === null || theirs.keys[0] === null) return theirs.group - own.group;
  return (theirs.keys[0] - own.keys[0]) * (sortKeys[0].descending ? -1 : 1) - steps;
}

function frameOf(node, items, at, [from = { kind: "PRECEDING" }, to = {}]) {
  return items.filter(({ group, passes }, other) => {
    const isPeer = group === items[at].group;
    const excluded = { "CURRENT ROW": other === at, GROUP: isPeer, TIES: isPeer && other !== at };
    const isWithin = sideOf(node, items, at, other, from) >= 0 && sideOf(node, items, at, other, to) <= 0;
    return passes && isWithin && !excluded[node.exclude];
  });
}

/** `bounds` have their offsets as numbers. `total` gives an aggregate of values. */
export function windowValue(node, items, at, bounds, total) {
  const { group, args } = items[at];
  const valuesOf = (some) =>
    some.map((item) => item.args[0]).filter((value) => value !== null || !node.ignoresNulls);
  const frame = () => valuesOf(frameOf(node, items, at, bounds));
  const shifted = (steps) => {
    if (steps === 0) return args[0];
    const others = steps > 0 ? items.slice(at + 1) : items.slice(0, at).reverse();
    const found = valuesOf(others)[Math.abs(steps) - 1];
    return found === undefined ? args[2] : found;
  };
  const meanings = {
    row_number: () => at + 1,
    rank: () => items.findIndex((item) => item.group === group) + 1,
    dense_rank: () => group + 1,
    // Dealing the rows out in turn gives the sizes of the tiles.
    ntile: () => items.map((_, place) => (place % args[0]) + 1).sort()[at],
    lag: () => shifted(-args[1]),
    lead: () => shifted(args[1]),
    first_value: () => frame()[0],
    last_value: () => frame().at(-1),
    nth_value: () => frame()[args[1] - 1],
  };
  return (meanings[node.name] ?? (() => total(frame())))() ?? null;
}
