import ipaddr from "ipaddr.js";

/** VXLAN between nodes. Everything follows from their addresses and ranges, so nothing has to be learned or stored. */

/** A node's part of the Pod range, and the node's own address. */
export interface Share {
  range: string;
  address: string;
}

export const OVERLAY_DEVICE = "capd-vxlan";
/** Not 4789 or 8472: the host's own overlay may use those, and some drop them from Pods. */
const PORT = 8196;
const HEADER_BYTES = 50;

/** No Pod gets the first address of a range, so the node's end of the overlay has it. */
export function gatewayOf({ range }: Share): string {
  return ipaddr.IPv4.networkAddressFromCIDR(range).toString();
}

function macOf({ address }: Share): string {
  const bytes = [0x02, 0xc4, ...ipaddr.parse(address).toByteArray()];
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(":");
}

/** Brings the device to this state from any other. */
export function overlayScript(self: Share, peers: readonly Share[]): string {
  const add = peers.map(
    (peer) => `ip neighbour replace ${gatewayOf(peer)} lladdr ${macOf(peer)} dev ${OVERLAY_DEVICE}
bridge fdb replace ${macOf(peer)} dev ${OVERLAY_DEVICE} dst ${peer.address}
`,
  );
  return `[ -e /sys/class/net/${OVERLAY_DEVICE} ] || ip link add ${OVERLAY_DEVICE} address ${macOf(self)} \\
  mtu $(($(cat /sys/class/net/eth0/mtu) - ${HEADER_BYTES})) type vxlan id 1 dstport ${PORT} local ${self.address} nolearning
ip address replace ${gatewayOf(self)}/32 dev ${OVERLAY_DEVICE}
ip link set ${OVERLAY_DEVICE} up
${add.join("")}bridge fdb show dev ${OVERLAY_DEVICE} | while read -r mac _; do
  case ' ${peers.map(macOf).join(" ")} ' in *" $mac "*) ;; *) bridge fdb del "$mac" dev ${OVERLAY_DEVICE} ;; esac
done
`;
}
