// Reading JSON that is held in strings.

import { type DataType, isJson, JSON_TEXT } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/json-kernels.ts";
import {
  AS_ARRAY,
  AS_JSON,
  AS_KEYS,
  AS_LENGTH,
  AS_OBJECT,
  AS_PRESENCE,
  DESCENDS,
  IN_ARRAYS,
  IN_OBJECTS,
  STEP_INDEX,
  STEP_KEY,
  STEP_KEY_LENGTH,
  TAKES_ALL,
} from "../../../kernels/families/json/layout.ts";
import { FAULT_REFUSED } from "../../../kernels/layout/vectors.ts";
import { clamp } from "../../../memory/sizes.ts";
import { defineByRow, RowFault, readBytes } from "../../by-row.ts";
import { type Expression, operationOf } from "../../expression.ts";
import { family } from "../../families.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { asText } from "../../scalar/inputs.ts";
import { constantOf } from "../../types/constants.ts";
import { BINARY, BOOL, STRING, UINT64 } from "../../types/exact-types.ts";

/** See the kernels' layout. */
export interface PathStep {
  readonly flags: number;
  readonly key?: string;
  readonly index?: number;
}

/** No document has this many items. */
const LAST_INDEX = 2 ** 31 - 1;
/** Each step may read the whole document. */
export const MOST_STEPS = 1000;

export const MEMBERS: PathStep = { flags: IN_OBJECTS | TAKES_ALL };
export const ITEMS: PathStep = { flags: IN_ARRAYS | TAKES_ALL };
const CHILDREN: PathStep = { flags: IN_OBJECTS | IN_ARRAYS | TAKES_ALL };
const DESCENT: PathStep = { flags: CHILDREN.flags | DESCENDS };

export function byKey(key: string): PathStep {
  return { flags: IN_OBJECTS, key };
}

export function byIndex(index: number): PathStep {
  return { flags: IN_ARRAYS, index };
}

export function hasWildcard(steps: readonly PathStep[]): boolean {
  return steps.some(({ flags }) => (flags & TAKES_ALL) !== 0);
}

function parsePointer(text: string): PathStep[] {
  return text
    .split("/", MOST_STEPS + 2)
    .slice(1)
    .map((part) => {
      const key = part.replaceAll("~1", "/").replaceAll("~0", "~");
      return /^(0|[1-9]\d*)$/.test(key)
        ? { flags: IN_OBJECTS | IN_ARRAYS, key, index: Number(key) }
        : byKey(key);
    });
}

function parseJsonPath(text: string): PathStep[] | undefined {
  const token =
    /(\.\*\*|\.\.\*(?!\*)|\.\.(?=\[)|\.(?=\.))|\.(?:"((?:[^"\\]|\\.)+)"|([^.["][^.[]*))|\[(\*|#|(?:#?-)?\d+)\]/sy;
  const steps: PathStep[] = [];
  for (token.lastIndex = 1; token.lastIndex < text.length && steps.length <= MOST_STEPS; ) {
    const found = token.exec(text);
    if (!found) return undefined;
    const [, descent, quoted, key = quoted?.replaceAll(/\\(["\\])/g, "$1"), index] = found;
    if (descent)
      steps.push(
        DESCENT,
        ...(descent === "..*" || (descent === ".**" && token.lastIndex === text.length) ? [CHILDREN] : []),
      );
    else if (index === undefined) steps.push(key === "*" ? MEMBERS : byKey(key));
    else
      steps.push(
        index === "*" ? ITEMS : byIndex(index === "#" ? LAST_INDEX : Number(index.replace("#", ""))),
      );
  }
  return steps;
}

/** Text that is neither a JSONPath nor a JSON pointer is a key. Unset if it is malformed or too long. */
export function parsePath(text: string): readonly PathStep[] | undefined {
  const steps = text.startsWith("$")
    ? parseJsonPath(text)
    : text === "" || text.startsWith("/")
      ? parsePointer(text)
      : [byKey(text)];
  // Each further descent would multiply the time by the document's depth.
  return steps && steps.length <= MOST_STEPS && steps.indexOf(DESCENT) === steps.lastIndexOf(DESCENT)
    ? steps
    : undefined;
}

export function pathBytes(steps: readonly PathStep[]): Uint8Array {
  return Buffer.concat(
    steps.map(({ flags, key = "", index = 0 }) => {
      const bytes = Buffer.alloc(STEP_KEY + Buffer.byteLength(key));
      bytes.writeUInt32LE(flags);
      bytes.writeInt32LE(clamp(index, -LAST_INDEX, LAST_INDEX), STEP_INDEX);
      bytes.writeUInt32LE(bytes.write(key, STEP_KEY), STEP_KEY_LENGTH);
      return bytes;
    }),
  );
}

/** Gives the same text, for the kernels that count on its being JSON. All the calls on one column share it. */
const CHECK = defineOperation({
  name: "json",
  run: ({ machine, state, to, inputs: [text], rows }) =>
    kernelsOf(machine).checkDocuments(state, to.values, text.values, text.validity, rows),
});

export const IS_VALID = defineOperation({
  name: "json_valid",
  run: ({ machine, to, inputs: [text], rows }) =>
    kernelsOf(machine).testDocuments(to.values, text.values, rows),
});

/** Its inputs are a checked document and the bytes of a path. The detail is an `AS_` of the kernels' layout. */
const READ = defineOperation<number>({
  name: "json_read",
  nulls: "adds",
  usesHeap: true,
  run({ machine, kernels, state, to, inputs: [document, path], detail, rows }) {
    kernels.fillBytes(to.values, 0, rows * to.width);
    kernelsOf(machine).readValues(
      state,
      to.values,
      to.validity,
      document.values,
      document.validity,
      path.values,
      path.validity,
      detail,
      rows,
    );
  },
});

/** Its data is a path with wildcards, and the detail is its length. */
const LIST = defineOperation<number>({
  name: "json_list",
  run: ({ machine, state, to, inputs: [document], data, detail, rows }) =>
    kernelsOf(machine).listValues(state, to.values, document.values, document.validity, data, detail, rows),
});

export function asDocument(what: string, input: Expression): Expression {
  const isRead = input.kind === "call" && input.operation === READ.name && isJson(input.type);
  if (isRead || operationOf(input) === CHECK.name) return input;
  const template = isJson(input.type) ? "$0" : "json($0)";
  return callOf(CHECK, JSON_TEXT, [asText(what, input)], { mayFail: true, template });
}

/** A list of what is made of each value that a path with wildcards leads to. */
export function eachValue(
  document: Expression,
  steps: readonly PathStep[],
  compute: (value: Expression) => Expression,
): Expression {
  const data = pathBytes(steps);
  const values = callOf(LIST, { kind: "list", item: JSON_TEXT }, [document], {
    data,
    detail: data.length,
    template: "$0[*]",
  });
  return family("nested").each([values], compute);
}

function typeOfReading(reading: number): DataType {
  if (reading === AS_JSON || reading === AS_OBJECT || reading === AS_ARRAY) return JSON_TEXT;
  if (reading === AS_KEYS) return { kind: "list", item: STRING };
  return reading === AS_LENGTH ? UINT64 : reading === AS_PRESENCE ? BOOL : STRING;
}

/** @param path its steps, or an expression of their bytes */
export function read(
  document: Expression,
  path: readonly PathStep[] | Expression,
  reading: number,
  template = "$0",
): Expression {
  if (!("kind" in path) && hasWildcard(path))
    return eachValue(document, path, (value) => read(value, [], reading));
  const bytes = "kind" in path ? path : constantOf(BINARY, pathBytes(path));
  return callOf(READ, typeOfReading(reading), [document, bytes], { detail: reading, template });
}

// Functions that walk two documents together. Each is compact JSON, so that equal keys have equal bytes.

const [BACKSLASH, COMMA, QUOTE, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] =
  Buffer.from('\\,"{}[]');
const EMPTY = Buffer.from("{}");
const NULL = Buffer.from("null");

/** For one row, since that cannot be interrupted. A byte that is read is a step. */
const MOST_COMPARISONS = 2 ** 26;
const STEPS_PER_ENTRY = 64;

const opens = (byte: number): boolean => byte === OPEN_BRACE || byte === OPEN_BRACKET;
const isObject = (value: Buffer): boolean => value[0] === OPEN_BRACE;

function endOfString(json: Buffer, quote: number): number {
  let at = quote + 1;
  while (json[at] !== QUOTE) at += json[at] === BACKSLASH ? 2 : 1;
  return at + 1;
}

interface Entry {
  /** With its quotes and its colon. It is empty in an array. */
  readonly key: Buffer;
  readonly value: Buffer;
}

/** Once its steps are used up, every container seems empty. */
class Walk {
  steps = MOST_COMPARISONS;

  *entriesOf(json: Buffer): Generator<Entry> {
    for (let at = 1; opens(json[0]) && at < json.length - 1 && this.steps >= 0; at++) {
      const first = at;
      if (isObject(json)) at = endOfString(json, at) + 1;
      const start = at;
      for (let level = 0; at < json.length - 1 && (level > 0 || json[at] !== COMMA); ) {
        const byte = json[at];
        level += Number(opens(byte)) - Number(byte === CLOSE_BRACE || byte === CLOSE_BRACKET);
        at = byte === QUOTE ? endOfString(json, at) : at + 1;
      }
      this.steps -= at - first + STEPS_PER_ENTRY;
      yield { key: json.subarray(first, start), value: json.subarray(start, at) };
    }
  }

  find(json: Buffer, test: (entry: Entry) => boolean): Buffer | undefined {
    for (const entry of this.entriesOf(json)) if (test(entry)) return entry.value;
    return undefined;
  }

  memberOf(object: Buffer, wanted: Buffer): Buffer | undefined {
    return this.find(object, ({ key }) => key.equals(wanted));
  }

  /** Whether it is the part, but for more items and members at any level. */
  covers(whole: Buffer, part: Buffer): boolean {
    if (!opens(part[0])) return whole.equals(part) || (!opens(whole[0]) && floatOf(whole) === floatOf(part));
    const lacks = ({ key, value }: Entry): boolean => {
      if (!isObject(whole)) return !this.find(whole, (item) => this.covers(item.value, value));
      const member = this.memberOf(whole, key);
      return !member || !this.covers(member, value);
    };
    return whole[0] === part[0] && !this.find(part, lacks);
  }

  contains(whole: Buffer, part: Buffer): boolean {
    return this.covers(whole, part) || !!this.find(whole, ({ value }) => this.contains(value, part));
  }

  /** Writes the result from `start` on, and gives its end. The members that the patch leaves alone come first. */
  merge(to: Buffer, start: number, target: Buffer | undefined, patch: Buffer): number {
    if (!isObject(patch)) return start + patch.copy(to, start);
    const object = target && isObject(target) ? target : EMPTY;
    let at = start;
    const add = (key: Buffer): void => {
      to[at] = at === start ? OPEN_BRACE : COMMA;
      at += 1 + key.copy(to, at + 1);
    };
    for (const { key, value } of this.entriesOf(object)) {
      if (this.memberOf(patch, key)) continue;
      add(key);
      at += value.copy(to, at);
    }
    for (const { key, value } of this.entriesOf(patch)) {
      // Of a repeated key, the first counts.
      if (value.equals(NULL) || this.memberOf(patch, key)?.byteOffset !== value.byteOffset) continue;
      add(key);
      at = this.merge(to, at, this.memberOf(object, key), value);
    }
    return at + to.write(at === start ? "{}" : "}", at);
  }
}

/** NaN unless it is a number with a point or an exponent. As in DuckDB, 1.0 is 1.00 and not 1. */
function floatOf(scalar: Buffer): number {
  const text = scalar[0] === QUOTE ? "" : scalar.toString("latin1");
  return /[.e]/i.test(text) ? Number(text) : Number.NaN;
}

function walking<Result>(compute: (walk: Walk, a: Buffer, b: Buffer) => Result) {
  return () =>
    (a: Buffer, b: Buffer): Result | RowFault => {
      const walk = new Walk();
      const result = compute(walk, a, b);
      return walk.steps < 0 ? new RowFault(FAULT_REFUSED) : result;
    };
}

// The detail of each is the error for a row that takes too many steps.

export const CONTAINS = defineByRow<[Buffer, Buffer], string>(
  "json_contains",
  [readBytes, readBytes],
  walking((walk, whole, part) => walk.contains(whole, part)),
);

export const MERGE = defineByRow<[Buffer, Buffer], string>(
  "json_merge_patch",
  [readBytes, readBytes],
  walking((walk, target, patch) => {
    if (!isObject(target)) return patch;
    const merged = Buffer.allocUnsafe(target.length + patch.length);
    return merged.subarray(0, walk.merge(merged, 0, target, patch));
  }),
);
