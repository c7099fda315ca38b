// A statement as it was written. Places are offsets in its text, and names keep their case.

interface Placed {
  /** Where an error's caret goes: for an operator, under its sign. */
  readonly at: number;
}

export interface Name extends Placed {
  readonly text: string;
  readonly isQuoted: boolean;
}

export interface TypeName extends Placed {
  /** In lower case, with single spaces: "double precision", "timestamp with time zone". A list is "list". */
  readonly name: string;
  /** As in DECIMAL(12, 2), and the length of INTEGER[3]. */
  readonly sizes: readonly number[];
  /** Of a list, a map, a struct or a union. Only the last two name them. */
  readonly members: readonly { readonly name?: Name; readonly type: TypeName }[];
}

export interface OrderKeySyntax {
  /** `ALL` is a bare star. */
  readonly expression: Syntax;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface FrameBoundSyntax {
  readonly kind: "preceding" | "current row" | "following";
  /** Unset for UNBOUNDED and for the current row. */
  readonly offset?: Syntax;
}

export interface WindowSyntax extends Placed {
  /** The named window that it is, or adds to. */
  readonly base?: Name;
  readonly partition: readonly Syntax[];
  readonly order: readonly OrderKeySyntax[];
  readonly frame?: {
    readonly unit: "rows" | "range" | "groups";
    readonly from: FrameBoundSyntax;
    readonly to: FrameBoundSyntax;
    readonly exclude?: "current row" | "group" | "ties";
  };
}

export interface Aliased {
  readonly expression: Syntax;
  readonly alias?: Name;
}

/**
 * A function or an operator. An operator's name is its sign, or its words in lower case, and `NOT x IN y` and its like
 * are "not" of the plain form:
 *
 * - "+" and "-" with one input or two; "=" for `==`, "<>" for `!=`; `~~`, `~~*` and `~~~` are the words that they
 *   stand for; any other sign as it is written
 * - "and" and "or", with all the inputs of a chain; "not"
 * - "is null", "is true", "is false", "is unknown", "is not distinct from"
 * - "between" (value, low, high); "in" (value, ...members); "like", "ilike" (text, pattern, escape?); "similar to", "glob"
 * - "case" (condition, result, ..., otherwise?); "case of" (subject, value, result, ..., otherwise?)
 * - "at time zone" (value, zone); "collate" (value, a string); "subscript" (value, index)
 *
 * Special forms are calls of the function that they stand for: `extract(year FROM x)` is `date_part('year', x)`,
 * `[1, 2]` is `list_value(1, 2)`, `{a: 1}` is `struct_pack(a := 1)`, `(1, 2)` is `row(1, 2)`, and `count(*)` has a star.
 * `current_date` and its like are names.
 */
export interface CallSyntax {
  readonly kind: "call";
  /** In lower case. */
  readonly name: string;
  readonly isOperator: boolean;
  /** The first of `x.f()` is `x`. A named argument has an alias. */
  readonly inputs: readonly Syntax[];
  /** Written as `x.f()`, where `x` may turn out to be a schema. */
  readonly isMethod?: boolean;
  readonly names?: readonly (Name | undefined)[];
  readonly distinct?: boolean;
  /** In its brackets, or in WITHIN GROUP. */
  readonly order?: readonly OrderKeySyntax[];
  readonly isWithinGroup?: boolean;
  readonly filter?: Syntax;
  readonly ignoresNulls?: boolean;
  readonly over?: WindowSyntax;
}

export interface StarSyntax {
  readonly kind: "star";
  /** A table or a struct, as in `t.*`. */
  readonly of?: Syntax;
  readonly exclude: readonly (readonly Name[])[];
  readonly replace: readonly Required<Aliased>[];
  readonly rename: readonly { readonly path: readonly Name[]; readonly alias: Name }[];
}

export type SubquerySyntax = { readonly kind: "subquery"; readonly query: QuerySyntax } & (
  | { readonly test: "value" | "exists" | "array" }
  /** `IN` is "=" with ANY. */
  | { readonly test: "any" | "all"; readonly operator: string; readonly left: Syntax }
);

/** An expression. `start` and `end` bound its text, any brackets around it aside. */
export type Syntax = Placed & { readonly start: number; readonly end: number } & (
    | { readonly kind: "literal"; readonly value: null | boolean | string }
    /** In decimal, without underscores. A minus just before it is part of it. */
    | { readonly kind: "number"; readonly text: string }
    /** What follows the `$`. Each `?` has the number after the highest so far, from 1. */
    | { readonly kind: "parameter"; readonly name: string }
    /** `a.b.c`: a table, a column and fields, in some mix. */
    | { readonly kind: "name"; readonly path: readonly Name[] }
    /** `#2`. */
    | { readonly kind: "position"; readonly position: number }
    /** A field of anything but a name, as in `f(x).a`. */
    | { readonly kind: "field"; readonly input: Syntax; readonly name: Name }
    | CallSyntax
    /** Also `DATE '2026-01-31'`. */
    | { readonly kind: "cast"; readonly input: Syntax; readonly type: TypeName; readonly orNull: boolean }
    /** `INTERVAL 3 DAYS`, or `INTERVAL '3 days'` with no unit. The unit is singular, in lower case. */
    | { readonly kind: "interval"; readonly count: Syntax; readonly unit?: string }
    | SubquerySyntax
    /** `x = ANY (list)`, of anything but a subquery. `x IN list` is that too. */
    | {
        readonly kind: "quantified";
        readonly test: "any" | "all";
        readonly operator: string;
        readonly left: Syntax;
        readonly list: Syntax;
        readonly isIn?: boolean;
      }
    | StarSyntax
    /** `COLUMNS(…)`, or `*COLUMNS(…)`, which spreads into the arguments around it. */
    | { readonly kind: "columns"; readonly selector: Syntax; readonly spreads: boolean }
    | {
        readonly kind: "slice";
        readonly input: Syntax;
        readonly from?: Syntax;
        readonly to?: Syntax;
        readonly step?: Syntax;
      }
    /** `lambda x: …`, and `x -> …` where it is an argument. `[f(x) FOR x IN l IF c]` is calls with these. */
    | { readonly kind: "lambda"; readonly parameters: readonly Name[]; readonly body: Syntax }
  );

export interface SampleSyntax extends Placed {
  readonly size: Syntax;
  readonly isPercent: boolean;
  readonly method?: Name;
  readonly seed?: Syntax;
}

/** One of the things that a pivot spreads: `year IN (2025, 2026 AS latest)`. */
export interface PivotOn {
  readonly expressions: readonly Syntax[];
  readonly values?: readonly Aliased[] | QuerySyntax;
}

export type PivotSyntax = Placed & { readonly source: TableSyntax } & (
    | {
        readonly kind: "pivot";
        readonly on: readonly PivotOn[];
        readonly using: readonly Aliased[];
        readonly groups?: readonly Syntax[];
      }
    | {
        readonly kind: "unpivot";
        readonly on: readonly Aliased[];
        readonly name?: Name;
        readonly values: readonly Name[];
        readonly includesNulls: boolean;
      }
  );

export interface JoinSyntax extends Placed {
  readonly kind: "join";
  /** A comma is "cross". */
  readonly how: "inner" | "cross" | "left" | "right" | "full" | "semi" | "anti" | "positional";
  readonly isNatural: boolean;
  readonly isAsOf: boolean;
  readonly left: TableSyntax;
  readonly right: TableSyntax;
  readonly on?: Syntax;
  readonly using?: readonly Name[];
}

/** What FROM names. As in DuckDB, `LATERAL` changes nothing. */
export type TableSyntax = Placed & {
  readonly alias?: Name;
  readonly columnAliases?: readonly Name[];
  readonly sample?: SampleSyntax;
} /** `orders`, `main.orders`, or a path without quotes such as `orders.csv`. */ & (
    | { readonly kind: "name"; readonly path: readonly Name[] }
    | { readonly kind: "file"; readonly path: string }
    | { readonly kind: "parameter"; readonly name: string }
    | { readonly kind: "function"; readonly call: Syntax & CallSyntax; readonly withOrdinality: boolean }
    | { readonly kind: "subquery"; readonly query: QuerySyntax }
    | JoinSyntax
    | PivotSyntax
  );

/** An item of GROUP BY. `()` is a list of none, and `(a, b)` of two. */
export type GroupingSyntax = Placed &
  (
    | { readonly kind: "key"; readonly expression: Syntax }
    | {
        readonly kind: "list" | "rollup" | "cube" | "grouping sets";
        readonly items: readonly GroupingSyntax[];
      }
  );

/** `FROM t` and `TABLE t` select a star. */
export interface Select extends Placed {
  readonly kind: "select";
  /** The keys of DISTINCT ON, or true for a plain DISTINCT. */
  readonly distinct: boolean | readonly Syntax[];
  readonly items: readonly Aliased[];
  readonly from?: TableSyntax;
  readonly where?: Syntax;
  readonly groups?: readonly GroupingSyntax[] | "all";
  readonly having?: Syntax;
  readonly windows: readonly { readonly name: Name; readonly window: WindowSyntax }[];
  readonly qualify?: Syntax;
  readonly sample?: SampleSyntax;
}

export interface SetStep extends Placed {
  readonly operator: "union" | "except" | "intersect";
  readonly all: boolean;
  readonly byName: boolean;
  readonly query: QuerySyntax;
}

export type QueryBody =
  | Select
  | (Placed & { readonly kind: "values"; readonly rows: readonly (readonly Syntax[])[] })
  /** From left to right. There may be thousands, so they are a list. INTERSECT binds tighter, and so is nested. */
  | (Placed & {
      readonly kind: "set operation";
      readonly first: QuerySyntax;
      readonly steps: readonly SetStep[];
    })
  /** One in brackets that has a WITH, an ORDER BY or a LIMIT of its own. */
  | (Placed & { readonly kind: "nested"; readonly query: QuerySyntax })
  | PivotSyntax
  | Inspection;

/** A query about a query. */
export interface Inspection extends Placed {
  readonly kind: "describe" | "summarize" | "explain" | "explain analyze";
  readonly query: QuerySyntax;
}

export interface NamedQuery {
  readonly name: Name;
  readonly columnAliases: readonly Name[];
  readonly query: QuerySyntax;
}

export interface QuerySyntax extends Placed {
  readonly with?: Placed & { readonly isRecursive: boolean; readonly queries: readonly NamedQuery[] };
  readonly body: QueryBody;
  readonly order: readonly OrderKeySyntax[];
  /** Unset for `LIMIT ALL`. */
  readonly limit?: { readonly count: Syntax; readonly kind: "rows" | "percent" | "with ties" };
  readonly offset?: Syntax;
}

export interface Statement {
  readonly query: QuerySyntax;
  /** The name of each parameter that it has. */
  readonly parameters: ReadonlySet<string>;
}
