import { hasOrder } from "../../../columns/types.ts";
import type { OrderKey, Relation, Subplan } from "../../logical/relation.ts";
import { ascending, isSameKey, limit, withoutRepeatedKeys } from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree, type Rule } from "../rule.ts";

/** Drops each sort whose input is in its order already, as that of a window may be for the next, or for ORDER BY. */
export const useKnownOrder: Rule = (plan, statistics) => {
  const known = new Map<Relation, Order[]>();
  const rule = forEachTree((root, { shared }) =>
    rewriteUpwards(root, (given) => {
      const relation = simplified(given, known);
      known.set(relation, ordersOf(relation, known, shared));
      return relation;
    }),
  );
  return rule(plan, statistics);
};

type Order = readonly OrderKey[];

/** So that a long chain of verbs does not take quadratic time. */
const MOST_ORDERS = 4;
const MOST_KEYS = 32;

/** Each order that its rows are known to be in. */
function ordersOf(
  relation: Relation,
  known: ReadonlyMap<Relation, Order[]>,
  shared: ReadonlyMap<number, Subplan>,
): Order[] {
  const given = ("input" in relation && known.get(relation.input)) || [];
  // Sorts are stable.
  const sortedBy = (keys: Order): Order[] =>
    (given.length > 0 ? given : [[]]).map((order) =>
      withoutRepeatedKeys([...keys, ...order]).slice(0, MOST_KEYS),
    );
  switch (relation.kind) {
    case "compute":
    case "filter":
    case "call":
    case "limit":
    case "lookup":
      return given;
    case "sort":
      return sortedBy(relation.order);
    case "head":
      return relation.keys.every(({ type }) => hasOrder(type))
        ? sortedBy([...relation.keys.map(ascending), ...relation.order])
        : [];
    case "number": {
      if (!relation.ordinal.onlyOrders) return given;
      const last = ascending(relation.ordinal);
      return [[], ...given].slice(0, MOST_ORDERS).map((order) => [...order, last]);
    }
    case "reference": {
      const subplan = shared.get(relation.subplan);
      const orders = (subplan && known.get(subplan.relation)) ?? [];
      const own = new Map([...relation.columns].map(([column, key]) => [subplan?.outputs.get(key), column]));
      return orders.map((order) => {
        const lacked = order.findIndex(({ column }) => !own.has(column));
        return order
          .slice(0, lacked < 0 ? undefined : lacked)
          .map((key) => ({ ...key, column: own.get(key.column) ?? key.column }));
      });
    }
    default:
      return [];
  }
}

/** Without the last keys, as far as rows that tie in the others are already in their order. */
function keysStillNeeded(keys: Order, orders: readonly Order[]): Order {
  const isSortedFrom = (_: OrderKey, first: number): boolean =>
    orders.some((order) => {
      const tied = new Set(keys.slice(0, first).map(({ column }) => column));
      const rest = order.filter(({ column }) => !tied.has(column));
      return keys.slice(first).every((key, index) => isSameKey(key, rest[index]));
    });
  const first = keys.findIndex(isSortedFrom);
  return first < 0 ? keys : keys.slice(0, first);
}

function simplified(relation: Relation, known: ReadonlyMap<Relation, Order[]>): Relation {
  if (relation.kind !== "sort" && relation.kind !== "head") return relation;
  const order = keysStillNeeded(relation.order, known.get(relation.input) ?? []);
  return relation.kind === "sort" && order.length === 0
    ? limit(relation.input, relation.count)
    : { ...relation, order };
}
