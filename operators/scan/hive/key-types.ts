import { isDeepStrictEqual } from "node:util";
import { commonType } from "../../../columns/conversions.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { decodeText, NULL_NAME } from "../../../formats/hive/folder-names.ts";
import { convertKey, inferKey } from "../../../formats/hive/infer-key.ts";
import { isBlank, type KeyValue, keyValue } from "./key-values.ts";

const STRING: DataType = { kind: "string" };

/** Values are converted this many at a time, since each is an object until it is text. */
const CONVERTED_AT_ONCE = 512;

interface KeyEvidence {
  readonly name: string;
  /** Each once, in the order of the files that take the key from their folders. */
  readonly spellings: readonly string[];
  /** The first of those files. */
  pathWith(spelling: string): string;
  readonly given: DataType | undefined;
  readonly dateStyle: number | undefined;
  /** What files say of it: those that have it as a column, and those that recorded it. */
  readonly known: readonly DataType[];
  /** Those were not inferred themselves. */
  readonly areDeclared: boolean;
}

export interface Typed {
  readonly type: DataType;
  valueFor(spelling: string): KeyValue;
}

function commonOf(types: readonly DataType[]): DataType {
  return types.reduce((a, b) => commonType(a, b) ?? STRING, { kind: "null" });
}

function spelt(type: DataType): Typed {
  return { type, valueFor: (spelling) => keyValue(spelling, type) ?? null };
}

/** As a column of CSV with these values, in any of the spellings that that may have. */
function inferValues(spellings: readonly string[], dateStyle: number | undefined): Typed {
  const filled = spellings.filter((spelling) => spelling !== NULL_NAME && !isBlank(spelling));
  const reading = inferKey(filled.map(decodeText), dateStyle);
  const { type } = reading;
  if (
    type.kind === "string" ||
    (type.kind === "null" && spellings.some((spelling) => spelling !== NULL_NAME))
  )
    return spelt(STRING);
  let values: Map<string, string | undefined> | undefined;
  function convert(): NonNullable<typeof values> {
    const converted: typeof values = new Map();
    for (let start = 0; start < filled.length; start += CONVERTED_AT_ONCE) {
      const some = filled.slice(start, start + CONVERTED_AT_ONCE);
      for (const [at, value] of convertKey(some.map(decodeText), reading).entries())
        converted.set(some[at], value ? String.fromCharCode(...value) : undefined);
    }
    return converted;
  }
  return {
    type,
    valueFor(spelling) {
      values ??= convert();
      const value = values.get(spelling);
      return value === undefined ? null : Buffer.from(value, "latin1");
    },
  };
}

function misfit({ name, spellings, pathWith }: KeyEvidence, type: DataType): never {
  const spelling = spellings.find((found) => keyValue(found, type) === undefined) ?? "";
  const path = pathWith(spelling);
  const problem = `its folder has ${JSON.stringify(decodeText(spelling))} for "${name}", which ${exactTypeName(type)} cannot hold`;
  throw new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}. Give it another type in schema.`,
  );
}

/** The given type; else that which files declare, if it holds every value; else as for a column of text. */
export function typeKey(evidence: KeyEvidence): Typed {
  const { given, known, areDeclared, spellings } = evidence;
  const declared = areDeclared && known.length > 0 ? commonOf(known) : undefined;
  const inferred = inferValues(spellings, evidence.dateStyle);
  const as = (type: DataType | undefined): Typed | undefined => {
    if (type && spellings.every((spelling) => keyValue(spelling, type) !== undefined)) return spelt(type);
    return isDeepStrictEqual(type, inferred.type) ? inferred : undefined;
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
export function whyKeyIsText({ name, spellings, pathWith, dateStyle }: KeyEvidence): string | undefined {
  const filled = spellings.filter((spelling) => spelling !== NULL_NAME && !isBlank(spelling));
  const texts = filled.map(decodeText);
  if (texts.length === 0) return undefined;
  let [typed, text] = [0, texts.length];
  while (text - typed > 1) {
    const count = (typed + text) >>> 1;
    if (inferKey(texts.slice(0, count), dateStyle).type.kind === "string") text = count;
    else typed = count;
  }
  const cause = `a folder of ${pathWith(filled[text - 1])} has ${JSON.stringify(texts[text - 1])}`;
  return `"${name}" is text because ${cause}. Give its type in schema, or leave that folder out.`;
}
