// Gives each expression its type as it resolves its names. An aggregate, a window or a subquery in one becomes a
// column.

import { isDeepStrictEqual } from "node:util";
import { type DataType, MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { allOf, anyOf } from "../../../functions/branching.ts";
import { castTo, tryCastTo } from "../../../functions/casts/cast.ts";
import {
  type Column,
  type Constant,
  DRAW,
  type Expression,
  isVolatile,
  partsOf,
  referenceTo,
  rewrite,
} from "../../../functions/expression.ts";
import { family } from "../../../functions/families.ts";
import { foldConstants, knownValue } from "../../../functions/fold.ts";
import { functionNamed, suggestFunction } from "../../../functions/names.ts";
import type { WrittenLambda } from "../../../functions/operation.ts";
import { intervalOfUnits } from "../../../functions/scalar/time.ts";
import { asSqlCondition } from "../../../functions/types/coercion.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { decimalOf, FLOAT64, INT64 } from "../../../functions/types/exact-types.ts";
import { INTERVAL } from "../../../functions/types/interval-text.ts";
import { intervalSpeltBy } from "../../../functions/types/intervals.ts";
import { itemTypeOf } from "../../logical/unnest.ts";
import type { CallSyntax, Name, Syntax } from "../parser/tree.ts";
import { applyAt, atPlace, callFunction, passedFor } from "./binding.ts";
import { bindAggregate, bindGrouping, isGrouping, ORDERED_SETS } from "./grouping.ts";
import { columnsSelectedBy } from "./outputs.ts";
import type { BindOptions, Expanded, Expansion, ExpressionBinder, Scope } from "./scope.ts";
import { bindSubquery } from "./subqueries.ts";
import { typeOf } from "./types.ts";
import { bindUnnest, bindUnnestedValue, isUnnest } from "./unnests.ts";
import { bindOver } from "./windows.ts";

/** Names that are calls, unless a column has them. */
const CLOCKS = new Map([
  ["current_date", "today"],
  ["current_timestamp", "now"],
  ["localtime", "current_localtime"],
  ["localtimestamp", "current_localtimestamp"],
]);
/** Not all of their inputs count for every row. */
const CHOICES = ["case", "case of", "coalesce", "if", "ifnull"];
const FILTERS = ["WHERE", "ON", "HAVING", "QUALIFY"];
const TAKE_NAMES = ["struct_pack", "struct_insert", "struct_update"];
const UNSUPPORTED = { lambda: "A lambda here", star: "* inside an expression" };

export function binderOf(scope: Scope, options: BindOptions = {}): ExpressionBinder {
  return new Binder(scope, options);
}

class Binder implements ExpressionBinder {
  readonly scope: Scope;
  readonly options: BindOptions;

  constructor(scope: Scope, options: BindOptions) {
    this.scope = scope;
    this.options = options;
  }

  with(options: BindOptions): ExpressionBinder {
    return new Binder(this.scope, { ...this.options, ...options });
  }

  async expand(syntax: Syntax): Promise<Expanded[]> {
    const expansion: Expansion = { index: 0 };
    const each = this.with({ expansion });
    const values = [];
    const mayBeFields =
      syntax === this.options.item?.expression && syntax.kind === "call" && isUnnest(syntax);
    do {
      const own = mayBeFields
        ? await bindUnnest(each, syntax)
        : [{ value: await each.bind(syntax), name: undefined }];
      for (const { value, name } of own)
        values.push({ value, name: expansion.columns?.[expansion.index].name, field: name });
    } while (++expansion.index < (expansion.columns?.length ?? 0));
    return values;
  }

  async condition(what: string, syntax: Syntax): Promise<Expression> {
    const values = (await this.expand(syntax)).map(({ value }) => value);
    const { binding } = this.scope;
    const condition = allOf(
      values.map((value) => applyAt(binding, syntax.at, [value], () => asSqlCondition(what, value))),
    );
    if (FILTERS.includes(what)) binding.context.noteFilter(condition);
    return condition;
  }

  async all(list: readonly Syntax[], spreadsArrays = false): Promise<Expression[]> {
    const { binding } = this.scope;
    const values: Expression[] = [];
    for (const syntax of list) {
      const passed =
        spreadsArrays && syntax.kind === "parameter"
          ? passedFor(binding, syntax, "value", "list")
          : undefined;
      if (passed?.kind === "list") for (const value of passed.values) values.push(literalOf(value));
      else if (syntax.kind === "columns" && syntax.spreads)
        for (const { value } of await columnsSelectedBy(this, syntax.selector)) values.push(value);
      else values.push(this.#constant(syntax) ?? (await this.bind(syntax)));
      if (values.length % 256 === 0) await binding.context.pace.giveTurnIfOwed();
    }
    return values;
  }

  bind(syntax: Syntax): Promise<Expression> {
    return this.#bind(syntax).catch((error: unknown) =>
      referenceTo(this.scope.binding.context.unknownColumn(error)),
    );
  }

  async #bind(syntax: Syntax): Promise<Expression> {
    const { scope } = this;
    const { binding } = scope;
    const { at } = syntax;
    const known = this.#constant(syntax) ?? this.#parameter(syntax) ?? this.#overridden(syntax);
    if (known) return known;
    // Going on from a fresh stack also lets an expression be as deep as the parser allows.
    await binding.context.pace.giveTurnIfOwed();
    switch (syntax.kind) {
      case "name":
        return this.#name(syntax.path);
      case "field":
        return this.field(await this.bind(syntax.input), syntax.name);
      case "position": {
        const visible = scope.columns.filter(({ table }) => table !== undefined).at(syntax.position - 1);
        if (visible && syntax.position > 0) return scope.valuesOf(visible, at);
        throw scope.lacking(at, `There is no column #${syntax.position} in FROM.`);
      }
      case "cast": {
        const input = await this.bind(syntax.input);
        const type = typeOf(binding.sql, syntax.type);
        return applyAt(binding, at, [input], () => {
          if (
            type.kind === "binary" &&
            syntax.input.kind === "literal" &&
            typeof syntax.input.value === "string"
          )
            return binaryOf(syntax.input.value);
          const cast = (syntax.orNull ? tryCastTo : castTo)(input, type);
          return input.kind === "constant" ? foldConstants(cast) : cast;
        });
      }
      case "interval":
        return this.#interval(syntax);
      case "call":
        return this.#call(syntax);
      case "slice":
        return this.#slice(syntax);
      case "subquery":
        if (this.options.parameters) throw binding.sql.unsupported(at, "A subquery in a lambda");
        return bindSubquery(this, syntax);
      case "quantified":
        return this.#quantified(syntax);
      case "columns":
        return this.#columns(syntax);
      default:
        // An argument `a -> b` was taken for a lambda, but its function has none.
        if (
          syntax.kind === "lambda" &&
          syntax.parameters.length === 1 &&
          binding.sql.text.startsWith("->", at)
        )
          return this.#arrow(
            at,
            await this.bind({ ...syntax, kind: "name", path: syntax.parameters, at: syntax.start }),
            syntax.body,
            syntax.end,
          );
        throw binding.sql.unsupported(at, UNSUPPORTED[syntax.kind as keyof typeof UNSUPPORTED]);
    }
  }

  field(struct: Expression, { text, at }: Pick<Name, "text" | "at">): Expression {
    return callFunction(this.scope.binding, at, "struct_extract", [struct, literalOf(text)], "A field");
  }

  #constant(syntax: Syntax): Expression | undefined {
    if (syntax.kind === "literal") return literalOf(syntax.value);
    if (syntax.kind === "parameter") return literalOf(passedFor(this.scope.binding, syntax, "value").value);
    return syntax.kind === "number" ? numberOf(syntax.text) : undefined;
  }

  #parameter(syntax: Syntax): Expression | undefined {
    const { parameters } = this.options;
    if (syntax.kind !== "name" || !parameters?.has(syntax.path[0].text.toLowerCase())) return undefined;
    const [{ text, at }, ...fields] = syntax.path;
    const value = parameters.get(text.toLowerCase());
    if (value) return fields.reduce((struct, field) => this.field(struct, field), value);
    throw this.scope.binding.sql.error(
      at,
      `An aggregate or a window cannot read "${text}", which is a lambda's.`,
    );
  }

  /** In a lambda, what is spelt as a key of GROUP BY may mean something else. */
  #overridden(syntax: Syntax): Expression | undefined {
    return this.options.parameters && syntax.kind !== "name" ? undefined : this.options.override?.(syntax);
  }

  /** For what is computed before the lambdas around it. */
  get #outsideLambdas(): ExpressionBinder {
    const { parameters } = this.options;
    return parameters
      ? this.with({ parameters: new Map([...parameters.keys()].map((name) => [name, undefined])) })
      : this;
  }

  #name(path: readonly Name[]): Expression {
    const found = this.scope.find(path);
    if (found) return found.fields.reduce((struct, field) => this.field(struct, field), found.value);
    const clock = path.length === 1 && !path[0].isQuoted && CLOCKS.get(path[0].text.toLowerCase());
    if (clock) return callFunction(this.scope.binding, path[0].at, clock, []);
    throw this.scope.unknown(path);
  }

  async #call(syntax: Syntax & CallSyntax): Promise<Expression> {
    const { binding } = this.scope;
    const { sql } = binding;
    const { at, name, isOperator } = syntax;
    if (name === "->")
      return this.#arrow(at, await this.bind(syntax.inputs[0]), syntax.inputs[1], syntax.end);
    if (isUnnest(syntax)) return bindUnnestedValue(this, syntax);
    if (syntax.over) return bindOver(this.#outsideLambdas, syntax, syntax.over);
    // In `main.abs(x)`, what looks like the first argument is DuckDB's default schema.
    const [first, ...others] = syntax.inputs;
    if (
      syntax.isMethod &&
      first.kind === "name" &&
      first.path.length === 1 &&
      first.path[0].text.toLowerCase() === "main" &&
      !this.scope.find(first.path)
    )
      return this.#call({ ...syntax, inputs: others, names: syntax.names?.slice(1), isMethod: false });
    if (isGrouping(name)) return bindGrouping(this, syntax);
    const { registered } = binding.context;
    const definition =
      functionNamed((syntax.isWithinGroup && ORDERED_SETS.get(name)) || name) ??
      (isOperator ? undefined : registered.get(name));
    if (definition === undefined) {
      if (isOperator)
        throw sql.unsupported(at, /^[a-z]/.test(name) ? name.toUpperCase() : `The operator ${name}`);
      throw sql.unsupported(at, `The function ${name}()`, suggestFunction(name, registered.keys()).trim());
    }
    if ("plan" in definition) throw sql.error(at, `${name}() is a window function, and needs OVER.`);
    if ("define" in definition) return bindAggregate(this.#outsideLambdas, definition, syntax);
    if (syntax.distinct || syntax.filter || syntax.order?.length || syntax.ignoresNulls)
      throw sql.error(at, `${name}() is not an aggregate.`);
    const named = syntax.names?.find(Boolean);
    if (named && !TAKE_NAMES.includes(name)) throw sql.unsupported(named.at, `A named argument of ${name}()`);
    const ofLambda = syntax.inputs[1]?.kind === "lambda" && (await bindLambdaCall(this, syntax));
    if (ofLambda) return ofLambda;
    const reader =
      CHOICES.includes(name) && !this.options.isInBranch ? this.with({ isInBranch: true }) : this;
    const inputs = await reader.all(syntax.inputs, name === "in");
    if ("run" in definition)
      return binding.context.mapping(
        definition,
        inputs.length === syntax.inputs.length
          ? inputs.map((input, place) => asWritten(syntax.inputs[place], input))
          : inputs,
      );
    // A struct's field is named after its column unless it is given a name.
    const names = syntax.inputs.map(
      (input, place) =>
        syntax.names?.[place]?.text ?? (input.kind === "name" ? input.path.at(-1)?.text : undefined),
    );
    return callFunction(
      binding,
      at,
      name,
      inputs,
      isOperator ? undefined : `${name}()`,
      TAKE_NAMES.includes(name) ? { names } : undefined,
    );
  }

  async #interval({ at, count: written, unit }: Syntax & { kind: "interval" }): Promise<Expression> {
    const { binding } = this.scope;
    const count = await this.bind(written);
    const text = knownValue(count);
    return applyAt(binding, at, [count], () => {
      if (typeof text !== "string")
        return unit ? intervalOfUnits("INTERVAL", count, literalOf(unit)) : castTo(count, INTERVAL);
      const spelt = intervalSpeltBy(literalOf(unit ? `${text} ${unit}` : text));
      if (spelt) return spelt;
      throw new SpillwayError(
        "INVALID_QUERY",
        `'${text}' is not an interval. Write one as in '1 year 2 days 03:04:05'.`,
      );
    });
  }

  /** `x = ANY (list)` and `x IN list`. A list that is written out or passed is taken apart, for the optimizer to see. */
  async #quantified({
    at,
    test,
    operator,
    left,
    list,
    isIn,
  }: Syntax & { kind: "quantified" }): Promise<Expression> {
    const { binding } = this.scope;
    const written =
      list.kind === "call" && list.name === "list_value"
        ? list.inputs
        : list.kind === "parameter"
          ? [list]
          : undefined;
    const value = await this.bind(left);
    const members = written && (await this.all(written, true));
    // To IN, a null in a list is only another item.
    const isPlain =
      list.kind === "parameter" ||
      !isIn ||
      (members?.length && members.every((member) => member.kind === "constant" && member.value !== null));
    if (members === undefined || !isPlain) {
      const items = members ? callFunction(binding, at, "list_value", members) : await this.bind(list);
      if (isIn) return callFunction(binding, at, "contains", [items, value], "IN");
      const holds = (item: Expression): Expression => callFunction(binding, at, operator, [value, item]);
      return applyAt(binding, at, [value, items], () => family("nested").quantified(test, items, holds));
    }
    if (operator === (test === "any" ? "=" : "<>")) {
      const isAmong = callFunction(binding, at, "in", [value, ...members]);
      return test === "any" ? isAmong : callFunction(binding, at, "not", [isAmong]);
    }
    return (test === "any" ? anyOf : allOf)(
      members.map((member) => callFunction(binding, at, operator, [value, member])),
    );
  }

  /** An end that is left out is as far as the step's direction goes. */
  async #slice({ at, input, from, to, step }: Syntax & { kind: "slice" }): Promise<Expression> {
    const call = (name: string, ...inputs: Expression[]): Expression =>
      callFunction(this.scope.binding, at, name, inputs, "A slice");
    const steps = step ? [await this.bind(step)] : [];
    const endOf = async (written: Syntax | undefined, open: number): Promise<Expression> => {
      if (written) return this.bind(written);
      return step
        ? call("if", call("<", steps[0], literalOf(0)), literalOf(-open), literalOf(open))
        : literalOf(open);
    };
    return call("list_slice", await this.bind(input), await endOf(from, 1), await endOf(to, -1), ...steps);
  }

  /** `->` binds more loosely than `->>`, yet `a -> b ->> c` goes from the left, unless a bracket closes at its `end`. */
  async #arrow(at: number, json: Expression, path: Syntax, end: number): Promise<Expression> {
    const { binding } = this.scope;
    if (path.kind !== "call" || path.name !== "->>" || path.end < end)
      return callFunction(binding, at, "->", [json, await this.bind(path)]);
    const [first, last] = path.inputs;
    const inner = await this.#arrow(at, json, first, first.start > path.start ? end : first.end);
    return callFunction(binding, path.at, "->>", [inner, await this.bind(last)]);
  }

  async #columns({ at, selector, spreads }: Syntax & { kind: "columns" }): Promise<Expression> {
    const { sql } = this.scope.binding;
    const { expansion } = this.options;
    if (spreads) throw sql.error(at, "*COLUMNS can stand only among the arguments of a function.");
    if (expansion === undefined) throw sql.unsupported(at, "COLUMNS in this clause");
    const columns = await columnsSelectedBy(this.with({ expansion: undefined }), selector);
    expansion.columns ??= columns;
    if (columns.length !== expansion.columns.length)
      throw sql.error(at, "The COLUMNS of one expression must select as many columns.");
    return columns[expansion.index].value;
  }
}

// Constants.

const SURE_FLOAT_DIGITS = 15;

/** As in DuckDB, digits are exact up to 38 of them, and an exponent makes a float. */
function numberOf(text: string): Constant {
  const [, sign, whole, fraction] = /^(-?)0*(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
  const digits = whole === undefined ? Infinity : whole.length + (fraction?.length ?? 0);
  if (digits > MAX_DECIMAL_PRECISION) return constantOf(FLOAT64, Number(text));
  if (fraction === undefined) return literalOf(BigInt(text));
  return constantOf(decimalOf(digits, fraction.length), BigInt(`${sign}0${whole}${fraction}`));
}

/** A string that is written as a BLOB. `\xNN` is a byte, and any other character its UTF-8. */
function binaryOf(text: string): Constant {
  const bytes = Buffer.from(text)
    .toString("latin1")
    .replace(/\\x([\da-fA-F]{2})/g, (_, digits) => String.fromCharCode(Number.parseInt(digits, 16)));
  return literalOf(Buffer.from(bytes, "latin1"));
}

/** For the caller's function, which would get the decimal `1.5` as a string: a float, if that prints as the same number. */
function asWritten(syntax: Syntax, value: Expression): Expression {
  if (syntax.kind !== "number" || value.kind !== "constant" || value.type.kind !== "decimal") return value;
  return value.type.precision <= SURE_FLOAT_DIGITS ? constantOf(FLOAT64, Number(syntax.text)) : value;
}

// Lambdas.

/** Each item's draw is made of its place and of the row's, which is captured. An alias's stays the row's. */
function drawingForEach(scope: Scope, place: Column, body: Expression): Expression {
  if (!isVolatile(body)) return body;
  const ofRow = new Set(scope.aliases.names.flatMap((name) => partsOf(scope.alias(name)?.value ?? body)));
  return rewrite(body, (part) =>
    part.kind === "call" && part.operation === DRAW && part.inputs.length === 0 && !ofRow.has(part)
      ? { ...part, inputs: [part, referenceTo(place)] }
      : part,
  );
}

/** Binds a call of a list, a lambda and perhaps a first value. Unset if the function takes no lambda. */
async function bindLambdaCall(
  around: ExpressionBinder,
  { at, name, inputs: written }: Syntax & CallSyntax,
): Promise<Expression | undefined> {
  const { binding } = around.scope;
  const lambda = written.at(1);
  const [, verb] = /^(?:list_|array_)?(transform|apply|filter|reduce)$/.exec(name) ?? [];
  if (verb === undefined || lambda?.kind !== "lambda") return undefined;
  const what = `${name}()`;
  const inputs = await around.all(written.toSpliced(1, 1));
  const item = atPlace(binding, at, () =>
    binding.context.reliance.check(inputs, () => itemTypeOf(what, inputs[0])),
  );

  const bindWith = async (...types: DataType[]): Promise<WrittenLambda> => {
    const given = lambda.parameters;
    if (given.length < types.length || given.length > types.length + 1)
      throw binding.sql.error(
        lambda.at,
        `The lambda of ${what} takes ${types.length} or ${types.length + 1} parameters, not ${given.length}.`,
      );
    const parameters = [...types, INT64].map((type, place) =>
      binding.context.column(given.at(place)?.text ?? "index", type, inputs),
    );
    const own = given.map(({ text }, place) => [text.toLowerCase(), referenceTo(parameters[place])] as const);
    const options = { parameters: new Map([...(around.options.parameters ?? []), ...own]) };
    const body = await around.with(options).bind(lambda.body);
    return { parameters, body: drawingForEach(around.scope, parameters[types.length], body) };
  };

  let bound = await (verb === "reduce" ? bindWith(inputs.at(1)?.type ?? item, item) : bindWith(item));
  if (verb === "reduce") {
    const { parameters, body } = bound;
    const type = atPlace(binding, at, () => family("nested").accumulatorType(what, parameters[0], body));
    if (!isDeepStrictEqual(type, parameters[0].type)) bound = await bindWith(type, item);
  }
  return callFunction(binding, at, name, inputs, what, { lambda: bound });
}
