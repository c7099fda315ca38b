// A window's partition, peers and frame, as lookups among the sorted and stored rows. So no partition or frame has to
// fit in memory. `dense_rank`, GROUPS and IGNORE NULLS count rows first and then search those counts, in a further
// pass.

import type { DataType } from "../../../columns/types.ts";
import type { PrimitiveCall } from "../../../functions/aggregate/composition.ts";
import { aggregateType } from "../../../functions/aggregates.ts";
import { describe } from "../../../functions/describe.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  ExpressionMap,
  newColumn,
  referenceTo,
} from "../../../functions/expression.ts";
import type { Lookup } from "../../../functions/lookups.ts";
import { bindCall } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import type { Direction } from "../../../functions/types/order.ts";
import {
  asRowNumber,
  BEYOND_ANY_ROW,
  type CountedRows,
  greater,
  isLess,
  lesser,
  minus,
  plus,
  type RowRange,
  type WindowRows,
  when,
} from "../../../functions/windows.ts";
import {
  type FrameBound,
  type LookUp,
  type OrderKey,
  type Relation,
  SharedRelation,
  type Subplan,
  type WindowCall,
} from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsOf, mapOperands } from "../../logical/walk.ts";
import { isWholePartition } from "../../logical/windows.ts";

const ASCENDING = { descending: false, nullsFirst: false };
const ALL_ROWS: RowRange = { start: asRowNumber(0), end: asRowNumber(BEYOND_ANY_ROW) };
const EVERY_ROW: CountedRows = { before: (row) => row, rowOf: (rank) => rank };

/** Where a row lies in one window, as lookups among the sorted rows. */
export class RowsOfWindow implements WindowRows {
  readonly position: Expression;
  readonly #lookups: TableLookups;
  readonly #window: WindowCall;
  readonly #partition: readonly OrderKey[];

  /** @param sortedBy begins with the window's partition, in any order, and goes on with its order */
  constructor(lookups: TableLookups, window: WindowCall, sortedBy: readonly OrderKey[]) {
    this.position = lookups.position;
    this.#lookups = lookups;
    this.#window = window;
    this.#partition = sortedBy.slice(0, window.partition.length);
  }

  partition(): RowRange {
    if (this.#partition.length > 0) return this.#runOf(this.#partition, ALL_ROWS);
    const run = (): RowRange => this.#runOf([], ALL_ROWS);
    // Rows that are only numbered need not be stored.
    return {
      start: ALL_ROWS.start,
      get end() {
        return run().end;
      },
    };
  }

  peers(): RowRange {
    const { order } = this.#window;
    return order.length > 0 ? this.#runOf(order, this.#withinPartition()) : this.partition();
  }

  frame(): RowRange[] {
    const { from, to, exclude } = this.#window.frame;
    const [start, end] = [this.#boundOf(from, 0), this.#boundOf(to, 1)];
    if (exclude === undefined) return [{ start, end }];
    const own = { start: this.position, end: plus(this.position, 1) };
    const hole = exclude === "current row" ? own : this.peers();
    return [
      { start, end: lesser(end, hole.start) },
      ...(exclude === "ties" ? [{ start: greater(start, own.start), end: lesser(end, own.end) }] : []),
      { start: greater(start, hole.end), end },
    ];
  }

  /** The first of the rows that are sure to have this one's frame. */
  ownerOfFrame(): Expression {
    if (isWholePartition(this.#window)) return this.partition().start;
    const { order, frame } = this.#window;
    const peersShareIt =
      frame.unit !== "rows" &&
      (frame.exclude ?? "group") === "group" &&
      [frame.from, frame.to]
        .flatMap(({ offset }) => (offset ? columnsIn(offset) : []))
        .every((read) => order.some(({ column }) => column === read));
    return peersShareIt ? this.peers().start : this.position;
  }

  peerGroups(): Expression {
    if (this.#window.order.length === 0) return asRowNumber(1);
    return this.#countUpToHere(this.#firstOfPeers(), this.partition().start);
  }

  counted(value: Expression): CountedRows {
    const { call } = this.#window;
    if (!("inputs" in call && call.ignoresNulls)) return EVERY_ROW;
    const counts = this.#countUpToHere(value, ALL_ROWS.start);
    return {
      before: (row) => bindCall("coalesce", [this.valueAt(counts, minus(row, 1)), asRowNumber(0)]),
      rowOf: (rank) => when(isLess(rank, 0), -1, this.#search(counts, rank, ASCENDING, true)),
    };
  }

  valueAt(value: Expression, row: Expression): Expression {
    return this.#lookups.fetch(row, value);
  }

  #withinPartition(): RowRange {
    return this.#partition.length > 0 ? this.partition() : ALL_ROWS;
  }

  #runOf(keys: readonly OrderKey[], within: RowRange): RowRange {
    const values = keys.map(({ column }) => referenceTo(column));
    const inputs = [within.start, within.end, this.position, ...values];
    const [start, end] = this.#lookups.add(
      { kind: "run", inputs, directions: keys.map(directionOf) },
      values,
      [INT64, INT64],
    );
    return { start, end };
  }

  #search(sorted: Expression, target: Expression, direction: Direction, passesEqual: boolean): Expression {
    const { start, end } = this.#withinPartition();
    const search = {
      kind: "search",
      inputs: [start, end, target],
      direction: directionOf(direction),
      passesEqual,
    } as const;
    return this.#lookups.add(search, [sorted], [INT64])[0];
  }

  /** Null in all other rows. */
  #firstOfPeers(): Expression {
    return bindCall("when", [bindCall("eq", [this.peers().start, this.position]), literalOf(true)]);
  }

  #countUpToHere(value: Expression, start: Expression): Expression {
    const frame = [{ start, end: plus(this.position, 1) }];
    return this.#lookups.reduce(frame, false, { function: "count", value });
  }

  /** @param past 1 for a frame's end, which is past its last row */
  #boundOf({ kind, offset, key }: FrameBound, past: 0 | 1): Expression {
    const { order, frame } = this.#window;
    const side = past ? "end" : "start";
    if (kind === "current row") return frame.unit === "rows" ? plus(this.position, past) : this.peers()[side];
    if (offset === undefined) return this.partition()[side];
    if (key) return this.#search(key, offset, order[0], past === 1);
    const move = kind === "preceding" ? minus : plus;
    if (frame.unit === "groups") {
      const group = this.peerGroups();
      return this.#search(group, move(group, offset), ASCENDING, past === 1);
    }
    const row = plus(this.position, move(past, offset));
    return kind === "preceding" ? greater(row, this.partition().start) : lesser(row, this.partition().end);
  }
}

function directionOf({ descending, nullsFirst }: Direction): Direction {
  return { descending, nullsFirst };
}

type Wanted = Lookup extends infer Each
  ? Each extends Lookup
    ? Omit<Each, "columns" | "results">
    : never
  : never;

interface Pass {
  /** Computed before its rows are stored. */
  readonly added: AddedColumns;
  readonly lookups: Lookup[];
}

/**
 * Collects what the rows of a relation look up among themselves. They are stored, and then read back beside that
 * store. A lookup of what an earlier one has found takes another such pass.
 */
export class TableLookups {
  readonly #position = newColumn("position", INT64);
  readonly position: Expression = referenceTo(this.#position);
  readonly #passes: Pass[] = [];
  /** The pass that makes each column. */
  readonly #madeIn = new Map([[this.#position, 0]]);
  readonly #ids = new ExpressionMap<number>();
  readonly #known = new Map<string, number>();
  #idCount = 0;

  /**
   * Gives the results of a lookup, which is done once however often it is wanted.
   *
   * @param values what it reads of the other rows
   */
  add(wanted: Wanted, values: readonly Expression[], types: readonly DataType[]): Expression[] {
    const { pass, columns } = this.#passFor(wanted.inputs, values);
    const index = this.#once(pass, [{ ...wanted, inputs: this.#idsOf(wanted.inputs) }, columns], () => ({
      ...wanted,
      columns,
      results: types.map((type) => this.#result(wanted.kind, type, pass)),
    }));
    return this.#passes[pass].lookups[index].results.map(referenceTo);
  }

  /** The values that are wanted of one row are fetched together. */
  fetch(row: Expression, value: Expression): Expression {
    const { pass, columns } = this.#passFor([row], [value]);
    const { lookups } = this.#passes[pass];
    const index = this.#once(pass, this.#idsOf([row]), () => ({
      kind: "fetch",
      inputs: [row],
      columns: [],
      results: [],
    }));
    const known = lookups[index];
    if (!known.columns.includes(columns[0])) {
      const results = [...known.results, this.#result(describe(value), value.type, pass)];
      lookups[index] = { ...known, columns: [...known.columns, columns[0]], results };
    }
    return referenceTo(lookups[index].results[lookups[index].columns.indexOf(columns[0])]);
  }

  /** And the aggregates of one frame are reduced together. */
  reduce(
    frame: readonly RowRange[],
    isShort: boolean,
    { function: name, value, parameter }: PrimitiveCall,
  ): Expression {
    const inputs = endsOf(frame);
    const { pass, columns } = this.#passFor(inputs, value ? [value] : []);
    const { lookups } = this.#passes[pass];
    const empty = { kind: "reduce", inputs, isShort, calls: [], columns: [], results: [] } as const;
    const index = this.#once(pass, ["reduce", this.#idsOf(inputs)], () => empty);
    const known = lookups[index] as Lookup & { kind: "reduce" };
    const twin = known.calls.findIndex(
      (call) =>
        call.function === name &&
        call.parameter === parameter &&
        known.columns[call.argument ?? -1] === columns[0],
    );
    if (twin >= 0) return referenceTo(known.results[twin]);
    const result = this.#result(name, aggregateType(name, columns[0], parameter), pass);
    const call = {
      function: name,
      argument: value && known.columns.length,
      parameter,
      distinct: false,
    };
    lookups[index] = {
      ...known,
      calls: [...known.calls, call],
      columns: [...known.columns, ...columns],
      results: [...known.results, result],
    };
    return referenceTo(result);
  }

  /** The rows, in their order, with `position` and every result. */
  addTo(input: Relation, shared: Map<number, Subplan>, label: Pick<LookUp, "name" | "detail">): Relation {
    const first: Relation = this.#passes[0] ? input : { kind: "number", input, ordinal: this.#position };
    return this.#passes.reduce<Relation>((below, { added, lookups }) => {
      const relation = added.addTo(below);
      const columns = [...columnsOf(relation)].filter((column) => column !== this.#position);
      const rows = new SharedRelation(shared, "rows of a window", relation, columns);
      const { relation: table, copyOf } = rows.copy(lookups.flatMap((lookup) => lookup.columns));
      return mapOperands(
        { kind: "lookup", input: rows.numbered(this.#position), table, lookups, ...label },
        copyOf,
      );
    }, first);
  }

  #passFor(
    inputs: readonly Expression[],
    values: readonly Expression[],
  ): { pass: number; columns: Column[] } {
    const latest = (expressions: readonly Expression[]): number =>
      expressions
        .flatMap(columnsIn)
        .reduce((pass, column) => Math.max(pass, this.#madeIn.get(column) ?? -1), -1);
    const pass = Math.max(latest(inputs), latest(values) + 1);
    this.#passes[pass] ??= { added: new AddedColumns(), lookups: [] };
    return { pass, columns: values.map((value) => this.#passes[pass].added.columnFor(value)) };
  }

  #once(pass: number, signature: unknown, make: () => Lookup): number {
    const key = JSON.stringify([pass, signature]);
    const index = this.#known.get(key) ?? this.#passes[pass].lookups.push(make()) - 1;
    this.#known.set(key, index);
    return index;
  }

  #idsOf(expressions: readonly Expression[]): number[] {
    return expressions.map((expression) => this.#ids.intern(expression, () => this.#idCount++));
  }

  #result(name: string, type: DataType, pass: number): Column {
    const column = newColumn(name, type);
    this.#madeIn.set(column, pass);
    return column;
  }
}

export function endsOf(frame: readonly RowRange[]): Expression[] {
  return [...frame.map(({ start }) => start), ...frame.map(({ end }) => end)];
}
