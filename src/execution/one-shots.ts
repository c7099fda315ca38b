import { closeOneShot } from "../../operators/scan/caller/input.ts";
import type { QueryNode } from "../logical/query-node.ts";

/** A query can fail before it has opened all its sources, and the caller counts on their `return()` even so. */
export async function closeOneShots(root: QueryNode): Promise<void> {
  // A set, since the parts of a plan may be shared.
  const nodes = new Set([root]);
  for (const node of nodes) for (const input of (await node.namedTables?.()) ?? node.inputs) nodes.add(input);
  const sources = [...nodes].flatMap((node) => node.source?.oneShot ?? []);
  await Promise.all(sources.map(closeOneShot));
}

/** The result streams of queries, and their iterators. */
export const results = new WeakSet<object>();
