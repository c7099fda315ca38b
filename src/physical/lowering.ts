// From a logical plan to operators. A filter is fused with the computation above it, and each column is dropped after
// its last reader.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Column } from "../../functions/expression.ts";
import { newColumn } from "../../functions/expression.ts";
import { ROW_NUMBER } from "../../functions/lookups.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { lookupOperator } from "../../operators/lookup/lookup.ts";
import type { Operator } from "../../operators/operator.ts";
import { rangeOperator } from "../../operators/range.ts";
import { readSharedOperator, SharedRows, withSharedOperator } from "../../operators/shared.ts";
import { unionOperator } from "../../operators/union.ts";
import { valuesOperator } from "../../operators/values.ts";
import type { PlanContext } from "../logical/context.ts";
import type { LogicalPlan, Reference, Relation, Scan, Subplan, Values } from "../logical/relation.ts";
import { childrenOf, columnsMadeBy, columnsReadBy, relationsIn, sharedInOrder } from "../logical/walk.ts";
import { Estimator, type ScanFacts, UNKNOWN_ROWS } from "../optimizer/estimator.ts";
import { type Demand, demandOn, OF_RESULT, OF_WHOLE_INPUT } from "./demand.ts";
import {
  arranged,
  computing,
  joining,
  type Lowered,
  type Outputs,
  rangeJoining,
  unary,
} from "./operators.ts";
import { type InputSizes, Scans, type ScanWatcher } from "./scans.ts";

/** Conditions take a source of unknown size no lower than this. */
const FEWEST_UNKNOWN_ROWS = Math.sqrt(UNKNOWN_ROWS);

export interface PhysicalPlan extends InputSizes {
  readonly root: Operator;
}

interface Sized extends Lowered {
  /** It comes of a source that does not know its size. */
  readonly isUnknown: boolean;
}

/** A shared subplan. */
interface Buffered {
  readonly buffer: SharedRows;
  readonly name: string;
  /** For the key of each output. */
  readonly places: Map<number, number>;
  readonly isUnknown: boolean;
}

function isRange(relation: Relation): relation is Relation & { kind: "number"; input: Values } {
  return relation.kind === "number" && relation.input.kind === "values" && relation.input.columns.size === 0;
}

/** Its inputs, but for a table whose rows it reads by their numbers. */
function pushedInto(relation: Relation): readonly Relation[] {
  const hasTable = relation.kind === "lookup" || (relation.kind === "join" && relation.range);
  return childrenOf(relation).slice(0, hasTable ? 1 : undefined);
}

/** Turns relations into operators, inputs first. A column is carried until the last relation that reads it. */
class Lowering {
  readonly #plan: LogicalPlan;
  readonly #context: PlanContext;
  readonly #watcher: ScanWatcher;
  readonly #scans: Scans;
  readonly #facts = new Map<Scan, ScanFacts>();
  readonly #estimator: Estimator;
  readonly #buffers = new Map<number, Buffered>();
  /** For each column of the tree at hand, how many of its readers are still to be lowered. */
  #readers = new Map<Column, number>();

  constructor(plan: LogicalPlan, context: PlanContext, watcher: ScanWatcher) {
    this.#plan = plan;
    this.#context = context;
    this.#watcher = watcher;
    this.#scans = new Scans(context.reliance.readWhole, watcher);
    this.#estimator = new Estimator(
      plan.shared,
      (scan) => this.#facts.get(scan) ?? { columns: [], estimatedBytes: undefined },
    );
  }

  async lowerPlan(names: readonly string[]): Promise<PhysicalPlan> {
    const shared: { buffer: SharedRows; input: Operator }[] = [];
    for (const [id, subplan] of sharedInOrder(this.#plan)) {
      const { operator, isUnknown } = await this.#lowerTree(subplan, {
        ...OF_WHOLE_INPUT,
        allowCodes: false,
      });
      const buffer = new SharedRows(operator.schema, this.#hasOrder(subplan.relation));
      const places = new Map([...subplan.outputs.keys()].map((key, place) => [key, place]));
      this.#buffers.set(id, { buffer, name: subplan.name, places, isUnknown });
      shared.push({ buffer, input: operator });
    }
    const { main } = this.#plan;
    const result = await this.#lowerTree(main, OF_RESULT, names);
    const { sizes } = this.#scans;
    return {
      ...sizes,
      estimatedBytes: Math.max(sizes.estimatedBytes, this.#bytesOf(main.relation, result)),
      root: shared.length > 0 ? withSharedOperator(shared, result.operator) : result.operator,
    };
  }

  #lowerTree({ relation, outputs }: Subplan, demand: Demand, names?: readonly string[]): Promise<Sized> {
    const columns = [...outputs.values()];
    this.#readers = new Map();
    this.#countReaders([...columns, ...relationsIn(relation).flatMap(columnsReadBy)], 1);
    return this.#lower(relation, demand, { columns, names });
  }

  /** Groups come in no order, and nor do the rows of a join, but beside a subquery's value. */
  #hasOrder(root: Relation): boolean {
    let relation = root;
    while (relation.kind === "compute" || relation.kind === "filter") relation = relation.input;
    if (relation.kind !== "join") return relation.kind !== "aggregate";
    return (
      relation.how !== "inner" || childrenOf(relation).some((side) => this.#estimator.rowsOf(side) === 1)
    );
  }

  #bufferOf({ subplan }: Reference): Buffered {
    const buffered = this.#buffers.get(subplan);
    if (buffered === undefined) throw new SpillwayError("INTERNAL", "A plan reads a subplan that it lacks.");
    return buffered;
  }

  #countReaders(columns: readonly Column[], change: number): void {
    for (const column of columns) this.#readers.set(column, (this.#readers.get(column) ?? 0) + change);
  }

  readonly #isRead = (column: Column): boolean => (this.#readers.get(column) ?? 0) > 0;

  #bytesOf(relation: Relation, { columns, isUnknown }: Sized): number {
    return isUnknown ? Infinity : this.#estimator.rowsOf(relation) * this.#estimator.bytesOf(columns);
  }

  /** @param wanted by default, the columns that are read further up, in any order */
  async #lower(relation: Relation, demand: Demand, wanted?: Outputs): Promise<Sized> {
    // Going on from a fresh stack also lets a plan be as deep as it likes.
    await this.#context.pace.giveTurnIfOwed();
    const first = relation.kind === "compute" && relation.input.kind === "filter" ? relation.input : relation;
    const inputs: Sized[] = [];
    for (const [index, child] of pushedInto(first).entries()) {
      const own = first.kind === "union" ? { columns: first.branches[index].columns } : undefined;
      const input = await this.#lower(child, demandOn(first, index, demand), own);
      // A computation leaves out columns by itself.
      const keepsAll = own || first.kind === "compute" || first.kind === "filter";
      inputs.push(
        keepsAll ? input : { ...input, ...arranged(input, { columns: input.columns.filter(this.#isRead) }) },
      );
    }
    for (const reader of new Set([first, relation])) this.#countReaders(columnsReadBy(reader), -1);

    const lowered = await this.#operatorOf(relation, inputs, demand, wanted);
    if (relation.kind === "limit") this.#watcher.noteLimit(relation, lowered.operator);
    const rows = this.#estimator.rowsOf(relation);
    const readsUnknown =
      relation.kind === "scan" ||
      (relation.kind === "reference"
        ? this.#buffers.get(relation.subplan)?.isUnknown
        : inputs.some(({ isUnknown }) => isUnknown));
    const isUnknown =
      readsUnknown === true && rows >= (relation.kind === "scan" ? UNKNOWN_ROWS : FEWEST_UNKNOWN_ROWS);
    const operator = isUnknown ? lowered.operator : { ...lowered.operator, expectedRows: rows };
    const result = {
      ...(wanted ? arranged({ ...lowered, operator }, wanted) : { ...lowered, operator }),
      isUnknown,
    };
    if (["repeat", "unpivot", "values"].includes(relation.kind) || isRange(relation))
      this.#scans.count(isUnknown ? undefined : this.#bytesOf(relation, result), demand);
    return result;
  }

  async #operatorOf(
    relation: Relation,
    inputs: readonly Sized[],
    demand: Demand,
    wanted: Outputs | undefined,
  ): Promise<Lowered> {
    const isRead = this.#isRead;
    const [input] = inputs;
    switch (relation.kind) {
      case "scan": {
        const columns = relation.columns.filter(isRead);
        const operator = await this.#scans.add(
          this.#context.sources[relation.source],
          columns,
          demand,
          relation.rowLimit,
        );
        this.#facts.set(relation, { ...operator, columns });
        return { operator, columns };
      }
      case "values": {
        const columns = [...relation.columns.keys()].filter(isRead);
        if (columns.length === 0) return { operator: rangeOperator(relation.rows), columns };
        return {
          columns,
          operator: valuesOperator(
            columns,
            relation.rows,
            columns.map((column) => relation.columns.get(column) ?? []),
          ),
        };
      }
      case "reference": {
        const shared = this.#bufferOf(relation);
        const read = [...relation.columns].filter(([column]) => isRead(column));
        const places = read.map(([, key]) => shared.places.get(key) ?? ROW_NUMBER);
        return {
          operator: readSharedOperator(shared.buffer, places, shared.name),
          columns: read.map(([column]) => column),
        };
      }
      case "lookup": {
        const { table, lookups, name, detail } = relation;
        const { buffer, places } = this.#bufferOf(table);
        const columns = [...input.columns, ...columnsMadeBy(relation)].filter(isRead);
        const placeInTable = (column: Column): number =>
          places.get(table.columns.get(column) ?? ROW_NUMBER) ?? ROW_NUMBER;
        const request = {
          name,
          detail,
          inputColumns: input.columns,
          table: buffer,
          placeInTable,
          lookups,
          outputs: columns,
        };
        return { operator: lookupOperator(input.operator, request), columns };
      }
      case "grouping sets":
      case "window":
        throw new SpillwayError("INTERNAL", `The optimizer left "${relation.kind}" in the plan.`);
      case "filter":
      case "compute": {
        const work =
          relation.kind === "compute" && relation.input.kind === "filter"
            ? { ...relation.input, computed: relation.computed }
            : relation;
        const columns = [
          ...input.columns,
          ...(relation.kind === "compute" ? relation.computed.keys() : []),
        ].filter(isRead);
        return computing(input, work, wanted ?? { columns }, demand.allowCodes);
      }
      case "union":
        return {
          columns: relation.columns,
          operator: unionOperator(
            inputs.map(({ operator }) => operator),
            relation.columns,
          ),
        };
      case "join": {
        if (relation.range && relation.right.kind === "reference") {
          const { buffer, places } = this.#bufferOf(relation.right);
          const byKey = new Map([...relation.right.columns].map(([column, key]) => [key, column]));
          const columns = [...places.keys()].map((key) => byKey.get(key) ?? newColumn("unread", INT64));
          return rangeJoining(relation, relation.range, input, { buffer, columns }, isRead);
        }
        const [left, right] = childrenOf(relation).map((side, index) => ({
          ...inputs[index],
          // One row builds the table however wide it is, so rows keep their order beside a subquery's value.
          estimatedBytes: this.#estimator.rowsOf(side) === 1 ? 0 : this.#bytesOf(side, inputs[index]),
        }));
        return joining(relation, { left, right }, isRead, demand.allowCodes);
      }
      default:
        if (isRange(relation)) {
          const columns = [relation.ordinal].filter(isRead);
          return { operator: rangeOperator(relation.input.rows, columns[0]?.name), columns };
        }
        return unary(relation, input, isRead, this.#context.functions);
    }
  }
}

/** @param names of the result's columns */
export function lower(
  plan: LogicalPlan,
  context: PlanContext,
  names: readonly string[],
  watcher: ScanWatcher,
): Promise<PhysicalPlan> {
  return new Lowering(plan, context, watcher).lowerPlan(names);
}
