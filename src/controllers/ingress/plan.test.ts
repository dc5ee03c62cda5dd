import { expect, test } from "vitest";
import { Backends } from "./backends.js";
import { CONTROLLER } from "./gateway-api.js";
import { planRouting } from "./plan.js";
import { statusChanges } from "./status.js";

// What Gateway API's conformance suite covers is left to it.

const named = (kind, name, rest, namespace = "shop") => ({ kind, metadata: { name, namespace }, ...rest });
const NODES = ["one", "two"].map((name, index) => ({
  name,
  container: { addresses: { ipv4: `192.0.2.${index + 1}` } },
}));
const to = (name) => ({ service: { name, port: { name: "web" } } });
const ingress = (name, host, paths, spec = {}) =>
  named("Ingress", name, {
    spec: {
      rules: [
        { host, http: { paths: paths.map(([pathType, path]) => ({ pathType, path, backend: to("web") })) } },
      ],
      ...spec,
    },
  });
const gateway = (listeners, spec = {}) =>
  named("Gateway", "capd", { spec: { gatewayClassName: "capd", listeners, ...spec } }, "kube-system");
const HTTP = { name: "http", port: 80, protocol: "HTTP", allowedRoutes: { namespaces: { from: "All" } } };
const route = (rule, status?) =>
  named("HTTPRoute", "r", {
    spec: { parentRefs: [{ name: "capd", namespace: "kube-system" }], rules: [rule] },
    status,
  });

function planned(objects, endpoints = [{ addresses: ["10.0.2.5"], nodeName: "two" }]) {
  const services = new Map([["shop/web", { spec: { ports: [{ name: "web", port: 80, protocol: "TCP" }] } }]]);
  const metadata = { namespace: "shop", labels: { "kubernetes.io/service-name": "web" } };
  const backends = new Backends(
    services,
    [{ metadata, addressType: "IPv4", ports: [{ name: "web", port: 8080 }], endpoints }],
    NODES,
  );
  const plan = planRouting({
    backends,
    secrets: new Map(),
    namespaces: new Map(),
    ingressClasses: [named("IngressClass", "theirs", { spec: { controller: "example.com/other" } })],
    gatewayClasses: [named("GatewayClass", "capd", { spec: { controllerName: CONTROLLER } })],
    ingresses: [],
    gateways: [gateway([HTTP])],
    routes: [],
    grants: [],
    ...objects,
  });
  const changes = statusChanges(plan, new Map([["kube-system/capd", { address: "192.0.2.9" }]]), "now");
  const statusOf = (kind) => changes.find(({ object }) => object.kind === kind)?.status;
  return { ...plan, backends, rules: plan.balancers.get("kube-system/capd")[0].rules, statusOf };
}

test("an exact host comes before a wildcard and before none, then an exact path and the longest prefix", () => {
  const ingresses = [
    ingress("any", undefined, [["Prefix", "/long/er"]], { defaultBackend: to("web") }),
    ingress("wild", "*.a.test", [["Prefix", "/"]]),
    ingress("exact", "a.test", [
      ["Prefix", "/"],
      ["Prefix", "/a"],
      ["Exact", "/a"],
    ]),
  ];
  expect(
    planned({ ingresses }).rules.map(
      ({ match: { host = "", path } }) => `${host}${path.value}${path.exact ? "$" : ""}`,
    ),
  ).toEqual(["a.test/a$", "a.test/a", "a.test/", "*.a.test/", "/long/er", "/"]);
});

test("a ready endpoint is reached through its own node, which forwards that port", () => {
  const endpoints = [
    { addresses: ["10.0.2.5"], nodeName: "two" },
    { addresses: ["10.0.2.6"], nodeName: "two", conditions: { ready: false } },
    { addresses: ["10.0.3.7"], nodeName: "simulated" },
    { addresses: ["198.51.100.1"] },
  ];
  const { rules, backends } = planned({ ingresses: [ingress("a", "a.test", [["Prefix", "/"]])] }, endpoints);
  const [{ servers }] = rules[0].backends;
  expect(servers.map(({ address }) => address)).toEqual(["192.0.2.2", "192.0.2.1"]);
  expect(
    backends
      .portsOf(NODES[1])
      .chains(["192.0.2.2", "fd00::2"])
      .match(/.*dnat ip.*/g),
  ).toEqual([`  ip daddr 192.0.2.2 tcp dport ${servers[0].port} dnat ip to 10.0.2.5:8080`]);
});

test.each([
  [ingress("a", "a.test", [["ImplementationSpecific", "/(.*)"]]), "no pattern", true],
  [ingress("a", "a.test", [], { defaultBackend: { resource: {} } }), "has to be a Service", true],
  [
    ingress("a", "a.test", [], { defaultBackend: { service: { name: "web", port: { number: 81 } } } }),
    "has no TCP port 81",
    true,
  ],
  [ingress("a", "a.test", [], { tls: [{ hosts: ["a.test"] }] }), "has no secretName", true],
  [ingress("a", "a.test", [], { ingressClassName: "nginx" }), "There is no IngressClass nginx", false],
])("an Ingress's problem %# is named", (object, problem, ours) => {
  const { ingresses, statusOf } = planned({ ingresses: [object] });
  expect(ingresses[0].problems).toEqual([expect.stringContaining(problem)]);
  expect(Boolean(statusOf("Ingress")?.loadBalancer.ingress[0].ports[0].error)).toBe(ours);
});

test("another controller's Ingress is left alone", () => {
  const { ingresses, rules } = planned({
    ingresses: [ingress("a", "a.test", [["Prefix", "/"]], { ingressClassName: "theirs" })],
  });
  expect([ingresses, rules]).toEqual([[], []]);
});

const header = (name, value) => ({
  filters: [{ type: "RequestHeaderModifier", requestHeaderModifier: { set: [{ name, value }] } }],
});

test.each([
  [{ timeouts: { request: "1s" } }, "timeouts is not supported"],
  [{ matches: [{ path: { type: "RegularExpression", value: "/.*" } }] }, "RegularExpression"],
  [{ matches: [{ headers: [{ name: "a'b", value: "c" }] }] }, `the name "a'b"`],
  [{ filters: [{ type: "RequestMirror" }] }, "the filter RequestMirror"],
  [{ backendRefs: [{ name: "web", port: 80, filters: [{ type: "CORS" }] }] }, "the filter CORS"],
  [header("a", "b\r\nc: d"), "a control character"],
  [
    {
      filters: [
        { type: "URLRewrite", urlRewrite: { path: { type: "ReplaceFullPath", replaceFullPath: "/a b" } } },
      ],
    },
    "no path of a URL",
  ],
])("a route with %j is refused in its status, and none of it is served", (rule, message) => {
  const { rules, statusOf } = planned({ routes: [route(rule)] });
  expect(rules).toEqual([]);
  expect(statusOf("HTTPRoute").parents[0].conditions[0]).toMatchObject({
    status: "False",
    reason: "UnsupportedValue",
    message: expect.stringContaining(message),
  });
});

test.each([
  [gateway([HTTP], { addresses: [{ value: "192.0.2.1" }] }), "UnsupportedAddress"],
  [gateway([HTTP], { tls: { frontend: {} } }), "Invalid"],
  [gateway([{ ...HTTP, port: 443 }]), "ListenersNotValid"],
])("the Gateway %# is refused, and the Ingresses keep their port", (object, reason) => {
  const { statusOf, balancers } = planned({ gateways: [object] });
  expect(statusOf("Gateway").conditions).toMatchObject([
    { status: "False", reason },
    { type: "Programmed", status: "False" },
  ]);
  expect(balancers.get("kube-system/capd").map(({ port }) => port)).toEqual([80]);
});

test("a route's status keeps another controller's entry, and is written once", () => {
  const theirs = { parentRef: { name: "theirs" }, controllerName: "example.com/other", conditions: [] };
  const { parents } = planned({ routes: [route({}, { parents: [theirs] })] }).statusOf("HTTPRoute");
  expect(parents).toMatchObject([theirs, { controllerName: CONTROLLER }]);
  expect(
    planned({ routes: [route({}, { parents: parents.toReversed() })] }).statusOf("HTTPRoute"),
  ).toBeUndefined();
});
