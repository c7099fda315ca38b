import type { Member } from "../../../columns/types.ts";
import { conjunctsOf } from "../../../functions/conjuncts.ts";
import { columnsIn, type Expression, partsOf, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { asCondition, comparableKeys, unify } from "../../../functions/types/coercion.ts";
import { AddedColumns } from "../added-columns.ts";
import { isSame, substitute } from "../expression-tools.ts";
import { columnNode, type JoinNode } from "../nodes.ts";
import { type Join, project, type Relation, type Side } from "../relations.ts";
import { type Computed, checkNamesDiffer, renamed } from "./columns.ts";
import { atPlace } from "./places.ts";
import { queryError, type Reliance, Scope } from "./scope.ts";

type Sides<Item> = Readonly<Record<Side, Item>>;

function bindKeys(node: JoinNode, scopes: Sides<Scope>, reliance: Reliance): Sides<Expression>[] {
  const written: JoinNode["keys"] = [
    ...node.keys,
    ...node.on.map((name) => ({ left: columnNode(name), right: columnNode(name) })),
  ];
  const keys: Sides<Expression>[] = [];
  for (const pair of written) {
    const given = [scopes.left.bind(pair.left), scopes.right.bind(pair.right)] as const;
    reliance.suspects = given.flatMap(columnsIn);
    const [left, right] = atPlace(pair, () => comparableKeys("join()", ...given));
    if (!keys.some((key) => isSame(key.left, left) && isSame(key.right, right))) keys.push({ left, right });
  }
  return keys;
}

/** The columns of the right that come after those of the left. */
function rightColumns(node: JoinNode, { left, right }: Sides<Relation>, computed: Computed): Member[] {
  const taken = new Set(left.columns.map(({ name }) => name));
  const columns = right.columns
    .filter(({ name }) => !node.on.includes(name))
    .map((column) =>
      taken.has(column.name) ? renamed(column, column.name + node.suffix, computed) : column,
    );
  checkNamesDiffer("join", [...left.columns, ...columns], "Rename one first, or pass another suffix.");
  return columns;
}

function bindConditions(node: JoinNode, sides: Sides<Relation>, reliance: Reliance): Expression[] {
  if (node.condition === undefined) return [];
  const renames: Computed = new Map();
  const scope = new Scope("join", [...sides.left.columns, ...rightColumns(node, sides, renames)], reliance);
  const bound = scope.bind(node.condition);
  const condition = substitute(asCondition("join()", bound), renames);
  if (partsOf(condition).some(({ kind }) => kind === "map"))
    throw queryError("join", "its condition cannot use map(). Make that a column first, with withColumns().");
  return conjunctsOf(condition);
}

/** A key that comes out once, for a join that may lack the left's. */
function sharedKey({ how }: JoinNode, left: Member, right: Member, computed: Computed): Member {
  if (how === "right") return right;
  const both = unify("join()", [left, right].map(referenceTo));
  const expression = bindCall("coalesce", both);
  const column = { name: left.name, type: expression.type };
  computed.set(column, expression);
  return column;
}

export function bindJoin(node: JoinNode, sides: Sides<Relation>, reliance: Reliance): Relation {
  const { how } = node;
  const scopes = {
    left: new Scope("join", sides.left.columns, reliance),
    right: new Scope("join", sides.right.columns, reliance),
  };
  const added = { left: new AddedColumns(), right: new AddedColumns() };
  const keys = bindKeys(node, scopes, reliance).map(({ left, right }) => ({
    left: added.left.columnFor(left),
    right: added.right.columnFor(right),
  }));
  const keepsRight = how !== "semi" && how !== "anti";
  const join: Join = {
    kind: "join",
    how,
    keys,
    conditions: bindConditions(node, sides, reliance),
    left: added.left.addTo(sides.left),
    right: added.right.addTo(sides.right),
    columns: keepsRight ? [...sides.left.columns, ...sides.right.columns] : sides.left.columns,
  };
  if (!keepsRight) return join;

  const computed: Computed = new Map();
  const shared = how === "right" || how === "full" ? node.on : [];
  const leftColumns = sides.left.columns.map((column) => {
    if (!shared.includes(column.name)) return column;
    reliance.suspects = [column, scopes.right.find(column.name)];
    return sharedKey(node, column, reliance.suspects[1], computed);
  });
  return project(join, [...leftColumns, ...rightColumns(node, sides, computed)], computed);
}
