import type { Member } from "../../columns/types.ts";
import { describe } from "../../functions/describe.ts";
import type { Expression } from "../../functions/expression.ts";
import { isSame } from "./expression-tools.ts";
import { project, type Relation } from "./relations.ts";

/** The expressions that an operator needs as columns, such as its keys. They are computed just below it. */
export class AddedColumns {
  readonly #computed = new Map<Member, Expression>();

  columnFor(expression: Expression): Member {
    if (expression.kind === "column") return expression.column;
    for (const [column, known] of this.#computed) if (isSame(known, expression)) return column;
    return this.named(describe(expression), expression);
  }

  named(name: string, expression: Expression): Member {
    if (expression.kind === "column" && expression.column.name === name) return expression.column;
    const column = { name, type: expression.type };
    this.#computed.set(column, expression);
    return column;
  }

  addTo(input: Relation): Relation {
    return project(input, [...input.columns, ...this.#computed.keys()], this.#computed);
  }
}
