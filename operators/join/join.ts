import { storageOf, storagesOf } from "../../columns/storage.ts";
import { storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import type { Field, Schema } from "../../columns/types.ts";
import { isNested } from "../../columns/types.ts";
import { describe } from "../../functions/describe.ts";
import { mayFail } from "../../functions/expression.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import type { Target } from "../../runtime/pipeline.ts";
import { floatKeysOf } from "../aggregate/canonical-keys.ts";
import { takeFromMinimum } from "../minimum.ts";
import type { Input, InputConsumer, Operator, OperatorContext, Sizing } from "../operator.ts";
import type { JoinCondition } from "./condition.ts";
import { CompiledCondition, dictionaryBytes, withDictionaries } from "./condition.ts";
import { HashJoin } from "./hash-join.ts";
import { intakeBytes } from "./intake.ts";
import { JoinMemory } from "./memory.ts";
import type { Pairing } from "./pairing.ts";
import { PieceLog } from "./piece-log.ts";
import { PieceStore } from "./piece-store.ts";
import { RowSet } from "./row-set.ts";
import type { BySide, JoinKind, JoinShape, SideColumn } from "./shape.ts";
import { bySide, SIDES, SINGLES } from "./shape.ts";
import { JoinSizes } from "./sizes.ts";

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
    new JoinSizes(
      [stored.left, stored.right],
      schema,
      keys.left.length,
      sizing,
      condition?.scratchBytes(sizing.batchBytes),
    );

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
      singles: SINGLES[how][side],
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
    const first: Pairing = {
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
        const forIntake = intakeBytes(
          { storages: storagesOf(stored[side]), singles: SINGLES[how][side] },
          batchRows,
        );
        // The probe side goes to a collector instead if it must be partitioned.
        return forIntake + Math.max(collectBytes, side === buildSide ? 0 : probeBytes);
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
