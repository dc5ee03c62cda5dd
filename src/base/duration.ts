const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};

const TERM = /(\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Milliseconds in a Go duration such as `1m30s`. Undefined for anything else, negative durations included. */
export function parseDuration(text: string): number | undefined {
  const body = text.replace(/^\+/, "");
  if (body === "0") return 0;
  let total = 0;
  let length = 0;
  for (const [term, amount, unit = ""] of body.matchAll(TERM)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
    length += term.length;
  }
  return length > 0 && length === body.length ? total : undefined;
}

/** A duration that `parseDuration` reads back, rounded to seconds from one second on. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const seconds = Math.round(ms / 1000);
  const terms = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(terms)
    .map(([unit, amount]) => (amount ? `${amount}${unit}` : ""))
    .join("");
}
