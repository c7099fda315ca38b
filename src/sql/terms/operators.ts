import type { A_Expr, Node } from "libpg-query";
import type { FunctionName } from "../../../functions/registry.ts";
import { parameterAt } from "../parameters.ts";
import { itemsOf, namesIn, placeOf } from "../syntax/tree.ts";
import { termOf, termsOf } from "./expressions.ts";
import { intervalOf, negated, shifted } from "./intervals.ts";
import type { Names } from "./names.ts";
import { call, literal, type Term } from "./term.ts";

const INFIX: Readonly<Record<string, FunctionName>> = {
  "=": "eq",
  "<>": "ne",
  "<": "lt",
  "<=": "le",
  ">": "gt",
  ">=": "ge",
  "+": "plus",
  "-": "minus",
  "*": "mul",
  "/": "div",
  "//": "quotient",
  "%": "mod",
  "||": "concatStrict",
  "^@": "startsWith",
};

function not(place: number, negates: boolean, term: Term): Term {
  return negates ? call(place, "not", [term]) : term;
}

async function withInterval(
  names: Names,
  place: number,
  operator: string,
  { lexpr, rexpr }: A_Expr,
): Promise<Term | undefined> {
  if (!lexpr || !rexpr || (operator !== "+" && operator !== "-")) return undefined;
  const right = await intervalOf(names, rexpr);
  if (right) return shifted(place, await termOf(names, lexpr), operator === "-" ? negated(right) : right);
  const left = operator === "+" ? await intervalOf(names, lexpr) : undefined;
  return left && shifted(place, await termOf(names, rexpr), left);
}

async function plainOperator(names: Names, place: number, parsed: string, node: A_Expr): Promise<Term> {
  const { sql } = names.context;
  const operator = sql.tokenAt(place).word === "//" ? "//" : parsed;
  const moment = await withInterval(names, place, operator, node);
  if (moment) return moment;
  const inputs = await termsOf(names, [node.lexpr, node.rexpr]);
  if (inputs.length === 1 && operator === "-") return call(place, "neg", inputs);
  if (inputs.length === 1 && operator === "+") return inputs[0];
  if (inputs.length === 2 && Object.hasOwn(INFIX, operator)) return call(place, INFIX[operator], inputs);
  throw sql.unsupported(place, `The operator ${operator}`);
}

/** A parameter among them may be an array. */
async function membersOf(names: Names, nodes: readonly Node[]): Promise<Term[]> {
  const members: Term[] = [];
  for (const node of nodes) {
    const place = placeOf(node);
    const parameter = "ParamRef" in node ? parameterAt(names.context, place, "value", "list") : undefined;
    if (parameter?.kind === "list") for (const value of parameter.values) members.push(literal(place, value));
    else members.push(await termOf(names, node));
  }
  return members;
}

/** The parser wraps a pattern and its ESCAPE in a call. */
function patternOf(node: Node | undefined): (Node | undefined)[] {
  const hasEscape =
    node && "FuncCall" in node && namesIn(node.FuncCall.funcname).join(".") === "pg_catalog.like_escape";
  return hasEscape ? (node.FuncCall.args ?? []) : [node];
}

export async function operatorTerm(names: Names, node: A_Expr): Promise<Term> {
  const { kind, lexpr, rexpr, location: place = 0 } = node;
  const operator = namesIn(node.name).join(".");
  const among = async (members: readonly Node[]): Promise<Term> =>
    not(
      place,
      operator === "<>",
      call(place, "isIn", [...(await termsOf(names, [lexpr])), ...(await membersOf(names, members))]),
    );
  switch (kind) {
    case "AEXPR_OP":
      return plainOperator(names, place, operator, node);
    case "AEXPR_IN":
      return among(itemsOf(rexpr));
    case "AEXPR_OP_ANY":
    case "AEXPR_OP_ALL":
      if (operator !== (kind === "AEXPR_OP_ANY" ? "=" : "<>") || !rexpr) break;
      if ("ParamRef" in rexpr) return among([rexpr]);
      if ("A_ArrayExpr" in rexpr) return among(rexpr.A_ArrayExpr.elements ?? []);
      break;
    case "AEXPR_LIKE":
    case "AEXPR_ILIKE": {
      const inputs = await termsOf(names, [lexpr, ...patternOf(rexpr)]);
      return not(
        place,
        operator.startsWith("!"),
        call(place, kind === "AEXPR_LIKE" ? "like" : "ilike", inputs),
      );
    }
    case "AEXPR_BETWEEN":
    case "AEXPR_NOT_BETWEEN":
      return not(
        place,
        kind !== "AEXPR_BETWEEN",
        call(place, "between", await termsOf(names, [lexpr, ...itemsOf(rexpr)])),
      );
    case "AEXPR_DISTINCT":
    case "AEXPR_NOT_DISTINCT": {
      const pair = await termsOf(names, [lexpr, rexpr]);
      const bothAreNull = call(
        place,
        "and",
        pair.map((term) => call(place, "isNull", [term])),
      );
      return not(
        place,
        kind === "AEXPR_DISTINCT",
        call(place, "coalesce", [call(place, "eq", pair), bothAreNull]),
      );
    }
    case "AEXPR_NULLIF": {
      const pair = await termsOf(names, [lexpr, rexpr]);
      return call(place, "when", [call(place, "eq", pair), literal(place, null), pair[0]]);
    }
    case "AEXPR_SIMILAR":
      throw names.context.sql.unsupported(place, "SIMILAR TO");
    default:
      throw names.context.sql.unsupported(place, "BETWEEN SYMMETRIC");
  }
  throw names.context.sql.unsupported(place, `${operator} ${kind.slice(-"ANY".length)} of this operand`);
}
