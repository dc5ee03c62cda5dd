import ipaddr from "ipaddr.js";

/** The address that lies `offset` into a range, if that is before the range's last. */
function addressAt(range: string, offset: number): string | undefined {
  const [base, prefix] = ipaddr.parseCIDR(range);
  const bytes = base.toByteArray();
  const size = 2n ** BigInt(bytes.length * 8 - prefix);
  if (BigInt(offset) >= size - 1n) return undefined;
  const value = bytes.reduce((sum, byte) => sum * 256n + BigInt(byte), 0n);
  const address = value - (value % size) + BigInt(offset);
  const shifted = bytes.map((_, index) => Number((address >> BigInt(8 * (bytes.length - 1 - index))) & 255n));
  return ipaddr.fromByteArray(shifted).toString();
}

/** The first of each range stands for the Node itself. Pods on the host's network share it. */
export function hostAddresses(ranges: readonly string[]): string[] {
  return ranges.flatMap((range) => addressAt(range, 1) ?? []);
}

/** One address of each range, or none at all if a range is full. */
export function freeAddresses(ranges: readonly string[], taken: ReadonlySet<string>): string[] {
  const found = ranges.flatMap((range) => {
    for (let offset = 2; ; offset++) {
      const address = addressAt(range, offset);
      if (!address || !taken.has(address)) return address ?? [];
    }
  });
  return found.length === ranges.length ? found : [];
}
