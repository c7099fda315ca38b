import { sqlString } from "../../../../../bench/support.ts";

const PARAMETER = /\$\?\d+/g;

const templateLiteral = (text) => `\`${text.replaceAll(/[\\`]/g, "\\$&")}\``;

/** One call of `sql()`: its WITH queries and parameters, and the draws that vary how it is written. */
export class Statement {
  #named = [];
  #parameters = [];
  #aliases = 0;

  constructor(draws, pathOf) {
    this.draws = draws;
    this.pathOf = pathOf;
    this.prefix = draws.pick(["", "p"]);
    this.percentParameters = draws.pick([0, 0, 30, 100]);
    this.percentOddNames = draws.pick([0, 0, 40]);
  }

  alias() {
    return `a${this.#aliases++}`;
  }

  /** A name where it is used, which need not be in the case that it was given in. */
  spelled(name) {
    if (!this.draws.chance(this.percentOddNames)) return name;
    return this.draws.pick([name.toUpperCase(), `"${name}"`, `"${name.toUpperCase()}"`]);
  }

  /** `source` is the JavaScript of its value. It is named only at the end, since a later step may drop its use. */
  parameter(source) {
    return `$?${this.#parameters.push(source) - 1}`;
  }

  literalOrParameter(literal, source = literal) {
    return this.draws.chance(this.percentParameters) ? this.parameter(source) : String(literal);
  }

  table(name) {
    const way = this.draws.weighted({ registered: 3, path: 1, reader: 1, parameter: 1 });
    if (way === "registered") return this.spelled(name);
    if (way === "parameter") return this.parameter(`read("${name}")`);
    const path = sqlString(this.pathOf(name));
    return way === "path" ? path : `read_parquet(${path})`;
  }

  /** What stands for a query in FROM. */
  subquery(text) {
    if (this.draws.chance(50)) return `(${text})`;
    const name = `w${this.#named.length}`;
    this.#named.push(`${name} AS (${text})`);
    return this.spelled(name);
  }

  /** The call as JavaScript. */
  source(query) {
    const draft = this.#named.length > 0 ? `WITH ${this.#named.join(",\n  ")}\n${query}` : query;
    const used = [...new Set(draft.match(PARAMETER))];
    const text = templateLiteral(
      draft.replaceAll(PARAMETER, (mark) => `$${this.prefix}${used.indexOf(mark) + 1}`),
    );
    const sources = used.map((mark) => this.#parameters[mark.slice("$?".length)]);
    if (sources.length === 0) return `sql(${text})`;
    if (!this.prefix) return `sql(${text},\n[${sources.join(", ")}])`;
    return `sql(${text},\n{ ${sources.map((source, at) => `${this.prefix}${at + 1}: ${source}`).join(", ")} })`;
  }
}
