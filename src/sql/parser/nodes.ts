// Makes the nodes of expressions. Each ends with the last token that was taken.
import type { Cursor } from "./cursor.ts";
import { NONE } from "./descent.ts";
import type { CallSyntax, Name, StarSyntax, Syntax } from "./tree.ts";

export type Call = Syntax & CallSyntax;

/** Where a node's text starts, and where its caret goes. */
export interface Place {
  readonly start: number;
  readonly at: number;
}

type Unplaced<Node> = Node extends unknown ? Omit<Node, "at" | "start" | "end"> : never;

/** Of a node that starts with the next token. */
export function here({ at }: Cursor): Place {
  return { start: at, at };
}

/** A node with others below it. */
export function branch(cursor: Cursor, { start, at }: Place, fields: Unplaced<Syntax>): Syntax {
  cursor.addLevel(at);
  return { at, start, end: cursor.end, ...fields };
}

export function call(
  cursor: Cursor,
  place: Place,
  name: string,
  inputs: readonly Syntax[],
  isOperator = false,
): Call {
  cursor.addLevel(place.at);
  return { kind: "call", name, isOperator, inputs, at: place.at, start: place.start, end: cursor.end };
}

export function operator(cursor: Cursor, place: Place, name: string, inputs: readonly Syntax[]): Call {
  return call(cursor, place, name, inputs, true);
}

export function literal({ end }: Cursor, at: number, value: null | boolean | string): Syntax {
  return { kind: "literal", value, at, start: at, end };
}

export function number({ end }: Cursor, at: number, text: string): Syntax {
  return { kind: "number", text, at, start: at, end };
}

export function named({ end }: Cursor, path: readonly Name[]): Syntax {
  return { kind: "name", path, at: path[0].at, start: path[0].at, end };
}

export function bareStar({ end }: Cursor, at: number): Syntax & StarSyntax {
  return { kind: "star", exclude: NONE, replace: NONE, rename: NONE, at, start: at, end };
}

/** The members of `(a, b)`, or else the expression alone. */
export function membersOf(syntax: Syntax): readonly Syntax[] {
  return isRow(syntax) ? syntax.inputs : [syntax];
}

export function isRow(syntax: Syntax): syntax is Call & { readonly name: "row" } {
  return syntax.kind === "call" && syntax.name === "row";
}
