import { typeName } from "../../columns/type-names.ts";
import type { ExpressionNode, Literal } from "../plan/nodes.ts";

const SIGNS: Readonly<Record<string, string | undefined>> = {
  eq: "=",
  ne: "!=",
  lt: "<",
  le: "<=",
  gt: ">",
  ge: ">=",
  and: "and",
  or: "or",
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  intDiv: "//",
  mod: "%",
};

/** `isIn` may have many thousands. */
const MOST_INPUTS_SHOWN = 10;

function literalText(value: Literal): string {
  if (value instanceof Uint8Array) return `x'${Buffer.from(value).toString("hex")}'`;
  if (value instanceof Date) return `'${value.toJSON()}'`;
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
}

function operandText(node: ExpressionNode): string {
  return node.kind === "call" && SIGNS[node.name] ? `(${textOf(node)})` : textOf(node);
}

/** How an expression reads, as in `price * (1 - discount)`. It names a column that was given no name. */
export function textOf(node: ExpressionNode): string {
  switch (node.kind) {
    case "column":
      return node.name;
    case "literal":
      return literalText(node.value);
    case "cast":
      return `cast(${textOf(node.input)} as ${typeName(node.type)})`;
    case "map":
      return `map(${textOf(node.input)})`;
    case "call": {
      const { name, inputs } = node;
      if (SIGNS[name]) return inputs.map(operandText).join(` ${SIGNS[name]} `);
      const shown = inputs.slice(0, MOST_INPUTS_SHOWN).map(textOf);
      return `${name}(${shown.join(", ")}${inputs.length > shown.length ? ", ..." : ""})`;
    }
  }
}
