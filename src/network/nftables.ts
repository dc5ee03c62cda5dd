import ipaddr from "ipaddr.js";
import { uninterruptible, type Context } from "../base/context.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

/** Our own tables of nftables in a node. They stand beside kube-proxy's rules in any of its modes, and end with a boot. */

export type Family = "ip" | "ip6";

export interface Table {
  name: string;
  /** For an error. */
  purpose: string;
}

/** An address or a range as nft takes it. Anything else throws, so no other text gets into a rule. */
export function operand(given: string): { family: Family; text: string } {
  // Kubernetes passes over leading zeros, where others read an octal number.
  const text = given.replaceAll(/\b0+(?=\d)/g, "");
  const [address, prefix] = text.includes("/") ? ipaddr.parseCIDR(text) : [ipaddr.parse(text)];
  const kind = address.kind() === "ipv4" ? ipaddr.IPv4 : ipaddr.IPv6;
  const first = prefix === undefined ? address : kind.networkAddressFromCIDR(text);
  const plain = ipaddr.fromByteArray(first.toByteArray()).toString();
  return {
    family: kind === ipaddr.IPv4 ? "ip" : "ip6",
    text: prefix === undefined ? plain : `${plain}/${prefix}`,
  };
}

export function chain(name: string, rules: readonly string[]): string {
  return `chain ${name} {\n${rules.map((rule) => `  ${rule}\n`).join("")}}\n`;
}

/** Replaces the table in one transaction. With no chains it is removed. */
export async function replaceTable(
  runtime: ContainerRuntime,
  container: string,
  { name, purpose }: Table,
  chains: string,
  ctx: Context,
): Promise<void> {
  const table = `table inet ${name}`;
  const stdin = Buffer.from(`add ${table}\ndelete ${table}\n${chains && `${table} {\n${chains}}\n`}`);
  // To its end, or it could overwrite its successor.
  await runTask(
    runtime,
    container,
    { purpose, argv: ["nft", "-f", "/dev/stdin"], stdin },
    uninterruptible(ctx),
  );
}
