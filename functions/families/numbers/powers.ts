// Powers and logarithms. Kernels compute the usual rows, and the runtime the others: zeros, negatives and extremes.

import { kernelsOf } from "../../../generated/families/numbers-kernels.ts";
import { FIRST_STEP, TABLE_STEPS } from "../../../kernels/families/numbers/layout.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, Invocation, ScalarFunction } from "../../operation.ts";
import { defineOperation } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asFloat, signature } from "../../scalar/inputs.ts";
import { INFINITY } from "../../spark-spelling.ts";
import { FLOAT64 } from "../../types/exact-types.ts";

/** The table is worked out in integers, with so many bits after the point. */
const BITS = 100n;
const ONE = 1n << BITS;

/** ln(a / b), as twice the inverse hyperbolic tangent of (a - b) / (a + b). */
function logOfRatio(a: number, b: number): bigint {
  const [over, under] = [BigInt(a - b), BigInt(a + b)];
  let sum = 0n;
  for (let odd = 1n, power = (ONE * over) / under; power !== 0n; odd += 2n) {
    sum += power / odd;
    power = (power * over * over) / (under * under);
  }
  return 2n * sum;
}

/** Two floats whose sum it is. The first has so many bits after the point. */
function pairOf(value: bigint, bits: bigint): [number, number] {
  const high = (value >> (BITS - bits)) << (BITS - bits);
  return [Number(high) / Number(ONE), Number(value - high) / Number(ONE)];
}

let table: Uint8Array | undefined;

/** See kernels/families/numbers/layout.ts. */
function makeTable(): Uint8Array {
  const ln2 = logOfRatio(2, 1);
  const floats = [...pairOf(ln2, 35n)];
  let root = 0n;
  for (let count = 1n, term = ONE; term !== 0n; term = (term * ln2) / (ONE * BigInt(TABLE_STEPS) * count++))
    root += term;
  for (let step = 0, power = ONE; step < TABLE_STEPS; step++, power = (power * root) >> BITS)
    floats.push(...pairOf(power, 52n));
  for (let step = FIRST_STEP; step <= 2 * FIRST_STEP; step++) {
    const inverse = Math.round((256 * TABLE_STEPS) / step);
    floats.push(inverse / 256, ...pairOf(logOfRatio(256, inverse), 35n));
  }
  return new Uint8Array(Float64Array.from(floats).buffer);
}

/**
 * @param kernel is given the addresses of the inputs
 * @param compute is for the rows that it leaves
 */
function tabled(
  name: string,
  kernel: (invocation: Invocation<undefined>, x: number, y: number) => unknown,
  compute: (x: number, y: number) => number,
  spark: string,
): (what: string, inputs: readonly Expression[]) => Expression {
  const operation = defineOperation({
    name,
    spark,
    run(invocation) {
      const { machine, to, inputs, rows } = invocation;
      const { view } = machine;
      const [x, y = x] = inputs.map(({ values }) => values);
      if (!kernel(invocation, x, y)) return;
      for (let at = 0; at < 8 * rows; at += 8)
        if (Number.isNaN(view.getFloat64(to.values + at, true)))
          view.setFloat64(
            to.values + at,
            compute(view.getFloat64(x + at, true), view.getFloat64(y + at, true)),
            true,
          );
    },
  });
  return (what, inputs) => {
    table ??= makeTable();
    return signature(operation, [asFloat], FLOAT64, { data: table })(what, inputs);
  };
}

function logarithm(name: string, compute: (x: number) => number, base?: number): ReturnType<typeof tabled> {
  const [factor, rest] = base ? pairOf((ONE * ONE) / logOfRatio(base, 1), 52n) : [1, 0];
  return tabled(
    name,
    ({ machine, to, data, rows }, x) => kernelsOf(machine).logarithms(to.values, x, data, factor, rest, rows),
    compute,
    // Spark has null where there is no logarithm, and misses some whole ones.
    `CASE WHEN $0 = 0 THEN -${INFINITY} WHEN $0 < 0 THEN DOUBLE('NaN') ${base === 2 ? "WHEN pow(2, rint(log2($0))) = $0 THEN rint(log2($0))" : ""} ELSE ${name}($0) END`,
  );
}

const log10 = logarithm("log10", Math.log10, 10);

const log: Binder = (what, inputs) => {
  const logs = inputs.map((input) => log10("log10()", [asFloat(what, input)]));
  return logs.length === 1 ? logs[0] : bindCall("div", logs.toReversed());
};

const exp = tabled(
  "exp",
  ({ machine, to, data, rows }, x) => kernelsOf(machine).powers(to.values, 0, x, data, rows),
  Math.exp,
  "exp($0)",
);

const anyPower = tabled(
  "pow",
  ({ machine, to, data, rows }, x, y) => kernelsOf(machine).powers(to.values, x, y, data, rows),
  // JavaScript has NaN where C has 1.
  (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
  `pow($0, IF($0 = 1 AND isnan($1) OR abs($0) = 1 AND abs($1) = ${INFINITY}, 0, $1))`,
);

const power: Binder = (what, inputs) => {
  const [base, exponent] = inputs.map((input) => asFloat(what, input));
  return exponent.kind === "constant" && exponent.value === 2
    ? bindCall("mul", [base, base])
    : anyPower(what, [base, exponent]);
};

const SQUARE_ROOT = defineOperation({
  name: "squareRoot",
  spark: "sqrt($0)",
  run: ({ machine, to, inputs: [from], rows }) =>
    kernelsOf(machine).squareRoots(to.values, from.values, rows),
});

export const POWER_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["^", "**", "pow", "power"],
    syntax: "a ^ b",
    arity: [2, 2],
    doc: "`a` to the power of `b`, as a float64. It is also written `a ** b`.",
    bind: power,
  },
  {
    names: ["sqrt"],
    arity: [1, 1],
    doc: "The square root. That of a negative number is NaN, as is any float that has no result.",
    bind: signature(SQUARE_ROOT, [asFloat], FLOAT64, {}),
  },
  { names: ["exp"], arity: [1, 1], doc: "e to this power.", bind: exp },
  { names: ["ln"], arity: [1, 1], doc: "The natural logarithm.", bind: logarithm("ln", Math.log) },
  { names: ["log2"], arity: [1, 1], doc: "The logarithm to base 2.", bind: logarithm("log2", Math.log2, 2) },
  { names: ["log10"], arity: [1, 1], doc: "The logarithm to base 10.", bind: log10 },
  {
    names: ["log"],
    arity: [1, 2],
    doc: "The same as `log10`. `log(b, x)` is the logarithm to base `b`.",
    bind: log,
  },
];
