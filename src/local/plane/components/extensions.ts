import type { Context } from "../../../base/context.js";
import { resource, type Manifest } from "../../../base/objects.js";
import { hostPort } from "../../../base/text.js";
import type { KubeClient } from "../../../kube/client.js";
import { Discovery } from "../../../kube/discovery.js";
import type { Provider } from "../../providers/provider.js";
import { applyAll } from "../apply.js";
import { labelledFor, servicePorts } from "./objects.js";

/** Core finds a runtime extension by its ExtensionConfig, which names a Service. In a plane that has to be an address. */

export const EXTENSION_CONFIGS = resource<Manifest>("runtime.cluster.x-k8s.io/v1beta2", "ExtensionConfig");
const POLICY = { apiVersion: "admissionregistration.k8s.io/v1", kind: "MutatingAdmissionPolicy" };

/** It rewrites the ExtensionConfigs that the user applies. */
function policyFor(provider: Provider, address: string): Manifest[] {
  const metadata = { name: `capd-${provider.name}` };
  const urls = JSON.stringify(
    Object.fromEntries(
      servicePorts(provider).map(([name, port]) => [name, `https://${hostPort(address, port)}`]),
    ),
  );
  const service = "object.spec.clientConfig.service";
  const key = `${service}.namespace + "/" + ${service}.name + ":" + string(${service}.?port.orValue(443))`;
  const url = `${urls}[${key}] + ${service}.?path.orValue("")`;
  const spec = {
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: ["runtime.cluster.x-k8s.io"],
          apiVersions: ["*"],
          resources: [EXTENSION_CONFIGS.plural],
          operations: ["CREATE", "UPDATE"],
        },
      ],
    },
    matchConditions: [{ name: "ours", expression: `has(${service}) && (${key}) in ${urls}` }],
    reinvocationPolicy: "Never",
    mutations: [
      {
        patchType: "JSONPatch",
        jsonPatch: {
          expression: `[JSONPatch{op: "add", path: "/spec/clientConfig/url", value: ${url}}, JSONPatch{op: "remove", path: "/spec/clientConfig/service"}]`,
        },
      },
    ],
  };
  return [
    { ...POLICY, metadata, spec },
    { ...POLICY, kind: `${POLICY.kind}Binding`, metadata, spec: { policyName: metadata.name } },
  ].map((object) => labelledFor(provider, object));
}

/** An API server before 1.36 has no such policies. */
export async function routeExtensionConfigs(
  client: KubeClient,
  provider: Provider,
  address: string,
  ctx: Context,
): Promise<void> {
  if (!(await new Discovery(client).find(POLICY, ctx))) return;
  const objects = policyFor(provider, address).map((object) => ({ object, where: provider.source }));
  await applyAll(client, objects, ctx);
}
