// Lengths and positions are 64-bit in IPC, and numbers here: one too large to be exact is too large to be true.

export function getInt64(view: DataView, at: number): number {
  const high = view.getInt32(at + 4, true);
  const low = view.getUint32(at, true);
  // The usual case stays a small integer, which V8 need not box.
  return high === 0 ? low : high * 2 ** 32 + low;
}

export function setInt64(view: DataView, at: number, value: number): void {
  view.setUint32(at, value, true);
  view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
}
