/** The clauses of a SELECT, in the order in which they take effect. */
const CLAUSES = ["from", "where", "group", "order", "distinct", "limit"];

const clause = (words, items, separator = ", ") =>
  items.length > 0 ? ` ${words} ${items.join(separator)}` : "";
const bareName = (sql) => /^"?([a-z]\w*)"?$/i.exec(sql)?.[1].toLowerCase();

export const orderSql = (keys, sqlOf = ({ sql }) => sql) =>
  clause(
    "ORDER BY",
    keys.map((key) => sqlOf(key) + key.direction),
  );

/** A SELECT, or a UNION, that later steps may still add clauses to. */
export class Select {
  /** By name, each as `{ sql }`. One that is not computed also has its `qualified` name. */
  columns = new Map();
  /** The names that FROM has. */
  inputs = [];
  where = [];
  having = [];
  order = [];
  /** The one table or subquery in FROM, as long as nothing has been done with it. */
  table;
  /** Whether `*` gives the columns. */
  isStar = false;
  /** Whether it names every column with its table, so that a further table makes none ambiguous. */
  isQualified = false;
  groupKeys;
  /** Whether GROUP BY ALL would find those keys. */
  showsKeys = false;
  /** The keys of DISTINCT ON, or none for DISTINCT. */
  distinct;
  limit = "";
  /** The two queries of a UNION. */
  sides;
  /** What stands between them, if they are those of EXCEPT or INTERSECT. */
  operator;
  #latest = 0;

  constructor(statement) {
    this.statement = statement;
  }

  static from(statement, table, names) {
    const alias = statement.alias();
    const select = new Select(statement);
    const isQualified = statement.draws.chance(25);
    for (const name of names) {
      const qualified = `${statement.spelled(alias)}.${statement.spelled(name)}`;
      select.columns.set(name, { sql: isQualified ? qualified : statement.spelled(name), qualified });
    }
    const from = `${table} ${statement.draws.pick(["", "AS "])}${alias}`;
    return Object.assign(select, { table, from, inputs: names, isQualified, isStar: true });
  }

  /** Whether it has no clause that takes effect after this one. */
  endsBy(name) {
    return this.#latest <= CLAUSES.indexOf(name);
  }

  add(name, parts) {
    this.#latest = Math.max(this.#latest, CLAUSES.indexOf(name));
    return Object.assign(this, { table: undefined }, parts);
  }

  /** A new SELECT of all its columns. */
  nested() {
    if (this.table) return this;
    return Select.from(this.statement, this.statement.subquery(this.text()), [...this.columns.keys()]);
  }

  text() {
    const order = orderSql(this.order, (key) => this.#key(key, "outputs"));
    if (this.sides)
      return (
        this.sides.join(` ${this.operator ?? (this.distinct ? "UNION" : "UNION ALL")} `) + order + this.limit
      );
    return [
      `SELECT ${this.#distinct()}${this.#outputs()} FROM ${this.from}`,
      clause("WHERE", this.where, " AND "),
      this.#groupBy(),
      clause("HAVING", this.having, " AND "),
      order,
      this.limit,
    ].join("");
  }

  #outputs() {
    const { draws } = this.statement;
    if (this.isStar && draws.chance(70)) return "*";
    const items = [...this.columns].map(([name, { sql }]) =>
      bareName(sql) === name ? sql : `${sql} ${draws.pick(["AS ", "AS ", ""])}${name}`,
    );
    return items.join(", ");
  }

  #distinct() {
    if (!this.distinct) return "";
    const keys = this.distinct.map((key) => this.#key(key, "outputs"));
    return keys.length > 0 ? `DISTINCT ON (${keys.join(", ")}) ` : "DISTINCT ";
  }

  #groupBy() {
    if (!this.groupKeys) return "";
    if (this.showsKeys && this.statement.draws.chance(30)) return " GROUP BY ALL";
    if (this.groupKeys.length === 0) return this.showsKeys ? "" : " GROUP BY ()";
    return clause(
      "GROUP BY",
      this.groupKeys.map((key) => this.#key(key, "inputs")),
    );
  }

  /** A key as an expression, an alias or a position. `preferred` is what a bare name means if it could be either. */
  #key({ sql, qualified }, preferred) {
    const names = [...this.columns.keys()];
    const at = names.findIndex((name) => this.columns.get(name).sql === sql);
    const namesake = preferred === "outputs" && this.columns.get(bareName(sql));
    const ways = [namesake && namesake.sql !== sql ? qualified : sql];
    if (at >= 0) ways.push(at + 1);
    if (at >= 0 && (preferred === "outputs" || !this.inputs.includes(names[at])))
      ways.push(this.statement.spelled(names[at]));
    return this.statement.draws.pick(ways);
  }
}
