// `unnest` in a select list and in FROM.

import type { Column, Expression } from "../../../functions/expression.ts";
import { knownValue } from "../../../functions/fold.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { memberAt } from "../../../functions/types/members.ts";
import { ONE_ROW } from "../../logical/relation.ts";
import type { Table } from "../../logical/table.ts";
import { itemTypeOf, unnest } from "../../logical/unnest.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
import { atPlace, callFunction } from "./binding.ts";
import { labelOf } from "./grouping.ts";
import { uniqueNames } from "./outputs.ts";
import { RelationBuilder } from "./relation-builder.ts";
import { type ExpressionBinder, MISPLACED_UNNEST } from "./scope.ts";

export function isUnnest({ name }: CallSyntax): boolean {
  return ["unnest", "unlist", "generate_subscripts", "regexp_split_to_table"].includes(name);
}

const OPTIONS = { recursive: "boolean", max_depth: "number", keep_parent_names: "boolean" };

async function optionsOf(
  expressions: ExpressionBinder,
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
  around: ExpressionBinder,
  syntax: Syntax & CallSyntax,
): Promise<{ value: Expression; name: string | undefined }[]> {
  const { binding, unnests } = around.scope;
  const { at, name, inputs } = syntax;
  if (syntax.over || syntax.distinct || syntax.filter || syntax.order)
    throw binding.sql.error(at, `${name}() is not an aggregate.`);
  if (unnests === undefined || around.options.parameters) throw binding.sql.error(at, MISPLACED_UNNEST);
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
  expressions: ExpressionBinder,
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
  expressions: ExpressionBinder,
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
  const builder = new RelationBuilder(binding, ONE_ROW);
  const step = unnest(builder, new Map(lists));
  const columns = uniqueNames(lists.map(() => "unnest")).map(
    (name, place) => [name, { column: lists[place][0] }] as const,
  );
  return {
    relation: { ...step, input: builder.finish() },
    columns: new Map(columns),
    openEnded: [],
    ordinal: step.ordinal,
  };
}
