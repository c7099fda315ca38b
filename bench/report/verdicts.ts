/** Writes figures beside what became of their targets, and remembers whether any was missed. */
export class Verdicts {
  allMet = true;

  on(figure: string, isMet: boolean): string {
    this.allMet &&= isMet;
    return `${figure}: ${isMet ? "met" : "missed"}`;
  }
}

/** What follows a figure that has a target. */
export function againstTarget(figure: number, most: number | undefined): string {
  return most === undefined ? "" : ` (at most ${most}: ${figure <= most ? "met" : "missed"})`;
}
