// Functions that search, cut, join, sort and transform lists.

import { isDeepStrictEqual } from "node:util";
import { typeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { allOf } from "../../branching.ts";
import { describe } from "../../describe.ts";
import type { Column, Expression } from "../../expression.ts";
import { newColumn, referenceTo } from "../../expression.ts";
import { family } from "../../families.ts";
import type { Binder, CallSetting, WrittenLambda } from "../../operation.ts";
import { wrongType } from "../../operation.ts";
import { call } from "../../registry.ts";
import { constantText, wholeNumberOption } from "../../scalar/inputs.ts";
import { asPlace, subscript } from "../../scalar/nested.ts";
import { seriesOf } from "../../series.ts";
import type { Pair } from "../../types/coercion.ts";
import { asCondition, asSqlCondition, unify } from "../../types/coercion.ts";
import { literalOf } from "../../types/constants.ts";
import { decimalOf, INT64 } from "../../types/exact-types.ts";
import { listOf, rowOf } from "../../types/members.ts";
import { applied, asList, checked, each, entry, itemOf, reduced } from "./lambdas.ts";
import type { ItemOrder } from "./operations.ts";
import {
  countOf,
  flattened,
  hasNulls,
  masked,
  matches,
  placeIn,
  reversed,
  selected,
  sliced,
  sorted,
} from "./operations.ts";

/** Gives their items one type. */
export function unifyLists(what: string, given: readonly Expression[]): Expression[] {
  const lists = given.map((list) => asList(what, list));
  const items = lists.map((list) => itemOf(list, `an item of ${describe(list)}`));
  return unify(what, items).map((body, place) =>
    body === items[place]
      ? lists[place]
      : applied([lists[place]], { parameters: [items[place].column, newColumn("place", INT64)], body }),
  );
}

/** The list with items of a type that holds the value too, and the value in that type. */
function unifyWithItem(what: string, list: Expression, value: Expression): Pair {
  const withItem = (item: Expression): Expression[] => unify(what, [item, value]);
  return [each([list], (item) => withItem(item)[0]), withItem(itemOf(list))[1]];
}

export function concatenated(what: string, lists: readonly Expression[]): Expression {
  if (lists.every(({ type }) => type.kind === "null")) return lists[0];
  return flattened(listOf(unifyLists(what, lists)));
}

export function concatenatedStrictly(what: string, lists: readonly Expression[]): Expression {
  return call("when", allOf(lists.map((list) => call("isNotNull", list))), concatenated(what, lists));
}

function extended(what: string, list: Expression, value: Expression, end: "front" | "back"): Expression {
  const [items, item] = unifyWithItem(what, asList(what, list), value);
  return flattened(listOf(end === "back" ? [items, listOf([item])] : [listOf([item]), items]));
}

export function hasItem(what: string, [list, value]: readonly Expression[]): Expression {
  return call("gt", placeIn(what, asList(what, list), value), 0);
}

/** `holds` of any item or of all: null if none decides it, but one leaves it open. A null has no items. */
export function quantified(
  test: "any" | "all",
  list: Expression,
  holds: (item: Expression) => Expression,
): Expression {
  const what = test.toUpperCase();
  const answers = each([asList(what, list)], holds);
  const isAny = test === "any";
  return call("when", hasItem(what, [answers, literalOf(isAny)]), isAny, hasNulls(answers), null, !isAny);
}

/** The first of each value but null, and of those only the ones that are `among` others. */
export function distinct(list: Expression, among?: Expression): Expression {
  const lists = [matches(list, list), ...(among ? [matches(list, among)] : [])];
  const isKept = (first: Expression, ...rest: Expression[]): Expression =>
    allOf([call("eq", first, rest[rest.length - 1]), ...(among ? [call("isNotNull", rest[0])] : [])]);
  return masked(list, each(lists, isKept));
}

function slice(what: string, inputs: readonly Expression[]): Expression {
  const [input, ...numbers] = inputs;
  if (input.type.kind === "string" || input.type.kind === "binary") {
    if (numbers.length > 2) throw wrongType(what, "a list, to have a step", input);
    return family("text").slice(what, input, numbers[0], numbers[1]);
  }
  const [start, end, step = literalOf(1)] = numbers.map((number) => asPlace(what, number));
  return sliced(
    asList(what, input),
    start,
    end,
    checked(what, step, call("eq", step, 0), "a step that is not 0"),
  );
}

/** One of two spellings, whatever its case: false for the first. */
function choice(what: string, given: Expression | undefined, spellings: readonly string[]): boolean {
  const text = given && constantText(given)?.toUpperCase().replace("ENDING", "");
  if (given && !spellings.includes(text ?? ""))
    throw wrongType(what, `the constant '${spellings.join("' or '")}'`, given);
  return text === spellings[1];
}

function orderOf(what: string, direction: Expression | undefined, nulls: Expression | undefined): ItemOrder {
  return {
    descending: choice(what, direction, ["ASC", "DESC"]),
    nullsFirst: choice(what, nulls, ["NULLS LAST", "NULLS FIRST"]),
  };
}

function series(includesEnd: boolean): Binder {
  return (what, inputs) => {
    const { count, valueAt, isWithin } = seriesOf(what, inputs, includesEnd, () => literalOf(0));
    const values = each([], (place) => valueAt(call("sub", place, 1)), count);
    return isWithin ? masked(values, each([values], isWithin)) : values;
  };
}

function lengthOrZero(list: Expression): Expression {
  return call("coalesce", call("length", list), 0);
}

const zip: Binder = (what, inputs) => {
  const truncates =
    inputs.length > 1 && inputs[inputs.length - 1].type.kind === "bool"
      ? inputs[inputs.length - 1]
      : undefined;
  const lists = (truncates ? inputs.slice(0, -1) : inputs).map((list) => asList(what, list));
  const extreme = (than: "lt" | "gt"): Expression =>
    lists.map(lengthOrZero).reduce((a, b) => call("when", call(than, a, b), a, b));
  const count = truncates ? call("when", truncates, extreme("lt"), extreme("gt")) : extreme("gt");
  return each(lists, (...items) => rowOf(items.slice(0, -1)), count);
};

const resize: Binder = (what, [given, size, fill = literalOf(null)]) => {
  const [list, filler] = unifyWithItem(what, asList(what, given), fill);
  const count = call("when", call("isNotNull", list), call("coalesce", asPlace(what, size), 0));
  const item = (own: Expression, place: Expression): Expression =>
    call("when", call("le", place, call("length", list)), own, filler);
  return each([list], item, checked(what, count, call("lt", count, 0), "a size that is not negative"));
};

export function withoutNullItems(what: string, given: Expression): Expression {
  const list = asList(what, given);
  return checked(what, list, hasNulls(list), "a list with no null in it");
}

function lambdaOf(what: string, { lambda }: CallSetting): WrittenLambda {
  if (lambda) return lambda;
  throw new SpillwayError("INVALID_QUERY", `${what} needs a lambda, which SQL writes as in lambda x: x + 1.`);
}

/** The type of the value so far, once the body is seen to give more than its first type holds. */
export function accumulatorType(what: string, soFar: Column, body: Expression): DataType {
  const [{ type }] = unify(what, [referenceTo(soFar), body]);
  return type.kind === "decimal" ? decimalOf(MAX_DECIMAL_PRECISION, type.scale) : type;
}

const reduce: Binder = (what, [given, initial], setting) => {
  const { parameters, body } = lambdaOf(what, setting);
  const [soFar] = parameters;
  if (!isDeepStrictEqual(accumulatorType(what, soFar, body), soFar.type))
    throw wrongType(what, `a lambda that keeps to ${typeName(soFar.type)}`, body, "Use cast().");
  const fitted = (value: Expression): Expression => unify(what, [referenceTo(soFar), value])[1];
  const lambda = { parameters, body: fitted(body) };
  const list = asList(what, given);
  if (initial) return reduced(list, fitted(initial), lambda);
  const items = checked(what, list, call("eq", call("length", list), 0), "a first value for an empty list");
  const rest = sliced(items, literalOf(2), literalOf(-1), literalOf(1));
  return reduced(rest, fitted(subscript(what, [items, literalOf(1)])), lambda, 2);
};

function hasAll(what: string, inputs: readonly Expression[]): Expression {
  const [list, wanted] = unifyLists(what, inputs);
  return call("eq", countOf(matches(wanted, list)), countOf(wanted));
}

export const LIST_FUNCTIONS = [
  entry(
    "list_contains array_contains list_has array_has",
    [2],
    "Whether a list has an item. It is also written `x IN list`.",
    hasItem,
  ),
  entry(
    "list_position array_position list_indexof array_indexof",
    [2],
    "The first place of an item, from 1, or null. It finds a null too.",
    (what, [list, value]) => {
      const place = placeIn(what, asList(what, list), value, true);
      return call("when", call("gt", place, 0), place);
    },
  ),
  entry(
    "&& list_has_any array_has_any",
    [2],
    "Whether two lists share an item that is not null.",
    (what, inputs) => {
      const [list, others] = unifyLists(what, inputs);
      return call("gt", countOf(matches(list, others)), 0);
    },
    "a && b",
  ),
  entry(
    "@> list_has_all array_has_all",
    [2],
    "Whether the first list has each item of the second that is not null.",
    hasAll,
    "a @> b",
  ),
  entry("<@", [2], "`b @> a`.", (what, inputs) => hasAll(what, inputs.toReversed()), "a <@ b"),
  entry("list_distinct array_distinct", [1], "The first of each item, without nulls.", (what, [list]) =>
    distinct(asList(what, list)),
  ),
  entry(
    "list_unique array_unique",
    [1],
    "How many different items there are that are not null.",
    (what, [list]) => call("length", distinct(asList(what, list))),
  ),
  entry(
    "list_intersect array_intersect",
    [2],
    "As `list_distinct`, of the items that the second list has too.",
    (what, inputs) => {
      const [list, others] = unifyLists(what, inputs);
      return distinct(list, others);
    },
  ),
  entry(
    "list_slice array_slice",
    [3, 4],
    "The items, or a string's code points, from one place to another, both taken in, perhaps by a step. Places count from 1, or from -1 at the end. It is also written `a[2:5]` or `a[2:5:2]`, where an end may be left out.",
    slice,
  ),
  entry("array_pop_front", [1], "Without the first item.", (what, [list]) =>
    slice(what, [list, literalOf(2), literalOf(-1)]),
  ),
  entry("array_pop_back", [1], "Without the last item.", (what, [list]) =>
    slice(what, [list, literalOf(1), literalOf(-2)]),
  ),
  entry("list_reverse array_reverse", [1], "The items from the last to the first.", (what, [list]) =>
    reversed(asList(what, list)),
  ),
  entry(
    "list_concat list_cat array_concat array_cat",
    [1, Infinity],
    "The items of each list in turn. A null has none.",
    concatenated,
  ),
  entry(
    "list_append array_append array_push_back",
    [2],
    "A list with one more item at its end.",
    (what, [list, item]) => extended(what, list, item, "back"),
  ),
  entry("list_prepend array_prepend", [2], "An item, and then those of a list.", (what, [item, list]) =>
    extended(what, list, item, "front"),
  ),
  entry("array_push_front", [2], "As `list_prepend`, with the list first.", (what, [list, item]) =>
    extended(what, list, item, "front"),
  ),
  entry("flatten", [1], "The items of each list in a list.", (what, [lists]) =>
    flattened(each([asList(what, lists)], (list) => asList(what, list))),
  ),
  entry(
    "list_sort array_sort",
    [1, 3],
    "The items in order, by a constant `'ASC'` or `'DESC'`, and `'NULLS LAST'` or `'NULLS FIRST'`.",
    (what, [list, direction, nulls]) => sorted(what, asList(what, list), orderOf(what, direction, nulls)),
  ),
  entry(
    "list_reverse_sort array_reverse_sort",
    [1, 2],
    "As `list_sort` with `'DESC'`.",
    (what, [list, nulls]) => sorted(what, asList(what, list), orderOf(what, literalOf("DESC"), nulls)),
  ),
  entry(
    "list_grade_up array_grade_up grade_up",
    [1, 3],
    "As `list_sort`, but gives the places that the items had.",
    (what, [given, direction, nulls]) => {
      const list = asList(what, given);
      return sorted(
        what,
        each([], (place) => place, call("length", list)),
        orderOf(what, direction, nulls),
        list,
      );
    },
  ),
  entry(
    "list_select array_select",
    [2],
    "The items at each of a list of places, from 1, with null for one that it lacks.",
    (what, [list, places]) => selected(what, asList(what, list), withoutNullItems(what, places)),
  ),
  entry(
    "list_where array_where",
    [2],
    "The items beside which a list of bools is true.",
    (what, [list, mask]) =>
      masked(
        asList(what, list),
        each([withoutNullItems(what, mask)], (item) => asCondition(what, item)),
      ),
  ),
  entry(
    "list_resize array_resize",
    [2, 3],
    "A list cut to a size, or filled up to it with nulls or with a value.",
    resize,
  ),
  entry(
    "list_zip array_zip",
    [1, Infinity],
    "A row for each place in the longest list, or after a last argument of true in the shortest.",
    zip,
  ),
  entry(
    "array_length",
    [1, 2],
    "The number of items. A second argument, the dimension, must be 1.",
    (what, [list, dimension]) => {
      if (dimension && wholeNumberOption(what, "dimension", dimension) !== 1)
        throw wrongType(what, "the dimension 1", dimension);
      return call("length", asList(what, list));
    },
  ),
  entry(
    "range",
    [1, 3],
    "The integers from a start, by default 0, to just before an end, by a step; or timestamps, by an interval.",
    series(false),
  ),
  entry("generate_series", [1, 3], "As `range`, with the end.", series(true)),
  entry(
    "list_transform list_apply array_transform array_apply apply",
    [2],
    "A lambda's result for each item, as in `list_transform(l, lambda x, place: x * place)`.",
    (what, [list], setting) => applied([asList(what, list)], lambdaOf(what, setting)),
  ),
  entry(
    "list_filter array_filter filter",
    [2],
    "The items for which a lambda is true.",
    (what, [given], setting) => {
      const list = asList(what, given);
      const { parameters, body } = lambdaOf(what, setting);
      return masked(list, applied([list], { parameters, body: asSqlCondition(what, body) }));
    },
  ),
  entry(
    "list_reduce array_reduce reduce",
    [2, 3],
    "Folds the items by a lambda of the value so far, an item and perhaps its place. It starts with a last argument, or else the first item.",
    reduce,
  ),
];
