import { backoffDelay } from "../base/async.js";

/** An answer that is no success. */
export interface Refusal {
  code: number;
  message: string;
  /** The header Retry-After. */
  retryAfter: string | undefined;
}

const BACKOFF = { firstMs: 50, longestMs: 2000 };
const ATTEMPTS = 10;

/**
 * What an API server says in its first moments, and at the first use of a new kind. It asks for a fixed 1 or 5 s,
 * which would be added to every start of a plane or a cluster, though it is not overloaded.
 */
const STARTING = /storage is \(re\)initializing|before all known HTTP paths have been installed/;

/** How long to wait before the request is sent again. Undefined if the refusal is final. */
export function retryDelay(
  { code, message, retryAfter = "" }: Refusal,
  attempts: number,
  now: number,
): number | undefined {
  const asked = STARTING.test(message) ? undefined : askedDelay(retryAfter, now);
  const temporary = code === 429 || (code >= 500 && asked !== undefined);
  if (!temporary || attempts >= ATTEMPTS) return undefined;
  return Math.max(backoffDelay(BACKOFF, attempts), asked ?? 0);
}

/** The API server gives seconds. A proxy before it may give a date. */
function askedDelay(header: string, now: number): number | undefined {
  if (/^\d+$/.test(header)) return Number(header) * 1000;
  const date = header.endsWith(" GMT") ? Date.parse(header) : Number.NaN;
  return Number.isNaN(date) ? undefined : date - now;
}
