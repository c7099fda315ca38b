import type { Member } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/nearest-name.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { castTo, tryCastTo } from "../../../functions/casts/cast.ts";
import { columnsIn, type Expression, referenceTo } from "../../../functions/expression.ts";
import { foldConstants } from "../../../functions/fold.ts";
import { bindCall } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { ExpressionNode } from "../nodes.ts";
import { atPlace, PlacedError } from "./places.ts";

export interface Column extends Member {
  /** Why it cannot be read. It may still be selected or renamed, as long as nothing uses its values. */
  readonly unreadable?: string;
}

/** What binding has leant on. The types of a source that infers them may yet change. */
export interface Reliance {
  /** The columns whose types are being checked, and so would be to blame for an error. */
  suspects: Member[];
  /** Whether the error is a name that was not found. */
  lacksName: boolean;
  /** Columns whose type alone gave an answer, so that no scan may read them and find that it was wrong. */
  readonly assumed: Set<Member>;
}

export function checkReadable({ unreadable }: Column): void {
  if (unreadable) throw new SpillwayError("INVALID_INPUT", unreadable);
}

export function queryError(verb: string, problem: string): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `${verb}(): ${problem}`);
}

/** Runs a check of types, and has its error name the verb. */
export function inVerb<Result>(verb: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof SpillwayError) || error.code !== "INVALID_QUERY") throw error;
    throw error instanceof PlacedError || error.message.startsWith(`${verb}()`)
      ? error
      : queryError(verb, error.message);
  }
}

/** Computed at once, a constant can take on the type of what it is compared with. */
function folded(inputs: readonly Expression[], bind: () => Expression): Expression {
  return inputs.every(({ kind }) => kind === "constant") ? foldConstants(bind()) : bind();
}

/** The columns that a verb can name. */
export class Scope {
  readonly #verb: string;
  readonly #columns = new Map<string, Column>();
  readonly #reliance: Reliance;

  constructor(verb: string, columns: readonly Column[], reliance: Reliance) {
    this.#verb = verb;
    this.#reliance = reliance;
    for (const column of columns) this.#columns.set(column.name, column);
  }

  find(name: string): Column {
    const column = this.#columns.get(name);
    if (column) return column;
    this.#reliance.lacksName = true;
    const remedy =
      suggestName(name, [...this.#columns.keys()]) ||
      " The input has none at all: give a source that may be empty a `schema`.";
    throw queryError(this.#verb, `there is no column "${name}".${remedy}`);
  }

  bind(node: ExpressionNode): Expression {
    const named: Member[] = [];
    this.#reliance.suspects = named;
    const expression = inVerb(this.#verb, () => this.#bind(node, named));
    const read = new Set(columnsIn(expression));
    for (const column of named) {
      if (!read.has(column) || column.type.kind === "null") this.#reliance.assumed.add(column);
    }
    return expression;
  }

  #bind(node: ExpressionNode, named: Member[]): Expression {
    switch (node.kind) {
      case "column": {
        const column = this.find(node.name);
        checkReadable(column);
        named.push(column);
        return referenceTo(column);
      }
      case "literal":
        return literalOf(node.value);
      case "call": {
        const inputs = node.inputs.map((input) => this.#bind(input, named));
        return atPlace(node, () => folded(inputs, () => bindCall(node.name, inputs)));
      }
      case "cast": {
        const input = this.#bind(node.input, named);
        return atPlace(node, () =>
          folded([input], () => (node.orNull ? tryCastTo : castTo)(input, node.type)),
        );
      }
      case "map":
        return {
          kind: "map",
          type: node.type,
          function: node.function,
          inputs: [this.#bind(node.input, named)],
        };
    }
  }
}
