import ipaddr from "ipaddr.js";
import type { Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { runTask } from "../runtime/run.js";
import type { Addresses, ContainerRuntime } from "../runtime/types.js";
import { gatewayOf, OVERLAY_DEVICE, overlayScript, type Share } from "./overlay.js";

export interface Member {
  /** The Node's share of the Pod ranges. */
  podRanges: readonly string[];
  addresses: Addresses;
}

/** The built-in pod network, as one node needs to know it. */
export interface PodNetwork {
  self: Member;
  peers: readonly Member[];
  serviceRanges: readonly string[];
  /** For nodes that share no link, and so cannot be each other's gateways. IPv4 alone. */
  overlay?: boolean;
}

const CNI_CONFIG = "/etc/cni/net.d/10-capd.conflist";
/** In the same directory: containerd reloads at a rename there, and not when a file arrives from elsewhere. */
const CNI_DRAFT = "/etc/cni/net.d/capd.new";
const CHAIN = "CAPD-MASQUERADE";
/** Marks our routes, so that those of departed nodes can be told from everyone else's. */
const ROUTE_PROTOCOL = 196;

const FAMILIES = [
  { name: "ipv4", ip: "ip -4", iptables: "iptables", everywhere: "0.0.0.0/0" },
  { name: "ipv6", ip: "ip -6", iptables: "ip6tables", everywhere: "::/0" },
] as const;

type Family = (typeof FAMILIES)[number];

/** The ranges of one family, written as `ip` prints them. Nothing but an address range gets into the script. */
function rangesOf(ranges: readonly string[], family: Family): string[] {
  return ranges.flatMap((range) => {
    if (!ipaddr.isValidCIDR(range) || range.includes("%")) {
      throw new CapdError("InvalidInput", `${JSON.stringify(range)} is not an address range`, {
        retryable: false,
      });
    }
    const [address, prefix] = ipaddr.parseCIDR(range);
    return address.kind() === family.name ? [`${address.toString()}/${prefix}`] : [];
  });
}

function routes({ self, peers, overlay }: PodNetwork, family: Family): string {
  const sharesOf = ({ podRanges, addresses: { [family.name]: address } }: Member): Share[] =>
    address
      ? rangesOf(podRanges, family).map((range) => ({ range, address: ipaddr.parse(address).toString() }))
      : [];
  const wanted = peers.flatMap(sharesOf);
  const via = (share: Share): string =>
    overlay ? `${gatewayOf(share)} dev ${OVERLAY_DEVICE} onlink` : share.address;
  const add = [
    ...(overlay ? sharesOf(self).map((own) => overlayScript(own, wanted)) : []),
    ...wanted.map(
      (share) => `${family.ip} route replace ${share.range} via ${via(share)} proto ${ROUTE_PROTOCOL}\n`,
    ),
  ];
  return `${add.join("")}${family.ip} route show proto ${ROUTE_PROTOCOL} | while read -r range _; do
  case ' ${wanted.map(({ range }) => range).join(" ")} ' in *" $range "*) ;; *) ${family.ip} route del "$range" ;; esac
done
`;
}

/** Declaring the chain empties it and nothing else: the rest of the table holds the node's way to its resolver. */
function masquerade(network: PodNetwork, family: Family): string {
  // Traffic to these keeps the Pod's own address. Not the Cluster's whole Pod range: the usual 192.168.0.0/16
  // also holds people's own networks, and some of the engine's.
  const inside = [
    ...[network.self, ...network.peers].flatMap(({ podRanges }) => podRanges),
    ...network.serviceRanges,
  ];
  const rules = [
    ...rangesOf(inside, family).map((range) => `-A ${CHAIN} -d ${range} -j RETURN`),
    ...rangesOf(network.self.podRanges, family).map((range) => `-A ${CHAIN} -s ${range} -j MASQUERADE`),
  ];
  const jump = `POSTROUTING -m addrtype ! --dst-type LOCAL -j ${CHAIN}`;
  return `${family.iptables}-restore --wait --noflush <<'RULES'
*nat
:${CHAIN} - [0:0]
${rules.join("\n")}
COMMIT
RULES
${family.iptables} --wait -t nat -C ${jump} 2>/dev/null || ${family.iptables} --wait -t nat -A ${jump}
`;
}

/**
 * A Pod may start before kube-proxy has written its rules. If its first packet for a Service left the node, the kernel
 * would remember that connection as one with no translation, and it would hang to its time-out: 30 s, for CoreDNS. A
 * packet that is dropped leaves no trace, so the next try gets through.
 */
function holdServices({ serviceRanges }: PodNetwork, family: Family): string {
  const rules = rangesOf(serviceRanges, family).map(
    (range) => `FORWARD -d ${range} -m conntrack ! --ctstate DNAT -j DROP`,
  );
  return rules
    .map(
      (rule) => `${family.iptables} --wait -C ${rule} 2>/dev/null || ${family.iptables} --wait -A ${rule}\n`,
    )
    .join("");
}

/** It comes last, since this file is what turns the Node Ready. */
function cniConfig({ self, overlay }: PodNetwork, families: readonly Family[]): string {
  const ipam = {
    type: "host-local",
    // On a tmpfs, so that a restart frees the addresses of the Pods that it ended.
    dataDir: "/run/cni-ipam-state",
    routes: families.map(({ everywhere }) => ({ dst: everywhere })),
    ranges: families.flatMap((family) => rangesOf(self.podRanges, family)).map((subnet) => [{ subnet }]),
  };
  const plugins = [
    { type: "ptp", ipMasq: false, mtu: "MTU", ipam },
    { type: "portmap", capabilities: { portMappings: true } },
  ];
  const config = JSON.stringify({ cniVersion: "0.3.1", name: "capd", plugins }).replace('"MTU"', `'"$mtu"'`);
  return `mtu=$(cat /sys/class/net/${overlay ? OVERLAY_DEVICE : "eth0"}/mtu)
config='${config}'
if [ "$config" != "$(cat ${CNI_CONFIG} 2>/dev/null)" ]; then
  mkdir -p /etc/cni/net.d
  printf '%s\\n' "$config" >${CNI_DRAFT}
  mv ${CNI_DRAFT} ${CNI_CONFIG}
fi
`;
}

/** A script that brings a node to this state from any other. */
export function podNetworkScript(network: PodNetwork): string {
  const families = FAMILIES.filter((family) => rangesOf(network.self.podRanges, family).length > 0);
  const rules = families.map(
    (family) => routes(network, family) + masquerade(network, family) + holdServices(network, family),
  );
  return `set -eu\n${rules.join("")}${cniConfig(network, families)}`;
}

const SAVED = "/etc/capd/pod-network.sh";
const UNIT = "/etc/systemd/system/capd-pod-network.service";

/** Runs the script in $1, and has each boot run it again: a node may come back while no manager runs. */
const INSTALL = `set -eu
mkdir -p /etc/capd /etc/systemd/system/multi-user.target.wants
printf '%s' "$1" >${SAVED}.$$
mv ${SAVED}.$$ ${SAVED}
cat >${UNIT} <<'UNIT'
[Unit]
Description=Routes and rules of capd's pod network
Before=kubelet.service
[Service]
Type=oneshot
ExecStart=/bin/sh ${SAVED}
UNIT
ln -sf ${UNIT} /etc/systemd/system/multi-user.target.wants/
exec sh -c "$1"
`;

export async function applyPodNetwork(
  runtime: ContainerRuntime,
  container: string,
  network: PodNetwork,
  ctx: Context,
): Promise<void> {
  const argv = ["sh", "-c", INSTALL, "capd-pod-network", podNetworkScript(network)];
  await runTask(runtime, container, { purpose: "set up the pod network", argv }, ctx);
}
