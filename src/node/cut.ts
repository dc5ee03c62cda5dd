import type { Context } from "../base/context.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

/**
 * Drops every packet on the node's link, as a pulled cable would, while its addresses, routes and Pods stay. The rules
 * sit in the table `raw`, which kube-proxy does not write. IPv6 may be off in the kernel, and then needs no rule.
 */
export const CUT_SCRIPT = `set -e
for tables in iptables ip6tables; do
  [ $tables = iptables ] || $tables -w -t raw -S >/dev/null 2>&1 || continue
  for rule in 'PREROUTING -i eth0' 'OUTPUT -o eth0'; do
    if $tables -w -t raw -C $rule -j DROP 2>/dev/null; then
      [ "$1" = cut ] || $tables -w -t raw -D $rule -j DROP
    else
      [ "$1" != cut ] || $tables -w -t raw -I $rule -j DROP
    fi
  done
done
`;

/** Cuts a running node off from the network, or joins it again. A restart joins it too. */
export async function setCutOff(
  runtime: ContainerRuntime,
  name: string,
  cut: boolean,
  ctx: Context,
): Promise<void> {
  const argv = ["sh", "-c", CUT_SCRIPT, "capd-cut", cut ? "cut" : "heal"];
  await runTask(runtime, name, { purpose: cut ? "cut the network" : "restore the network", argv }, ctx);
}
