import type { Schema } from "../../../columns/types.ts";
import { compile, ProgramData, placesOf } from "../../../functions/evaluate/compile.ts";
import { evaluatorRoom, type Program } from "../../../functions/evaluate/program.ts";
import { type Column, columnsIn, type Expression } from "../../../functions/expression.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { takeFromMinimum } from "../../minimum.ts";
import type { OperatorContext } from "../../operator.ts";
import { type Dictionaries, dictionaryBytes, withDictionaries } from "../dictionaries.ts";
import { type BySide, SIDES, type SideColumn, type StoredCondition } from "../shape.ts";

export interface JoinCondition {
  readonly expression: Expression;
  /** The identities of the inputs' columns, by position. */
  readonly leftColumns: readonly Column[];
  readonly rightColumns: readonly Column[];
}

/** A condition as a program over the few columns of a pair that it reads. */
export class CompiledCondition {
  readonly #data = new ProgramData();
  readonly #program: Program;
  readonly #columns: readonly SideColumn[];
  readonly #dictionaries: Dictionaries;

  constructor({ expression, leftColumns, rightColumns }: JoinCondition, schemas: BySide<Schema>) {
    const members = { left: leftColumns, right: rightColumns };
    const used = new Set(columnsIn(expression));
    this.#columns = SIDES.flatMap((side) =>
      members[side].flatMap((member, column) => (used.has(member) ? { side, column } : [])),
    );
    this.#dictionaries = this.#columns.map(({ side, column }) => schemas[side][column].dictionary);
    const placeOf = placesOf(this.#columns.map(({ side, column }) => members[side][column]));
    this.#program = compile([expression], placeOf, this.#data);
  }

  /** What `store` takes of the minimum. */
  get storedBytes(): number {
    return blockSize(this.#data.bytes) + dictionaryBytes(this.#dictionaries);
  }

  scratchBytes(batchBytes: number): number {
    return evaluatorRoom([this.#program], batchBytes).bytes;
  }

  store(context: OperatorContext): StoredCondition {
    const { address } = takeFromMinimum(context, this.#data.bytes);
    this.#data.store(context.scope.machine, address);
    const columns = withDictionaries(context, this.#columns, this.#dictionaries);
    const { vectorRows } = evaluatorRoom([this.#program], context.sizing.batchBytes);
    return { program: this.#program, columns, data: address, vectorRows };
  }
}
