import type { Dictionary } from "../../columns/dictionary.ts";
import type { Schema } from "../../columns/types.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { columnsIn } from "../../functions/expression.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { storeDictionary, takeFromMinimum } from "../minimum.ts";
import type { OperatorContext } from "../operator.ts";
import type { BySide, DecodedColumn, SideColumn, StoredCondition } from "./shape.ts";
import { SIDES } from "./shape.ts";

export interface JoinCondition {
  readonly expression: Expression;
  /** The identities of the inputs' columns, by position. */
  readonly leftColumns: readonly Column[];
  readonly rightColumns: readonly Column[];
}

/** For each of some columns, its dictionary if its codes are to be read as strings. */
export type Dictionaries = readonly (Dictionary | undefined)[];

/** What `withDictionaries` takes of the minimum. */
export function dictionaryBytes(dictionaries: Dictionaries): number {
  return total(dictionaries, (dictionary) => (dictionary ? blockSize(dictionary.batchBytes) : 0));
}

export function withDictionaries(
  context: OperatorContext,
  columns: readonly SideColumn[],
  dictionaries: Dictionaries,
): DecodedColumn[] {
  return columns.map((column, place) => {
    const dictionary = dictionaries[place];
    return dictionary ? { ...column, decode: storeDictionary(context, dictionary) } : column;
  });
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
