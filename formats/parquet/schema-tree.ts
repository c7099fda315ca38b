import { Repetition } from "./enums.ts";
import { asCount, asText, type Struct } from "./thrift.ts";

export interface Node {
  readonly name: string;
  readonly element: Struct;
  readonly children: Node[];
  readonly chunk: number;
}

export function isRepeated({ element }: Node): boolean {
  return element.field_3 === Repetition.repeated;
}

/** `elements` is the tree, depth first. Undefined if it is not a whole tree. */
export function readTree(elements: readonly Struct[]): Node | undefined {
  const nodes: Node[] = [];
  const unfinished: Node[] = [];
  let chunk = 0;
  for (const element of elements) {
    const parent = unfinished.at(-1);
    const name = nodes.length === 0 ? "" : parent && asText(element.field_4);
    if (name === undefined) return undefined;
    const node: Node = { name, element, children: [], chunk };
    nodes.push(node);
    if (parent && parent.children.push(node) === asCount(parent.element.field_5)) unfinished.pop();
    if (asCount(element.field_5) > 0) unfinished.push(node);
    else if (element.field_1 !== undefined) chunk++;
  }
  return unfinished.length === 0 ? nodes[0] : undefined;
}
