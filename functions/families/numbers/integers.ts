// Functions of whole numbers. Kernels compute those that fit 64 bits.

import type { DataType } from "../../../columns/types.ts";
import { MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/numbers-kernels.ts";
import {
  BIT_AND,
  BIT_OR,
  BIT_XOR,
  COMMON_DIVISOR,
  COUNT_BITS,
  SHIFT_LEFT,
  SHIFT_RIGHT,
} from "../../../kernels/families/numbers/layout.ts";
import { I128 } from "../../../kernels/layout/batch.ts";
import type { RowResult } from "../../by-row.ts";
import { defineByRow, RowFault, readInteger } from "../../by-row.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asCount, signature } from "../../scalar/inputs.ts";
import { ifNoneNull, within } from "../../spark-spelling.ts";
import { unify } from "../../types/coercion.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import {
  boundsData,
  boundsOf,
  decimalOf,
  formOf,
  INT32,
  INT64,
  isWholeNumber,
  isWithin,
  UINT64,
} from "../../types/exact-types.ts";
import { widen } from "../../types/widen.ts";
import { INT8 } from "./floats.ts";

const HUGEINT = decimalOf(MAX_DECIMAL_PRECISION, 0);

function asInteger(what: string, given: Expression): Expression {
  return isWholeNumber(given.type) ? given : asCount(what, given);
}

function bitsOf({ type }: Expression): number {
  return type.kind === "int" ? type.bits : formOf(type) === I128 ? 128 : 64;
}

function checked(value: bigint, type: DataType): RowResult {
  return isWithin({ least: value, greatest: value }, boundsOf(type)) ? value : RowFault.OVERFLOW;
}

/** Any data is the bounds of the result. */
const COMBINE_BITS = defineOperation<number>({
  name: "combineBits",
  spark: ({ type, detail }, { inputs: [a, b] }) =>
    formOf(type) === I128
      ? undefined
      : `${a} ${detail === BIT_AND ? "&" : detail === BIT_OR ? "|" : "^"} ${b}`,
  run({ machine, kernels, state, to, inputs: [a, b], detail, data, rows }) {
    kernelsOf(machine).combineBits(detail, to.values, a.values, b.values, rows * to.width);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

function bitwise(
  detail: number,
  template: string,
): (what: string, inputs: readonly Expression[]) => Expression {
  return (what, inputs) => {
    const operands = unify(
      what,
      inputs
        .map((input) => asInteger(what, input))
        .map((input) => (input.type.kind === "decimal" ? widen(input, HUGEINT) : input)),
    );
    const { type } = operands[0];
    const mayFail = type.kind === "decimal";
    return callOf(COMBINE_BITS, type, operands, {
      detail,
      template,
      mayFail,
      ...(mayFail && { data: boundsData(type) }),
    });
  };
}

const complement: Binder = (what, [given]) => {
  const input = asInteger(what, given);
  const { type } = input;
  const ones = type.kind === "int" && !type.signed ? boundsOf(type).greatest : -1n;
  return bitwise(BIT_XOR, "(~$0)")(what, [input, constantOf(type, ones)]);
};

interface Combination {
  /** In kernels/families/numbers/layout.ts. */
  readonly operator: number;
  /** Of the first input's type. */
  readonly bits: number;
  readonly type: DataType;
}

const COMBINE_WORDS = defineOperation<Combination>({
  name: "combineWords",
  spark: ({ detail: { operator, bits } }, { inputs, fail }) => {
    const [a, b] = inputs.map((input) => `BIGINT(${input})`);
    const shifted = `shiftleft(${a}, ${within(b, 63)})`;
    const spelt = {
      [COUNT_BITS]: `bit_count(${a} & ${b})`,
      [SHIFT_RIGHT]: `IF(${b} BETWEEN 0 AND ${bits - 1}, shiftright(${a}, INT(${b})), 0)`,
      [SHIFT_LEFT]: `CASE WHEN ${b} < 0 THEN ${fail("INVALID_INPUT")} WHEN ${a} <> 0 AND (${b} > 63 OR shiftright(${shifted}, INT(${b})) <> ${a}) THEN ${fail("OVERFLOW")} ELSE ${shifted} END`,
    }[operator];
    return spelt && ifNoneNull({ inputs }, spelt);
  },
  run: ({ machine, state, to, inputs: [a, b], detail: { operator, bits }, rows }) =>
    kernelsOf(machine).combineWords(state, operator, to.values, a.values, b.values, bits, rows),
});

function commonDivisor(a: bigint, b: bigint): bigint {
  return b !== 0n ? commonDivisor(b, a % b) : a < 0n ? -a : a;
}

const COMBINE_WIDE = defineByRow(
  "combineWide",
  [readInteger, readInteger],
  ({ operator, bits, type }: Combination) =>
    (a, b) => {
      if (operator === SHIFT_LEFT)
        return b < 0n ? RowFault.MALFORMED : checked(a << (b < 128n ? b : 128n), type);
      if (operator === SHIFT_RIGHT) return b >= 0n && b < bits ? a >> b : 0;
      if (operator === COMMON_DIVISOR) return commonDivisor(a, b);
      return BigInt.asUintN(bits, a).toString(2).replaceAll("0", "").length;
    },
);

function combine(
  operator: number,
  inputs: readonly Expression[],
  template: string,
  given?: DataType,
): Expression {
  const wide = inputs.filter(({ type }) => formOf(type) === I128);
  const type =
    given ?? (wide.length === 0 ? INT64 : wide.every(({ type }) => type.kind === "int") ? UINT64 : HUGEINT);
  return callOf(wide.length === 0 ? COMBINE_WORDS : COMBINE_WIDE, type, inputs, {
    detail: { operator, bits: bitsOf(inputs[0]), type },
    mayFail: operator === SHIFT_LEFT || operator === COMMON_DIVISOR,
    template,
  });
}

function shifting(operator: number, template: string): Binder {
  return (what, [value, count]) =>
    combine(operator, [asInteger(what, value), asCount(what, count)], template);
}

const bitCount: Binder = (what, [given]) => {
  const input = asInteger(what, given);
  const mask = BigInt.asIntN(64, (1n << BigInt(bitsOf(input))) - 1n);
  return combine(
    COUNT_BITS,
    [input, constantOf(INT64, mask)],
    "bit_count($0)",
    bitsOf(input) > 64 ? INT32 : INT8,
  );
};

const gcd: Binder = (what, inputs) =>
  combine(
    COMMON_DIVISOR,
    inputs.map((input) => asInteger(what, input)),
    "gcd($0, $1)",
  );

const lcm: Binder = (what, inputs, setting) => {
  const [a, b] = inputs.map((input) => asInteger(what, input));
  const product = bindCall("abs", [
    bindCall("mul", [bindCall("intDiv", [a, gcd(what, inputs, setting)]), b]),
  ]);
  const hasZero = bindCall(
    "or",
    [a, b].map((input) => bindCall("eq", [input, literalOf(0)])),
  );
  // The product of a zero is null if the other is.
  return bindCall("when", [hasZero, bindCall("mul", [a, b]), product]);
};

/** The product of `count` factors that count down from `top`, each over the next of 1, 2, 3 if it is to `choose`. */
function fallingProduct(top: bigint, count: bigint, choose: boolean): RowResult {
  const { greatest } = boundsOf(HUGEINT);
  let product = 1n;
  for (let done = 0n; done < count && product <= greatest; done++)
    product = (product * (top - done)) / (choose ? done + 1n : 1n);
  return checked(product, HUGEINT);
}

const FACTORIAL = defineByRow(
  "factorial",
  [readInteger],
  () => (n) => (n < 0n ? RowFault.MALFORMED : fallingProduct(n, n, false)),
);

const BINOMIAL = defineByRow(
  "binom",
  [readInteger, readInteger],
  () => (n, k) =>
    n < 0n || k < 0n ? RowFault.MALFORMED : k > n ? 0 : fallingProduct(n, 2n * k < n ? k : n - k, true),
);

export const INTEGER_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["gcd", "greatest_common_divisor"],
    arity: [2, 2],
    doc: "The greatest common divisor of two integers.",
    bind: gcd,
  },
  { names: ["lcm", "least_common_multiple"], arity: [2, 2], doc: "Their least common multiple.", bind: lcm },
  {
    names: ["factorial"],
    arity: [1, 1],
    doc: "The product of the integers from 1 to this one, which may be 33. It is also written `n!`.",
    bind: signature(FACTORIAL, [asCount], HUGEINT, { mayFail: true }),
  },
  {
    names: ["binom"],
    arity: [2, 2],
    doc: "`binom(n, k)` is the number of ways to choose `k` of `n`.",
    bind: signature(BINOMIAL, [asInteger], HUGEINT, { mayFail: true }),
  },
  {
    names: ["&"],
    syntax: "a & b",
    arity: [2, 2],
    doc: "The bits that both integers have.",
    bind: bitwise(BIT_AND, "($0 & $1)"),
  },
  {
    names: ["|"],
    syntax: "a | b",
    arity: [2, 2],
    doc: "The bits that either has.",
    bind: bitwise(BIT_OR, "($0 | $1)"),
  },
  {
    names: ["xor"],
    arity: [2, 2],
    doc: "The bits that just one has.",
    bind: bitwise(BIT_XOR, "xor($0, $1)"),
  },
  {
    names: ["~"],
    syntax: "~a",
    arity: [1, 1],
    doc: "The bits of its type that an integer lacks.",
    bind: complement,
  },
  {
    names: ["<<"],
    syntax: "a << b",
    arity: [2, 2],
    doc: "`a` times 2 to the power of `b`, exactly.",
    bind: shifting(SHIFT_LEFT, "($0 << $1)"),
  },
  {
    names: [">>"],
    syntax: "a >> b",
    arity: [2, 2],
    doc: "`a` over 2 to the power of `b`, rounded down; 0 if `b` is negative, or at least the bits of its type.",
    bind: shifting(SHIFT_RIGHT, "($0 >> $1)"),
  },
  { names: ["bit_count"], arity: [1, 1], doc: "How many bits of its type are 1.", bind: bitCount },
];
