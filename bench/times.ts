/** Times in seconds, by what was timed. */
export class Times {
  readonly #seconds = new Map<string, number[]>();

  add(name: string, ...seconds: number[]) {
    this.#seconds.set(
      name,
      [...(this.#seconds.get(name) ?? []), ...seconds].toSorted((a, b) => a - b),
    );
  }

  async of<T>(name: string, work: () => Promise<T>) {
    const began = performance.now();
    const result = await work();
    this.add(name, (performance.now() - began) / 1000);
    return result;
  }

  median(name: string) {
    const all = this.#seconds.get(name);
    return (all[Math.floor((all.length - 1) / 2)] + all[Math.floor(all.length / 2)]) / 2;
  }

  toString() {
    const row = ([name, all]) =>
      `${name.padEnd(48)}${this.median(name).toFixed(2).padStart(7)} s   ${all[0].toFixed(2)} to ${all.at(-1).toFixed(2)}, of ${all.length}`;
    return [...this.#seconds].map(row).join("\n");
  }
}
