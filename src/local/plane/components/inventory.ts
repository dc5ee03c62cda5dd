import type { Manifest } from "../../../base/objects.js";
import type { Provider } from "../../providers/provider.js";

/** clusterctl's record of what is installed, without which its `describe`, `generate` and `move` refuse a cluster. */

const GROUP = "clusterctl.cluster.x-k8s.io";
export const CLUSTERCTL_LABEL = GROUP;
const INVENTORY_LABELS = { [CLUSTERCTL_LABEL]: "", [`${GROUP}/core`]: "inventory" };

const TYPES = {
  bootstrap: "BootstrapProvider",
  "control-plane": "ControlPlaneProvider",
  infrastructure: "InfrastructureProvider",
  ipam: "IPAMProvider",
  addon: "AddonProvider",
  "runtime-extension": "RuntimeExtensionProvider",
};

const text = { type: "string" };

export const INVENTORY_CRD: Manifest = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `providers.${GROUP}`, labels: INVENTORY_LABELS },
  spec: {
    group: GROUP,
    scope: "Namespaced",
    names: { kind: "Provider", plural: "providers", categories: ["cluster-api"] },
    versions: [
      {
        name: "v1alpha3",
        served: true,
        storage: true,
        additionalPrinterColumns: [
          { name: "Type", jsonPath: ".type", ...text },
          { name: "Version", jsonPath: ".version", ...text },
        ],
        schema: {
          openAPIV3Schema: {
            type: "object",
            properties: { providerName: text, type: text, version: text, watchedNamespace: text },
          },
        },
      },
    ],
  },
};

export function inventoryEntry({ name, namespace, version }: Provider): Manifest {
  const [prefix, type] = Object.entries(TYPES).find(([start]) => name.startsWith(`${start}-`)) ?? [];
  return {
    apiVersion: `${GROUP}/v1alpha3`,
    kind: "Provider",
    metadata: { name, namespace, labels: INVENTORY_LABELS },
    providerName: prefix ? name.slice(prefix.length + 1) : name,
    type: type ?? "CoreProvider",
    version,
  };
}
