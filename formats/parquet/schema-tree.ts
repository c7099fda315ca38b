import { distinctNames } from "../../columns/column-names.ts";
import { Repetition } from "./enums.ts";
import type { SCHEMA_ELEMENT } from "./structs.ts";
import { asCount, asText, type Named } from "./thrift.ts";

export type SchemaElement = Named<typeof SCHEMA_ELEMENT>;

export interface Node {
  /** No sibling has the same. */
  name: string;
  readonly element: SchemaElement;
  readonly children: Node[];
  readonly chunk: number;
}

export function isRepeated({ element }: Node): boolean {
  return element.repetition === Repetition.repeated;
}

/** `elements` is the tree, depth first. Undefined if it is not a whole tree. */
export function readTree(elements: readonly SchemaElement[]): Node | undefined {
  const nodes: Node[] = [];
  const unfinished: Node[] = [];
  let chunk = 0;
  for (const element of elements) {
    const parent = unfinished.at(-1);
    const name = nodes.length === 0 ? "" : parent && asText(element.name);
    if (name === undefined) return undefined;
    const node: Node = { name, element, children: [], chunk };
    nodes.push(node);
    if (parent && parent.children.push(node) === asCount(parent.element.childCount)) unfinished.pop();
    if (asCount(element.childCount) > 0) unfinished.push(node);
    else if (element.physicalType !== undefined) chunk++;
  }
  for (const { children } of nodes.filter((node) => node.children.length > 1))
    for (const [index, name] of distinctNames(children).entries()) children[index].name = name;
  return unfinished.length === 0 ? nodes[0] : undefined;
}
