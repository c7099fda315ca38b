import { isDeepStrictEqual } from "node:util";
import { commonType } from "../../../columns/conversions.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { decodeText, NULL_NAME } from "../../../formats/hive/folder-names.ts";
import { convertKey, inferKey } from "../../../formats/hive/infer-key.ts";
import { isBlank, type KeyValue, keyValue } from "./key-values.ts";

const STRING: DataType = { kind: "string" };

/** The files that take a key from their folders, by their paths, with how it is spelt there. */
export type Spellings = ReadonlyMap<string, string>;

interface KeyEvidence {
  readonly name: string;
  readonly spellings: Spellings;
  readonly given: DataType | undefined;
  readonly dateStyle: number | undefined;
  /** What files say of it: those that have it as a column, and those that recorded it. */
  readonly known: readonly DataType[];
  /** Those were not inferred themselves. */
  readonly areDeclared: boolean;
}

export interface Typed {
  readonly type: DataType;
  /** By their spellings. */
  readonly values: ReadonlyMap<string, KeyValue>;
}

function commonOf(types: readonly DataType[]): DataType {
  return types.reduce((a, b) => commonType(a, b) ?? STRING, { kind: "null" });
}

/** As a column of CSV with these values, in any of the spellings that that may have. */
function inferValues(spellings: readonly string[], dateStyle: number | undefined): Typed {
  const filled = spellings.filter((spelling) => spelling !== NULL_NAME && !isBlank(spelling));
  const texts = filled.map(decodeText);
  const reading = inferKey(texts, dateStyle);
  const { type } = reading;
  if (
    type.kind === "string" ||
    (type.kind === "null" && spellings.some((spelling) => spelling !== NULL_NAME))
  )
    return {
      type: STRING,
      values: new Map(spellings.map((spelling) => [spelling, keyValue(spelling, STRING) ?? null])),
    };
  const values = new Map<string, KeyValue>(spellings.map((spelling) => [spelling, null]));
  for (const [index, value] of convertKey(texts, reading).entries()) values.set(filled[index], value);
  return { type, values };
}

/** Unset unless the type holds them all. */
function valuesAs(type: DataType, spellings: readonly string[]): Map<string, KeyValue> | undefined {
  const values = new Map<string, KeyValue>();
  for (const spelling of spellings) {
    const value = keyValue(spelling, type);
    if (value === undefined) return undefined;
    values.set(spelling, value);
  }
  return values;
}

function misfit({ name, spellings }: KeyEvidence, type: DataType): never {
  const [path, spelling = ""] = [...spellings].find(([, found]) => keyValue(found, type) === undefined) ?? [];
  const problem = `its folder has ${JSON.stringify(decodeText(spelling))} for "${name}", which ${exactTypeName(type)} cannot hold`;
  throw new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}. Give it another type in schema.`,
  );
}

/** The given type; else that which files declare, if it holds every value; else as for a column of text. */
export function typeKey(evidence: KeyEvidence): Typed {
  const { given, known, areDeclared } = evidence;
  const spellings = [...new Set(evidence.spellings.values())];
  const declared = areDeclared && known.length > 0 ? commonOf(known) : undefined;
  const inferred = inferValues(spellings, evidence.dateStyle);
  const as = (type: DataType | undefined): Typed | undefined => {
    const isAsInferred = isDeepStrictEqual(type, inferred.type);
    const values = type && (valuesAs(type, spellings) ?? (isAsInferred ? inferred.values : undefined));
    return values && { type, values };
  };
  if (given) {
    // What `schema()` shows has no unit or zone, so a type that was copied from there leaves those alone.
    const own = declared ?? inferred.type;
    return as(typeName(own) === exactTypeName(given) ? own : given) ?? misfit(evidence, given);
  }
  if (known.length === 0) return inferred;
  return as(declared) ?? as(commonOf([...known, inferred.type])) ?? as(STRING) ?? inferred;
}

/** For a key that was inferred as text: the first folder that made it so. */
export function whyKeyIsText({ name, spellings, dateStyle }: KeyEvidence): string | undefined {
  const files = [...spellings].filter(([, spelling]) => spelling !== NULL_NAME && !isBlank(spelling));
  const texts = files.map(([, spelling]) => decodeText(spelling));
  if (texts.length === 0) return undefined;
  let [typed, text] = [0, texts.length];
  while (text - typed > 1) {
    const count = (typed + text) >>> 1;
    if (inferKey(texts.slice(0, count), dateStyle).type.kind === "string") text = count;
    else typed = count;
  }
  const cause = `a folder of ${files[text - 1][0]} has ${JSON.stringify(texts[text - 1])}`;
  return `"${name}" is text because ${cause}. Give its type in schema, or leave that folder out.`;
}
