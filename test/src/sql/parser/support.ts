import { parseStatement } from "../../../../src/sql/parser/parse.ts";
import { SqlText } from "../../../../src/sql/parser/tokens.ts";

export function parse(text, pace = { owesTurn: () => false, giveTurnIfOwed: async () => {} }) {
  return parseStatement(new SqlText(text), pace);
}

const UNSHOWN = new Set(["kind", "at", "start", "end", "isOperator"]);

/** A tree in one line, without its places and without fields that are unset, false or empty. */
export function sketch(node) {
  if (node === undefined) return "_";
  if (typeof node !== "object") return String(node);
  if (Array.isArray(node)) return `[${node.map(sketch).join(", ")}]`;
  if ("isQuoted" in node) return node.isQuoted ? `"${node.text}"` : node.text;
  if (node.kind === "literal") return typeof node.value === "string" ? `'${node.value}'` : String(node.value);
  if (node.kind === "number") return node.text;
  if (node.kind === "parameter" && !node.alias) return `$${node.name}`;
  let fields = Object.entries(node).filter(
    ([key, value]) => !UNSHOWN.has(key) && value !== undefined && value !== false && value.length !== 0,
  );
  let head = node.kind ?? "";
  if (node.kind === "call" || node.kind === "name") {
    const inputs = node.inputs?.map(sketch).join(", ");
    head = node.kind === "call" ? `${node.name}(${inputs})` : node.path.map(sketch).join(".");
    fields = fields.filter(([key]) => !["name", "inputs", "path"].includes(key));
  }
  if (fields.length === 0) return head;
  if (head === "" && fields.length === 1 && ["expression", "body", "name", "type"].includes(fields[0][0]))
    return sketch(fields[0][1]);
  const shown = fields.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return `${head}{${shown.map(([key, value]) => (value === true ? key : `${key}: ${sketch(value)}`)).join(", ")}}`;
}
