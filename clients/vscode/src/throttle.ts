/** Runs a job soon after it is asked for, never twice at once, and once for a whole burst. */
export class Pace {
  #timer: NodeJS.Timeout | undefined;
  #isRunning = false;
  #isWanted = false;
  #lastCost = 0;

  constructor(
    readonly delay: number,
    readonly job: () => Promise<void>,
  ) {}

  ask(): void {
    this.#isWanted = true;
    if (this.#timer || this.#isRunning) return;
    // A large store under steady writes must leave time for the agents and the editor.
    this.#timer = setTimeout(() => void this.#run(), Math.max(this.delay, 3 * this.#lastCost));
  }

  async #run(): Promise<void> {
    const start = Date.now();
    [this.#timer, this.#isRunning, this.#isWanted] = [undefined, true, false];
    // The daemon may have stopped. Whoever follows its log reports that.
    await this.job().catch(() => {});
    [this.#isRunning, this.#lastCost] = [false, Math.min(Date.now() - start, 3000)];
    if (this.#isWanted) this.ask();
  }

  dispose(): void {
    clearTimeout(this.#timer);
    [this.#timer, this.#isWanted] = [undefined, false];
  }
}
