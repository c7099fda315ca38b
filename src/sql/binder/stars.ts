import { suggestName } from "../../../errors/nearest-name.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { type Expression, referenceTo } from "../../../functions/expression.ts";
import { knownValue } from "../../../functions/fold.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { Name, StarSyntax, Syntax } from "../parser/tree.ts";
import { callFunction } from "./calls.ts";
import type { Expressions } from "./expressions.ts";
import { matching } from "./scope.ts";

// The ways to select several columns at once: `*` with its EXCLUDE, REPLACE and RENAME, and COLUMNS.

/** A column of a SELECT's result. */
export interface Output {
  readonly name: string;
  readonly value: Expression;
  /** Of a column that cannot be read, why. It may still be selected, as long as nothing uses its values. */
  readonly unreadable?: string | undefined;
  readonly table?: string | undefined;
}

/** The columns of a table, or the fields of a struct. */
async function candidatesOf(expressions: Expressions, { at, of }: Syntax & StarSyntax): Promise<Output[]> {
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

export async function bindStar(expressions: Expressions, star: Syntax & StarSyntax): Promise<Output[]> {
  const { scope } = expressions;
  const candidates = await candidatesOf(expressions, star);
  const named = (path: readonly Name[], clause: string): Output[] => {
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
  const changes = new Map<Output, Partial<Output>>();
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
export function starTestedBy(syntax: Syntax): (Syntax & StarSyntax) | undefined {
  if (syntax.kind !== "call" || !syntax.isOperator) return undefined;
  const [first] = syntax.inputs;
  if (syntax.name === "not") return starTestedBy(first);
  return first.kind === "star" && NAME_TESTS.includes(syntax.name) ? first : undefined;
}

/** Those whose names pass a test, in which `isName` tells what stands for the name. */
export async function whoseNamesPass(
  expressions: Expressions,
  outputs: readonly Output[],
  test: Syntax,
  isName: (part: Syntax) => boolean,
): Promise<Output[]> {
  const passed: Output[] = [];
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

async function select(expressions: Expressions, selector: Syntax): Promise<Output[]> {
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
export async function columnsSelectedBy(expressions: Expressions, selector: Syntax): Promise<Output[]> {
  const { scope } = expressions;
  scope.binding.context.reliance.wantAllColumns(scope.openEnded);
  const outputs = await select(expressions, selector);
  if (outputs.length === 0) throw scope.lacking(selector.at, "COLUMNS selects no column.");
  return outputs.map(readable);
}

export function readable(output: Output): Output {
  if (output.unreadable) throw new SpillwayError("INVALID_INPUT", output.unreadable);
  return output;
}
