// What each aggregate should give, worked out plainly on stored values: see values.ts.

export function compareValues(a, b) {
  return Number.isNaN(a) - Number.isNaN(b) || Number(a > b) - Number(a < b);
}

/** Equal for just those values that are one key. */
export const keyOf = (value) => (value === null ? "null" : `${value}.`);

const distinctOf = (values) => [...new Map(values.map((value) => [keyOf(value), value])).values()];

/** A fraction as it is written, or 1/3. */
function ratioOf(fraction) {
  if (fraction === 1 / 3) return [1n, 3n];
  const denominator = 10 ** (String(fraction).split(".")[1]?.length ?? 0);
  return [BigInt(Math.round(fraction * denominator)), BigInt(denominator)];
}

function discrete(values, _kind, fraction) {
  const [numerator, denominator] = ratioOf(fraction);
  const covered = (BigInt(values.length) * numerator + denominator - 1n) / denominator;
  return values.toSorted(compareValues)[Math.max(Number(covered), 1) - 1];
}

function quantile(values, { type }, fraction = 0.5) {
  if (type.kind === "string") return discrete(values, type, fraction);
  const [numerator, denominator] = ratioOf(fraction);
  const position = BigInt(values.length - 1) * numerator;
  const [rank, parts] = [Number(position / denominator), position % denominator];
  const sorted = values.toSorted(compareValues);
  const [a, b] = [sorted[rank], sorted[parts ? rank + 1 : rank]];
  const weight = Number(parts) / Number(denominator);
  if (type.kind === "float") return a === b ? a : a * (1 - weight) + b * weight;
  const scaled = a * (denominator - parts) + b * parts;
  if (type.kind === "date") return (scaled * 86_400_000_000n) / denominator;
  if (type.kind === "decimal" && denominator !== 3n) return scaled;
  return Number(scaled) / Number(denominator) / 10 ** (type.scale ?? 0);
}

const sum = (values) => values.reduce((a, b) => a + b);

function variance(values, { type }) {
  if (values.length < 2) return null;
  const { length } = values;
  if (type.kind === "float") {
    const mean = sum(values) / length;
    return sum(values.map((value) => (value - mean) ** 2)) / (length - 1);
  }
  const spread = BigInt(length) * sum(values.map((value) => value * value)) - sum(values) ** 2n;
  return Number(spread) / (length * (length - 1)) / 100 ** (type.scale ?? 0);
}

const OF_VALUES = {
  sum,
  avg: (values, { type }) => Number(sum(values)) / values.length / 10 ** (type.scale ?? 0),
  min: (values) => discrete(values, undefined, 0),
  max: (values) => discrete(values, undefined, 1),
  variance,
  stddev: (values, kind) => (values.length < 2 ? null : Math.sqrt(variance(values, kind))),
  median: (values, kind) => quantile(values, kind),
  quantile,
  quantileDiscrete: discrete,
  stringAgg: (values, _kind, separator) => values.join(separator),
};

export function modelAggregate(call, kind, all) {
  const seen = call.distinct || call.function === "countDistinct" ? distinctOf(all) : all;
  if (call.function === "list") return seen.length > 0 ? seen : null;
  const values = seen.filter((value) => value !== null);
  if (call.function.startsWith("count")) return BigInt(values.length);
  return values.length > 0 ? OF_VALUES[call.function](values, kind, call.parameter) : null;
}
