// The columns of a SELECT's result, their names, and the keys that refer to them.

import { MAX_COLUMNS } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import {
  DRAW,
  type Expression,
  isSame,
  isVolatile,
  referenceTo,
  rewriter,
} from "../../../functions/expression.ts";
import { knownValue } from "../../../functions/fold.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { SqlText } from "../parser/tokens.ts";
import type { Aliased, Name, StarSyntax, Syntax } from "../parser/tree.ts";
import { callFunction } from "./binding.ts";
import { type ExpressionBinder, matching, type OutputColumn } from "./scope.ts";

const SPACE_OUTSIDE_QUOTES = /('[^']*'|"[^"]*")|(?:\s|--[^\n]*|\/\*.*?\*\/)+/gs;

/** As it was written, with single spaces. */
export function textOf(
  { text }: Pick<SqlText, "text">,
  { start, end }: Pick<Syntax, "start" | "end">,
): string {
  return text.slice(start, end).replaceAll(SPACE_OUTSIDE_QUOTES, (_, quoted) => quoted ?? " ");
}

/** A column keeps its table's spelling. Any other expression is named as it was written, with the brackets around it. */
function nameOf({ scope }: ExpressionBinder, syntax: Syntax): string {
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
  expressions: ExpressionBinder,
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

async function outputsOf(expressions: ExpressionBinder, item: Aliased): Promise<OutputColumn[]> {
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
  const outputs: OutputColumn[] = [];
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

export async function bindOutputs(
  expressions: ExpressionBinder,
  items: readonly Aliased[],
): Promise<OutputColumn[]> {
  const { context } = expressions.scope.binding;
  const outputs: OutputColumn[] = [];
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
  expressions: ExpressionBinder,
  outputs: readonly OutputColumn[],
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

// The ways to select several columns at once: `*` with its EXCLUDE, REPLACE and RENAME, and COLUMNS.

/** The columns of a table, or the fields of a struct. */
async function candidatesOf(
  expressions: ExpressionBinder,
  { at, of }: Syntax & StarSyntax,
): Promise<OutputColumn[]> {
  const { scope } = expressions;
  const table = of?.kind === "name" ? of.path.at(-1)?.text : undefined;
  const columns = of && table === undefined ? [] : scope.columnsOf(table);
  if (columns.length > 0) {
    return columns.map(({ name, table, column, unreadable }) => {
      scope.mentions.set(column, { at, name });
      return { name, table, unreadable, value: { ...referenceTo(column), name } };
    });
  }
  if (of === undefined)
    throw scope.lacking(at, "SELECT * needs a FROM with columns, and an empty input has none.");
  if (of.kind === "name" && !scope.find(of.path))
    throw scope.lacking(
      of.at,
      `There is no table "${table}" in FROM.${suggestName(table ?? "", scope.tables)}`,
    );
  const struct = await expressions.bind(of);
  return scope.binding.context.reliance.check([struct], () => {
    if (struct.type.kind !== "struct")
      throw scope.binding.sql.error(of.at, "Only a table or a struct has a *.");
    return struct.type.members.map(({ name }) => ({
      name,
      value: expressions.field(struct, { text: name, at }),
    }));
  });
}

async function bindStar(expressions: ExpressionBinder, star: Syntax & StarSyntax): Promise<OutputColumn[]> {
  const { scope } = expressions;
  const candidates = await candidatesOf(expressions, star);
  const named = (path: readonly Name[], clause: string): OutputColumn[] => {
    const { text, at } = path[path.length - 1];
    const own =
      path.length > 1 ? matching(candidates, path[path.length - 2].text, ({ table }) => table) : candidates;
    const found = matching(own, text, ({ name }) => name);
    // The column that USING has made of two answers to the table of either.
    const merged =
      found.length === 0 &&
      path.length > 1 &&
      scope.column(path[path.length - 2].text, { text, at })?.isMerged;
    if (merged)
      return matching(candidates, text, ({ name }) => name).filter(({ table }) => table === undefined);
    if (found.length > 0) return found;
    throw scope.lacking(
      path[0].at,
      `There is no column "${text}" to ${clause}.${suggestName(
        text,
        own.map(({ name }) => name),
      )}`,
    );
  };
  const changes = new Map<OutputColumn, Partial<OutputColumn>>();
  const excluded = new Set(star.exclude.flatMap((path) => named(path, "EXCLUDE")));
  for (const { expression, alias } of star.replace) {
    const value = await expressions.bind(expression);
    for (const output of named([alias], "REPLACE")) {
      if (excluded.has(output) || changes.has(output))
        throw scope.binding.sql.error(alias.at, `"${alias.text}" is excluded or replaced already.`);
      changes.set(output, { value, name: alias.text, unreadable: undefined });
    }
  }
  for (const { path, alias } of star.rename)
    for (const output of named(path, "RENAME"))
      changes.set(output, { ...changes.get(output), name: alias.text });
  return candidates
    .filter((output) => !excluded.has(output))
    .map((output) => ({ ...output, ...changes.get(output) }));
}

const NAME_TESTS = ["like", "ilike", "glob", "similar to", "regexp_matches", "~*", "!~", "!~*"];

/** The star of `* LIKE 'a%'`, which selects the columns whose names pass the test. */
function starTestedBy(syntax: Syntax): (Syntax & StarSyntax) | undefined {
  if (syntax.kind !== "call" || !syntax.isOperator) return undefined;
  const [first] = syntax.inputs;
  if (syntax.name === "not") return starTestedBy(first);
  return first.kind === "star" && NAME_TESTS.includes(syntax.name) ? first : undefined;
}

/** Those whose names pass a test, in which `isName` tells what stands for the name. */
async function whoseNamesPass(
  expressions: ExpressionBinder,
  outputs: readonly OutputColumn[],
  test: Syntax,
  isName: (part: Syntax) => boolean,
): Promise<OutputColumn[]> {
  const passed: OutputColumn[] = [];
  for (const output of outputs) {
    const answer = await expressions
      .with({ override: (part) => (isName(part) ? literalOf(output.name) : undefined) })
      .bind(test);
    const value = knownValue(answer);
    if (typeof value !== "boolean" && value !== null)
      throw expressions.scope.binding.sql.error(
        test.at,
        "A test of columns' names must be a condition on the name alone.",
      );
    if (value) passed.push(output);
  }
  return passed;
}

async function select(expressions: ExpressionBinder, selector: Syntax): Promise<OutputColumn[]> {
  const { scope } = expressions;
  const { at } = selector;
  if (selector.kind === "star") return bindStar(expressions, selector);
  const all = await bindStar(expressions, {
    ...selector,
    kind: "star",
    of: undefined,
    exclude: [],
    replace: [],
    rename: [],
  });
  if (selector.kind === "lambda") {
    const parameter = selector.parameters[0].text.toLowerCase();
    return whoseNamesPass(
      expressions,
      all,
      selector.body,
      (part) => part.kind === "name" && part.path[0].text.toLowerCase() === parameter,
    );
  }
  const isList = selector.kind === "call" && selector.name === "list_value";
  const texts = (await expressions.all(isList ? selector.inputs : [selector], true)).map(knownValue);
  if (!texts.every((text) => typeof text === "string"))
    throw scope.binding.sql.error(at, "COLUMNS takes *, a pattern, a list of names or a lambda.");
  if (isList || texts.length !== 1) {
    const found = texts.map((text) => matching(all, text, ({ name }) => name));
    const lacked = texts[found.findIndex(({ length }) => length === 0)];
    if (lacked !== undefined) throw scope.unknown([{ text: lacked, at, isQuoted: false }]);
    return all.filter((output) => found.some((alike) => alike.includes(output)));
  }
  const pattern = literalOf(texts[0]);
  return all.filter(({ name }) =>
    knownValue(callFunction(scope.binding, at, "regexp_matches", [literalOf(name), pattern], "COLUMNS")),
  );
}

/** What `COLUMNS(selector)` stands for: at least one column, each of which can be read. */
export async function columnsSelectedBy(
  expressions: ExpressionBinder,
  selector: Syntax,
): Promise<OutputColumn[]> {
  const { scope } = expressions;
  scope.binding.context.reliance.wantAllColumns(scope.openEnded);
  const outputs = await select(expressions, selector);
  if (outputs.length === 0) throw scope.lacking(selector.at, "COLUMNS selects no column.");
  return outputs.map(readable);
}

export function readable(output: OutputColumn): OutputColumn {
  if (output.unreadable) throw new SpillwayError("INVALID_INPUT", output.unreadable);
  return output;
}
