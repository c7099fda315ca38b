import * as layout from "../../kernels/layout/json.ts";
import { NODE_END, NODE_SIZE, NODE_STORAGE } from "../../kernels/layout/nested.ts";
import { F32 } from "../../kernels/layout/storage.ts";
import { Arena, pieceSize, VECTOR_BYTES } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { readFloat, readGivenFloat } from "../text/floats.ts";
import type { JsonPlan } from "./plan.ts";

/** As `\u0041` for one byte. */
const LONGEST_ESCAPE = 6;
/** The room for a key also serves for a date. */
const LEAST_KEY_ROOM = 256;

function sizesOf({
  image,
  nodeCount,
  longestName,
}: JsonPlan): Record<"state" | "members" | "image" | "spans" | "key", number> {
  return {
    state: layout.JSON_SIZE,
    members: 4 * 2 ** Math.ceil(Math.log2(4 * nodeCount)),
    image: image.length,
    spans: nodeCount * layout.TEXT_SPAN_SIZE,
    key: LEAST_KEY_ROOM + LONGEST_ESCAPE * longestName + VECTOR_BYTES,
  };
}

/** The part of a job's scratch that does not grow with its rows. */
export function parserBytes(plan: JsonPlan): number {
  return total(Object.values(sizesOf(plan)), pieceSize);
}

export interface Fault {
  readonly code: number;
  readonly at: number;
  /** For a `MISFIT`: the number of its node in the tree. */
  readonly node?: number;
}

/** What the JSON kernels work with. See kernels/layout/json.ts. */
export class ParserState {
  readonly address: number;
  readonly root: number;
  /** The rest of the scratch. */
  readonly index: number;
  readonly #machine: Machine;
  readonly #notesDistance: number;

  constructor(machine: Machine, plan: JsonPlan, scratch: Extent) {
    const sizes = sizesOf(plan);
    const arena = new Arena(scratch);
    const state = arena.take(sizes.state);
    const members = arena.take(sizes.members);
    this.#machine = machine;
    this.#notesDistance = plan.notes;
    this.address = state;
    this.root = arena.take(sizes.image);
    machine.kernels.fillBytes(state, 0, this.root - state);
    machine.bytes(this.root, sizes.image).set(plan.image);
    machine.setU32(state + layout.JSON_NOTES_DISTANCE, plan.notes);
    machine.setU32(state + layout.JSON_MEMBERS, members);
    machine.setU32(state + layout.JSON_MEMBERS_MASK, sizes.members / 4 - 1);
    machine.setU32(state + layout.JSON_KEY, arena.take(sizes.key));
    machine.setU32(state + layout.JSON_KEY_ROOM, sizes.key - VECTOR_BYTES);
    machine.kernels.prepareJsonParser(state, this.root, arena.take(sizes.spans));
    this.index = arena.next;
  }

  /** Unset if no kernel has failed. */
  get fault(): Fault | undefined {
    const [code, at] = [this.#field(layout.JSON_FAULT), this.#field(layout.JSON_FAULT_AT)];
    if (code === layout.MISFIT) return this.#misfit(at, this.#field(layout.JSON_FAULT_NODE));
    return code === 0 ? undefined : { code, at };
  }

  /** Gives the node of the column after `previous`, or of the first. */
  beginColumn(previous: number | undefined, output: Extent): number {
    this.#machine.setU32(this.address + layout.JSON_LIMIT, output.address + output.size);
    this.#machine.setU32(this.address + layout.JSON_UNDECIDED, 0);
    return previous === undefined ? this.root + NODE_SIZE : this.#machine.getU32(previous + NODE_END);
  }

  /** Stores the floats that the kernel left undecided. Gives the first that its type does not hold. */
  settleFloats(): Fault | undefined {
    const machine = this.#machine;
    let fault: Fault | undefined;
    let entry = this.#field(layout.JSON_UNDECIDED);
    for (; entry !== 0; entry = machine.getU32(entry + layout.FLOAT_PREVIOUS)) {
      const at = machine.getU32(entry);
      const text = Buffer.from(
        machine.view.buffer,
        at,
        machine.getU32(entry + layout.TEXT_END) - at,
      ).toString();
      const target = machine.getU32(entry + layout.FLOAT_TARGET);
      const node = machine.getU32(entry + layout.FLOAT_NODE);
      const isNarrow = machine.getU32(node + NODE_STORAGE) === F32;
      const isGiven = machine.getU32(node + this.#notesDistance + layout.NOTE_FLAGS) & layout.IS_GIVEN;
      const { value, survives } = readFloat(text);
      const given = isGiven && (survives || value !== 0) ? readGivenFloat(text, isNarrow ? 4 : 8) : undefined;
      if (isGiven ? given === undefined : !survives) fault = this.#misfit(at, node);
      else if (isNarrow) machine.view.setFloat32(target, given ?? value, true);
      else machine.view.setFloat64(target, value, true);
    }
    return fault;
  }

  #field(offset: number): number {
    return this.#machine.getU32(this.address + offset);
  }

  #misfit(at: number, node: number): Fault {
    return { code: layout.MISFIT, at, node: (node - this.root) / NODE_SIZE };
  }
}
