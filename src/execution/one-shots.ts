import { closeOneShot } from "../../operators/scan/caller/input.ts";
import type { PlanNode } from "../plan/nodes.ts";

function inputsOf(node: PlanNode): readonly PlanNode[] {
  if (node.kind === "read") return [];
  if (node.kind === "deferred") return node.parameters ?? [];
  return "input" in node ? [node.input] : [node.left, node.right];
}

/** A query can fail before it has opened all its sources, and the caller counts on their `return()` even so. */
export async function closeOneShots(root: PlanNode): Promise<void> {
  // A set, since the parts of a plan may be shared.
  const nodes = new Set([root]);
  for (const node of nodes) for (const input of inputsOf(node)) nodes.add(input);
  const sources = [...nodes].flatMap((node) => (node.kind === "read" && node.source.oneShot) || []);
  await Promise.all(sources.map(closeOneShot));
}
