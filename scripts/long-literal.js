const PIECE = /.{1,60000}/gs;

/**
 * An expression that gives a long text. V8 would scan one literal of over 256 KiB into a buffer of 1 MiB, and once
 * that is freed, glibc lets every thread keep twice as much unused.
 */
export function longLiteral(text) {
  return `${JSON.stringify(text.match(PIECE))}.join("")`;
}
