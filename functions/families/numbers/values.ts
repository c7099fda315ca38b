// Random values, and what can be said of a value of any type.

import { instantType } from "../../../columns/precise-date.ts";
import type { DataType } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/numbers-kernels.ts";
import { FAULT_RAISED, STATE_FAULTS, STATE_HAS_FAULTS } from "../../../kernels/layout/vectors.ts";
import { defineByRow, RowFault, readBytes } from "../../by-row.ts";
import { castTo } from "../../casts/cast.ts";
import type { Expression } from "../../expression.ts";
import { DRAW } from "../../expression.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { asText, constantText, signature } from "../../scalar/inputs.ts";
import { constantOf } from "../../types/constants.ts";
import { FLOAT64, INT64, STRING, UINT64 } from "../../types/exact-types.ts";
import { isRow } from "../../types/members.ts";
import { withEqualBytes } from "../../types/nested-types.ts";

const UUID: DataType = { kind: "uuid" };

/** The detail is a seed. */
const HASH = defineOperation<bigint>({
  name: "hash",
  nulls: "decides",
  run({ machine, to, inputs, detail, rows }) {
    const kernels = kernelsOf(machine);
    kernels.startHashes(to.values, to.width, detail, rows);
    for (const { values, form, validity } of inputs)
      kernels.addToHashes(to.values, to.width, values, form, validity, rows);
    return false;
  },
});

const DRAW_WORD = defineOperation({ ...HASH, name: DRAW });

function newSeed(): bigint {
  return crypto.getRandomValues(new BigInt64Array(1))[0];
}

function draw(seed = newSeed(), rowNumbers: readonly Expression[] = []): Expression {
  return callOf(DRAW_WORD, INT64, rowNumbers, { detail: seed });
}

const TO_FRACTION = defineOperation({
  name: "toFraction",
  run: ({ machine, to, inputs: [word], rows }) =>
    kernelsOf(machine).fractionsOfWords(to.values, word.values, rows),
});

/** @param rowNumbers are left to the optimizer unless there is a seed, whose numbers must not depend on the plan */
export function randomFraction(seed?: bigint, rowNumbers?: readonly Expression[]): Expression {
  return callOf(TO_FRACTION, FLOAT64, [draw(seed, rowNumbers)], { template: "random()" });
}

const TO_UUID = defineOperation<{ readonly version: number; readonly time: bigint }>({
  name: "toUuid",
  run: ({ machine, state, to, inputs: [high, low], detail: { version, time }, rows }) =>
    kernelsOf(machine).uuidsOfWords(state, to.values, high.values, low.values, version, time, rows),
});

function randomUuid(version: number): Binder {
  return (_, __, { now }) =>
    callOf(TO_UUID, UUID, [draw(), draw()], {
      detail: { version, time: BigInt(now().getTime()) },
      template: `uuidv${version}()`,
    });
}

function asUuid(what: string, input: Expression): Expression {
  if (input.type.kind === "uuid" || input.type.kind === "null" || constantText(input) !== undefined)
    return castTo(input, UUID);
  throw wrongType(what, "a UUID", input, 'Use cast("uuid").');
}

const UUID_VERSION = defineByRow("uuidVersion", [readBytes], () => (bytes) => bytes[6] >> 4);

const UUID_TIME = defineByRow(
  "uuidTime",
  [readBytes],
  () => (bytes) => (bytes[6] >> 4 === 7 ? BigInt(bytes.readUIntBE(0, 6)) * 1000n : RowFault.MALFORMED),
);

/** A fault in every row, which counts where the message is not null and the row gets to it. */
const RAISE = defineOperation({
  name: "error",
  run({ machine, kernels, state, to, rows }) {
    kernels.fillBytes(to.values, 0, rows);
    kernels.fillBytes(state + STATE_FAULTS, FAULT_RAISED, rows);
    machine.setU32(state + STATE_HAS_FAULTS, 1);
  },
});

const INTEGER_NAMES = { 8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT" };

function nameInSql(type: DataType): string {
  switch (type.kind) {
    case "int":
      return (type.signed ? "" : "U") + INTEGER_NAMES[type.bits];
    case "float":
      return type.bits === 32 ? "FLOAT" : "DOUBLE";
    case "decimal":
    case "wideDecimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "timestamp":
      if (type.timezone) return "TIMESTAMP WITH TIME ZONE";
      return type.unit === "us" ? "TIMESTAMP" : `TIMESTAMP_${type.unit.toUpperCase()}`;
    case "list":
      return `${nameInSql(type.item)}[]`;
    case "map":
      return `MAP(${nameInSql(type.key)}, ${nameInSql(type.value)})`;
    case "struct":
    case "union": {
      const quoted = (name: string): string =>
        /^[a-z_]\w*$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
      const members = type.members.map(
        (member) => (isRow(type) ? "" : `${quoted(member.name)} `) + nameInSql(member.type),
      );
      return `${isRow(type) ? "TUPLE" : type.kind.toUpperCase()}(${members.join(", ")})`;
    }
    default: {
      const names: Partial<Record<DataType["kind"], string>> = {
        bool: "BOOLEAN",
        string: "VARCHAR",
        binary: "BLOB",
        null: '"NULL"',
        duration: "INTERVAL",
      };
      return names[type.kind] ?? type.kind.toUpperCase();
    }
  }
}

export const VALUE_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["random"],
    arity: [0, 0],
    doc: "A float64 from 0 up to 1, which is new for each row and each run. It is not for secrets.",
    bind: () => randomFraction(),
  },
  {
    names: ["uuid", "uuidv4", "gen_random_uuid"],
    arity: [0, 0],
    doc: "A random UUID of version 4. It is not for secrets either.",
    bind: randomUuid(4),
  },
  {
    names: ["uuidv7"],
    arity: [0, 0],
    doc: "A random UUID that begins with the time of `now()`.",
    bind: randomUuid(7),
  },
  {
    names: ["uuid_extract_version"],
    arity: [1, 1],
    doc: "The version of a UUID.",
    bind: signature(UUID_VERSION, [asUuid], { kind: "int", bits: 32, signed: false }, {}),
  },
  {
    names: ["uuid_extract_timestamp"],
    arity: [1, 1],
    doc: "The time in a UUID of version 7.",
    bind: signature(UUID_TIME, [asUuid], instantType("us"), { mayFail: true }),
  },
  {
    names: ["hash"],
    arity: [1, Infinity],
    doc: "A uint64 that is equal for equal values of one type, and never null. It is not DuckDB's, and may change between versions.",
    bind: signature(HASH, [(_, input) => withEqualBytes(input)], UINT64, { detail: 0n }),
  },
  {
    names: ["typeof"],
    arity: [1, 1],
    doc: "The name of its type in SQL.",
    bind: (_, [{ type }]) => constantOf(STRING, Buffer.from(nameInSql(type))),
  },
  {
    names: ["cast_to_type"],
    arity: [2, 2],
    doc: "Casts the first to the type of the second.",
    bind: (_, [input, { type }]) => castTo(input, type),
  },
  {
    names: ["error"],
    arity: [1, 1],
    doc: "Fails with `INVALID_INPUT` and this message if a row gets to it, unless that is null.",
    bind: signature(RAISE, [asText], { kind: "null" }, { mayFail: true }),
  },
];
