// The offsets of time zones, from the runtime's own data. Intl tells only the offset at one instant, and slowly, so
// each thread searches a year for its changes of clocks when a value first falls into it.

const DAY = 86_400;
/** No zone has changed its clocks twice in so many seconds. */
const PROBE = 2 ** 18;
/** About a year. */
const STRETCH = 2 ** 25;
/** Before this, every zone has its local mean time. */
const FIRST = Date.UTC(1800, 0) / 1000;
/** From here on, zones follow yearly rules, which repeat with the calendar every 400 years. */
const RULED = Date.UTC(2100, 0) / 1000;
const ERA = 146_097 * DAY;

const OFFSET = /(?:^|UTC|GMT)([+−-])(\d\d?)(?::?([0-5]\d))?(?::([0-5]\d))?$/i;

/** Instants and offsets are in seconds. */
export interface Zone {
  /** Its name as the zone database spells it. Unset for a fixed offset. */
  readonly id?: string;
  offsetAt(instant: number): number;
}

function offsetIn(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  return (sign === "+" ? 1 : -1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) || 0;
}

class NamedZone implements Zone {
  readonly #format: Intl.DateTimeFormat;
  /** For each stretch, its first offset, and then each change's instant and offset. */
  readonly #stretches: (Float64Array | undefined)[] = Array.from({
    length: (RULED + ERA - FIRST) / STRETCH + 1,
  });

  constructor(timeZone: string) {
    this.#format = new Intl.DateTimeFormat("en-US", {
      timeZone,
      timeZoneName: "longOffset",
      year: "numeric",
    });
  }

  get id(): string {
    return this.#format.resolvedOptions().timeZone;
  }

  offsetAt(given: number): number {
    const instant = given < RULED ? Math.max(given, FIRST) : RULED + ((given - RULED) % ERA);
    const index = Math.floor((instant - FIRST) / STRETCH);
    const changes = this.#stretches[index] ?? this.#search(index);
    let at = 0;
    while (at + 1 < changes.length && changes[at + 1] <= instant) at += 2;
    return changes[at];
  }

  #search(index: number): Float64Array {
    const ask = (instant: number): number => offsetIn(this.#format.format(instant * 1000));
    const start = FIRST + index * STRETCH;
    const changes = [ask(start)];
    for (let probe = start; probe < start + STRETCH; probe += PROBE) {
      const [before, after] = [changes[changes.length - 1], ask(probe + PROBE)];
      if (after === before) continue;
      let last = probe;
      for (let step = PROBE / 2; step >= 1; step /= 2) if (ask(last + step) === before) last += step;
      changes.push(last + 1, after);
    }
    this.#stretches[index] = Float64Array.from(changes);
    return this.#stretches[index];
  }
}

/** Unknown names are kept too: Intl is slow to refuse one, and a log may have it in every row. */
const known = new Map<string, Zone | undefined>();
/** More than there are zones. */
const MOST_NAMES = 2048;
const LONGEST_NAME = 64;

/** An IANA name in any case, or an offset such as `+05:30` or `UTC-3`. */
export function zoneNamed(name: string): Zone | undefined {
  if (OFFSET.exec(name)?.index === 0) {
    const offset = offsetIn(name);
    return Math.abs(offset) < DAY ? { offsetAt: () => offset } : undefined;
  }
  if (name.length > LONGEST_NAME) return undefined;
  if (known.size >= MOST_NAMES) known.clear();
  const key = name.toLowerCase();
  try {
    if (!known.has(key)) known.set(key, new NamedZone(name));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    known.set(key, undefined);
  }
  return known.get(key);
}

/**
 * The offset at which the zone's clocks show a time. As in DuckDB, a time that they show twice is the later one, and
 * one that they skip has the offset from before. `preferred` wins wherever it is right.
 */
export function offsetOfWallClock(zone: Zone, time: number, preferred = zone.offsetAt(time + DAY)): number {
  if (zone.offsetAt(time - preferred) === preferred) return preferred;
  const later = zone.offsetAt(time + DAY);
  return zone.offsetAt(time - later) === later ? later : zone.offsetAt(time - DAY);
}
