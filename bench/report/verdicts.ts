/** Writes figures beside what became of their targets, and remembers whether any was missed. */
export class Verdicts {
  allMet = true;

  on(figure: string, isMet: boolean): string {
    this.allMet &&= isMet;
    return `${figure}: ${isMet ? "met" : "missed"}`;
  }
}
