/** Kubernetes' quantities, such as `500m`, `2Gi` and `1e3`. */

const FACTORS: Readonly<Record<string, number>> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  "": 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};
const QUANTITY =
  /^([+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}))(?:[eE]([+-]?\d{1,2})|([numkMGTPE]|[KMGTPE]i)?)$/;

/** In cores, bytes or pieces. Undefined for what is no quantity. */
export function parseQuantity(quantity: string | number): number | undefined {
  const [, digits, exponent = "0", suffix = ""] = QUANTITY.exec(String(quantity)) ?? [];
  if (digits === undefined) return undefined;
  const value = Number(`${digits}e${exponent}`) * (FACTORS[suffix] ?? 1);
  // 700 times 0.001 is not quite 0.7.
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}

/** As the API server would write it. */
export function formatCores(cores: number): string {
  const millis = Math.round(cores * 1000);
  return millis % 1000 === 0 ? String(millis / 1000) : `${millis}m`;
}

/** In the largest binary unit that loses nothing. */
export function formatBytes(bytes: number): string {
  const whole = Math.ceil(bytes);
  const unit = ["Ti", "Gi", "Mi", "Ki"].find((name) => whole > 0 && whole % (FACTORS[name] ?? 1) === 0) ?? "";
  return `${whole / (FACTORS[unit] ?? 1)}${unit}`;
}
