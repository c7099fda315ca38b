import { storageOf } from "../../../columns/storage.ts";
import type { Field } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Fold, Measure } from "../../../functions/aggregate/folds.ts";
import { aggregateType, aggregateWithId, dependsOnOrder } from "../../../functions/aggregates.ts";
import type { Operator } from "../../operator.ts";
import { selectOperator } from "../../select.ts";
import { foldOperator } from "../fold/fold.ts";
import { type AggregateCall, describeCalls } from "../functions.ts";
import { hashAggregate } from "../hash-aggregate.ts";
import type { ReducedCall } from "../reduced-functions.ts";
import { sortByGroup } from "./sort-by-group.ts";
import { tee } from "./tee.ts";

/** Rows with the keys and then the calls' arguments, and the keys and calls as they read from those. */
interface Branch<Call> {
  readonly source: Operator;
  readonly keys: readonly number[];
  readonly calls: readonly Call[];
}

export function argumentsOf(calls: readonly Pick<AggregateCall, "column">[]): number[] {
  return [...new Set(calls.flatMap(({ column }) => column ?? []))];
}

/** @param column where `argument` is among the sorted values */
function compileFold(call: AggregateCall, argument: Field, column: number, measure: Measure): Fold {
  const { name, function: verb, parameter } = call;
  const { fold } = aggregateWithId(verb);
  if (!fold) throw new SpillwayError("INTERNAL", `${verb} has no fold.`);
  const type = aggregateType(verb, argument, parameter);
  const storage = storageOf({ type: argument.type });
  return { ...fold({ verb, argument, parameter, type, measure }), result: { name, type }, column, storage };
}

/** Builds the parts of an aggregate that needs more than a hash table. Each reads its own copy of the input. */
export class Branches {
  /** What the hash aggregate computes: the plain calls, and then what folds must know about each group. */
  readonly reduced: ReducedCall[];
  readonly #input: Operator;
  readonly #keyColumns: readonly number[];
  readonly #branch: (columns: readonly number[]) => Operator;

  /** @param isSingle there will be only one branch */
  constructor(
    input: Operator,
    keyColumns: readonly number[],
    plain: readonly ReducedCall[],
    isSingle: boolean,
  ) {
    this.reduced = [...plain];
    this.#input = input;
    this.#keyColumns = keyColumns;
    const teed = tee(input);
    this.#branch = (columns) =>
      isSingle && new Set(columns).size === columns.length ? selectOperator(input, columns) : teed(columns);
  }

  /** Comes after every `fold` has been asked for. */
  reduce(): Operator {
    const { source, keys, calls } = this.#open(this.reduced);
    return hashAggregate(source, keys, calls);
  }

  /** For calls with one argument: its values once for each group, and the calls as they read from those. */
  distinct(calls: readonly AggregateCall[]): Branch<AggregateCall> {
    const branch = this.#open(calls.map((call) => ({ ...call, distinct: false })));
    const columns = [...branch.source.schema.keys()];
    const values = hashAggregate(branch.source, columns, []);
    return { ...branch, source: values };
  }

  /** For quantiles of one argument, or for calls that see rows in their order. Gives a way to add them. */
  fold(calls: readonly AggregateCall[]): (groups: Operator) => Operator {
    const { schema } = this.#input;
    const columns = argumentsOf(calls);
    const folds = calls.map((call) => {
      const [column] = argumentsOf([call]);
      return compileFold(call, schema[column], columns.indexOf(column), this.#measure(column));
    });
    const spec = { sizes: this.#measure(undefined)("rows"), folds };
    const order = { keyCount: this.#keyColumns.length, byValue: !dependsOnOrder(calls[0].function) };
    return (groups) => {
      const values = sortByGroup(this.#open(calls).source, { ...order, keepsKeys: false });
      return foldOperator(groups, values, spec, describeCalls(schema, calls).join("; "));
    };
  }

  #measure(argument: number | undefined): Measure {
    return (what) => {
      const [name, column] = what === "rows" ? (["count", undefined] as const) : [what, argument];
      const known = this.reduced.findIndex((call) => call.function === name && call.column === column);
      const index = known >= 0 ? known : this.reduced.push({ name: what, function: name, column }) - 1;
      return this.#keyColumns.length + index;
    };
  }

  #open<Call extends Pick<AggregateCall, "column">>(calls: readonly Call[]): Branch<Call> {
    const keys = [...this.#keyColumns.keys()];
    const columns = argumentsOf(calls);
    return {
      source: this.#branch([...this.#keyColumns, ...columns]),
      keys,
      calls: calls.map((call) =>
        call.column === undefined ? call : { ...call, column: keys.length + columns.indexOf(call.column) },
      ),
    };
  }
}
