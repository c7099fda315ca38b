import { conjunctsOf } from "../../../functions/conjuncts.ts";
import { asCondition } from "../../../functions/types/coercion.ts";
import { usedTwice } from "../../../operators/scan/caller/input.ts";
import type { SourceOpener } from "../../../operators/scan/source.ts";
import type { Pace } from "../../../runtime/turns.ts";
import { type DeferredNode, inputsOf, type PlanNode } from "../nodes.ts";
import type { OpenSource, OpenSources } from "../open-sources.ts";
import { preorder } from "../recursion.ts";
import { filter, limit, type Relation } from "../relations.ts";
import { bindDrop, bindRename, bindScan, bindSelect, bindWithColumns } from "./columns.ts";
import { bindAggregate, bindDistinct, bindHead, bindSort } from "./groups.ts";
import { bindJoin } from "./join.ts";
import { atPlace } from "./places.ts";
import { checkReadable, queryError, type Reliance, Scope } from "./scope.ts";
import { bindUnion } from "./union.ts";

export interface Bound {
  readonly relation: Relation;
  /** The sources whose further columns, if reading on finds any, would be the relation's too. */
  readonly openEnded: readonly OpenSource[];
}

type Verb = Exclude<PlanNode, { kind: "read" | "deferred" }>;

/** What binding needs of the attempt that it is part of. */
export interface Attempt {
  readonly sources: OpenSources;
  readonly pace: Pace;
  expand(node: DeferredNode): Promise<PlanNode>;
}

/** A chain of unions counts as one. */
function flatInputsOf(node: Verb): readonly PlanNode[] {
  if (node.kind !== "unionAll") return inputsOf(node);
  const chain = preorder<PlanNode>(node, (part) => (part.kind === "unionAll" ? inputsOf(part) : []));
  return chain.filter(({ kind }) => kind !== "unionAll");
}

function bindVerb(node: Verb, inputs: readonly Bound[], reliance: Reliance): Relation {
  const [input, right] = inputs.map(({ relation }) => relation);
  const scope = (verb: string = node.kind): Scope => new Scope(verb, input.columns, reliance);
  switch (node.kind) {
    case "select":
      return bindSelect(input, scope(), node.columns);
    case "withColumns":
      return bindWithColumns(input, scope(), node.columns);
    case "drop": {
      const relation = bindDrop(input, scope(), node.names);
      reliance.lacksName = relation.columns.length === 0;
      if (reliance.lacksName) throw queryError("drop", "it would leave no columns.");
      return relation;
    }
    case "rename":
      return bindRename(input, scope(), node.names);
    case "filter": {
      const condition = scope().bind(node.condition);
      return filter(input, conjunctsOf(asCondition("filter()", condition)));
    }
    case "limit":
      return limit(input, node.count, node.offset);
    case "sort":
      return bindSort(input, scope(), node.keys, node.verb);
    case "distinct":
      return bindDistinct(input);
    case "aggregate":
      return bindAggregate(input, { keys: scope("groupBy"), aggregates: scope() }, node);
    case "head":
      return bindHead(input, scope("groupBy"), node.keys, node.count);
    case "unionAll":
      return atPlace(node, () => bindUnion(inputs, reliance));
    case "join":
      return bindJoin(node, { left: input, right }, reliance);
  }
}

function openEndedOf(node: Verb, inputs: readonly Bound[]): Bound["openEnded"] {
  if ((node.kind === "select" || node.kind === "aggregate") && !node.passesOnColumns) return [];
  const keepsOnlyLeft = node.kind === "join" && (node.how === "semi" || node.how === "anti");
  if (inputs.length === 1 || keepsOnlyLeft) return inputs[0].openEnded;
  return inputs.flatMap(({ openEnded }) => openEnded);
}

/** Resolves the names and checks the types of one plan. It finds every mistake that shows before a row is read. */
export class Binder {
  readonly reliance: Reliance = { suspects: [], lacksName: false, assumed: new Set() };
  /** The sources in which a column that shows only later would change the result. */
  readonly readWhole = new Set<OpenSource>();
  /** The inputs of the verb that is being bound, and so of the one that failed. */
  inputs: readonly Bound[] = [];

  readonly #attempt: Attempt;
  readonly #known: Map<PlanNode, Bound> | undefined;
  readonly #uses = new Map<SourceOpener, number>();
  readonly #oneShots = new Set<object>();

  /** @param known binds each node once. That gives its names and types, but no plan that could run. */
  constructor(attempt: Attempt, known?: Map<PlanNode, Bound>) {
    this.#attempt = attempt;
    this.#known = known;
  }

  inspect(node: PlanNode): Promise<Bound> {
    return this.#bind(node);
  }

  async bindResult(node: PlanNode): Promise<Relation> {
    const result = await this.#bind(node);
    for (const column of result.relation.columns) checkReadable(column);
    this.#wantAllColumns(result);
    return result.relation;
  }

  async #bind(node: PlanNode): Promise<Bound> {
    // Going on from a fresh stack lets a plan be as deep as it likes.
    await undefined;
    if (node.kind === "deferred") return this.#bind(await this.#attempt.expand(node));
    const bound =
      this.#known?.get(node) ?? (await (node.kind === "read" ? this.#read(node.source) : this.#verb(node)));
    this.#known?.set(node, bound);
    return bound;
  }

  async #read(opener: SourceOpener): Promise<Bound> {
    const use = this.#known ? 0 : (this.#uses.get(opener) ?? 0);
    this.#uses.set(opener, use + 1);
    if (opener.oneShot && !this.#known) {
      if (this.#oneShots.has(opener.oneShot)) throw usedTwice();
      this.#oneShots.add(opener.oneShot);
    }
    const source = await this.#attempt.sources.open(opener, use);
    return { relation: bindScan(source), openEnded: [source] };
  }

  async #verb(node: Verb): Promise<Bound> {
    const inputs: Bound[] = [];
    for (const input of flatInputsOf(node)) inputs.push(await this.#bind(input));
    await this.#attempt.pace.giveTurnIfOwed();
    this.inputs = inputs;
    const relation = bindVerb(node, inputs, this.reliance);
    this.inputs = [];
    this.reliance.suspects = [];
    this.#noteWhatIsReadWhole(node, inputs, relation);
    return { relation, openEnded: openEndedOf(node, inputs) };
  }

  #noteWhatIsReadWhole(node: Verb, inputs: readonly Bound[], relation: Relation): void {
    for (const input of inputs) {
      // A column that a side of a union seems to lack would be taken for null.
      const lacksColumns =
        node.kind === "unionAll" && input.relation.columns.length < relation.columns.length;
      if (lacksColumns || node.kind === "distinct") this.#wantAllColumns(input);
    }
    // A key that the left shows only later would take its name from a column of the right.
    if (
      node.kind === "join" &&
      node.suffix !== "" &&
      relation.columns.length > inputs[0].relation.columns.length
    ) {
      for (const source of inputs[0].openEnded) if (!source.opener.oneShot) this.readWhole.add(source);
    }
  }

  #wantAllColumns({ openEnded }: Bound): void {
    for (const source of openEnded) this.readWhole.add(source);
  }
}
