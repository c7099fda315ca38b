import { closeOneShot } from "../../operators/scan/caller/input.ts";
import { inputsOf, type PlanNode } from "../plan/nodes.ts";

/** A query can fail before it has opened all its sources, and the caller counts on their `return()` even so. */
export async function closeOneShots(root: PlanNode): Promise<void> {
  // A set, since the parts of a plan may be shared.
  const nodes = new Set([root]);
  for (const node of nodes)
    for (const input of node.kind === "deferred" ? await node.inputs() : inputsOf(node)) nodes.add(input);
  const sources = [...nodes].flatMap((node) => (node.kind === "read" && node.source.oneShot) || []);
  await Promise.all(sources.map(closeOneShot));
}
