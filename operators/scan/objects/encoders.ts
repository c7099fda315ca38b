import { uuidFromText } from "../../../columns/from-text.ts";
import { storageOf, widthOf } from "../../../columns/storage.ts";
import { type DataType, isNested, type Member } from "../../../columns/types.ts";
import { BOOL, BYTES, DATE, MAP, NUMBER, STRUCT } from "../../../formats/json/shape.ts";
import { ABSENT, COUNT_SIZE, PRESENT } from "../../../kernels/layout/nested.ts";
import { fixedWriter } from "./fixed-writers.ts";
import { kindOf, type Row } from "./kinds.ts";
import type { ValueBuffer } from "./value-buffer.ts";

/** Appends a value that is not null, or throws a `Misfit`. */
type Encode = (out: ValueBuffer, value: unknown) => void;

/** Thrown for a value that its type cannot hold exactly. */
export class Misfit {
  readonly value: unknown;
  /** Unset for a key that has no column or field. */
  readonly type: DataType | undefined;
  /** The way from the row to the value, and the containers on it. */
  readonly path: (string | number)[] = [];
  readonly ancestors: unknown[] = [];

  constructor(value: unknown, type: DataType | undefined) {
    this.value = value;
    this.type = type;
  }

  within(container: unknown, step: string | number): this {
    this.path.unshift(step);
    this.ancestors.unshift(container);
    return this;
  }
}

type EncodeElement = (out: ValueBuffer, value: unknown, container: unknown, step: string | number) => void;

export function isNull(value: unknown): value is null | undefined {
  return value === null || value === undefined;
}

/** What a value of another kind is kept as in a string column. */
function textOf(value: unknown): string | undefined {
  const kind = kindOf(value);
  if (kind === DATE) return (value as Date).toJSON();
  return kind === NUMBER || kind === BOOL ? String(value) : undefined;
}

function elementEncoder(type: DataType, readsText: boolean): EncodeElement {
  const encode = innerEncoder(type, readsText);
  return (out, value, container, step) => {
    out.addByte(isNull(value) ? ABSENT : PRESENT);
    try {
      if (!isNull(value)) encode(out, value);
    } catch (thrown) {
      throw thrown instanceof Misfit ? thrown.within(container, step) : thrown;
    }
  };
}

/** Inside a nested value, where bytes have their length before them. */
function innerEncoder(type: DataType, readsText: boolean): Encode {
  const width = widthOf(storageOf({ type }));
  if (width > 0) {
    const write = fixedWriter(type, readsText);
    return (out, value) => {
      if (!write(out.view, out.take(width), value)) throw new Misfit(value, type);
    };
  }
  const encode = variableEncoder(type, readsText);
  if (isNested(type)) return encode;
  return (out, value) => {
    const count = out.take(COUNT_SIZE);
    encode(out, value);
    out.view.setUint32(count, out.used - count - COUNT_SIZE, true);
  };
}

function structEncoder(type: DataType, members: readonly Member[], readsText: boolean): Encode {
  const names = members.map(({ name }) => name);
  const known = new Set(names);
  const elements = members.map((member) => elementEncoder(member.type, readsText));
  return (out, value) => {
    if (kindOf(value) !== STRUCT) throw new Misfit(value, type);
    const object = value as Row;
    for (const name in object) {
      if (!known.has(name) && !isNull(object[name]))
        throw new Misfit(object[name], undefined).within(object, name);
    }
    for (let index = 0; index < names.length; index++) {
      const name = names[index];
      elements[index](out, Object.hasOwn(object, name) ? object[name] : null, object, name);
    }
  };
}

function isEntry(item: unknown): item is { key: unknown; value: unknown } {
  return (
    kindOf(item) === STRUCT && Object.keys(item as Row).every((name) => name === "key" || name === "value")
  );
}

/** An object will do, and where the caller asked for a map, so will the entries that `rows()` gives. */
function entriesOf(value: unknown, isGiven: boolean): (readonly [unknown, unknown])[] | undefined {
  const kind = kindOf(value);
  if (kind === MAP) return [...(value as Map<unknown, unknown>)];
  if (kind === STRUCT) return Object.entries(value as Row);
  return isGiven && Array.isArray(value) && value.every(isEntry)
    ? value.map((entry) => [entry.key, entry.value])
    : undefined;
}

function mapEncoder(type: DataType & { kind: "map" }, readsText: boolean): Encode {
  const encodeKey = elementEncoder(type.key, readsText);
  const encodeValue = elementEncoder(type.value, readsText);
  return (out, value) => {
    const entries = entriesOf(value, readsText);
    if (entries === undefined || entries.some(([key]) => isNull(key))) throw new Misfit(value, type);
    out.addCount(entries.length);
    for (const [index, [key, item]] of entries.entries()) {
      const step = typeof key === "string" ? key : index;
      out.addByte(PRESENT);
      encodeKey(out, key, value, step);
      encodeValue(out, item, value, step);
    }
  };
}

/** For a type that is stored as bytes of any length. `readsText` is as for `fixedWriter`. */
export function variableEncoder(type: DataType, readsText: boolean): Encode {
  switch (type.kind) {
    case "string":
      return (out, value) => {
        const text = typeof value === "string" ? value : textOf(value);
        if (text === undefined || !out.addText(text)) throw new Misfit(value, type);
      };
    case "list": {
      const encodeItem = elementEncoder(type.item, readsText);
      return (out, value) => {
        if (!Array.isArray(value)) throw new Misfit(value, type);
        out.addCount(value.length);
        for (let index = 0; index < value.length; index++) encodeItem(out, value[index], value, index);
      };
    }
    case "struct":
      return structEncoder(type, type.members, readsText);
    case "map":
      return mapEncoder(type, readsText);
    case "uuid":
      return (out, value) => {
        const bytes = typeof value === "string" ? uuidFromText(value) : undefined;
        if (bytes === undefined) throw new Misfit(value, type);
        out.addBytes(bytes);
      };
    default:
      return (out, value) => {
        if (kindOf(value) !== BYTES) throw new Misfit(value, type);
        out.addBytes(value as Uint8Array);
      };
  }
}
