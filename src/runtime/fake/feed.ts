import { Wakeup } from "../../base/async.js";
import type { Context } from "../../base/context.js";

/** A list that only grows, and that any number of readers can follow until it is closed. */
export class Feed<T> {
  readonly items: T[] = [];
  readonly #readers = new Set<Wakeup>();
  #closed = false;

  push(item: T): void {
    this.items.push(item);
    for (const reader of this.#readers) reader.raise();
  }

  close(): void {
    this.#closed = true;
    for (const reader of this.#readers) reader.raise();
  }

  async *follow(from: number, ctx: Context): AsyncGenerator<T> {
    const wakeup = new Wakeup();
    this.#readers.add(wakeup);
    try {
      for (let next = from; ; await wakeup.wait(ctx)) {
        while (next < this.items.length) yield this.items[next++] as T;
        if (this.#closed) return;
      }
    } finally {
      this.#readers.delete(wakeup);
    }
  }
}
