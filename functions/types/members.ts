// Taking structs apart, and putting structs and lists together.

import {
  childrenOf,
  type DataType,
  isNested,
  type Member,
  type Storage,
  storageOf,
} from "../../columns/types.ts";
import { BYTES, COUNT_SIZE } from "../../kernels/layout/batch.ts";
import { IS_NULL, WHEN } from "../branching.ts";
import { inTemplate } from "../describe.ts";
import { type Expression, inputsOf } from "../expression.ts";
import { callOf, defineOperation } from "../operation.ts";
import { memberOf } from "../spark-spelling.ts";
import { constantOf } from "./constants.ts";
import { BOOL } from "./exact-types.ts";
import { treeOf } from "./nested-types.ts";

/** The detail is the member's index. Its data is the struct's type tree, laid out for the address 0. */
const FIELD = defineOperation<number>({
  name: "field",
  spark: ({ inputs: [{ type }], detail }, { inputs: [struct] }) =>
    type.kind === "struct" ? memberOf(struct, type.members[detail].name) : undefined,
  nulls: "decides",
  run: ({ kernels, to, inputs: [from], data, detail, rows }) =>
    kernels.membersOfStructs(to.values, to.validity, to.form, from.values, from.validity, data, detail, rows),
});

export function memberAt(struct: Expression, members: readonly Member[], index: number): Expression {
  const { name, type } = members[index];
  return callOf(FIELD, type, [struct], {
    detail: index,
    data: treeOf(struct.type),
    template: `$0.${inTemplate(name)}`,
  });
}

/** How a value is encoded inside another. */
export interface Element {
  readonly storage: Storage;
  readonly hasLength: boolean;
}

export function elementOf(type: DataType): Element {
  const storage = storageOf({ type });
  return { storage, hasLength: storage === BYTES && !isNested(type) };
}

interface Packing {
  readonly isList: boolean;
  readonly elements: readonly Element[];
}

const PACK = defineOperation<Packing>({
  name: "pack",
  spark: ({ type }, { inputs, text }) => {
    if (type.kind === "list") return `array(${inputs})`;
    return type.kind === "struct"
      ? `named_struct(${type.members.map(({ name }, place) => `${text(name)}, ${inputs[place]}`)})`
      : undefined;
  },
  nulls: "decides",
  run({ machine, kernels, state, to, inputs, detail: { isList, elements }, rows }) {
    machine.view.setBigUint64(to.values, BigInt(isList ? COUNT_SIZE : 0), true);
    kernels.repeatInVector(to.values, to.width, rows);
    for (const [index, { storage, hasLength }] of elements.entries())
      kernels.sumElementSizes(
        to.values,
        inputs[index].values,
        inputs[index].validity,
        storage,
        hasLength,
        rows,
      );
    if (!kernels.makeRoomForSums(state, to.values, rows)) return false;
    if (isList) kernels.startLists(to.values, inputs.length, rows);
    for (const [index, { storage, hasLength }] of elements.entries()) {
      const { values, validity, width } = inputs[index];
      kernels.appendElements(to.values, values, validity, width, storage, hasLength, rows);
    }
    return false;
  },
});

function packed(type: DataType, inputs: readonly Expression[], template: string): Expression {
  const elements = inputs.map((input) => elementOf(input.type));
  return callOf(PACK, type, inputs, { detail: { isList: type.kind === "list", elements }, template });
}

export function isList({ type }: Expression): boolean {
  return type.kind === "list";
}

/** The items must have one type. */
export function listOf(items: readonly Expression[]): Expression {
  const type = { kind: "list", item: items.at(0)?.type ?? { kind: "null" } } as const;
  return packed(type, items, `[${items.map((_, index) => `$${index}`).join(", ")}]`);
}

export function structOf(names: readonly string[], values: readonly Expression[]): Expression {
  const members = names.map((name, index) => ({ name, type: values[index].type }));
  const template = `{${names.map((name, index) => `${inTemplate(name)}: $${index}`).join(", ")}}`;
  return packed({ kind: "struct", members }, values, template);
}

/** A row is a struct whose members go by their places. They have the names that DuckDB writes to Parquet. */
export function nameInRow(index: number): string {
  return `element${index + 1}`;
}

export function rowOf(values: readonly Expression[]): Expression {
  return structOf(
    values.map((_, index) => nameInRow(index)),
    values,
  );
}

export function isRow(type: DataType): boolean {
  return (
    type.kind === "struct" &&
    type.members.length > 0 &&
    type.members.every(({ name }, index) => name === nameInRow(index))
  );
}

function isPacked(expression: Expression): boolean {
  return expression.kind === "call" && expression.operation === PACK.name;
}

/** The members of a struct. Where it was put together here, they are what it was made of. */
export function membersOf(struct: Expression, members: readonly Member[]): readonly Expression[] {
  if (isPacked(struct)) return inputsOf(struct);
  return members.map((_, index) => memberAt(struct, members, index));
}

/** As `structOf`, but null where `original` is. */
export function structInPlaceOf(
  original: Expression,
  names: readonly string[],
  values: readonly Expression[],
): Expression {
  const struct = structOf(names, values);
  if (isPacked(original)) return struct;
  const isNull = callOf(IS_NULL, BOOL, [original], {});
  return callOf(WHEN, struct.type, [isNull, constantOf(struct.type, null), struct], { template: "$2" });
}

export function isWrittenStruct(struct: Expression): boolean {
  return (
    struct.type.kind === "struct" && (isRow(struct.type) || struct.kind === "constant" || isPacked(struct))
  );
}

/** Whether each row inside one type faces a row of its size in the other, so that its names stand for its places. */
export function rowsLineUp(a: DataType, b: DataType): boolean {
  if (!isNested(a) || !isNested(b)) return true;
  const [ours, theirs] = [childrenOf(a), childrenOf(b)];
  if (isRow(a) !== isRow(b) || (isRow(a) && ours.length !== theirs.length)) return false;
  const types = new Map(theirs.map(({ name, type }) => [name, type]));
  return ours.every(({ name, type }) => rowsLineUp(type, types.get(name) ?? type));
}
