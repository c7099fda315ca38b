import type { Operator } from "../../operators/operator.ts";
import { preorder } from "../logical/recursion.ts";

/** Two digits are more than a guess deserves. */
function roughly(rows: number): string {
  const rounded = Math.ceil(Number(rows.toPrecision(2)));
  return `~${String(BigInt(rounded)).replaceAll(/\B(?=(\d{3})+$)/g, ",")} ${rounded === 1 ? "row" : "rows"}`;
}

/** One operator a line, each above its inputs, with the rows that it is expected to give. */
export function explain(root: Operator): string {
  return preorder({ operator: root, depth: 0 }, ({ operator, depth }) =>
    operator.inputs.map((input) => ({ operator: input, depth: depth + 1 })),
  )
    .map(({ operator, depth }) => {
      const { name, detail, expectedRows: rows } = operator;
      return `${"  ".repeat(depth)}${name}${detail && `: ${detail}`}${rows === undefined ? "" : ` (${roughly(rows)})`}`;
    })
    .join("\n");
}
