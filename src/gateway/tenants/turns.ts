/** Runs an object's work one piece at a time in each line, across awaits. A failure does not hold up what follows. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  take<Result>(work: () => Promise<Result>, line = ""): Promise<Result> {
    const result = (this.#last.get(line) ?? Promise.resolve()).then(work);
    const leave = (): unknown => this.#last.get(line) === last && this.#last.delete(line);
    const last: Promise<unknown> = result.then(leave, leave);
    this.#last.set(line, last);
    return result;
  }
}
