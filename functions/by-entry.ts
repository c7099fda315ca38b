// A function of a column that travels as codes is computed once for each entry of its dictionary, while the query is
// planned. Rows then look their result up by their code. A string that comes of it travels on as codes.

import { cellWidth } from "../columns/batch.ts";
import { DICTIONARY_LIMITS, Dictionary } from "../columns/dictionary.ts";
import type { DataType } from "../columns/types.ts";
import { BYTES, SPAN_LENGTH } from "../kernels/layout/batch.ts";
import { KiB, total } from "../memory/sizes.ts";
import { writeValue } from "./evaluate/program.ts";
import {
  type Call,
  type Column,
  type Expression,
  inputsOf,
  memoized,
  referenceTo,
  rewrite,
  type Value,
  withInputs,
} from "./expression.ts";
import { foldConstants, rowsOfEntries, valuesOf } from "./fold.ts";
import { callOf, defineOperation } from "./operation.ts";
import { constantOf } from "./types/constants.ts";
import { formOf, INT64 } from "./types/exact-types.ts";

/** Of one operator's tables, which are part of its minimum. Further calls are computed for each row. */
const MOST_TABLE_BYTES = 48 * KiB;

/** Its data has a cell for each entry and one for null, then a bool for each that is not null, and then any bytes. */
const BY_CODE = defineOperation<{
  readonly entries: number;
  readonly hasNulls: boolean;
  readonly keepsNull: boolean;
}>({
  name: "byCode",
  nulls: "decides",
  run({ kernels, to, inputs: [codes], detail: { entries, hasNulls, keepsNull }, data, rows }) {
    kernels.lookUpCodes(
      to.values,
      to.width,
      to.form === BYTES,
      codes.values,
      codes.validity,
      data,
      entries,
      rows,
    );
    if (!hasNulls && (codes.validity === 0 || !keepsNull)) return false;
    return kernels.lookUpCodes(
      to.validity,
      1,
      false,
      codes.values,
      codes.validity,
      data + (entries + 1) * to.width,
      entries,
      rows,
    );
  },
});

function tableOf(values: readonly Value[], type: DataType): Buffer {
  const form = formOf(type);
  const width = cellWidth(form);
  let end = values.length * (width + 1);
  const table = Buffer.alloc(
    end + total(values, (value) => (value instanceof Uint8Array ? value.length : 0)),
  );
  for (const [index, value] of values.entries()) {
    table[values.length * width + index] = Number(value !== null);
    if (value instanceof Uint8Array) {
      table.writeUInt32LE(end, index * width);
      table.writeUInt32LE(value.length, index * width + SPAN_LENGTH);
      table.set(value, end);
      end += value.length;
    } else writeValue(table, index * width, value, form);
  }
  return table;
}

/** The one column that it reads: null if it reads none, and unset if more, or if equal rows may give different values. */
const onlyColumnOf: (expression: Expression) => Column | null | undefined = memoized((part, ofInput) => {
  if (part.kind === "column") return part.column;
  const columns = new Set(inputsOf(part).map(ofInput));
  columns.delete(null);
  return columns.size > 1 || part.kind === "map" ? undefined : columns.size === 0 ? null : [...columns][0];
});

/** Rewrites the expressions of one operator. */
export class ByEntry {
  readonly #dictionaryOf: (column: Column) => Dictionary | undefined;
  #room = MOST_TABLE_BYTES;

  constructor(dictionaryOf: (column: Column) => Dictionary | undefined) {
    this.#dictionaryOf = dictionaryOf;
  }

  readonly rewrite: (expression: Expression) => Expression = memoized((part, rewritten) => {
    const column = onlyColumnOf(part);
    if (column === undefined) return withInputs(part, inputsOf(part).map(rewritten));
    const values = this.#resultsOf(part);
    return (column && values && this.#lookUp(column, values, part.type)) || part;
  });

  /** For a string that can travel on as codes: their expression, and their dictionary. */
  encode(expression: Expression): { codes: Expression; dictionary: Dictionary } | undefined {
    const column = expression.type.kind === "string" && onlyColumnOf(expression);
    const texts =
      column &&
      this.#resultsOf(expression)?.map(
        (value) => value && Buffer.from(value as Uint8Array).toString("latin1"),
      );
    if (
      !texts ||
      texts.some((text) => typeof text === "string" && text.length > DICTIONARY_LIMITS.entryBytes)
    )
      return undefined;
    const dictionary = Dictionary.ofEntries(new Set(texts.filter((text) => typeof text === "string")));
    const codeOf = new Map<unknown, bigint>(
      dictionary?.latin1Entries.map((entry, code) => [entry, BigInt(code)]),
    );
    const codes =
      dictionary &&
      this.#lookUp(
        column,
        texts.map((text) => codeOf.get(text) ?? null),
        INT64,
      );
    return codes && { codes, dictionary };
  }

  /** For each entry, and then for null. An entry may be in no row, so a call that fails on one is left to the rows. */
  readonly #resultsOf = memoized((call): Value[] | undefined => {
    const column = onlyColumnOf(call);
    const dictionary = column && this.#dictionaryOf(column);
    if (call.kind !== "call" || !dictionary || this.#room <= 0) return undefined;
    const onNull = foldConstants(
      rewrite(call, (part) => (part.kind === "column" ? constantOf(part.type, null) : part)),
    );
    const values = valuesOf(call, rowsOfEntries(dictionary));
    return values && onNull.kind === "constant" ? [...values, onNull.value] : undefined;
  });

  #lookUp(column: Column, values: readonly Value[], type: DataType): Call | undefined {
    const data = tableOf(values, type);
    this.#room -= data.length;
    if (this.#room < 0) return undefined;
    const entries = values.length - 1;
    const detail = {
      entries,
      hasNulls: values.slice(0, -1).includes(null),
      keepsNull: values[entries] === null,
    };
    return callOf(BY_CODE, type, [{ ...referenceTo(column), type: INT64 }], { detail, data, template: "$0" });
  }
}
