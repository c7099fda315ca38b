/** Waits for conditions on some state, which are tested anew whenever its owner says that it has changed. */
export class Conditions {
  #waiting: { readonly holds: () => boolean; readonly resolve: () => void }[] = [];

  until(holds: () => boolean): Promise<void> | undefined {
    return holds() ? undefined : new Promise((resolve) => this.#waiting.push({ holds, resolve }));
  }

  review(): void {
    this.#waiting = this.#waiting.filter(({ holds, resolve }) => {
      const isMet = holds();
      if (isMet) resolve();
      return !isMet;
    });
  }
}
