import ipaddr from "ipaddr.js";

export function overlap(a: string, b: string): boolean {
  const [[first, firstBits], [second, secondBits]] = [ipaddr.parseCIDR(a), ipaddr.parseCIDR(b)];
  return first.kind() === second.kind() && first.match(second, Math.min(firstBits, secondBits));
}
