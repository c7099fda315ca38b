// Computes an expression for each item of a list. A lambda is a program of its own inside a step, which runs over
// vectors of items, from however many rows. Parts of its body that are the same for all items are computed once a
// row, and passed in. An item's fault becomes its row's.

import { REF_BYTES } from "../../../columns/selection.ts";
import { isNested } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { kernelsOf } from "../../../generated/families/nested-kernels.ts";
import { BYTES, I64, REPEAT_SIZE } from "../../../kernels/layout/batch.ts";
import { STATE_HEAP_END, STATE_HEAP_NEXT } from "../../../kernels/layout/vectors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import { describe, inTemplate } from "../../describe.ts";
import { SPARE_WIDTH, usesHeap } from "../../evaluate/program.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  ExpressionMap,
  inputsOf,
  type Lambda,
  mayFail,
  memoized,
  newColumn,
  operationOf,
  partsOf,
  referenceTo,
  substituter,
  withInputs,
} from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import {
  type Binder,
  callOf,
  defineOperation,
  type GivenVectors,
  type Invocation,
  type LambdaRunner,
  operationNamed,
  type ScalarFunction,
  type WrittenLambda,
  wrongType,
} from "../../operation.ts";
import { call } from "../../registry.ts";
import type { Speller } from "../../spark-spelling.ts";
import { formOf, INT64 } from "../../types/exact-types.ts";
import { type Element, elementOf, isList } from "../../types/members.ts";
import { treeOf } from "../../types/nested-types.ts";
import { widen } from "../../types/widen.ts";

// What the binders of this family make their functions with.

export function asList(what: string, input: Expression): Expression {
  if (input.type.kind === "null") return widen(input, { kind: "list", item: input.type });
  if (isList(input)) return input;
  throw wrongType(what, "a list", input);
}

const CHECK = defineOperation({
  name: "checkRows",
  spark: (_, { inputs: [value, isBad], fail }) =>
    `IF(${isBad} AND ${value} IS NOT NULL, ${fail("INVALID_INPUT")}, ${value})`,
  nulls: "decides",
  run({ machine, kernels, state, to, inputs: [value, isBad], rows }) {
    kernels.copyBytes(to.values, value.values, rows * to.width);
    kernels.bothOfBools(to.validity, value.validity, 0, rows);
    kernelsOf(machine).markTrueRows(state, isBad.values, isBad.validity, rows);
    return value.validity !== 0;
  },
});

/** The value, which fails with `INVALID_INPUT` where it `isBad` and not null. */
export function checked(what: string, value: Expression, isBad: Expression, needs: string): Expression {
  const known = foldConstants(isBad);
  if (known.kind === "constant" && !known.value) return value;
  return callOf(CHECK, value.type, [value, isBad], { mayFail: true, needs, template: inTemplate(what) });
}

const LONGEST_ARGUMENTS = 200;

/** An entry whose result reads in plans and errors as it was called, and not as what it is made of. */
export function entry(
  names: string,
  [least, most = least]: readonly number[],
  doc: string,
  bind: Binder,
  syntax?: string,
): ScalarFunction {
  return {
    names: names.split(" "),
    syntax,
    arity: [least, most],
    doc,
    bind(what, inputs, setting) {
      const result = bind(what, inputs, setting);
      if (result.kind !== "call" || inputs.includes(result)) return result;
      const shown = inputs
        .map(describe)
        .toSpliced(1, 0, ...(setting.lambda ? [describe(setting.lambda.body)] : []));
      return {
        ...result,
        template: inTemplate(
          `${names.split(" ").find((name) => /^\w/.test(name)) ?? what}(${shown.join(", ").slice(0, LONGEST_ARGUMENTS)})`,
        ),
      };
    },
  };
}

// The operations that run a lambda.

/** The vectors that both operations work in, before one for each list. */
const OWN_SPARES = 3;

interface Walk {
  /** For each list, where its type tree is in the call's data. */
  readonly trees: readonly number[];
  readonly usesIndex: boolean;
}

/**
 * The items of a call's lists, on their way to its lambda. Its inputs are how many items each row has, the lists, and
 * what is captured. The lambda's parameters are an item of each list, their place, and what is captured.
 */
class Items {
  readonly lambda: LambdaRunner;
  /** Of each row, with 0 for a null. */
  readonly counts: number;
  readonly #invocation: Invocation<Walk>;

  constructor(invocation: Invocation<Walk>) {
    const { kernels, inputs, detail, rows, lambda } = invocation;
    if (lambda === undefined) throw new SpillwayError("INTERNAL", "A call has lost its lambda.");
    this.#invocation = invocation;
    this.lambda = lambda;
    this.counts = lambda.spares[0];
    kernels.narrowFromVector(this.counts, I64, inputs[0].values, I64, inputs[0].validity, rows);
    for (const [list, { values, validity }] of inputs.slice(1, 1 + detail.trees.length).entries())
      kernels.startItems(lambda.spares[OWN_SPARES + list], values, validity, rows);
  }

  /** Fills all parameters but the place, for the rows that are the lambda's owners. */
  next(count: number, inputs = this.#invocation.inputs): GivenVectors {
    const { machine, kernels, detail, data } = this.#invocation;
    const { parameters, owners, spares } = this.lambda;
    const { valuesOfOwners } = kernelsOf(machine);
    const vectors = parameters.map(({ form, width, values, validity }, place) => {
      let hasNulls = 0;
      if (place < detail.trees.length)
        hasNulls = kernels.nextItems(
          values,
          validity,
          form,
          spares[OWN_SPARES + place],
          data + detail.trees[place],
          owners,
          count,
        );
      else if (place > detail.trees.length) {
        hasNulls = inputs[place].validity;
        valuesOfOwners(values, inputs[place].values, width, owners, count);
        if (hasNulls) valuesOfOwners(validity, hasNulls, 1, owners, count);
      }
      return { form, width, values, validity: hasNulls && validity };
    });
    return { rows: count, vectors };
  }
}

/** Equal parts of what is left of the heap, the first of which is where it goes on. */
function splitHeap({ machine, state }: Invocation<unknown>, parts: number): Extent[] {
  const next = machine.getU32(state + STATE_HEAP_NEXT);
  const size = Math.floor((machine.getU32(state + STATE_HEAP_END) - next) / parts);
  return Array.from({ length: parts }, (_, part) => ({ address: next + part * size, size }));
}

function sharingAll(
  [first, ...rest]: readonly string[],
  spark: Speller,
  body: (named: readonly string[]) => string,
): string {
  if (first === undefined) return body([]);
  return spark.sharing(first, (name) => sharingAll(rest, spark, (named) => body([name, ...named])));
}

const EACH = defineOperation<Walk & Element & { readonly needsHeap: boolean }>({
  name: "eachItem",
  spark: ({ inputs, lambda, detail }, spark) => {
    if (!lambda) return undefined;
    const [count, ...others] = spark.inputs;
    const lists = detail.trees.length;
    const isPlain =
      lists === 1 && operationOf(inputs[0]) === "itemCount" && inputsOf(inputs[0])[0] === inputs[1];
    return sharingAll(others, spark, (named) => {
      const result = spark.lambda((item, place) => {
        const items = isPlain ? [item] : named.slice(0, lists).map((list) => `get(${list}, ${place})`);
        return spark.apply(lambda, [...items, `${place} + 1`, ...named.slice(lists)]);
      });
      return `transform(${isPlain ? named[0] : `array_repeat(0, INT(${count}))`}, ${result})`;
    });
  },
  nulls: "decides",
  run(invocation) {
    const { machine, kernels, state, to, inputs, detail, rows } = invocation;
    const own = kernelsOf(machine);
    const items = new Items(invocation);
    const { lambda, counts } = items;
    const { owners, mostItems, result } = lambda;
    const [, ordinals, progress] = lambda.spares;
    if (!own.startEmptyLists(state, to.values, counts, rows)) return false;
    kernels.fillBytes(progress, 0, REPEAT_SIZE);
    for (let count = mostItems; count === mostItems; ) {
      count = kernels.listCopies(owners, ordinals, mostItems, progress, counts, rows);
      if (detail.usesIndex) own.countFromOne(lambda.parameters[detail.trees.length].values, ordinals, count);
      const given = items.next(count);
      for (let from = 0, done = 0; from < count; from += done) {
        const [kept, lent = { address: kept.address + kept.size, size: 0 }] = splitHeap(
          invocation,
          detail.needsHeap ? 2 : 1,
        );
        done = lambda.evaluate(given, from, lent);
        const where = [owners + from * REF_BYTES, ordinals + from * SPARE_WIDTH] as const;
        const what = [
          result.values,
          result.validity,
          result.width,
          detail.storage,
          detail.hasLength,
        ] as const;
        if (done === 0 || !own.appendItems(state, lent.address, to.values, ...where, ...what, done))
          return false;
      }
    }
    kernels.bothOfBools(to.validity, inputs[0].validity, 0, rows);
    return inputs[0].validity !== 0;
  },
});

/**
 * Takes the first items of all rows together, then the second, and so on. The first value is its last input, and the
 * value so far its last parameter. Unfinished strings go to and fro between two parts of the heap.
 */
const REDUCE = defineOperation<Walk & { readonly firstPlace: number }>({
  name: "reduceItems",
  spark: ({ type, lambda, detail }, spark) => {
    if (!lambda || isNested(type)) return undefined;
    return sharingAll(spark.inputs.slice(1, -1), spark, ([list, ...captured]) => {
      const step = spark.lambda((soFar, place) =>
        spark.apply(lambda, [
          `get(${list}, ${place})`,
          `${place} + ${detail.firstPlace}`,
          ...captured,
          soFar,
        ]),
      );
      return `aggregate(transform(${list}, ${spark.lambda((_, place) => place)}), ${spark.inputs.at(-1)}, ${step})`;
    });
  },
  nulls: "decides",
  usesHeap: true,
  run(invocation) {
    const { machine, kernels, state, to, inputs, detail, rows } = invocation;
    const own = kernelsOf(machine);
    const items = new Items(invocation);
    const { lambda, counts } = items;
    const { owners, result } = lambda;
    const places = lambda.parameters[1].values;
    const [, odd, even, lent] = splitHeap(invocation, 4);
    const first = inputs[inputs.length - 1];
    const soFar = inputs.with(-1, to);
    kernels.copyBytes(to.values, first.values, rows * to.width);
    kernels.bothOfBools(to.validity, first.validity, inputs[0].validity, rows);
    let count = own.keepUnfinished(owners, rows, counts, 0);
    for (let place = 1; count > 0; count = own.keepUnfinished(owners, count, counts, place++)) {
      if (detail.usesIndex) {
        machine.view.setBigInt64(places, BigInt(detail.firstPlace + place - 1), true);
        kernels.repeatInVector(places, SPARE_WIDTH, count);
      }
      const given = items.next(count, soFar);
      const { address, size } = place % 2 ? odd : even;
      for (let from = 0, done = 0, next = address; from < count; from += done) {
        done = lambda.evaluate(given, from, lent);
        const whose = owners + from * REF_BYTES;
        own.valuesToOwners(to.values, to.validity, whose, result.values, result.validity, to.width, done);
        if (to.form === BYTES)
          next =
            own.keepSpans(
              state,
              odd.address,
              to.values,
              to.validity,
              whose,
              done,
              counts,
              place,
              next,
              address + size,
            ) >>> 0;
        if (done === 0 || next === 0) return false;
      }
    }
    return true;
  },
});

/**
 * Makes a parameter of each part of a body that is the same for all items, so that it is computed once a row. One
 * that may fail counts only where there are items, and stays where it is if it is in a branch.
 *
 * @param last a parameter that is to come after those
 */
function close(
  { parameters, body }: WrittenLambda,
  count: Expression,
  last?: Column,
): { lambda: Lambda; captured: Expression[] } {
  const own = new Set([...parameters, last]);
  const varies = memoized<boolean>((part, inner) =>
    part.kind === "column" ? own.has(part.column) : inputsOf(part).some(inner),
  );
  const hasItems = call("gt", count, 0);
  const captured: Expression[] = [];
  const taking = [...parameters];
  const known = new ExpressionMap<Column>();
  const capture = (part: Expression): Column => {
    captured.push(mayFail(part) ? call("when", hasItems, part) : part);
    taking.push(newColumn(describe(part), part.type));
    return taking[taking.length - 1];
  };
  const hoister = (isInBranch: boolean): ((part: Expression) => Expression) =>
    memoized((part, inner) => {
      if (part.kind === "constant") return part;
      if (!varies(part) && !(isInBranch && part.kind === "call" && mayFail(part)))
        return referenceTo(known.intern(part, () => capture(part)));
      if (part.kind === "map")
        throw new SpillwayError(
          "INVALID_QUERY",
          "A lambda cannot pass its items to a function of yours. Use unnest.",
        );
      const branches = part.kind === "call" && operationNamed(part.operation).guard;
      return withInputs(
        part,
        inputsOf(part).map((input, place) => (branches && place > 0 ? inBranch : inner)(input)),
      );
    });
  const inBranch = hoister(true);
  const hoisted = hoister(false)(foldConstants(body));
  const placed = new Map(
    taking.concat(last ?? []).map((column, id) => [column, { id, name: column.name, type: column.type }]),
  );
  const references = new Map([...placed].map(([column, parameter]) => [column, referenceTo(parameter)]));
  const spares = OWN_SPARES + parameters.length - 1;
  return {
    lambda: { parameters: [...placed.values()], body: substituter(references)(hoisted), spares },
    captured,
  };
}

function walkOf(
  lists: readonly Expression[],
  { parameters, body }: Lambda,
): { detail: Walk; data: Uint8Array } {
  const trees = lists.map(({ type }) => treeOf(type));
  const offsets = trees.map((_, list) => total(trees.slice(0, list), ({ length }) => length));
  return {
    detail: { trees: offsets, usesIndex: columnsIn(body).includes(parameters[lists.length]) },
    data: Buffer.concat(trees),
  };
}

export function itemOf({ type }: Expression, name = "item"): Expression & { kind: "column" } {
  return referenceTo(newColumn(name, type.kind === "list" ? type.item : { kind: "null" }));
}

/**
 * A list of `count` results, or null if that is. A list that is shorter goes on with nulls.
 *
 * @param written has a parameter for each list, and then one for the place
 */
export function applied(
  lists: readonly Expression[],
  written: WrittenLambda,
  count = call("length", lists[0]),
): Expression {
  const { lambda, captured } = close(written, count);
  const { type } = lambda.body;
  const { detail, data } = walkOf(lists, lambda);
  const needsHeap = partsOf(lambda.body).some(
    (part) => part.kind === "call" && usesHeap(part.operation, formOf(part.type)),
  );
  return callOf(EACH, { kind: "list", item: type }, [count, ...lists, ...captured], {
    detail: { ...detail, ...elementOf(type), needsHeap },
    data,
    lambda,
    mayFail: mayFail(lambda.body),
    template: `[${inTemplate(describe(lambda.body))} for ${lists.length > 0 ? "$1" : "$0"}]`,
  });
}

/** As `applied`. `body` is given an item of each list, and then their place. */
export function each(
  lists: readonly Expression[],
  body: (...items: Expression[]) => Expression,
  count?: Expression,
): Expression {
  const items = [...lists.map((list) => itemOf(list)), referenceTo(newColumn("place", INT64))];
  const result = body(...items);
  if (lists.length === 1 && result === items[0] && count === undefined) return lists[0];
  return applied(lists, { parameters: items.map(({ column }) => column), body: result }, count);
}

/** @param written has parameters for the value so far, which is of its body's type, the item and its place */
export function reduced(
  list: Expression,
  first: Expression,
  { parameters: [soFar, ...parameters], body }: WrittenLambda,
  firstPlace = 1,
): Expression {
  const count = call("length", list);
  const { lambda, captured } = close({ parameters, body }, count, soFar);
  const { detail, data } = walkOf([list], lambda);
  return callOf(REDUCE, soFar.type, [count, list, ...captured, first], {
    detail: { ...detail, firstPlace },
    data,
    lambda,
    mayFail: mayFail(lambda.body),
  });
}
