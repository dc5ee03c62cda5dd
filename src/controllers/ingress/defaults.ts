import { DEFAULT_GATEWAY } from "../../api/names.js";
import { ignoring } from "../../base/errors.js";
import { keyOf, type KubeObject, type ObjectName, type Resource } from "../../base/objects.js";
import { INGRESS_CLASSES } from "../../kube/builtins.js";
import type { KubeClient } from "../../kube/client.js";
import type { Task } from "../operations.js";
import { CONTROLLER, GATEWAY_CLASSES, GATEWAYS } from "./gateway-api.js";
import { INGRESS_PORTS } from "./gateways.js";
import type { Observed } from "./observe.js";

const DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class";

/** Makes those of our classes and of the default Gateway that are missing. The user may change them. */
export function defaultsTask(client: KubeClient, seen: Observed, gatewayAPI: boolean): Task | undefined {
  const { name } = DEFAULT_GATEWAY;
  const unless = (
    present: readonly KubeObject[],
    resource: Resource,
    metadata: ObjectName,
    spec: object,
  ): [Resource, { metadata: ObjectName; spec: object }][] =>
    present.some((each) => keyOf(each.metadata) === keyOf(metadata)) ? [] : [[resource, { metadata, spec }]];
  const hasDefault = seen.ingressClasses.some(
    ({ metadata }) => metadata.annotations?.[DEFAULT_CLASS] === "true",
  );
  const ingressClass = { name, annotations: { [DEFAULT_CLASS]: String(!hasDefault) } };
  const listener = {
    name: "http",
    port: INGRESS_PORTS.HTTP,
    protocol: "HTTP",
    allowedRoutes: { namespaces: { from: "All" } },
  };
  const missing = [
    ...unless(seen.ingressClasses, INGRESS_CLASSES, ingressClass, { controller: CONTROLLER }),
    ...(gatewayAPI
      ? [
          ...unless(seen.gatewayClasses, GATEWAY_CLASSES, { name }, { controllerName: CONTROLLER }),
          ...unless(seen.gateways, GATEWAYS, DEFAULT_GATEWAY, {
            gatewayClassName: name,
            listeners: [listener],
          }),
        ]
      : []),
  ];
  if (missing.length === 0) return undefined;
  return {
    name: "defaults",
    input: missing.map(([{ kind }]) => kind).join(),
    async work(ctx) {
      for (const [resource, object] of missing)
        await client.create(resource, object, ctx).catch(ignoring("Conflict"));
    },
  };
}
