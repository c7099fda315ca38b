import { typeName } from "../../columns/type-names.ts";
import { describe } from "../../functions/describe.ts";
import type { Call, Column, Expression } from "../../functions/expression.ts";
import { memoized } from "../../functions/expression.ts";
import { operationNamed } from "../../functions/operation.ts";
import type { Speller } from "../../functions/spark-spelling.ts";
import { MiB } from "../../memory/sizes.ts";
import { raisedMessage } from "./client/errors.ts";
import { cannotMatch } from "./refusal.ts";
import { cast, literal, ofTicks, textLiteral, ticksOf } from "./types.ts";

/** A longer text that is used twice is named once, or nested calls would double it at every level. */
const MOST_REPEATED = 400;
/** Spark takes seconds to plan an expression of this length. */
const MOST_LENGTH = 4 * MiB;
/** Stands for an input in a spelling. No literal or name has this character. */
const PLACEHOLDER = /\0(\d+)\0/g;

/** Writes the expressions of one plan. */
export class Expressions {
  readonly #names = new Map<Column, string>();
  #namesMade = 0;

  /** All that a spelling needs but its inputs. */
  readonly speller: Omit<Speller, "inputs"> = {
    constant: literal,
    text: textLiteral,
    cast,
    ticksOf,
    ofTicks,
    fail: (code, message) => `raise_error(${textLiteral(raisedMessage(code, message))})`,
    sharing: (value, body) => {
      if (value.length <= MOST_REPEATED && !value.includes("\0")) return body(`(${value})`);
      // Spark's SQL has no other way to name a value.
      const name = this.newName("v");
      return `transform(array(${value}), ${name} -> ${body(name)})[0]`;
    },
  };

  /** The caller's names never reach Spark, which would ignore their case. */
  nameOf(column: Column): string {
    const name = this.#names.get(column) ?? this.newName("c");
    this.#names.set(column, name);
    return name;
  }

  newName(prefix: string): string {
    return `${prefix}${this.#namesMade++}`;
  }

  /** It can stand anywhere, with no brackets around it. */
  readonly of: (expression: Expression) => string = memoized((part, inner) => {
    if (part.kind === "column") return this.nameOf(part.column);
    if (part.kind === "constant") return literal(part.type, part.value);
    if (part.kind === "map")
      throw cannotMatch(
        `the JavaScript function ${part.name}`,
        "Write it as an expression, or run the query with Engine",
      );
    const text = this.#spell(part, part.inputs.map(inner));
    if (text.length > MOST_LENGTH)
      throw cannotMatch("an expression this large", "Give its parts columns of their own");
    // A bare condition lets Spark see keys and push filters.
    return part.type.kind === "bool" ? `(${text})` : cast(text, part.type);
  });

  #spell(call: Call, inputs: readonly string[]): string {
    const { spark } = operationNamed(call.operation);
    const held = inputs.map((input, place) => (input.length > MOST_REPEATED ? `\0${place}\0` : input));
    const spelt =
      typeof spark === "string"
        ? spark.replaceAll(/\$(\d+)/g, (_, place) => held[place])
        : spark?.({ detail: undefined, ...call }, { inputs: held, ...this.speller });
    if (spelt === undefined) throw cannotMatch(`${describe(call)}, where ${describeInputs(call)}`);
    const uses = [...spelt.matchAll(PLACEHOLDER)].map(([, place]) => Number(place));
    const names = new Map(
      [...new Set(uses)].flatMap((place) =>
        uses.indexOf(place) < uses.lastIndexOf(place) ? [[place, this.newName("v")] as const] : [],
      ),
    );
    const body = spelt.replaceAll(PLACEHOLDER, (_, place) => names.get(Number(place)) ?? inputs[place]);
    return [...names].reduce(
      (inner, [place, name]) => `transform(array(${inputs[place]}), ${name} -> ${inner})[0]`,
      body,
    );
  }
}

function describeInputs({ inputs, type }: Call): string {
  return `${inputs.map((input) => typeName(input.type)).join(" and ") || "nothing"} gives ${typeName(type)}`;
}
