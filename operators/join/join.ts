import type { Batch } from "../../columns/batch.ts";
import { storageOf, storagesOf } from "../../columns/storage.ts";
import { storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { type Field, isNested } from "../../columns/types.ts";
import { describe } from "../../functions/describe.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { floatKeysOf } from "../aggregate/canonical-keys.ts";
import type { Operator, OperatorContext, Sizing } from "../operator.ts";
import { dictionaryBytes, withDictionaries } from "./dictionaries.ts";
import { Input } from "./input.ts";
import { Pile } from "./piles/pile.ts";
import { PileStore } from "./piles/pile-store.ts";
import { CompiledCondition, type JoinCondition } from "./probe/condition.ts";
import { JoinProcess } from "./process.ts";
import {
  type BySide,
  bySide,
  type JoinKind,
  type JoinShape,
  SIDES,
  SINGLES,
  type SideColumn,
} from "./shape.ts";
import { JoinSizes } from "./sizes.ts";
import { Workshop } from "./workshop.ts";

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
  const schema = options.decodes ? fields.map(({ name, type }) => ({ name, type })) : fields;
  const dictionaries = fields.map(({ dictionary }) => (options.decodes ? dictionary : undefined));
  const stored = bySide((side) => [...options[side].schema, ...(SINGLES[how][side] ? [MARKS] : [])]);
  const nestedFloats = floatKeysOf(left.schema, keys.left).filter(({ type }) => isNested(type));
  const condition =
    options.condition && new CompiledCondition(options.condition, { left: left.schema, right: right.schema });
  const sizesFor = (sizing: Sizing): JoinSizes =>
    new JoinSizes([stored.left, stored.right], schema, sizing, condition?.scratchBytes(sizing.batchBytes));

  function storeShape(shop: Workshop): JoinShape {
    const trees = new Map<number, number>();
    for (const key of nestedFloats) {
      const { address } = shop.take(typeTreeBytes(key));
      storeTypeTree(shop.scope.machine, key, address);
      trees.set(key.column, address);
    }
    const sides = bySide((side) => ({
      storages: storagesOf(options[side].schema),
      keys: keys[side].map((column, key) => ({
        column,
        storage: storageOf(options[side].schema[column]),
        tree: trees.get(keys.left[key]) ?? 0,
      })),
      singles: SINGLES[how][side],
    }));
    return {
      ...sides,
      givesPairs: how !== "semi" && how !== "anti" && how !== "mark",
      output: withDictionaries(shop.context, output, dictionaries),
      condition: condition?.store(shop.context),
    };
  }

  async function* run(
    context: OperatorContext,
    batches: readonly AsyncIterable<Batch>[],
  ): AsyncGenerator<Batch> {
    const shop = new Workshop(
      context,
      sizesFor(context.sizing),
      Math.max(left.schema.length, right.schema.length),
    );
    const shape = storeShape(shop);
    const supplies = bySide((side) => ({
      pile: new Pile(new PileStore(shop, stored[side])),
      input: new Input(shop, shape[side], batches[SIDES.indexOf(side)], options.estimatedBytes[side]),
    }));
    const tasks = [{ ...supplies, carry: {}, depth: 0, maySplit: true, thrift: 1 }];
    const join = { shop, shape, tasks, backlog: new Pile(new PileStore(shop, schema)) };
    yield* new JoinProcess(join, [supplies.left.input, supplies.right.input]).run();
  }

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
    run,
  };
}
