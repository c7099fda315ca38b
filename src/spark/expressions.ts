// Expressions in Spark SQL. Each operation has its own spelling, beside its definition in functions/.

import { typeName } from "../../columns/type-names.ts";
import type { ErrorCode, SpillwayError } from "../../errors/spillway-error.ts";
import { describe } from "../../functions/describe.ts";
import type { Call, Column, Expression } from "../../functions/expression.ts";
import { mayFail, memoized, newColumn, referenceTo, substituter } from "../../functions/expression.ts";
import { operationNamed } from "../../functions/operation.ts";
import type { Speller } from "../../functions/spark-spelling.ts";
import { spell } from "../../functions/spark-spelling.ts";
import { COMPARE } from "../../functions/types/order.ts";
import { saturates } from "../../functions/types/widen.ts";
import { fail, refusalAtRow } from "./sources.ts";
import { cannotMatch, cast, literal, ofTicks, textLiteral, ticksOf } from "./types.ts";

/** A longer text that is used twice is named once, or nested calls would double it at every level. */
const MOST_REPEATED = 400;
/** Spark's parser reads ahead from each bracket, and keeps what it has read. Far beyond this it fills the server's heap. */
const MOST_READ_AHEAD = { expression: 2_000_000, query: 10_000_000 };
/** Stands for an input in a spelling. No literal or name has this character. */
const PLACEHOLDER = /\0(\d+)\0/g;

/** Writes the expressions of one plan. */
export class ExpressionWriter {
  readonly #names = new Map<Column, string>();
  #namesMade = 0;
  #readAhead = 0;
  /** The calls that are being written, from the outermost in. */
  readonly #open: Call[] = [];

  /** All that a spelling needs but its inputs. */
  readonly speller: Omit<Speller, "inputs"> = {
    of: (expression) => this.of(expression),
    constant: literal,
    text: textLiteral,
    cast,
    tryCast: (value, type) => `TRY_${cast(value, type)}`,
    ticksOf,
    ofTicks,
    fail: (code, message = "A value has no result.") => fail(code, message),
    refuse: refusalAtRow,
    lambda: (body) => {
      const names = Array.from({ length: body.length }, () => this.newName("v"));
      return `${names.length > 1 ? `(${names})` : names} -> ${body(...names)}`;
    },
    apply: ({ parameters, body }, values) => {
      const given = parameters.map(({ name, type }, place): [Column, Expression] => {
        const column = newColumn(name, type);
        this.#names.set(column, cast(values[place], type));
        return [parameters[place], referenceTo(column)];
      });
      return this.of(substituter(new Map(given))(body));
    },
    sharing: (value, body) => {
      if (value.length <= MOST_REPEATED && !value.includes("\0")) return body(`(${value})`);
      // Spark's SQL has no other way to name a value.
      return `transform(array(${value}), ${this.speller.lambda(body)})[0]`;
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
  readonly of: (expression: Expression) => string = memoized((part) => {
    if (part.kind === "column") return this.nameOf(part.column);
    if (part.kind === "constant") return literal(part.type, part.value);
    if (part.kind === "map")
      throw cannotMatch(
        `the JavaScript function ${part.name}`,
        "Write it as an expression, or run the query with Engine",
      );
    // Only a comparison can tell a decimal that was cut down to the greatest from the greatest.
    if (
      part.type.kind === "decimal" &&
      saturates(part) &&
      !Object.hasOwn(COMPARE, this.#open.at(-1)?.operation ?? "")
    )
      throw refusalOf(part, this.#open[0] ?? part);
    this.#open.push(part);
    const text = this.#spell(part);
    this.#open.pop();
    const readAhead = readAheadIn(text);
    if (readAhead > MOST_READ_AHEAD.expression)
      throw cannotMatch("an expression this large", "Give its parts columns of their own");
    if (this.#open.length === 0) this.#readAhead += readAhead;
    if (this.#readAhead > MOST_READ_AHEAD.query)
      throw cannotMatch("so many large expressions", "Write a part of the query to files, and read those");
    // A bare condition lets Spark see keys and push filters.
    return part.type.kind === "bool" ? `(${text})` : cast(text, part.type);
  });

  #spell(call: Call): string {
    const held: Expression[] = [];
    const of = (part: Expression): string => {
      const text = this.of(part);
      if (!isForced(call, part) && (part.kind === "constant" || text.length <= MOST_REPEATED)) return text;
      if (!held.includes(part)) held.push(part);
      return `\0${held.indexOf(part)}\0`;
    };
    const fail: Speller["fail"] = (code, message) =>
      this.speller.fail(code, message ?? faultMessage(call, code));
    const spark = { ...this.speller, of, fail, inputs: call.inputs.map(of) };
    const spelt = spell(operationNamed(call.operation).spark, { detail: undefined, ...call }, spark);
    if (spelt === undefined) throw refusalOf(call, this.#open[0]);
    const uses = [...spelt.matchAll(PLACEHOLDER)].map(([, place]) => held[Number(place)]);
    const named = held.filter((part) => isForced(call, part) || uses.indexOf(part) < uses.lastIndexOf(part));
    const names = new Map(named.map((part) => [part, this.newName("v")]));
    return [...names].reduceRight(
      (body, [part, name]) => `transform(array(${this.of(part)}), ${name} -> ${body})[0]`,
      spelt.replaceAll(PLACEHOLDER, (_, place) => names.get(held[place]) ?? this.of(held[place])),
    );
  }
}

/**
 * Whether an input must be computed for each row, before its call. Spark would fail on a call of constants though no row gets
 * to it, and would pass over an input that fails beside a null. A comparison stays bare, since it may be a join's key.
 */
function isForced(call: Call, input: Expression): boolean {
  if (operationNamed(call.operation).guard) return false;
  const others = call.inputs.filter((other) => other !== input);
  if (call.inputs.every(({ kind }) => kind === "constant")) return call.mayFail && input === call.inputs[0];
  const mayBeNull = (other: Expression): boolean => other.kind !== "constant" || other.value === null;
  return call.type.kind !== "bool" && mayFail(input) && others.some(mayBeNull);
}

/** The length of all that is in brackets, counted once for each pair around it. */
function readAheadIn(text: string): number {
  let [depth, sum] = [1, 0];
  for (const character of text) {
    depth = Math.max(depth + Number(character === "(") - Number(character === ")"), 1);
    sum += depth;
  }
  return sum;
}

function faultMessage(call: Call, code: ErrorCode): string {
  if (call.needs) return `${describe(call)} needs ${call.needs}.`;
  return `${describe(call)} ${code === "OVERFLOW" ? `does not fit ${typeName(call.type)}` : "has no result"}, for some row.`;
}

/** The call may be a step of a function that the caller wrote, which then shows in the whole expression. */
function refusalOf(call: Call, whole: Call): SpillwayError {
  const types = `${call.inputs.map((input) => typeName(input.type)).join(" and ") || "nothing"} gives ${typeName(call.type)}`;
  const [own, all] = [describe(call), describe(whole)];
  return cannotMatch(`${own === all || call.template === "$0" ? all : `${own} in ${all}`}, where ${types}`);
}
