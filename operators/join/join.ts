// The join operator: works out its sizes, stores what tasks need of it, and hands over to hash-join.ts. The side that
// is expected to be smaller builds a table, and the other probes it as a step of its own pipeline. Columns of codes
// stay codes in the table and on disk.

import { dictionaryBatchBytes } from "../../columns/batch.ts";
import type { Dictionary } from "../../columns/dictionary.ts";
import { floatKeysOf } from "../../columns/keys.ts";
import { storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import {
  type Field,
  isNested,
  type Schema,
  storageOf,
  storagesOf,
  withoutCodes,
} from "../../columns/types.ts";
import { describe } from "../../functions/describe.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom, type Program } from "../../functions/evaluate/program.ts";
import { type Column, columnsIn, type Expression, mayFail } from "../../functions/expression.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import type { Target } from "../../runtime/pipeline.ts";
import {
  type Input,
  type InputConsumer,
  type Operator,
  type OperatorContext,
  type Sizing,
  storeDictionary,
  takeFromMinimum,
} from "../operator.ts";
import { HashJoin } from "./hash-join.ts";
import { inputStepBytes } from "./input-step.ts";
import { JoinMemory, JoinSizes } from "./memory.ts";
import type { PartitionPair } from "./partition-pair.ts";
import { PieceLog, PieceStore, RowSet } from "./row-set.ts";
import {
  type BySide,
  bySide,
  type DecodedColumn,
  type JoinKind,
  type JoinShape,
  SIDES,
  type SideColumn,
  type StoredCondition,
  UNPAIRED,
} from "./shape.ts";

export interface JoinCondition {
  readonly expression: Expression;
  /** The identities of the inputs' columns, by position. */
  readonly leftColumns: readonly Column[];
  readonly rightColumns: readonly Column[];
}

/** For each of some columns, its dictionary if its codes are to be read as strings. */
type Dictionaries = readonly (Dictionary | undefined)[];

/** What `withDictionaries` takes of the minimum. */
function dictionaryBytes(dictionaries: Dictionaries): number {
  return total(dictionaries, (dictionary) => (dictionary ? blockSize(dictionaryBatchBytes(dictionary)) : 0));
}

function withDictionaries(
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

interface JoinOptions extends BySide<Operator> {
  readonly how: JoinKind;
  /** Paired keys have one type, and are not codes. With none, every row meets every other. */
  readonly leftKeys: readonly number[];
  readonly rightKeys: readonly number[];
  /** `Infinity` if unknown. The smaller side builds; the right one, if they are equal. */
  readonly estimatedBytes: BySide<number>;
  /** In a mark join, the column after the left side's last is a bool that says whether the row had a match. */
  readonly output: readonly SideColumn[];
  readonly markName?: string;
  /** Columns that arrive as dictionary codes are to come out as strings. */
  readonly decodes?: boolean;
  /** What a pair of rows with equal keys must also meet to match. */
  readonly condition?: JoinCondition | undefined;
}

const MARKS: Field = { name: "matched", type: { kind: "int", bits: 8, signed: false } };

/** A hash join that spills either side, or both. Its rows come out in no particular order. */
export function joinOperator(options: JoinOptions): Operator {
  const { left, right, how, output, markName = MARKS.name } = options;
  const keys = { left: options.leftKeys, right: options.rightKeys };
  const mark: Field = { name: markName, type: { kind: "bool" } };
  const offered = { left: how === "mark" ? [...left.schema, mark] : left.schema, right: right.schema };
  const fields = output.map(({ side, column }) => offered[side][column]);
  const schema = options.decodes ? withoutCodes(fields) : fields;
  const dictionaries = fields.map(({ dictionary }) => (options.decodes ? dictionary : undefined));
  const stored = bySide((side) => [...options[side].schema, ...(UNPAIRED[how][side] ? [MARKS] : [])]);
  const nestedFloats = floatKeysOf(left.schema, keys.left).filter(({ type }) => isNested(type));
  const condition =
    options.condition && new CompiledCondition(options.condition, { left: left.schema, right: right.schema });
  const known = new WeakMap<Sizing, JoinSizes>();
  function sizesFor(sizing: Sizing): JoinSizes {
    const sizes =
      known.get(sizing) ??
      new JoinSizes(
        [stored.left, stored.right],
        schema,
        keys.left.length,
        sizing,
        condition?.scratchBytes(sizing.batchBytes),
      );
    known.set(sizing, sizes);
    return sizes;
  }

  function storeShape(context: OperatorContext): JoinShape {
    const trees = new Map<number, number>();
    for (const key of nestedFloats) {
      const { address } = takeFromMinimum(context, typeTreeBytes(key));
      storeTypeTree(context.scope.machine, key, address);
      trees.set(key.column, address);
    }
    const sides = bySide((side) => ({
      storages: storagesOf(stored[side]),
      keys: keys[side].map((column, key) => ({
        column,
        storage: storageOf(options[side].schema[column]),
        tree: trees.get(keys.left[key]) ?? 0,
      })),
      unpaired: UNPAIRED[how][side],
    }));
    return {
      ...sides,
      givesPairs: how !== "semi" && how !== "anti" && how !== "mark",
      output: withDictionaries(context, output, dictionaries),
      condition: condition?.store(context),
    };
  }

  function produce(context: OperatorContext, inputs: readonly Input[], target: Target): Promise<void> {
    const shape = storeShape(context);
    const pipelineBytes = Math.max(...inputs.map(({ minimumBytes }) => minimumBytes));
    const memory = new JoinMemory(context, sizesFor(context.sizing), shape, pipelineBytes);
    const log = new PieceLog(context);
    const setOf = (fields: Schema): RowSet => new RowSet(new PieceStore(memory, log, fields));
    // A query must not fail or succeed by whether a filter was at work.
    const filters = options.condition && mayFail(options.condition.expression) ? [] : target.filters;
    const first: PartitionPair = {
      ...bySide((side) => setOf(stored[side])),
      live: bySide((side) => ({
        input: inputs[SIDES.indexOf(side)],
        estimatedBytes: options.estimatedBytes[side],
      })),
      carry: {},
      depth: 0,
      maySplit: true,
      budgetPart: 1,
      hasMatches: false,
    };
    return new HashJoin(memory, first, setOf(schema), { ...target, filters }).run();
  }

  const buildSide = options.estimatedBytes.left < options.estimatedBytes.right ? "left" : "right";
  const consumers = SIDES.map(
    (side): InputConsumer => ({
      kind: side === buildSide ? "sink" : "step",
      workBytes(sizing) {
        const { batchRows, probeBytes, collectBytes } = sizesFor(sizing);
        const forInput = inputStepBytes(
          { storages: storagesOf(stored[side]), unpaired: UNPAIRED[how][side] },
          batchRows,
        );
        // The probe side goes to a collector instead if it must be partitioned.
        return forInput + Math.max(collectBytes, side === buildSide ? 0 : probeBytes);
      },
    }),
  );
  const equalities = keys.left.map(
    (column, key) => `${left.schema[column].name} = ${right.schema[keys.right[key]].name}`,
  );
  const tests = [...equalities, ...(options.condition ? [describe(options.condition.expression)] : [])];
  return {
    name: "Join",
    detail: tests.length > 0 ? `${how} on ${tests.join(", ")}` : how,
    schema,
    inputs: [left, right],
    minimumBytes: (sizing) =>
      sizesFor(sizing).minimumBytes +
      (condition?.storedBytes ?? 0) +
      dictionaryBytes(dictionaries) +
      total(nestedFloats, (key) => blockSize(typeTreeBytes(key))),
    consumers,
    sourceBytes: (sizing) => sizesFor(sizing).sourceBytes,
    produce,
  };
}
