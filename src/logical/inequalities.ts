import type { Inequality } from "./relation.ts";

const SIGNS = { lt: "<", le: "<=", gt: ">", ge: ">=" };

/** Whether a row's matches are the right's greater values. */
export function looksUpwards({ operator }: Pick<Inequality, "operator">): boolean {
  return operator === "lt" || operator === "le";
}

export function isStrict({ operator }: Inequality): boolean {
  return operator === "lt" || operator === "gt";
}

export function describeInequality({ operator, left, right }: Inequality): string {
  return `${left.name} ${SIGNS[operator]} ${right.name}`;
}
