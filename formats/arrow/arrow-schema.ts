// A schema as its metadata gives it. apache-arrow's own objects have the same properties.

export interface ArrowType {
  readonly typeId: number;
  readonly bitWidth?: number;
  readonly isSigned?: boolean;
  readonly precision?: number;
  readonly scale?: number;
  readonly unit?: number;
  readonly timezone?: string | null;
  readonly byteWidth?: number;
  readonly listSize?: number;
  readonly mode?: number;
  readonly typeIds?: ArrayLike<number>;
  readonly children?: readonly ArrowField[] | null;
  // Those of a dictionary-encoded type.
  readonly dictionary?: ArrowType;
  readonly indices?: ArrowType;
  readonly id?: number;
}

export interface ArrowField {
  readonly name: string;
  readonly type: ArrowType;
  readonly metadata?: ReadonlyMap<string, string>;
}

export interface ArrowSchema {
  readonly fields: readonly ArrowField[];
  readonly metadata?: ReadonlyMap<string, string>;
  /** Unset for objects. */
  readonly ipc?: { readonly isBigEndian: boolean; readonly unionsHaveValidity: boolean };
}

// As Schema.fbs numbers them. Its generated `Type` would load 26 modules into every program that uses the engine.
// biome-ignore format: a list of words
export const TYPE_NAMES = [
  "None", "Null", "Int", "FloatingPoint", "Binary", "Utf8", "Bool", "Decimal", "Date", "Time", "Timestamp",
  "Interval", "List", "Struct", "Union", "FixedSizeBinary", "FixedSizeList", "Map", "Duration", "LargeBinary",
  "LargeUtf8", "LargeList", "RunEndEncoded", "BinaryView", "Utf8View", "ListView", "LargeListView",
] as const;

export const DENSE_MODE = 1;
