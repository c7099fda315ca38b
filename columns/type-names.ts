// Types as text, such as `list<decimal(9,2)>`: for messages, and from the `schema` option.

import { suggestName } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { type DataType, MAX_DECIMAL_PRECISION, MAX_NESTING, type Member, TIME_UNITS } from "./types.ts";

const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_]*$/u;
const USUAL_UNIT = "us";

function nameOf(type: DataType, withUnits: boolean): string {
  switch (type.kind) {
    case "int":
      return `${type.signed ? "int" : "uint"}${type.bits}`;
    case "float":
      return `float${type.bits}`;
    case "decimal":
    case "wideDecimal":
      return `decimal(${type.precision},${type.scale})`;
    case "timestamp":
    case "time":
    case "duration":
      return withUnits && type.unit !== USUAL_UNIT ? `${type.kind}(${type.unit})` : type.kind;
    case "list":
      return `list<${nameOf(type.item, withUnits)}>`;
    case "map":
      return `map<${nameOf(type.key, withUnits)},${nameOf(type.value, withUnits)}>`;
    case "struct":
    case "union": {
      const quoted = (name: string): string => (PLAIN_NAME.test(name) ? name : JSON.stringify(name));
      return `${type.kind}<${type.members.map((member) => `${quoted(member.name)}:${nameOf(member.type, withUnits)}`)}>`;
    }
    default:
      return type.kind;
  }
}

/** The name that users see. */
export function typeName(type: DataType): string {
  return nameOf(type, false);
}

/** The name to put in a `schema` option: it has the units that are not microseconds. */
export function exactTypeName(type: DataType): string {
  return nameOf(type, true);
}

const SIMPLE_TYPES = new Map(
  [
    ...(["bool", "date", "string", "binary", "null", "uuid"] as const).map((kind): DataType => ({ kind })),
    ...([8, 16, 32, 64] as const).flatMap((bits) =>
      [true, false].map((signed): DataType => ({ kind: "int", bits, signed })),
    ),
    ...([32, 64] as const).map((bits): DataType => ({ kind: "float", bits })),
  ].map((type) => [typeName(type), type]),
);
const OTHER_NAMES = ["decimal", "timestamp", "time", "duration", "list", "map", "struct"];
const TOKEN = /"(?:[^"\\]|\\["\\/bfnrt]|\\u[\da-f]{4})*"|[\p{L}\p{N}_]+|\S/giu;

class TypeParser {
  readonly #text: string;
  readonly #tokens: string[];

  constructor(text: string) {
    this.#text = text;
    this.#tokens = [...(text.match(TOKEN) ?? [])].reverse();
  }

  whole(): DataType {
    const type = this.#type(0);
    if (this.#tokens.length > 0) throw this.#invalid(`"${this.#next()}" follows its end.`);
    return type;
  }

  #type(depth: number): DataType {
    if (depth > MAX_NESTING) throw this.#invalid(`It is nested more than ${MAX_NESTING} deep.`);
    const word = this.#next();
    switch (word) {
      case "decimal":
        return this.#between("(", ")", () => this.#decimal());
      case "timestamp":
      case "time":
      case "duration": {
        const given = this.#tokens.at(-1) === "(" ? this.#between("(", ")", () => this.#next()) : USUAL_UNIT;
        const unit = TIME_UNITS.find((known) => known === given);
        if (unit === undefined) throw this.#invalid(`Its unit must be one of ${TIME_UNITS.join(", ")}.`);
        return { kind: word, unit };
      }
      case "list":
        return { kind: word, item: this.#between("<", ">", () => this.#type(depth + 1)) };
      case "map":
        return {
          kind: word,
          key: this.#between("<", ",", () => this.#type(depth + 1)),
          value: this.#before(">", this.#type(depth + 1)),
        };
      case "struct":
        return { kind: word, members: this.#between("<", ">", () => this.#members(depth + 1)) };
    }
    const simple = SIMPLE_TYPES.get(word);
    if (simple) return simple;
    throw this.#invalid(suggestName(word, [...SIMPLE_TYPES.keys(), ...OTHER_NAMES]).trim());
  }

  #decimal(): DataType {
    const [precision, scale] = [this.#before(",", this.#next()), this.#next()].map((digits) =>
      /^\d+$/.test(digits) ? Number(digits) : Number.NaN,
    );
    if (precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale <= precision) {
      return { kind: "decimal", precision, scale };
    }
    throw this.#invalid(
      `A decimal has 1 to ${MAX_DECIMAL_PRECISION} digits, and no more than that after its point.`,
    );
  }

  #members(depth: number): Member[] {
    const members: Member[] = [];
    while (this.#tokens.at(-1) !== ">") {
      if (members.length > 0) this.#expect(",");
      const token = this.#before(":", this.#next());
      const name: string = token.length > 1 && token.startsWith('"') ? JSON.parse(token) : token;
      if (members.some((member) => member.name === name)) throw this.#invalid(`It has two fields "${name}".`);
      members.push({ name, type: this.#type(depth) });
    }
    return members;
  }

  #between<Parsed>(open: string, close: string, parse: () => Parsed): Parsed {
    this.#expect(open);
    return this.#before(close, parse());
  }

  #before<Parsed>(close: string, parsed: Parsed): Parsed {
    this.#expect(close);
    return parsed;
  }

  #expect(token: string): void {
    if (this.#tokens.pop() !== token) throw this.#invalid(`A "${token}" is missing.`);
  }

  #next(): string {
    const token = this.#tokens.pop();
    if (token === undefined) throw this.#invalid("It ends too soon.");
    return token;
  }

  #invalid(reason: string): SpillwayError {
    return new SpillwayError("INVALID_QUERY", `"${this.#text}" is not a type. ${reason}`);
  }
}

export function parseType(text: string): DataType {
  return new TypeParser(text).whole();
}
