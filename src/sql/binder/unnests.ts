// `unnest` in a select list and in FROM.

import type { Column, Expression } from "../../../functions/expression.ts";
import { ExpressionMap, referenceTo } from "../../../functions/expression.ts";
import { knownValue } from "../../../functions/fold.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { memberAt } from "../../../functions/types/members.ts";
import { ONE_ROW } from "../../logical/relation.ts";
import type { Table } from "../../logical/table.ts";
import { itemTypeOf, unnest } from "../../logical/unnest.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
import { callFunction } from "./calls.ts";
import type { Expressions } from "./expressions.ts";
import { columnsBehind, labelOf } from "./grouping.ts";
import { uniqueNames } from "./outputs.ts";
import type { Scope } from "./scope.ts";
import { Stage } from "./scope.ts";
import { atPlace } from "./statement.ts";

const MISPLACED_UNNEST = "unnest() can stand only in SELECT, GROUP BY, ORDER BY and FROM. Use a subquery.";

/** The lists that one SELECT unnests, as its clauses come upon them. Those of one depth go side by side. */
export class Unnests {
  readonly #scope: Scope;
  /** By the columns of their items, each after those that it reads. They leave once they have been added to rows. */
  readonly lists = new Map<Column, Expression>();
  readonly #places = new Map<Column, number>();
  /** For each height, so that a call that is written twice is one column. */
  readonly #known: ExpressionMap<Column>[] = [];

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** @param height how many more times its call unnests the items */
  itemsOf(at: number, name: string, list: Expression, height = 0): Expression {
    const { binding } = this.#scope;
    const type = atPlace(binding, at, () =>
      binding.context.reliance.check([list], () => itemTypeOf("unnest()", list)),
    );
    this.#known[height] ??= new ExpressionMap();
    return referenceTo(
      this.#known[height].intern(list, () => {
        const item = binding.context.column(name, type, [list]);
        this.lists.set(item, list);
        this.#places.set(item, at);
        return item;
      }),
    );
  }

  refuseIn(value: Expression): void {
    const [item] = this.#readBy([value]);
    if (item) throw this.#scope.binding.sql.error(this.#places.get(item) ?? 0, MISPLACED_UNNEST);
  }

  /** Those in the keys of GROUP BY make the rows that are grouped. */
  addBeforeGrouping(rows: Stage, keys: readonly Expression[]): void {
    const items = this.#readBy(keys);
    for (const item of items)
      this.#scope.mentions.set(item, { at: this.#places.get(item) ?? 0, name: item.name });
    this.addTo(rows, items);
  }

  addTo(stage: Stage, items: readonly Column[] = [...this.lists.keys()]): void {
    const depths = new Map<Column, number>();
    const steps: Map<Column, Expression>[] = [];
    for (const [item, list] of [...this.lists].reverse()) {
      if (!items.includes(item)) continue;
      const depth = depths.get(item) ?? 0;
      for (const read of columnsBehind(this.#scope, list))
        depths.set(read, Math.max(depths.get(read) ?? 0, depth + 1));
      steps[depth] = new Map([[item, list], ...(steps[depth] ?? [])]);
    }
    for (const item of items) this.lists.delete(item);
    for (const lists of steps.reverse()) {
      const step = unnest(stage, lists);
      stage.extend((input) => ({ ...step, input }));
    }
  }

  #readBy(values: readonly Expression[]): Column[] {
    const read = this.lists.size > 0 ? values.flatMap((value) => columnsBehind(this.#scope, value)) : [];
    return read.filter((column) => this.lists.has(column));
  }
}

export function isUnnest({ name }: CallSyntax): boolean {
  return ["unnest", "unlist", "generate_subscripts", "regexp_split_to_table"].includes(name);
}

const OPTIONS = { recursive: "boolean", max_depth: "number", keep_parent_names: "boolean" };

async function optionsOf(
  expressions: Expressions,
  { name, inputs, names }: CallSyntax,
): Promise<{ depth: number; keepsNames: boolean }> {
  const given = new Map<string, unknown>();
  for (const [place, input] of [...inputs.entries()].slice(1)) {
    const option = names?.[place]?.text.toLowerCase() ?? "";
    const value = knownValue(await expressions.bind(input));
    if (
      !Object.entries(OPTIONS).some(([known, type]) => known === option && typeof value === type) ||
      (typeof value === "number" && value < 1)
    )
      throw expressions.scope.binding.sql.error(
        input.at,
        `${name}() takes one value, and then recursive := true, max_depth := 2 or keep_parent_names := true.`,
      );
    given.set(option, value);
  }
  const depth = Number(given.get("max_depth") ?? (given.get("recursive") ? Infinity : 1));
  return { depth, keepsNames: given.get("keep_parent_names") === true };
}

function fieldsOf(
  struct: Expression,
  name: string | undefined,
  depth: number,
  keepsNames: boolean,
): { value: Expression; name: string | undefined }[] {
  const { type } = struct;
  if (type.kind !== "struct" || depth < 1) return [{ value: struct, name }];
  return type.members.flatMap((member, index) =>
    fieldsOf(
      memberAt(struct, type.members, index),
      keepsNames && name ? `${name}.${member.name}` : member.name,
      depth - 1,
      keepsNames,
    ),
  );
}

/** Gives the items of a list, with no name, or else each field of a struct. */
export async function bindUnnest(
  around: Expressions,
  syntax: Syntax & CallSyntax,
): Promise<{ value: Expression; name: string | undefined }[]> {
  const { binding, unnests } = around.scope;
  const { at, name, inputs } = syntax;
  if (syntax.over || syntax.distinct || syntax.filter || syntax.order)
    throw binding.sql.error(at, `${name}() is not an aggregate.`);
  if (unnests === undefined || around.reading.parameters) throw binding.sql.error(at, MISPLACED_UNNEST);
  const label = labelOf(around, syntax);
  if (name === "generate_subscripts") {
    const count = callFunction(binding, at, "array_length", await around.all(inputs), `${name}()`);
    return [
      {
        value: unnests.itemsOf(
          at,
          label,
          callFunction(binding, at, "generate_series", [literalOf(1), count]),
        ),
        name: undefined,
      },
    ];
  }
  if (name === "regexp_split_to_table") {
    const parts = callFunction(binding, at, "regexp_split_to_array", await around.all(inputs), `${name}()`);
    return [{ value: unnests.itemsOf(at, label, parts), name: undefined }];
  }
  if (inputs.length === 0) throw binding.sql.error(at, `${name}() needs a list or a struct.`);
  const { depth, keepsNames } = await optionsOf(around, syntax);
  let value = await around.bind(inputs[0]);
  let lists = 0;
  for (let { type } = value; type.kind === "list" && lists < depth; type = type.item) lists++;
  if (value.type.kind !== "struct") lists ||= 1;
  for (let height = lists - 1; height >= 0; height--) value = unnests.itemsOf(at, label, value, height);
  return fieldsOf(value, undefined, depth - lists, keepsNames);
}

/** Inside an expression it must be one value. */
export async function bindUnnestedValue(
  expressions: Expressions,
  syntax: Syntax & CallSyntax,
): Promise<Expression> {
  const [{ value, name }] = await bindUnnest(expressions, syntax);
  if (name === undefined) return value;
  throw expressions.scope.binding.sql.error(
    syntax.at,
    "The fields of a struct can be unnested only as a whole item of SELECT.",
  );
}

/** In FROM. Several lists go side by side. */
export async function bindUnnestTable(
  expressions: Expressions,
  { at, inputs, names }: Syntax & CallSyntax,
): Promise<Table & { readonly ordinal: Column }> {
  const { binding } = expressions.scope;
  const { context, sql } = binding;
  if (inputs.length === 0 || names) throw sql.error(at, "In FROM, unnest() takes lists and no options.");
  const lists = (await expressions.all(inputs)).map((list): [Column, Expression] => {
    const type = atPlace(binding, at, () =>
      context.reliance.check([list], () => itemTypeOf("unnest()", list)),
    );
    return [context.column("unnest", type, [list]), list];
  });
  const stage = new Stage(binding, ONE_ROW);
  const step = unnest(stage, new Map(lists));
  const columns = uniqueNames(lists.map(() => "unnest")).map(
    (name, place) => [name, { column: lists[place][0] }] as const,
  );
  return {
    relation: { ...step, input: stage.finish() },
    columns: new Map(columns),
    openEnded: [],
    ordinal: step.ordinal,
  };
}
