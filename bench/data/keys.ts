// The sizes and formulas by which TPC-H's tables refer to each other.

export const SUPPLIERS_PER_PART = 4;

interface TableSizes {
  customers: number;
  orders: number;
  parts: number;
  suppliers: number;
}

export function tableSizes(scale: number): TableSizes {
  const scaled = (rows: number): number => Math.max(1, Math.round(rows * scale));
  return {
    customers: scaled(150_000),
    orders: scaled(1_500_000),
    parts: scaled(200_000),
    suppliers: scaled(10_000),
  };
}

/** The key of the nth order, counted from 1. Keys are sparse: 8 of every 32 are used. */
export function orderKey(nth: number): number {
  return Math.floor(nth / 8) * 32 + (nth % 8);
}

/** The key of one of a part's suppliers, where `choice` is from 0 to 3. */
export function supplierKey(partKey: number, choice: number, suppliers: number): number {
  const stride = Math.floor(suppliers / SUPPLIERS_PER_PART) + Math.floor((partKey - 1) / suppliers);
  return ((partKey + choice * stride) % suppliers) + 1;
}

export function retailPriceInCents(partKey: number): number {
  return 90_000 + (Math.floor(partKey / 10) % 20_001) + 100 * (partKey % 1000);
}

/** Such as "Clerk#000000951". */
export function numberedName(kind: string, key: number): string {
  return `${kind}#${String(key).padStart(9, "0")}`;
}
