// Runs a filter or a join of large tables once where a query has written it twice, if it leaves few of their rows. The
// copies may read different columns.

import {
  type Column,
  type Expression,
  isSame,
  mayFail,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import { total } from "../../../memory/sizes.ts";
import { type Relation, SharedRelation } from "../../logical/relation.ts";
import {
  childrenOf,
  columnsOf,
  expressionsOf,
  mapChildren,
  preorder,
  type Recursion,
  relationsIn,
  withChildren,
} from "../../logical/walk.ts";
import { type Estimator, UNKNOWN_ROWS } from "../estimator.ts";
import { forEachTree } from "../rule.ts";

/** Reading this many rows again costs about as much as a buffer does. */
const LEAST_ROWS_SAVED = 100_000;
const MOST_SHARE_KEPT = 1 / 8;
/** These keep the search near linear. */
const MOST_RELATIONS = 32;
const MOST_VARIANTS = 16;

/** What two relations must have in common to be worth comparing. */
interface Outline {
  readonly shape: string;
  readonly relations: number;
  readonly rowsRead: number;
}

/** Relations that give the same rows, and one that has the columns of them all. */
interface Copies {
  merged: Relation;
  readonly members: Relation[];
  readonly aliases: Map<Column, Column>;
}

/** Nothing that may fail is shared, since a copy might never have been run. */
function shapeOf(relation: Relation): string | undefined {
  if (expressionsOf(relation).some(mayFail)) return undefined;
  if (relation.kind === "scan") return relation.rowLimit === Infinity ? `${relation.table}` : undefined;
  if (relation.kind === "filter") return `filter ${relation.conditions.length}`;
  if (relation.kind !== "join" || relation.mark || relation.asOf || relation.range) return undefined;
  return `${relation.how} ${relation.keys.length} ${relation.conditions.length}`;
}

function outlinesIn(root: Relation, estimator: Estimator): Map<Relation, Outline> {
  const outlines = new Map<Relation, Outline>();
  for (const relation of relationsIn(root).reverse()) {
    const inputs = childrenOf(relation).flatMap((child) => outlines.get(child) ?? []);
    const relations = 1 + total(inputs, (input) => input.relations);
    const own =
      inputs.length === childrenOf(relation).length && relations <= MOST_RELATIONS && shapeOf(relation);
    if (!own) continue;
    const rowsRead =
      inputs.length === 0 ? estimator.rowsOf(relation) : total(inputs, (input) => input.rowsRead);
    outlines.set(relation, { shape: `${own}(${inputs.map(({ shape }) => shape)})`, relations, rowsRead });
  }
  return outlines;
}

/** Leaves out those that a limit, or the key filter of a join above, may spare most of their input. */
function readWholeIn(root: Relation, estimator: Estimator): Relation[] {
  const all = preorder({ relation: root, isSpared: false }, ({ relation, isSpared }) =>
    childrenOf(relation).map((child, place, sides) => {
      if (relation.kind === "join" && relation.keys.length > 0)
        return { relation: child, isSpared: estimator.rowsOf(child) >= estimator.rowsOf(sides[1 - place]) };
      return {
        relation: child,
        isSpared: relation.kind === "limit" || (isSpared && relation.kind !== "sort"),
      };
    }),
  );
  return all.flatMap(({ relation, isSpared }) => (isSpared ? [] : relation));
}

/** The first, with the columns of the second too, if they give the same rows. They have one shape. */
function merge(first: Relation, second: Relation, aliases: Map<Column, Column>): Relation | undefined {
  if (first.kind === "scan" && second.kind === "scan") {
    for (const column of second.columns)
      aliases.set(column, first.columns.find(({ name }) => name === column.name) ?? column);
    return {
      ...first,
      columns: [
        ...new Set([...first.columns, ...second.columns.map((column) => aliases.get(column) ?? column)]),
      ],
    };
  }
  const inputs = childrenOf(first).flatMap(
    (input, place) => merge(input, childrenOf(second)[place], aliases) ?? [],
  );
  if (inputs.length < childrenOf(first).length) return undefined;
  const inFirst = substituter({ get: (column) => referenceTo(aliases.get(column) ?? column) });
  const [own, other] = [first, second].map(testsOf);
  return own.every((test, place) => isSame(test, inFirst(other[place])))
    ? withChildren(first, inputs)
    : undefined;
}

function testsOf(relation: Relation): Expression[] {
  const keys = relation.kind === "join" ? relation.keys : [];
  return [...expressionsOf(relation), ...keys.flatMap(({ left, right }) => [left, right].map(referenceTo))];
}

function groupCopies(relations: readonly Relation[]): Copies[] {
  const variants: Copies[] = [];
  for (const relation of relations) {
    const isKnown = variants.some((copies) => {
      const aliases = new Map<Column, Column>();
      const merged = merge(copies.merged, relation, aliases);
      if (merged === undefined) return false;
      copies.merged = merged;
      copies.members.push(relation);
      for (const [column, alias] of aliases) copies.aliases.set(column, alias);
      return true;
    });
    if (!isKnown && variants.length < MOST_VARIANTS)
      variants.push({ merged: relation, members: [relation], aliases: new Map() });
  }
  return variants;
}

export const shareSubplans = forEachTree(function* (root, { shared, estimator }) {
  const tables = relationsIn(root).flatMap((relation) => (relation.kind === "scan" ? relation.table : []));
  if (new Set(tables).size === tables.length) return root;
  const outlines = outlinesIn(root, estimator);
  const byShape = new Map<string, Outline & { readonly found: Relation[] }>();
  for (const relation of readWholeIn(root, estimator)) {
    const outline = outlines.get(relation);
    if (
      !outline ||
      outline.rowsRead >= UNKNOWN_ROWS ||
      estimator.rowsOf(relation) > outline.rowsRead * MOST_SHARE_KEPT
    )
      continue;
    const alike = byShape.get(outline.shape) ?? { ...outline, found: [] };
    byShape.set(outline.shape, alike);
    alike.found.push(relation);
  }

  const references = new Map<Relation, Relation>();
  const taken = new Set<Relation>();
  for (const { found, rowsRead } of [...byShape.values()].sort((a, b) => b.relations - a.relations)) {
    for (const { merged, members, aliases } of groupCopies(
      found.filter((relation) => !taken.has(relation)),
    )) {
      if ((members.length - 1) * rowsRead < LEAST_ROWS_SAVED) continue;
      const reference = new SharedRelation(shared, "common rows", merged, columnsOf(merged)).inPlace();
      for (const member of members) {
        const columns = [...columnsOf(member)].map(
          (column) => [column, (aliases.get(column) ?? column).id] as const,
        );
        references.set(member, { ...reference, columns: new Map(columns) });
        for (const part of relationsIn(member)) taken.add(part);
      }
    }
  }
  function* replace(relation: Relation): Recursion<Relation> {
    return references.get(relation) ?? (yield* mapChildren(relation, replace));
  }
  return references.size > 0 ? yield* replace(root) : root;
});
