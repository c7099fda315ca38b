import { isDeepStrictEqual } from "node:util";
import { type Expression, inputsOf, memoized } from "./expression.ts";

// Telling that two expressions say the same, wherever they were written.

function mix(hash: number, item: number): number {
  return Math.imul(hash ^ item, 0x01000193) ^ (hash >>> 15);
}

function hashOfBytes(bytes: Uint8Array): number {
  return bytes.reduce(mix, bytes.length);
}

function hashOfText(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return hash;
}

const hashOf = memoized<number>((part, inner) => {
  if (part.kind === "column") return part.column.id;
  if (part.kind === "constant")
    return part.value instanceof Uint8Array ? hashOfBytes(part.value) : hashOfText(String(part.value));
  const own = part.kind === "map" ? part.function : hashOfText(part.operation + (part.template ?? ""));
  return part.inputs.map(inner).reduce(mix, own);
});

/** What each was last found to be the same as, so that shared parts are compared once. */
const twins = new WeakMap<Expression, Expression>();

export function isSame(a: Expression, b: Expression): boolean {
  if (a === b || twins.get(a) === b) return true;
  if (a.kind === "column") return b.kind === "column" && a.column === b.column;
  if (a.kind !== b.kind || hashOf(a) !== hashOf(b)) return false;
  const own = (part: Expression): unknown[] =>
    part.kind === "call"
      ? [part.type, part.operation, part.detail, part.data, part.lambda, part.inputs.length]
      : part.kind === "map"
        ? [part.function, part.inputs.length]
        : [part.type, part.kind === "constant" && part.value];
  const others = inputsOf(b);
  const areSame =
    isDeepStrictEqual(own(a), own(b)) && inputsOf(a).every((input, index) => isSame(input, others[index]));
  if (areSame) twins.set(a, b);
  return areSame;
}

/** A map whose keys are expressions, by what they say. */
export class ExpressionMap<Item> {
  readonly #buckets = new Map<number, [Expression, Item][]>();

  get(key: Expression): Item | undefined {
    return this.#buckets.get(hashOf(key))?.find(([known]) => isSame(known, key))?.[1];
  }

  /** The item that the key has, or else the one that `make` gives it. */
  intern(key: Expression, make: () => Item): Item {
    const known = this.get(key);
    if (known !== undefined) return known;
    const item = make();
    this.#buckets.set(hashOf(key), [...(this.#buckets.get(hashOf(key)) ?? []), [key, item]]);
    return item;
  }
}

/** The first of each that are the same. */
export function withoutRepeats(expressions: readonly Expression[]): Expression[] {
  const first = new ExpressionMap<number>();
  return expressions.filter((expression, index) => first.intern(expression, () => index) === index);
}
