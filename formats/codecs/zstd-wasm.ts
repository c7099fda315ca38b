// The extension that stands in where node:zlib has no zstd. The build makes a script of it.
import start, { type Binding, type Vector } from "zstd-codec/lib/zstd-codec-binding-wasm.js";
import { MiB } from "../../memory/sizes.ts";
import type { ZstdLibrary } from "./zstd.ts";

/** The binding's heap is a fixed 16 MiB, and it aborts when that is full. This much is safe to use. */
const HEAP_ROOM = 9 * MiB;

/** Vectors lie in the binding's own heap, so a call leaves no garbage. */
function throughHeap(
  binding: Binding,
  from: Uint8Array,
  to: Uint8Array,
  outputBytes: number,
  convert: (output: Vector, input: Vector) => number,
): number | undefined {
  const input = new binding.VectorU8();
  const output = new binding.VectorU8();
  try {
    input.resize(from.length, 0);
    // An empty vector has no address, which zstd refuses.
    output.resize(Math.max(outputBytes, 1), 0);
    binding.toTypedArrayView(input).set(from);
    const length = convert(output, input);
    if (length < 0 || length > to.length) return undefined;
    to.set(binding.toTypedArrayView(output).subarray(0, length));
    return length;
  } finally {
    input.delete();
    output.delete();
  }
}

function libraryOf(binding: Binding): ZstdLibrary {
  const codec = new binding.ZstdCodec();
  return {
    compress: (from, to, level) =>
      throughHeap(binding, from, to, codec.compressBound(from.length), (output, input) =>
        codec.compress(output, input, level),
      ),
    decompress({ bytes, maxContentBytes }, to) {
      const outputBytes = Math.min(maxContentBytes, to.length);
      if (bytes.length + outputBytes > HEAP_ROOM) return undefined;
      return throughHeap(binding, bytes, to, outputBytes, (output, input) => codec.decompress(output, input));
    },
  };
}

/** Starts an instance with a heap of its own. It has a `then`, so a promise can only be given something made of it. */
export function startBinding<Part>(partOf: (binding: Binding) => Part): Promise<Part> {
  return new Promise((resolve, reject) => {
    const staySilent = (): void => undefined;
    const binding = start({
      print: staySilent,
      printErr: staySilent,
      onAbort: reject,
      onRuntimeInitialized: () => queueMicrotask(() => resolve(partOf(binding))),
    });
  });
}

export function load(): Promise<ZstdLibrary> {
  return startBinding(libraryOf);
}
