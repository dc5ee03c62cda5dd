import { cpus } from "node:os";

/** Of the benchmarks on real nodes. */
export const ROUNDS = Number(process.env.CAPD_BENCH_ROUNDS ?? 5);

/** Of all cores, since this machine's start. */
function busySeconds() {
  return cpus().reduce((sum, { times: { user, nice, sys, irq } }) => sum + user + nice + sys + irq, 0) / 1000;
}

function medianOf(values: number[]) {
  const all = values.toSorted((a, b) => a - b);
  return (all[Math.floor((all.length - 1) / 2)] + all[Math.floor(all.length / 2)]) / 2;
}

/** Times in seconds, by what was timed. */
export class Times {
  readonly #seconds = new Map<string, number[]>();
  readonly #busy = new Map<string, number[]>();

  add(name: string, ...seconds: number[]) {
    this.#seconds.set(
      name,
      [...(this.#seconds.get(name) ?? []), ...seconds].toSorted((a, b) => a - b),
    );
  }

  async of<T>(name: string, work: () => Promise<T>) {
    const [began, busy] = [performance.now(), busySeconds()];
    const result = await work();
    this.#busy.set(name, [...(this.#busy.get(name) ?? []), busySeconds() - busy]);
    const seconds = (performance.now() - began) / 1000;
    this.add(name, seconds);
    process.stderr.write(`${name}: ${seconds.toFixed(2)} s\n`);
    return result;
  }

  median(name: string) {
    return medianOf(this.#seconds.get(name));
  }

  toString() {
    const work = (name) =>
      this.#busy.has(name) ? `; ${medianOf(this.#busy.get(name)).toFixed(1)} core-seconds` : "";
    const row = ([name, all]) =>
      `${name.padEnd(48)}${this.median(name).toFixed(2).padStart(7)} s   ${all[0].toFixed(2)} to ${all.at(-1).toFixed(2)}, of ${all.length}${work(name)}`;
    return [...this.#seconds].map(row).join("\n");
  }
}
