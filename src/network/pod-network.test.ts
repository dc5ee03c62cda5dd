import { expect, test } from "vitest";
import { podNetworkScript } from "./pod-network.js";

const self = { podRanges: ["10.244.0.0/24"], addresses: {} };

test("a node routes to its peers in its own families, and spares only their Pods and the Services from masquerading", () => {
  const peer = {
    podRanges: ["10.244.1.0/24", "fd00:0:0:1:0::/64"],
    addresses: { ipv4: "127.0.0.3", ipv6: "fd11::3" },
  };
  const network = { self, peers: [peer], serviceRanges: ["10.96.0.0/16", "fd01::/108"] };
  const rules = (script) => script.match(/^(ip -\d route replace \S+ via \S+|-A .*)/gm);
  expect(rules(podNetworkScript(network))).toEqual([
    "ip -4 route replace 10.244.1.0/24 via 127.0.0.3",
    "-A CAPD-MASQUERADE -d 10.244.0.0/24 -j RETURN",
    "-A CAPD-MASQUERADE -d 10.244.1.0/24 -j RETURN",
    "-A CAPD-MASQUERADE -d 10.96.0.0/16 -j RETURN",
    "-A CAPD-MASQUERADE -s 10.244.0.0/24 -j MASQUERADE",
  ]);
  expect(rules(podNetworkScript({ ...network, self: { podRanges: ["fd00::/64"] } }))[0]).toBe(
    "ip -6 route replace fd00:0:0:1::/64 via fd11::3",
  );
});

test("what is for a Service, and meets no rule of kube-proxy's, stays in the node", () => {
  const script = podNetworkScript({ self, peers: [], serviceRanges: ["10.96.0.0/16", "fd01::/108"] });
  expect(script.match(/-A FORWARD .*/g)).toEqual([
    "-A FORWARD -d 10.96.0.0/16 -m conntrack ! --ctstate DNAT -j DROP",
  ]);
});

test.each(["10.0.0.0/8; true", "fe80::1%a/64", "pods"])("%j never reaches the script", (range) => {
  expect(() => podNetworkScript({ self, peers: [], serviceRanges: [range] })).toThrow(
    "is not an address range",
  );
});
