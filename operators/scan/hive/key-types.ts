import { commonType } from "../../../columns/conversions.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { decodeText, NULL_NAME } from "../../../formats/hive/folder-names.ts";
import { isBlank, type KeyValue, keyValue } from "./key-values.ts";

const STRING: DataType = { kind: "string" };
/** With names of at most 255 bytes, so many lie within the sample that is taken of text. */
const VALUES_PER_SAMPLE = 1024;

/** The type that a column of delimited text has, if these are its values. */
export type InferType = (values: readonly string[]) => Promise<DataType>;

/** The files that take a key from their folders, by their paths, with how it is spelt there. */
export type Spellings = ReadonlyMap<string, string>;

interface KeyEvidence {
  readonly name: string;
  readonly spellings: Spellings;
  readonly given: DataType | undefined;
  /** What files say of it: those that have it as a column, and those that recorded it. */
  readonly known: readonly DataType[];
  /** Those were not inferred themselves. */
  readonly areDeclared: boolean;
}

export interface TypedKey {
  readonly type: DataType;
  /** By their spellings. */
  readonly values: ReadonlyMap<string, KeyValue>;
  /** Nothing but the folders' names gave the type. */
  readonly isInferred: boolean;
}

function commonOf(types: readonly DataType[]): DataType {
  return types.reduce((a, b) => commonType(a, b) ?? STRING, { kind: "null" });
}

async function inferType(spellings: readonly string[], infer: InferType): Promise<DataType> {
  const values = spellings.filter((spelling) => spelling !== NULL_NAME);
  const texts = values.filter((spelling) => !isBlank(spelling)).map(decodeText);
  if (texts.length === 0 && values.length > 0) return STRING;
  const types: DataType[] = [];
  for (let start = 0; start < texts.length; start += VALUES_PER_SAMPLE)
    types.push(await infer(texts.slice(start, start + VALUES_PER_SAMPLE)));
  // Times with and without an offset are text in one sample too.
  return new Set(types.map((type) => "timezone" in type)).size > 1 ? STRING : commonOf(types);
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

function misfit({ name, spellings }: KeyEvidence, type: DataType): SpillwayError {
  const [path, spelling = ""] = [...spellings].find(([, found]) => keyValue(found, type) === undefined) ?? [];
  const problem = `its folder has ${JSON.stringify(decodeText(spelling))} for "${name}", which ${exactTypeName(type)} cannot hold`;
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}. Give it another type in schema.`,
  );
}

/** The given type; else that which files declare, if it holds every value; else as for a column of text. */
export async function typeKey(evidence: KeyEvidence, infer: InferType): Promise<TypedKey> {
  const { given, known, areDeclared } = evidence;
  const spellings = [...new Set(evidence.spellings.values())];
  const declared = areDeclared && known.length > 0 ? commonOf(known) : undefined;
  const as = (type: DataType | undefined): TypedKey | undefined => {
    const values = type && valuesAs(type, spellings);
    return values && { type, values, isInferred: given === undefined && known.length === 0 };
  };
  const must = (type: DataType): TypedKey => {
    const typed = as(type);
    if (typed) return typed;
    throw misfit(evidence, type);
  };
  // What `schema()` shows has no unit or zone, so a type that was copied from there leaves those alone.
  if (given) return must(declared && typeName(declared) === exactTypeName(given) ? declared : given);
  return as(declared) ?? as(commonOf([...known, await inferType(spellings, infer)])) ?? must(STRING);
}

/** For a key that was inferred as text: the first folder that made it so. */
export async function whyKeyIsText(
  name: string,
  spellings: Spellings,
  infer: InferType,
): Promise<string | undefined> {
  const files = [...spellings].filter(([, spelling]) => !isBlank(spelling));
  if (files.length === 0) return undefined;
  let [typed, text] = [0, files.length];
  while (text - typed > 1) {
    const count = (typed + text) >>> 1;
    const first = {
      name,
      spellings: new Map(files.slice(0, count)),
      given: undefined,
      known: [],
      areDeclared: false,
    };
    if ((await typeKey(first, infer)).type.kind === "string") text = count;
    else typed = count;
  }
  const [path, spelling] = files[text - 1];
  const value = JSON.stringify(decodeText(spelling));
  return `"${name}" is text because a folder of ${path} has ${value}. Give its type in schema, or leave that folder out.`;
}
