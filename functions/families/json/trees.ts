// Functions that walk two documents together. Each is compact JSON, so that equal keys have equal bytes.

import { FAULT_REFUSED } from "../../../kernels/layout/vectors.ts";
import { defineByRow, Fault, readBytes } from "../../by-row.ts";

const [BACKSLASH, COMMA, QUOTE, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] =
  Buffer.from('\\,"{}[]');
const EMPTY = Buffer.from("{}");
const NULL = Buffer.from("null");

/** For one row, since that cannot be interrupted. A byte that is read is a step. */
const MOST_STEPS = 2 ** 26;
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
  steps = MOST_STEPS;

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
    (a: Buffer, b: Buffer): Result | Fault => {
      const walk = new Walk();
      const result = compute(walk, a, b);
      return walk.steps < 0 ? new Fault(FAULT_REFUSED) : result;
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
