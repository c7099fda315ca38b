// The kernels of lists. Unless it says otherwise, a call's data is the type tree of its first input.

import type { DataType } from "../../../columns/types.ts";
import { hasOrder, MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/nested-kernels.ts";
import { sumMayOverflow } from "../../aggregates.ts";
import { castTo } from "../../casts/cast.ts";
import type { Call, Expression } from "../../expression.ts";
import type { Operation } from "../../operation.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { call } from "../../registry.ts";
import { asText } from "../../scalar/inputs.ts";
import { asPlace } from "../../scalar/nested.ts";
import type { Speller } from "../../spark-spelling.ts";
import { hasMap, ifNoneNull, itemAt } from "../../spark-spelling.ts";
import { comparableKeys } from "../../types/coercion.ts";
import { literalOf } from "../../types/constants.ts";
import {
  boundsData,
  decimalOf,
  FLOAT64,
  INT32,
  INT64,
  STRING,
  scaleOf,
  wideBytes,
} from "../../types/exact-types.ts";
import { listOf } from "../../types/members.ts";
import { treeOf, withEqualBytes } from "../../types/nested-types.ts";
import { equalityKeyOf, orderKeyOf } from "../../types/order.ts";
import { WIDEN } from "../../types/widen.ts";
import { each, itemOf } from "./lambdas.ts";

function ofList(operation: Operation, type: DataType, ...inputs: Expression[]): Call {
  return callOf(operation, type, inputs, { data: treeOf(inputs[0].type) });
}

function presentIn(list: string, { lambda }: Speller): string {
  return `filter(${list}, ${lambda((item) => `${item} IS NOT NULL`)})`;
}

const FLATTEN = defineOperation({
  name: "flatten",
  spark: (_, spark) => `flatten(${presentIn(spark.inputs[0], spark)})`,
  run: ({ machine, state, to, inputs: [lists], data, rows }) =>
    kernelsOf(machine).flattenLists(state, to.values, lists.values, data, rows),
});

/** Null lists are passed over. */
export function flattened(lists: Expression): Expression {
  return ofList(FLATTEN, itemOf(lists).type, lists);
}

export function repeated(list: Expression, count: Expression): Expression {
  const copies = call("when", call("isNull", list), null, call("lt", count, 0), 0, count);
  return flattened(each([], () => list, copies));
}

const SLICE = defineOperation({
  name: "sliceList",
  spark: (_, spark) => {
    const [list, start, end, step] = spark.inputs;
    const [from, to] = [start, end].map(
      (place) => `IF(${place} < 0, size(${list}) + ${place} + 1, ${place})`,
    );
    const [low, high] = [
      `greatest(IF(${step} < 0, ${to}, ${from}), 1)`,
      `least(IF(${step} < 0, ${from}, ${to}), size(${list}))`,
    ];
    const isTaken = spark.lambda(
      (_, place) =>
        `IF(${place} + 1 BETWEEN ${low} AND ${high}, (${place} + 1 - IF(${step} < 0, ${high}, ${low})) % ${step} = 0, false)`,
    );
    return ifNoneNull(
      spark,
      spark.sharing(`filter(${list}, ${isTaken})`, (taken) => `IF(${step} < 0, reverse(${taken}), ${taken})`),
    );
  },
  run: ({ machine, state, to, inputs: [list, start, end, step], data, rows }) =>
    kernelsOf(machine).sliceLists(
      state,
      to.values,
      list.values,
      data,
      start.values,
      end.values,
      step.values,
      rows,
    ),
});

export function sliced(
  list: Expression,
  ...ends: [start: Expression, end: Expression, step: Expression]
): Expression {
  return ofList(SLICE, list.type, list, ...ends);
}

export function reversed(list: Expression): Expression {
  return sliced(list, literalOf(-1), literalOf(1), literalOf(-1));
}

const SELECT = defineOperation({
  name: "selectItems",
  spark: (_, spark) => {
    const [list, places] = spark.inputs;
    return ifNoneNull(
      spark,
      `transform(${places}, ${spark.lambda((place) => itemAt(list, `greatest(${place}, 0)`))})`,
    );
  },
  run: ({ machine, state, to, inputs: [list, places], data, rows }) =>
    kernelsOf(machine).selectItems(state, to.values, list.values, data, places.values, rows),
});

export function selected(what: string, list: Expression, places: Expression): Expression {
  return ofList(
    SELECT,
    list.type,
    list,
    each([places], (place) => asPlace(what, place)),
  );
}

const MASK = defineOperation({
  name: "maskItems",
  spark: (_, spark) => {
    const [list, mask] = spark.inputs;
    const kept = presentIn(
      `transform(${mask}, ${spark.lambda((is, place) => `IF(${is}, ${place}, NULL)`)})`,
      spark,
    );
    return ifNoneNull(spark, `transform(${kept}, ${spark.lambda((place) => `get(${list}, ${place})`)})`);
  },
  run: ({ machine, state, to, inputs: [list, mask], data, rows }) =>
    kernelsOf(machine).maskItems(state, to.values, list.values, data, mask.values, rows),
});

export function masked(list: Expression, mask: Expression): Expression {
  return ofList(MASK, list.type, list, mask);
}

const PLACE = defineOperation({
  name: "placeOfItem",
  spark: ({ inputs: [{ type }] }, spark) => {
    const [list, sought] = spark.inputs;
    return hasMap(type)
      ? undefined
      : ifNoneNull(
          spark,
          `array_position(transform(${list}, ${spark.lambda((item) => `${item} <=> ${sought}[0]`)}), true)`,
        );
  },
  run: ({ machine, to, inputs: [list, sought], data, rows }) =>
    kernelsOf(machine).placesOfItems(to.values, list.values, data, sought.values, rows),
});

/** The first place of a value in a list, or 0. A null is found only if it `seeksNull`, and else gives null. */
export function placeIn(what: string, list: Expression, value: Expression, seeksNull = false): Expression {
  let key = value;
  const keys = each([list], (item) => {
    const pair = comparableKeys(what, item, value).map(equalityKeyOf);
    key = pair[1];
    return pair[0];
  });
  const place = ofList(
    PLACE,
    INT32,
    withEqualBytes(keys),
    withEqualBytes(listOf([key])),
    ...(seeksNull ? [] : [value]),
  );
  // An integer that no float equals has a null for its key.
  const hasExactKeys =
    key.type.kind !== "float" || (value.type.kind !== "int" && itemOf(list).type.kind !== "int");
  if (hasExactKeys) return place;
  const ofNull = seeksNull ? placeIn(what, list, literalOf(null), true) : literalOf(null);
  return call(
    "when",
    call("isNull", value),
    ofNull,
    call("isNull", key),
    call("when", call("isNotNull", list), 0),
    place,
  );
}

const MATCH = defineOperation<boolean>({
  name: "matchItems",
  spark: ({ inputs: [items], detail }, spark) => {
    const [list, others] = spark.inputs;
    const found = (item: string): string =>
      `nullif(${detail ? `size(filter(${others}, ${spark.lambda((other) => `${other} = ${item}`)}))` : `array_position(${others}, ${item})`}, 0)`;
    return hasMap(items.type) || itemOf(items).type.kind === "null"
      ? undefined
      : ifNoneNull(spark, `transform(${list}, ${spark.lambda(found)})`);
  },
  run: ({ machine, state, to, inputs: [list, others], data, detail, rows }) =>
    kernelsOf(machine).matchItems(state, to.values, list.values, data, others.values, detail, rows),
});

/** For each item, its first place among `others` of its type, or how many of them equal it. Null for none, and for a null. */
export function matches(
  list: Expression,
  others: Expression,
  gives: "place" | "count" = "place",
): Expression {
  const keys = [list, others].map((items) => withEqualBytes(each([items], equalityKeyOf)));
  const particulars = { data: treeOf(keys[0].type), detail: gives === "count" };
  return callOf(MATCH, { kind: "list", item: INT32 }, keys, particulars);
}

function orderKeysOf(what: string, list: Expression): Expression {
  const keys = each([list], orderKeyOf);
  if (hasOrder(itemOf(keys).type)) return keys;
  throw wrongType(what, "items with an order", list);
}

export interface ItemOrder {
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** The tree of the keys follows that of the list. */
const SORT = defineOperation<ItemOrder & { readonly keyTree: number }>({
  name: "sortItems",
  spark: ({ detail: { descending, nullsFirst } }, spark) => {
    const [list, keys] = spark.inputs;
    const [ofNull, ofLess] = [nullsFirst ? -1 : 1, descending ? 1 : -1];
    const order = spark.lambda((first, second) => {
      const [a, b] = [first, second].map((place) => `get(${keys}, ${place})`);
      return `CASE WHEN ${a} <=> ${b} THEN 0 WHEN ${a} IS NULL THEN ${ofNull} WHEN ${b} IS NULL THEN ${-ofNull} WHEN ${a} < ${b} THEN ${ofLess} ELSE ${-ofLess} END`;
    });
    return `transform(array_sort(transform(${keys}, ${spark.lambda((_, place) => place)}), ${order}), ${spark.lambda((place) => `get(${list}, ${place})`)})`;
  },
  run: ({
    machine,
    state,
    to,
    inputs: [list, keys],
    data,
    detail: { keyTree, descending, nullsFirst },
    rows,
  }) =>
    kernelsOf(machine).sortItems(
      state,
      to.values,
      list.values,
      data,
      keys.values,
      data + keyTree,
      descending,
      nullsFirst,
      rows,
    ),
});

export function sorted(
  what: string,
  list: Expression,
  order: ItemOrder = { descending: false, nullsFirst: false },
  by = list,
): Expression {
  const keys = orderKeysOf(what, by);
  const trees = [treeOf(list.type), treeOf(keys.type)];
  return callOf(SORT, list.type, [list, keys], {
    data: Buffer.concat(trees),
    detail: { ...order, keyTree: trees[0].length },
  });
}

const EXTREME = defineOperation<boolean>({
  name: "placeOfExtreme",
  spark: ({ inputs: [keys], detail }, spark) =>
    ifNoneNull(
      spark,
      itemOf(keys).type.kind === "null"
        ? "0"
        : `coalesce(array_position(${spark.inputs[0]}, array_${detail ? "max" : "min"}(${spark.inputs[0]})), 0)`,
    ),
  run: ({ machine, to, inputs: [keys], data, detail, rows }) =>
    kernelsOf(machine).placesOfExtremes(to.values, keys.values, data, detail, rows),
});

/** The first place of the least item or the greatest, or 0 if there is none. */
export function placeOfExtreme(what: string, list: Expression, which: "least" | "greatest"): Expression {
  const keys = orderKeysOf(what, list);
  return callOf(EXTREME, INT64, [keys], { data: treeOf(keys.type), detail: which === "greatest" });
}

const COUNT = defineOperation({
  name: "countItems",
  spark: (_, spark) => `size(${presentIn(spark.inputs[0], spark)})`,
  run: ({ machine, to, inputs: [list], data, rows }) =>
    kernelsOf(machine).countItems(to.values, list.values, data, rows),
});

/** Of the items that are not null. */
export function countOf(list: Expression): Expression {
  return ofList(COUNT, INT64, list);
}

export function hasNulls(list: Expression): Expression {
  return call("lt", countOf(list), call("length", list));
}

const SUM = defineOperation({
  name: "sumItems",
  spark: ({ type, mayFail }, spark) => {
    // Spark would fail where only a part of the sum overflows.
    if (mayFail) return undefined;
    const add = spark.lambda((sum, item) =>
      spark.cast(`coalesce(${sum}, 0) + ${spark.cast(item, type)}`, type),
    );
    return `aggregate(${presentIn(spark.inputs[0], spark)}, ${spark.constant(type, null)}, ${add})`;
  },
  nulls: "adds",
  run: ({ machine, state, to, inputs: [list], data, rows }) =>
    kernelsOf(machine).sumItems(state, to.values, to.validity, list.values, data, rows),
});

/** Of numbers or bools: a float64, or else a decimal of the most digits. */
export function sumOf(list: Expression): Expression {
  const { type } = itemOf(list);
  const sum = ofList(
    SUM,
    type.kind === "float" ? FLOAT64 : decimalOf(MAX_DECIMAL_PRECISION, scaleOf(type)),
    list,
  );
  if (type.kind !== "decimal" || !sumMayOverflow(type)) return sum;
  const bounds = {
    detail: { isChecked: true },
    data: Buffer.concat([wideBytes(1n), boundsData(sum.type)]),
    mayFail: true,
  };
  return callOf(WIDEN, sum.type, [{ ...sum, mayFail: true }], bounds);
}

const JOIN = defineOperation({
  name: "joinItems",
  spark: (_, spark) =>
    `IF(size(${presentIn(spark.inputs[0], spark)}) > 0, array_join(${spark.inputs}), NULL)`,
  nulls: "adds",
  run: ({ machine, state, to, inputs: [list, separator], data, rows }) =>
    kernelsOf(machine).joinItems(state, to.values, to.validity, list.values, data, separator.values, rows),
});

export function joined(what: string, list: Expression, separator: Expression): Expression {
  return ofList(
    JOIN,
    STRING,
    each([list], (item) => castTo(item, STRING)),
    call("coalesce", asText(what, separator), ","),
  );
}
