import { describe } from "../../functions/describe.ts";
import { type Column, type Expression, newColumn } from "../../functions/expression.ts";
import { ExpressionMap } from "../../functions/sameness.ts";
import { compute, type Relation } from "./relation.ts";

type MakeColumn = (name: string, expression: Expression) => Column;

/** The expressions that a relation needs as columns, such as its keys. They are computed just below it. */
export class AddedColumns {
  readonly #computed = new Map<Column, Expression>();
  readonly #known = new ExpressionMap<Column>();
  readonly #makeColumn: MakeColumn;

  constructor(makeColumn: MakeColumn = (name, { type }) => newColumn(name, type)) {
    this.#makeColumn = makeColumn;
  }

  columnFor(expression: Expression, name?: string): Column {
    return expression.kind === "column" ? expression.column : this.computed(expression, name);
  }

  /** A column of its own, even for a column. */
  computed(expression: Expression, name?: string): Column {
    return this.#known.intern(expression, () => {
      const column = this.#makeColumn(name ?? describe(expression), expression);
      this.#computed.set(column, expression);
      return column;
    });
  }

  addTo(input: Relation): Relation {
    return compute(input, this.#computed);
  }
}
