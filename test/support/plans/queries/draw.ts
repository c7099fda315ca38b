import { drawDirection, Expressions } from "./expressions.ts";
import { aliasesOf, call, column, literal, nodesIn, output, outputsOf } from "./tree.ts";
import { drawWindow } from "./windows.ts";

/** How many rows nested loops may visit, which is what a query comes to without its rules. */
const ROOM = { tiny: 30_000, large: 1_000_000 };

const JOIN_WEIGHTS = { inner: 7, comma: 3, cross: 1, left: 6, right: 2, full: 2, semi: 1, anti: 1 };
const CLAUSE_WEIGHTS = { where: 6, select: 6, on: 4, having: 2, order: 2, argument: 2 };
const SET_OPERATORS = ["UNION", "UNION", "EXCEPT", "INTERSECT"];

const allOf = (conditions) =>
  conditions.length > 0 ? conditions.reduce((a, b) => call("AND", "bool", a, b)) : undefined;

/** The scope of a query that stands in an expression. */
const inside = (scope) => ({
  ...scope,
  own: [],
  outer: [...scope.own, ...scope.own, ...scope.outer],
  group: undefined,
  outerGroup: scope.group,
  depth: scope.depth - 1,
});

/** How the keys are written, and for each set the places of those that it has. */
function drawSets(draws, count) {
  const all = count === 1 ? [[0], []] : [[0, 1], [0], [], [1]];
  const word = draws.pick(["ROLLUP", "CUBE", "GROUPING SETS"]);
  if (word !== "GROUPING SETS") return { word, places: word === "CUBE" ? all : all.slice(0, count + 1) };
  const each = count === 1 || draws.chance(50) ? [all[0]] : [[0], [1]];
  return { word, places: [...draws.several(0, 2, () => draws.pick(all)), ...each] };
}

/** Each method that draws a query gives it with `most`, a bound on its rows. */
class Queries {
  /** How many more tables the whole query may name, give or take. */
  #tablesLeft;

  constructor(draws, tables) {
    this.draws = draws;
    this.tables = tables;
    this.expressions = new Expressions(draws, this);
    this.#tablesLeft = draws.pick([2, 2, 2, 3, 3, 3, 4, 4, 5]);
  }

  hasRoom({ room }) {
    return this.#tablesLeft > 0 && room >= 2;
  }

  /** `wanted` has the name and type of each column. */
  query(scope, wanted, options = {}) {
    const { draws } = this;
    if (this.hasRoom(scope) && draws.chance(options.isTop ? 18 : 3))
      return this.#with(scope, wanted, options);
    const isSet = this.hasRoom(scope) && draws.chance(13);
    const body = isSet ? this.#set(scope, wanted) : this.#select(scope, wanted, options);
    if (!draws.chance(body.order?.length > 0 ? 100 : 12)) return body;
    const count = draws.pick([0, 1, 1, 2, 2, 3, 5, 5, undefined, undefined]);
    return this.#ordered(body, count);
  }

  subquery(scope, types) {
    return this.query(inside(scope), this.#named(types));
  }

  /** It has one row at most. */
  singleRow(around, type) {
    const [scope, wanted] = [inside(around), this.#named([type])];
    const way = this.draws.weighted({ total: 6, first: 3, lookup: 2 });
    if (way === "total") return this.#select(scope, wanted, { isTotal: true });
    if (way === "lookup") return this.#lookup(scope, wanted);
    return this.#ordered(this.draws.chance(20) ? this.#set(scope, wanted) : this.#select(scope, wanted), 1);
  }

  columns(min, max) {
    return this.#named(
      this.draws.several(min, max, () => (this.draws.chance(12) ? "bool" : this.expressions.type())),
    );
  }

  #named(types) {
    return types.map((type) => ({ name: this.draws.name(), type }));
  }

  /** Its last keys are all its columns, so that only equal rows tie. */
  #ordered(body, count) {
    const { draws } = this;
    return {
      op: "ordered",
      keepsFirsts: draws.chance(15),
      body,
      count,
      offset: draws.pick([0, 0, 0, 1, 2]),
      ...drawDirection(draws),
      most: body.most,
    };
  }

  #with(scope, wanted, options) {
    const isCorrelated = this.draws.chance(30);
    const definition = this.query(
      {
        ...scope,
        outer: isCorrelated ? scope.outer : [],
        outerGroup: undefined,
        room: Math.sqrt(scope.room),
      },
      this.columns(2, 3),
    );
    const table = { name: `w${this.draws.name()}`, rows: definition.most, columns: outputsOf(definition) };
    this.#tablesLeft = Math.max(this.#tablesLeft, 2);
    const inner = { ...scope, named: [...scope.named, table] };
    // One WITH cannot come straight after another.
    const body = this.draws.chance(25) ? this.#set(inner, wanted) : this.#select(inner, wanted, options);
    return {
      op: "with",
      name: table.name,
      definition,
      body: body.order?.length > 0 ? this.#ordered(body) : body,
      most: body.most,
    };
  }

  #set(scope, wanted) {
    const { draws } = this;
    const operator = draws.pick(SET_OPERATORS);
    const byName = operator === "UNION" && draws.chance(30);
    const left = this.query(scope, byName ? wanted.slice(0, draws.integer(1, wanted.length)) : wanted);
    const rest = wanted.slice(Math.min(draws.integer(0, 1), wanted.length - 1));
    const leftNames = outputsOf(left).map(({ name }) => name);
    // Columns that only the right has come out in its order.
    const shuffled = [
      ...rest.filter(({ name }) => !leftNames.includes(name)),
      ...rest.filter(({ name }) => leftNames.includes(name)).reverse(),
    ];
    const right = this.query(scope, byName ? shuffled : wanted);
    return { op: "set", operator, all: draws.chance(50), byName, left, right, most: left.most + right.most };
  }

  #lookup(scope, [{ name, type }]) {
    const { from, columns } = this.#table({ ...scope, named: [] });
    const key = this.expressions.value({ own: scope.outer, outer: [], depth: 0 }, "number");
    const value = this.expressions.value({ ...scope, own: columns, room: scope.room / 10 }, type);
    const where = call("=", "bool", columns[0], key);
    return {
      op: "select",
      id: this.draws.name(),
      from,
      where,
      keys: [],
      outputs: [output(name, value)],
      order: [],
      most: 1,
    };
  }

  #select(around, wanted, { isTop = false, isWide = false, isTotal = false } = {}) {
    const { draws, expressions } = this;
    const id = draws.name();
    // Chance alone would seldom put a subquery in the rarer clauses.
    const wantsSubquery = around.depth > 0 && around.room >= 8 && draws.chance(isTop && !isWide ? 75 : 14);
    const clause = wantsSubquery && draws.weighted(CLAUSE_WEIGHTS);
    const needsGroups = clause === "having" || clause === "argument";
    const grouping = isTotal ? "total" : draws.weighted({ none: needsGroups ? 0 : 14, keys: 4, total: 2 });
    const counts = isWide
      ? [3, 3, 4, 4, 5, 6, 7, 8]
      : this.hasRoom(around)
        ? [1, 1, 1, 1, 1, 1, 2, 2, 2, 3]
        : [1];
    const count = Math.max(draws.pick(counts), clause === "on" ? 2 : 1);
    const hasFrom = grouping !== "none" || around.outer.length === 0 || draws.chance(95);
    const { from, columns, most, links } = hasFrom
      ? this.#from(around, count, { hasSubquery: clause === "on" })
      : { columns: [], most: 1, links: [] };
    const rows = { ...around, own: columns, room: around.room / Math.max(most, 1) };
    const conditions = [
      ...links,
      ...(around.outer.length > 0 && draws.chance(65) ? [expressions.link(rows, columns, around.outer)] : []),
      ...(clause === "where" ? [expressions.withSubquery(rows, "bool")] : []),
      ...(draws.chance(40) ? [expressions.condition(rows, draws.pick([0, 1, 2]))] : []),
    ];
    const keys = grouping === "keys" ? draws.some(columns, 1, 2).map((key) => expressions.groupKey(key)) : [];
    const sets = keys.length > 0 && draws.chance(35) ? drawSets(draws, keys.length) : undefined;
    const group = {
      id,
      keys: sets && keys,
      aliases: aliasesOf(from),
      rows: { ...rows, outerGroup: undefined },
    };
    const scope = grouping === "none" ? rows : { ...rows, own: keys, group };
    const hasWindows = !isWide && draws.chance(18);
    const drawQualify = () => {
      const window = drawWindow(expressions, scope, "number", {
        id,
        name: draws.pick(["row_number", undefined]),
      });
      return call(draws.pick(["=", "<", "<=", ">"]), "bool", window, literal("number", draws.integer(1, 3)));
    };
    const valueFor = (type, isFirst) => {
      if (isFirst && clause === "select") return expressions.withSubquery(scope, type);
      if (hasWindows && type !== "bool" && draws.chance(60))
        return drawWindow(expressions, scope, type, { id });
      const hasSubquery = isFirst && clause === "argument";
      const isAggregate = type !== "bool" && (hasSubquery || (grouping === "total" && draws.chance(70)));
      return isAggregate
        ? expressions.aggregate(group, type, { hasSubquery })
        : expressions.value(scope, type);
    };
    const outputs = wanted.map(({ name, type }, at) => output(name, valueFor(type, at === 0)));
    const distinct = clause !== "order" && draws.chance(10);
    const drawFor = (name, type, isAllowed) => {
      if (clause === name) return expressions.withSubquery(scope, type);
      return isAllowed ? expressions.value(scope, type) : undefined;
    };
    const sortedBy = drawFor("order", expressions.type(), !distinct && draws.chance(10));
    return {
      op: "select",
      id,
      distinct,
      outputs,
      from,
      where: allOf(draws.some(conditions, conditions.length, conditions.length)),
      keys,
      sets,
      isTotal: grouping === "total",
      having: drawFor("having", "bool", grouping !== "none" && draws.chance(30)),
      qualify: hasWindows && draws.chance(30) ? drawQualify() : undefined,
      /** The first keys of an ORDER BY that is put around it. */
      order: sortedBy ? [expressions.sortKey(sortedBy)] : [],
      most: grouping === "total" ? 1 : sets ? Math.max(most, 1) * sets.places.length : most,
    };
  }

  /** `links` are conditions that WHERE should have, for the tables that commas join. */
  #from(scope, count, { isBracketed = false, hasSubquery = false }) {
    const { draws, expressions } = this;
    const share = (parts, of) => ({
      ...scope,
      room: (scope.room / Math.max(of, 1)) ** (parts / Math.max(count, 1)),
    });
    let joined = { ...this.#item(share(1, 1)), links: [] };
    for (count--; count > 0; ) {
      const drawn = draws.weighted(JOIN_WEIGHTS);
      const how = drawn === "comma" && isBracketed ? "inner" : drawn;
      const taken = count > 1 && draws.chance(20) ? draws.integer(2, count) : 1;
      const isLateral =
        taken === 1 &&
        ["inner", "comma", "cross", "left"].includes(how) &&
        scope.depth > 0 &&
        draws.chance(22);
      const room = share(taken, joined.most);
      const right = isLateral
        ? this.#lateral({ ...room, own: joined.columns })
        : taken > 1
          ? this.#from(room, taken, { isBracketed: true })
          : this.#item(room);
      count -= taken;
      const both = [...joined.columns, ...right.columns];
      const most = Math.max(joined.most, 1) * Math.max(right.most, 1) + Number(how === "full");
      const pairs = { ...scope, own: both, room: scope.room / most };
      const conditions = [
        ...(draws.chance(isLateral ? 30 : 92)
          ? [expressions.link(pairs, joined.columns, right.columns)]
          : []),
        ...(draws.chance(25) ? [expressions.condition(pairs)] : []),
        ...(hasSubquery && count === 0 ? [expressions.withSubquery(pairs, "bool")] : []),
      ];
      const hasOn = how !== "comma" && how !== "cross";
      const on = hasOn ? (allOf(conditions) ?? literal("bool", true)) : undefined;
      const mayBeAsOf = hasOn && !hasSubquery && right.from.op === "table" && right.from.name.startsWith("u");
      const asOf = mayBeAsOf && draws.chance(12) && expressions.asOf(joined.columns, right.columns);
      joined = {
        from: { op: "join", how, left: joined.from, right: right.from, on, ...asOf },
        columns: how === "semi" || how === "anti" ? joined.columns : both,
        most,
        links: [...joined.links, ...(how === "comma" ? conditions : [])],
      };
    }
    return joined;
  }

  #item(scope) {
    const { draws } = this;
    if (draws.chance(4)) return this.#range(literal("number", draws.integer(0, 5)));
    if (scope.depth > 0 && this.hasRoom(scope) && draws.chance(18))
      return this.#derived({ ...scope, outerGroup: undefined, depth: scope.depth - 1 }, false);
    return this.#table(scope);
  }

  #lateral(scope) {
    const ends = scope.own.filter(({ name }) => name === "a" || name === "i");
    if (ends.length > 0 && !this.tables.some(({ isLarge }) => isLarge) && this.draws.chance(12))
      return this.#range(this.draws.pick(ends));
    return this.#derived({ ...inside(scope), outerGroup: undefined }, true);
  }

  #derived(scope, isLateral) {
    const query = this.query(scope, this.columns(1, 3));
    return this.#aliased({ op: "derived", query, isLateral }, outputsOf(query), query.most);
  }

  #range(end) {
    const name = this.draws.pick(["range", "generate_series"]);
    return this.#aliased(
      { op: "range", name, start: this.draws.pick([0, 0, 1]), end },
      [{ name: "i", type: "number" }],
      5,
    );
  }

  #table({ room, named }) {
    const { draws, tables } = this;
    this.#tablesLeft--;
    const fitting = (some) => some.filter(({ rows }) => rows <= Math.max(room, 3));
    const preferred = fitting(
      draws.chance(60) && named.length > 0 ? named : tables.filter(({ isLarge }) => isLarge),
    );
    // A table of no rows, or of one, is wanted less often than the others.
    const { name, rows, columns } = draws.pick(
      preferred.length > 0
        ? preferred
        : fitting(tables).flatMap((table) => Array(table.rows > 1 ? 3 : 1).fill(table)),
    );
    return this.#aliased({ op: "table", name }, columns, rows);
  }

  #aliased(node, columns, most) {
    const alias = `t${this.draws.name().slice(1)}`;
    return { from: { ...node, alias }, columns: columns.map((own) => column(alias, own)), most };
  }
}

/** Small queries are quicker, and find much the same faults. */
export function drawQuery(draws, tables) {
  const isWide = draws.chance(10);
  const mostTables = isWide ? 9 : draws.pick([2, 3, 3, 3, 4, 4, 4, 5, 6]);
  const room = tables.some(({ isLarge }) => isLarge) ? ROOM.large : ROOM.tiny;
  for (;;) {
    const queries = new Queries(draws, tables);
    const query = queries.query({ own: [], outer: [], named: [], room, depth: 3 }, queries.columns(1, 4), {
      isTop: true,
      isWide,
    });
    if (nodesIn(query).filter(({ op }) => op === "table").length <= mostTables) return query;
  }
}
