import { call, literal } from "./tree.ts";

const KINDS = ["PRECEDING", "CURRENT ROW", "FOLLOWING"];
const FOR_PEERS = {
  number: ["rank", "dense_rank", "count", "sum", "sum", "min", "max"],
  text: ["min", "max"],
};
const OF_OTHER_ROW = ["lag", "lead", "first_value", "last_value", "nth_value"];
const IN_ORDER = {
  number: ["row_number", "row_number", "ntile", ...OF_OTHER_ROW],
  text: ["string_agg", ...OF_OTHER_ROW],
};
const WINDOW_AGGREGATES = ["count", "sum", "min", "max", "string_agg"];

function drawFrame(draws, { own }, unit, takesOffsets) {
  const counts = own.filter(({ op, name }) => op === "column" && (name === "a" || name === "id"));
  const drawOffset = () =>
    counts.length > 0 && draws.chance(25)
      ? call("coalesce", "number", draws.pick(counts), literal("number", 1))
      : literal("number", draws.pick(unit === "RANGE" ? [0, 0.5, 1, 2, 30] : [0, 1, 1, 2, 30]));
  const places = takesOffsets ? [0, 0, 1, 2, 2] : [0, 1, 2];
  const [from, to] = [draws.pick(places), draws.pick(places)].sort().map((place, side) => {
    const isOpen = place === 2 * side && (!takesOffsets || draws.chance(40));
    const hasOffset = place !== 1 && !isOpen && takesOffsets;
    return {
      op: "bound",
      kind: KINDS[isOpen || hasOffset ? place : 1],
      offset: hasOffset ? drawOffset() : undefined,
    };
  });
  return {
    unit,
    from,
    to,
    exclude: draws.chance(35) ? draws.pick(["CURRENT ROW", "GROUP", "TIES"]) : undefined,
  };
}

/** One that could tell peers apart has all the columns as its last keys, so that only equal rows tie. */
export function drawWindow(expressions, scope, type, { id, name: wanted }) {
  const { draws } = expressions;
  const value = (own = expressions.type()) => expressions.value(scope, own, Number(draws.chance(30)));
  // Rows of different grouping sets may be equal in every key.
  const mustTreatPeersAlike = scope.group?.keys !== undefined;
  const name = mustTreatPeersAlike
    ? draws.pick(FOR_PEERS[type])
    : (wanted ?? draws.pick(draws.chance(50) ? FOR_PEERS[type] : IN_ORDER[type]));
  const unit = draws.pick([
    undefined,
    "RANGE",
    "RANGE",
    "GROUPS",
    ...(mustTreatPeersAlike ? [] : ["ROWS", "ROWS"]),
  ]);
  const isTotal = unit === "ROWS" || IN_ORDER[type].includes(name);
  const isByValue = unit === "RANGE" && !isTotal && draws.chance(80);
  const keys = isByValue ? [value("number")] : draws.several(unit === "GROUPS" ? 1 : 0, 2, () => value());
  const isAggregate = WINDOW_AGGREGATES.includes(name);
  const count = (...counts) => literal("number", draws.pick(counts));
  const shift = () => [
    value(type),
    count(0, 1, 1, 2, -1),
    ...(draws.chance(40) ? [literal(type, type === "text" ? "z" : 7)] : []),
  ];
  const none = () => [];
  const drawArgs = {
    row_number: none,
    rank: none,
    dense_rank: none,
    ntile: () => [count(1, 2, 3)],
    lag: shift,
    lead: shift,
    nth_value: () => [value(type), count(1, 2, 3)],
    count: () => draws.several(0, 1, () => value()),
  };
  const args = drawArgs[name]?.() ?? [value(type)];
  // The frames of a large table would make long texts.
  const isShort = name === "string_agg";
  const near = (kind) => ({ op: "bound", kind, offset: count(0, 1, 3) });
  return {
    op: "window",
    type,
    select: id,
    name,
    args,
    distinct: isAggregate && args.length > 0 && draws.chance(25),
    filter: isAggregate && draws.chance(20) ? expressions.condition(scope, 0) : undefined,
    ignoresNulls: OF_OTHER_ROW.includes(name) && draws.chance(35),
    partition: draws.several(0, 2, () => value()),
    sortKeys: [...keys, ...(isTotal ? scope.own : [])].map((key) => expressions.sortKey(key)),
    ...(unit && drawFrame(draws, scope, unit, unit !== "RANGE" || isByValue)),
    ...(isShort && { unit: "ROWS", from: near("PRECEDING"), to: near("FOLLOWING") }),
  };
}
