/** The part of lz4js that is used. The package ships no types. */
declare module "lz4js" {
  export function compressBlock(
    from: Uint8Array,
    to: Uint8Array,
    start: number,
    length: number,
    hashTable: Uint32Array,
  ): number;
  export function decompressBlock(
    from: Uint8Array,
    to: Uint8Array,
    start: number,
    length: number,
    at: number,
  ): number;
}

/** The part of zstd-codec's Emscripten binding that is used. The package ships no types. */
declare module "zstd-codec/lib/zstd-codec-binding-wasm.js" {
  export interface Vector {
    resize(length: number, fill: number): void;
    delete(): void;
  }

  type Sink = (piece: Uint8Array) => void;

  export interface Binding {
    VectorU8: new () => Vector;
    toTypedArrayView(vector: Vector): Uint8Array;
    /** Sizes come back negative on failure. */
    ZstdCodec: new () => {
      compressBound(length: number): number;
      compress(to: Vector, from: Vector, level: number): number;
      decompress(to: Vector, from: Vector): number;
    };
    ZstdDecompressStreamBinding: new () => {
      begin(): boolean;
      transform(piece: Uint8Array, sink: Sink): boolean;
      end(sink: Sink): boolean;
    };
    ZstdCompressStreamBinding: new () => {
      begin(level: number): boolean;
      transform(piece: Uint8Array, sink: Sink): boolean;
      end(sink: Sink): boolean;
      delete(): void;
    };
  }

  export default function start(settings: {
    print(): void;
    printErr(): void;
    onAbort(reason: unknown): void;
    onRuntimeInitialized(): void;
  }): Binding;
}
