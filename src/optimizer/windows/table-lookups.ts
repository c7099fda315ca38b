import type { DataType } from "../../../columns/types.ts";
import type { PrimitiveCall } from "../../../functions/aggregate/composition.ts";
import { aggregateType } from "../../../functions/aggregates.ts";
import { describe } from "../../../functions/describe.ts";
import type { Column, Expression } from "../../../functions/expression.ts";
import { columnsIn, newColumn, referenceTo } from "../../../functions/expression.ts";
import type { Lookup } from "../../../functions/lookups.ts";
import { ExpressionMap } from "../../../functions/sameness.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import type { RowRange } from "../../../functions/windows.ts";
import { AddedColumns } from "../../logical/added-columns.ts";
import type { LookUp, Relation, Subplan } from "../../logical/relation.ts";
import { SharedRelation } from "../../logical/sharing.ts";
import { columnsOf, mapOperands } from "../../logical/walk.ts";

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
