import { MAX_COLUMNS } from "../../../columns/limits.ts";
import type { Expression } from "../../../functions/expression.ts";
import { DRAW, isVolatile, rewriter } from "../../../functions/expression.ts";
import { knownValue } from "../../../functions/fold.ts";
import { isSame } from "../../../functions/sameness.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { SqlText } from "../parser/sql-text.ts";
import type { Aliased, Syntax } from "../parser/tree.ts";
import { callFunction } from "./calls.ts";
import type { Expressions } from "./expressions.ts";
import { matching } from "./scope.ts";
import { bindStar, type Output, readable, starTestedBy, whoseNamesPass } from "./stars.ts";

// The columns of a SELECT's result, their names, and the keys that refer to them.

const SPACE_OUTSIDE_QUOTES = /('[^']*'|"[^"]*")|(?:\s|--[^\n]*|\/\*.*?\*\/)+/gs;

/** As it was written, with single spaces. */
export function textOf(
  { text }: Pick<SqlText, "text">,
  { start, end }: Pick<Syntax, "start" | "end">,
): string {
  return text.slice(start, end).replaceAll(SPACE_OUTSIDE_QUOTES, (_, quoted) => quoted ?? " ");
}

/** A column keeps its table's spelling. Any other expression is named as it was written, with the brackets around it. */
function nameOf({ scope }: Expressions, syntax: Syntax): string {
  const { sql } = scope.binding;
  const found = syntax.kind === "name" && scope.find(syntax.path);
  if (found) return found.fields.at(-1)?.text ?? found.name;
  let { start, end } = syntax;
  for (;;) {
    const [before] = /\(\s*$/.exec(sql.text.slice(Math.max(start - 64, 0), start)) ?? [];
    const [after] = /^\s*\)/.exec(sql.text.slice(end, end + 64)) ?? [];
    if (!before || !after) break;
    [start, end] = [start - before.length, end + after.length];
  }
  const text = textOf({ text: sql.shown }, { start, end });
  return /^count ?\( ?\* ?\)$/i.test(text) ? "count_star()" : text;
}

/** In the alias of `COLUMNS('(a)(b)')`, `\0` is the column's name and `\1` what the pattern's first brackets match. */
export async function aliasFor(
  expressions: Expressions,
  syntax: Syntax,
  alias: string,
  name: string,
): Promise<string> {
  const selector =
    syntax.kind === "columns" && syntax.selector.kind === "literal" ? syntax.selector : undefined;
  const pattern = selector && (await expressions.bind(selector));
  const groupOf = (group: number): unknown =>
    pattern &&
    knownValue(
      callFunction(expressions.scope.binding, syntax.at, "regexp_extract", [
        literalOf(name),
        pattern,
        literalOf(group),
      ]),
    );
  return alias.replaceAll(/\\(\d)/g, (_, group) =>
    group === "0" ? name : String(groupOf(Number(group)) ?? ""),
  );
}

export function selectsSeveral({ expression }: Aliased): boolean {
  return expression.kind === "star" || starTestedBy(expression) !== undefined;
}

async function outputsOf(expressions: Expressions, item: Aliased): Promise<Output[]> {
  const { expression: syntax, alias } = item;
  const { scope } = expressions;
  const star = syntax.kind === "star" ? syntax : starTestedBy(syntax);
  if (star) {
    if (alias) throw scope.binding.sql.unsupported(syntax.at, "An alias for *");
    const all = await bindStar(expressions, star);
    // As in DuckDB, `* SIMILAR TO` is short for COLUMNS, whose pattern may match any part of a name.
    const test =
      syntax.kind === "call" && syntax.name === "similar to" ? { ...syntax, name: "regexp_matches" } : syntax;
    return star === syntax ? all : whoseNamesPass(expressions, all, test, (part) => part === star);
  }
  const outputs: Output[] = [];
  for (const { value, name, field } of await expressions.with({ item }).expand(syntax)) {
    if (field !== undefined) {
      outputs.push({ value, name: field });
      continue;
    }
    const own =
      alias && name !== undefined ? await aliasFor(expressions, syntax, alias.text, name) : alias?.text;
    outputs.push({ value, name: own ?? name ?? nameOf(expressions, syntax) });
  }
  for (const output of alias ? outputs : []) scope.aliases.add(output);
  return outputs;
}

export async function bindOutputs(expressions: Expressions, items: readonly Aliased[]): Promise<Output[]> {
  const { context } = expressions.scope.binding;
  const outputs: Output[] = [];
  for (const item of items) {
    const own = await outputsOf(expressions, item).catch((error: unknown) => {
      context.forgive(error);
      const { expression: star } = item;
      return star.kind === "star"
        ? bindStar(expressions, { ...star, of: undefined, exclude: [], replace: [], rename: [] })
        : [];
    });
    for (const output of own) outputs.push(output);
    if (outputs.length > MAX_COLUMNS)
      throw expressions.scope.binding.sql.error(
        item.expression.at,
        `The result would have more than ${MAX_COLUMNS} columns.`,
      );
  }
  if (outputs.length === 0)
    context.forgive(expressions.scope.lacking(items[0].expression.at, "This selects no column."));
  return outputs;
}

/** The first of two with one name keeps it, and the next has `_1`. */
export function uniqueNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  const numbers = new Map<string, number>();
  return names.map((stem) => {
    let name = stem;
    while (taken.has(name)) {
      numbers.set(stem, (numbers.get(stem) ?? 0) + 1);
      name = `${stem}_${numbers.get(stem)}`;
    }
    taken.add(name);
    return name;
  });
}

/** A key of GROUP BY, ORDER BY or DISTINCT ON: a position in the result, or an expression. `COLUMNS` and `ALL` give several. */
export async function bindKeys(
  expressions: Expressions,
  outputs: readonly Output[],
  syntax: Syntax,
  prefers: "outputs" | "inputs",
): Promise<Expression[]> {
  const { scope } = expressions;
  const isPosition = syntax.kind === "number" && /^-?\d+$/.test(syntax.text);
  if (isPosition || (syntax.kind === "position" && prefers === "outputs")) {
    const position = syntax.kind === "position" ? syntax.position : Number(syntax.text);
    if (position >= 1 && position <= outputs.length) return [readable(outputs[position - 1]).value];
    throw scope.lacking(syntax.at, `There is no column ${position}: the result has ${outputs.length}.`);
  }
  if (prefers === "outputs") {
    if (syntax.kind === "literal" || syntax.kind === "number")
      throw scope.binding.sql.error(
        syntax.at,
        "A constant orders nothing. A column's name goes in double quotes, or in none.",
      );
    if (syntax.kind === "star" && !syntax.of) return outputs.map((output) => readable(output).value);
    // For a bare name: the last alias that has it, or else the only column of the result that does.
    const name = syntax.kind === "name" && syntax.path.length === 1 ? syntax.path[0].text : undefined;
    const named = name === undefined ? [] : matching(outputs, name, (output) => output.name);
    const output =
      name === undefined ? undefined : (scope.alias(name) ?? (named.length === 1 ? named[0] : undefined));
    if (output) return [readable(output).value];
  }
  // A key that reads as a column of the result does is that column, and does not draw again.
  return (await expressions.expand(syntax)).map(({ value }) => {
    const twin =
      isVolatile(value) && outputs.find((output) => isSame(unseeded(output.value), unseeded(value)));
    return twin ? twin.value : value;
  });
}

const unseeded = rewriter((part) =>
  part.kind === "call" && part.operation === DRAW ? { ...part, detail: undefined } : part,
);
