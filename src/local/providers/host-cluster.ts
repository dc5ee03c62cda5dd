import type { Manifest } from "../../base/objects.js";
import { formatYaml, parseYaml } from "../../base/yaml.js";
import { RULES } from "../../runtime/kubernetes/account.js";
import type { Deployment } from "./provider.js";

/** For the hosts' sizes and zones, and the ranges that clusters must keep out of. */
const CLUSTER_RULES = [
  { apiGroups: [""], resources: ["nodes"], verbs: ["list"] },
  { apiGroups: ["networking.k8s.io"], resources: ["servicecidrs"], verbs: ["list"] },
];
const ENGINE_VOLUME = "engine";

function withoutSocket(deployment: Deployment): Deployment {
  const pod = deployment.spec?.template?.spec;
  const containers = pod?.containers?.map((container) => ({
    ...container,
    args: [
      ...(container.args ?? []).filter((arg) => !/^--(runtime|socket|publish-address)=/.test(arg)),
      "--runtime=kubernetes",
      "--publish-address=0.0.0.0",
    ],
    securityContext: { runAsUser: 65_532, runAsNonRoot: true, allowPrivilegeEscalation: false },
    volumeMounts: container.volumeMounts?.filter(({ name }) => name !== ENGINE_VOLUME),
  }));
  const volumes = pod?.volumes?.filter(({ name }) => name !== ENGINE_VOLUME);
  const template = { ...deployment.spec?.template, spec: { ...pod, containers, volumes } };
  return { ...deployment, spec: { ...deployment.spec, template } };
}

/** Our components, for a manager whose machines are Pods of its own namespace. clusterctl allows a provider no other. */
export function forHostCluster(components: string): string {
  const objects = parseYaml(components, "capd's components").flatMap(({ value }): object[] => {
    const object = value as Manifest & { rules?: object[]; roleRef?: object };
    const renamed = { ...object, metadata: { ...object.metadata, name: "capd-machines" } };
    switch (object.kind) {
      case "Deployment":
        return [withoutSocket(object as Deployment)];
      case "ClusterRole":
        return [{ ...object, rules: [...(object.rules ?? []), ...CLUSTER_RULES] }];
      case "Role":
        return [object, { ...renamed, rules: RULES }];
      case "RoleBinding":
        return [object, { ...renamed, roleRef: { ...object.roleRef, name: renamed.metadata.name } }];
      default:
        return [object];
    }
  });
  return formatYaml(...objects);
}
