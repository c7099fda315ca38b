// Casts to nested types, part by part. Text is first cut into the texts of its parts.

import { typeName } from "../../../columns/type-names.ts";
import type { DataType, Member, NestedType } from "../../../columns/types.ts";
import { childrenOf } from "../../../columns/types.ts";
import { ABSENT, COUNT_SIZE, PRESENT } from "../../../kernels/layout/batch.ts";
import { total } from "../../../memory/sizes.ts";
import { defineByRow, RowFault, readText } from "../../by-row.ts";
import { castTo, tryCastTo } from "../../casts/cast.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { callOf } from "../../operation.ts";
import { call } from "../../registry.ts";
import { literalOf } from "../../types/constants.ts";
import { STRING } from "../../types/exact-types.ts";
import { isRow, membersOf, structInPlaceOf } from "../../types/members.ts";
import { relabeled } from "../../types/widen.ts";
import { each } from "./lambdas.ts";
import { areBadKeys, checkedMapOf, entriesOf, mapOf, unzipped } from "./records.ts";

const CLOSERS: Readonly<Record<string, string | undefined>> = { "[": "]", "{": "}", "(": ")" };
const CONTROLS: Readonly<Record<string, string | undefined>> = {
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
};

/** Reads DuckDB's text of nested values, and the JSON that a cast to text gives. */
class Parts {
  readonly #text: string;
  #at = 1;
  /** What ended the last part. It is unset if that was the text's end, too soon. */
  stop: string | undefined;

  /** @param text from its opening bracket on */
  constructor(text: string) {
    this.#text = text;
  }

  get isAtEnd(): boolean {
    return this.#at === this.#text.length;
  }

  /** The text up to one of `stops`, or just after quotes one of `afterQuotes`, without those quotes and the spaces around it. */
  next(stops: string, afterQuotes = ""): string | null {
    const text = this.#text;
    const open: string[] = [];
    let part = "";
    let quotedLength = -1;
    for (this.stop = undefined; this.#at < text.length; ) {
      const start = this.#at;
      const character = text[this.#at++];
      const closer = CLOSERS[character];
      if (
        open.length === 0 &&
        (stops.includes(character) || (quotedLength === part.length && afterQuotes.includes(character)))
      ) {
        this.stop = character;
        break;
      }
      if (character === '"' || character === "'") {
        const quoted = this.#quoted(character);
        part += open.length > 0 ? text.slice(start, this.#at) : quoted;
        quotedLength = part.length;
      } else if (character === "\\" && /["']/.test(text[this.#at] ?? ""))
        part += (open.length > 0 ? character : "") + text[this.#at++];
      else if (part !== "" || quotedLength === 0 || character.trim() !== "") part += character;
      if (closer) open.push(closer);
      else if (character === open.at(-1)) open.pop();
    }
    part = part.slice(0, Math.max(part.trimEnd().length, quotedLength));
    return quotedLength < 0 && part.toLowerCase() === "null" ? null : part;
  }

  #quoted(quote: string): string {
    const start = this.#at;
    while (this.#at < this.#text.length && this.#text[this.#at] !== quote)
      this.#at += this.#text[this.#at] === "\\" ? 2 : 1;
    return this.#text.slice(start, this.#at++).replaceAll(/\\(u[\da-f]{4}|.)/gis, (_, escaped: string) => {
      if (quote !== '"') return escaped;
      return escaped.length > 1
        ? String.fromCharCode(Number.parseInt(escaped.slice(1), 16))
        : (CONTROLS[escaped] ?? escaped);
    });
  }
}

/** Those between brackets, with each key before its value if there is a `sign` between them. Unset if it is malformed. */
function partsIn(text: string, opener: string, sign?: string): (string | null)[] | undefined {
  const closer = CLOSERS[opener];
  if (text[0] !== opener) return undefined;
  if (text.slice(1).trimStart() === closer) return [];
  const reader = new Parts(text);
  const parts = [];
  do {
    if (sign) parts.push(reader.next(sign, ":"));
    parts.push(reader.next(`,${closer}`));
  } while (reader.stop === ",");
  return reader.stop === closer && reader.isAtEnd ? parts : undefined;
}

function fieldsIn(text: string, names: readonly string[]): (string | null)[] | undefined {
  const inOrder = partsIn(text, "(");
  if (inOrder)
    return inOrder.length <= names.length ? names.map((_, place) => inOrder[place] ?? null) : undefined;
  const parts = partsIn(text, "{", ":");
  const fields = names.map((): string | null => null);
  for (let at = 0; parts && at < parts.length; at += 2) {
    const place = placeOfName(names, parts[at] ?? "null");
    if (place < 0) return undefined;
    fields[place] = parts[at + 1];
  }
  return parts && fields;
}

/** A cast to text gives a map as a list of its entries. */
function entriesIn(text: string): (string | null)[] | undefined {
  const entries = partsIn(text, "[")?.map((entry) => fieldsIn(entry ?? "", ["key", "value"]));
  return entries?.every((entry) => entry !== undefined) ? entries.flat() : partsIn(text, "{", "=");
}

/** Case does not matter, unless it tells two names apart. */
function placeOfName(names: readonly string[], name: string): number {
  return names.includes(name)
    ? names.indexOf(name)
    : names.findIndex((own) => own.toLowerCase() === name.toLowerCase());
}

/** A list or a map begins with its count, and each of a map's entries with a byte of its own. */
function encode(parts: readonly (string | null)[], kind: NestedType["kind"]): Uint8Array {
  const bytes = Buffer.allocUnsafe(
    COUNT_SIZE + total(parts, (part) => 2 + COUNT_SIZE + Buffer.byteLength(part ?? "")),
  );
  let at = kind === "struct" ? 0 : bytes.writeUInt32LE(kind === "map" ? parts.length / 2 : parts.length);
  for (const [place, part] of parts.entries()) {
    if (kind === "map" && place % 2 === 0) bytes[at++] = PRESENT;
    bytes[at++] = part === null ? ABSENT : PRESENT;
    if (part === null) continue;
    const length = bytes.write(part, at + COUNT_SIZE);
    at = bytes.writeUInt32LE(length, at) + length;
  }
  return bytes.subarray(0, at);
}

/** The type is that of the result, whose parts are all strings. */
const SPLIT = defineByRow(
  "splitNested",
  [readText],
  ({ type, orNull }: { readonly type: NestedType; readonly orNull: boolean }) => {
    const names = childrenOf(type).map(({ name }) => name);
    return (given) => {
      const text = given.trim();
      const parts =
        type.kind === "struct"
          ? fieldsIn(text, names)
          : type.kind === "map"
            ? entriesIn(text)
            : partsIn(text, "[");
      if (parts) return encode(parts, type.kind);
      return orNull ? null : RowFault.MALFORMED;
    };
  },
);

function split(text: Expression, to: NestedType, orNull: boolean): Expression {
  let type: NestedType = { kind: "list", item: STRING };
  if (to.kind === "map") type = { kind: "map", key: STRING, value: STRING };
  if (to.kind === "struct")
    type = { kind: "struct", members: to.members.map(({ name }) => ({ name, type: STRING })) };
  return callOf(SPLIT, type, [text], {
    detail: { type, orNull },
    mayFail: !orNull,
    template: `cast($0, ${inTemplate(typeName(to))})`,
  });
}

/** The fields of a row go by their places. Others go by their names, of which one must match: the rest are null, or dropped. */
function placesOfFields(
  from: DataType & { members: readonly Member[] },
  to: typeof from,
): number[] | undefined {
  if (isRow(from) || isRow(to))
    return from.members.length === to.members.length ? [...to.members.keys()] : undefined;
  const names = from.members.map(({ name }) => name);
  const places = to.members.map(({ name }) => placeOfName(names, name));
  return places.some((place) => place >= 0) ? places : undefined;
}

/** Unset if the types are not alike. With `orNull`, each part that fails is null. */
export function castNested(given: Expression, type: NestedType, orNull: boolean): Expression | undefined {
  const cast = orNull ? tryCastTo : castTo;
  const castItems = (list: Expression, to: DataType): Expression => each([list], (item) => cast(item, to));
  const input = given.type.kind === "string" ? split(given, type, orNull) : given;
  const from = input.type;
  let result: Expression | undefined;
  if (from.kind === "list" && type.kind === "list") result = castItems(input, type.item);
  if (from.kind === "map" && type.kind === "map") {
    const parts = unzipped("cast()", entriesOf("cast()", input));
    const [keys, values] = [castItems(parts[0], type.key), castItems(parts[1], type.value)];
    result = orNull
      ? call("when", areBadKeys(keys), null, mapOf(keys, values))
      : checkedMapOf("A cast to a map", keys, values);
  }
  if (from.kind === "struct" && type.kind === "struct") {
    const fields = membersOf(input, from.members);
    const values = placesOfFields(from, type)?.map((place, index) =>
      cast(fields[place] ?? literalOf(null), type.members[index].type),
    );
    result =
      values &&
      structInPlaceOf(
        input,
        type.members.map(({ name }) => name),
        values,
      );
  }
  return (
    result && {
      ...relabeled(result, type),
      template: `cast(${inTemplate(describe(given))}, ${inTemplate(typeName(type))})`,
    }
  );
}
