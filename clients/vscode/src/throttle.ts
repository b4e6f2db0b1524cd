/** Runs a job soon after it is asked for, never twice at once, and once for a whole burst. */
export class Throttle {
  #timer: NodeJS.Timeout | undefined;
  #isRunning = false;
  #isWanted = false;
  #lastCost = 0;

  constructor(
    readonly delay: number,
    readonly job: () => Promise<void>,
  ) {}

  schedule(): void {
    this.#isWanted = true;
    if (this.#timer || this.#isRunning) return;
    // A large store under steady writes must leave time for the agents and the editor.
    this.#timer = setTimeout(() => void this.#run(), Math.max(this.delay, 3 * this.#lastCost));
  }

  async #run(): Promise<void> {
    const start = Date.now();
    this.#timer = undefined;
    this.#isRunning = true;
    this.#isWanted = false;
    // The daemon may have stopped. Whoever follows its log reports that.
    await this.job().catch(() => {});
    this.#isRunning = false;
    this.#lastCost = Math.min(Date.now() - start, 3000);
    if (this.#isWanted) this.schedule();
  }

  dispose(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isWanted = false;
  }
}
