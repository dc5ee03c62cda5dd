/**
 * NetworkPolicies, each with the connections that it allows by the API's reference. There are three namespaces, x, y and
 * z, each with the label `team`, and each has the Pods a and b, with the label `pod`. `allowed` gets the two Pods, as in
 * `x/a`, and one of `PORTS`.
 */

/** The Pods `a` call the first two `first` and `second`, and the Pods `b` the other way round. The last is `datagrams`. */
export const PORTS = ["80", "81", "82", "80/udp"];

const pod = (name: string) => ({ matchLabels: { pod: name } });
const team = (name: string) => ({ matchLabels: { team: name } });
const inX = (name: string) => name.startsWith("x/");
const isA = (name: string) => name.endsWith("/a");

/** On `x/a`, for what comes in. */
const into = (...ingress) => [{ podSelector: pod("a"), policyTypes: ["Ingress"], ingress }];
const outOf = (...egress) => [{ podSelector: pod("a"), policyTypes: ["Egress"], egress }];
const intoA = (test) => (from, to, port) => to !== "x/a" || test(from, port);
const outOfA = (test) => (from, to, port) => from !== "x/a" || test(to, port);
const expression = (key: string, operator: string, ...values: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});

/** `blocks` gives a Pod's two addresses as ranges, and `everywhere` is every address but those. */
export function policyCases(blocks: (name: string) => string[]) {
  const only = (name: string) => blocks(name).map((cidr) => ({ ipBlock: { cidr } }));
  const allBut = (name: string) =>
    ["0.0.0.0/0", "::/0"].map((cidr, index) => ({ ipBlock: { cidr, except: [blocks(name)[index]] } }));
  // prettier-ignore
  return [
    ["no policy", [], () => true],
    ["nothing comes into a namespace", [{ podSelector: {} }], (_, to) => !inX(to)],
    ["nothing goes out of it", [{ podSelector: {}, policyTypes: ["Egress"] }], (from) => !inX(from)],
    ["neither", [{ podSelector: {}, policyTypes: ["Ingress", "Egress"] }], (from, to) => !inX(from) && !inX(to)],
    ["an egress rule with no policyTypes isolates both ways", [{ podSelector: pod("a"), egress: [{}] }], intoA(() => false)],
    ["a rule of a type that is not listed has no effect", [{ ...into({})[0], egress: [{ ports: [{ port: 80 }] }] }], () => true],
    ["a policy that selects no Pod", [{ podSelector: pod("none") }], () => true],
    ["an empty rule beside a denial", [{ podSelector: {} }, ...into({})], (_, to) => to !== "x/b"],
    ["from Pods of the same namespace", into({ from: [{ podSelector: {} }] }), intoA(inX)],
    ["from one Pod", into({ from: [{ podSelector: pod("b") }] }), intoA((from) => from === "x/b")],
    ["from a namespace", into({ from: [{ namespaceSelector: team("y") }] }), intoA((from) => from.startsWith("y/"))],
    ["from every namespace", into({ from: [{ namespaceSelector: {} }] }), () => true],
    ["from a namespace by its name", into({ from: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "z" } } }] }), intoA((from) => from.startsWith("z/"))],
    ["from a Pod in a namespace", into({ from: [{ namespaceSelector: team("y"), podSelector: pod("b") }] }), intoA((from) => from === "y/b")],
    ["from a Pod or a namespace", into({ from: [{ namespaceSelector: team("y") }, { podSelector: pod("b") }] }), intoA((from) => from === "x/b" || from.startsWith("y/"))],
    ["In", into({ from: [{ namespaceSelector: expression("team", "In", "y", "z") }] }), intoA((from) => !inX(from))],
    ["NotIn", into({ from: [{ namespaceSelector: {}, podSelector: expression("pod", "NotIn", "b") }] }), intoA(isA)],
    ["Exists", into({ from: [{ podSelector: expression("pod", "Exists") }] }), intoA(inX)],
    ["DoesNotExist", into({ from: [{ namespaceSelector: expression("team", "DoesNotExist") }] }), intoA(() => false)],
    ["a port is TCP's by default", into({ ports: [{ port: 80 }] }), intoA((_, port) => port === "80")],
    ["a port of UDP", into({ ports: [{ port: 80, protocol: "UDP" }] }), intoA((_, port) => port === "80/udp")],
    ["a port of SCTP opens no other", into({ ports: [{ port: 80, protocol: "SCTP" }] }), intoA(() => false)],
    ["a protocol with no port", into({ ports: [{ protocol: "TCP" }] }), intoA((_, port) => port !== "80/udp")],
    ["a range of ports", into({ ports: [{ port: 81, endPort: 82 }] }), intoA((_, port) => ["81", "82"].includes(port))],
    ["a name is each Pod's own port", [{ podSelector: {}, ingress: [{ ports: [{ port: "first" }] }] }], (_, to, port) => !inX(to) || port === (isA(to) ? "80" : "81")],
    ["a name needs its protocol", into({ ports: [{ port: "datagrams" }, { port: "second" }] }), intoA((_, port) => port === "81")],
    ["each rule's peers go with its own ports", into({ from: [{ podSelector: {} }], ports: [{ port: 80 }] }, { from: [{ namespaceSelector: team("y") }], ports: [{ port: 81 }] }), intoA((from, port) => port === { x: "80", y: "81" }[from[0]])],
    ["policies add up", [...into({ ports: [{ port: 80 }] }), ...into({ ports: [{ port: 82 }] })], intoA((_, port) => ["80", "82"].includes(port))],
    ["from a block", into({ from: only("y/b") }), intoA((from) => from === "y/b")],
    ["from a block with an exception", into({ from: allBut("y/b") }), intoA((from) => from !== "y/b")],
    ["another block fills the exception", into({ from: [...allBut("y/b"), ...only("y/b")] }), () => true],
    ["a block is for one family", into({ from: [{ ipBlock: { cidr: "::/0" } }] }), (_, to, __, family) => to !== "x/a" || family === "ipv6"],
    ["to one Pod", outOf({ to: [{ podSelector: pod("b") }] }), outOfA((to) => to === "x/b")],
    ["to a namespace on a port", outOf({ to: [{ namespaceSelector: team("z") }], ports: [{ port: 82 }] }), outOfA((to, port) => to.startsWith("z/") && port === "82")],
    ["to a range of ports", outOf({ ports: [{ port: 1, endPort: 81 }] }), outOfA((_, port) => ["80", "81"].includes(port))],
    ["to a name, which is the receiver's port", outOf({ ports: [{ port: "first" }] }), outOfA((to, port) => port === (isA(to) ? "80" : "81"))],
    ["to a name within a block", outOf({ to: allBut("z/a"), ports: [{ port: "datagrams", protocol: "UDP" }] }), outOfA((to, port) => to !== "z/a" && port === "80/udp")],
    ["to a block", outOf({ to: only("z/b") }), outOfA((to) => to === "z/b")],
    ["both ends have to agree", [...outOf({ ports: [{ port: 80 }, { port: 81 }] }), { podSelector: pod("b"), ingress: [{ ports: [{ port: 81 }, { port: 82 }] }] }], (from, to, port) => (from !== "x/a" || ["80", "81"].includes(port)) && (to !== "x/b" || ["81", "82"].includes(port))],
    ["none again", [], () => true],
  ] as const;
}
