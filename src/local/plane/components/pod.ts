import { posix } from "node:path";
import type { Manifest } from "../../../base/objects.js";
import { SERVICE_ACCOUNT_DIRECTORY } from "../../../kube/find-connection.js";
import { throughRun } from "../../../runtime/archive.js";
import type { ContainerSpec, FileEntry, Mount } from "../../../runtime/types.js";
import type { Located } from "../../../kube/manifests.js";
import { findObject, unfit, type Provider } from "../../providers/provider.js";
import { MANAGER_IMAGE } from "../../providers/sources.js";

/** A Deployment's Pod as one plain container. */

const DOCKER_SOCKET = /^(\/var)?\/run\/docker\.sock$/;
const RUN_SECRETS = /^(\/var)?\/run\/secrets(\/|$)/;

type Holder = Manifest & Record<"data" | "binaryData" | "stringData", Record<string, string> | undefined>;

function dataOf(
  objects: readonly Located[],
  kind: "Secret" | "ConfigMap",
  name = "",
): Map<string, Buffer> | undefined {
  const holder = findObject<Holder>(objects, kind, name);
  if (!holder) return undefined;
  const [encoded, plain] =
    kind === "Secret" ? [holder.data, holder.stringData] : [holder.binaryData, holder.data];
  return new Map([
    ...Object.entries(encoded ?? {}).map(([key, value]) => [key, Buffer.from(value, "base64")] as const),
    ...Object.entries(plain ?? {}).map(([key, value]) => [key, Buffer.from(value)] as const),
  ]);
}

/** Its uid, its node and its address stay unset, by which controllers tell that there is no Pod to look for. */
function podField({ deployment, namespace, pod }: Provider, path: string): string | undefined {
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  if (map) return deployment.spec?.template?.metadata?.[map as "labels" | "annotations"]?.[key] ?? "";
  return new Map([
    ["metadata.name", deployment.metadata.name],
    ["metadata.namespace", namespace],
    ["spec.serviceAccountName", pod.serviceAccountName ?? "default"],
  ]).get(path);
}

/** As the kubelet fills in `$(NAME)`. */
function expanded(text: string, env: Readonly<Record<string, string>>): string {
  return text.replace(/\$\$|\$\(([\w.-]+)\)/g, (whole, name?: string) =>
    name === undefined ? "$" : ((Object.hasOwn(env, name) ? env[name] : undefined) ?? whole),
  );
}

export function environmentOf(provider: Provider): Record<string, string> {
  const { container, objects } = provider;
  const env: Record<string, string> = {};
  for (const { prefix = "", secretRef, configMapRef } of container.envFrom ?? []) {
    const data = secretRef
      ? dataOf(objects, "Secret", secretRef.name)
      : dataOf(objects, "ConfigMap", configMapRef?.name ?? "");
    for (const [key, value] of data ?? []) env[prefix + key] = value.toString();
  }
  for (const { name, value, valueFrom } of container.env ?? []) {
    const reference = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    const data =
      reference && dataOf(objects, valueFrom?.secretKeyRef ? "Secret" : "ConfigMap", reference.name);
    const field = valueFrom?.fieldRef && podField(provider, valueFrom.fieldRef.fieldPath);
    const found = valueFrom
      ? (field ?? (reference && data?.get(reference.key)?.toString()))
      : expanded(value ?? "", env);
    if (found !== undefined) env[name] = found;
  }
  return env;
}

/** The Deployment's arguments, less leader election: there is one replica, and a Lease only delays its restart. */
export function argumentsOf(provider: Provider): string[] {
  const env = environmentOf(provider);
  return (provider.container.args ?? [])
    .filter((arg) => !/^--leader-elect(=true)?$/.test(arg))
    .map((arg) => expanded(arg, env));
}

type Process = Pick<ContainerSpec, "image" | "command" | "args" | "env" | "user" | "mounts" | "access">;

/** Only of our manager's image is it known that /var/run is a link: in a distroless one it is a directory. */
function pathIn({ container }: Provider, path: string): string {
  return container.image === MANAGER_IMAGE ? throughRun(path) : path;
}

export function accountDirectory(provider: Provider): string {
  return pathIn(provider, SERVICE_ACCOUNT_DIRECTORY);
}

/**
 * On Fedora and its relatives Podman mounts a directory of its own at /run/secrets, which would hide the files that we
 * put there. A volume is mounted on top of that.
 */
function secretVolumes({ container, pod }: Provider): Mount[] {
  const directories = (container.volumeMounts ?? []).flatMap(({ name, mountPath, subPath }) => {
    const { secret, configMap } = pod.volumes?.find((volume) => volume.name === name) ?? {};
    return (secret ?? configMap) ? [posix.resolve("/", mountPath, subPath ? ".." : ".")] : [];
  });
  return [...new Set([SERVICE_ACCOUNT_DIRECTORY, ...directories])]
    .filter((directory) => RUN_SECRETS.test(directory))
    .map((target) => ({ type: "volume", target }));
}

/** Where its container has the engine's socket, if it asks for that. */
export function engineSocketIn({ container, pod }: Provider): string | undefined {
  const volume = pod.volumes?.find(({ hostPath }) => DOCKER_SOCKET.test(hostPath?.path ?? ""));
  return container.volumeMounts?.find(({ name }) => name === volume?.name)?.mountPath;
}

export function processOf(provider: Provider, socketMountPath: string): Process {
  const { container, pod } = provider;
  const { runAsUser, runAsGroup } = { ...pod.securityContext, ...container.securityContext };
  const volumeMounts = container.volumeMounts ?? [];
  const mounts = volumeMounts.flatMap(({ name, mountPath: target, readOnly }): Mount[] => {
    const { hostPath, emptyDir, secret, configMap } =
      pod.volumes?.find((volume) => volume.name === name) ?? {};
    // The usual path stands for whichever socket this engine has.
    if (hostPath)
      return [
        {
          type: "bind",
          source: DOCKER_SOCKET.test(hostPath.path) ? socketMountPath : hostPath.path,
          target,
          readOnly,
        },
      ];
    if (secret ?? configMap) return [];
    if (!emptyDir)
      throw unfit(provider.source, `its volume ${name} is not a secret, configMap, hostPath or emptyDir`);
    // A tmpfs would hide the files that we put beneath it.
    return volumeMounts.some(({ mountPath }) => mountPath.startsWith(`${target}/`))
      ? []
      : [{ type: "tmpfs", target }];
  });
  return {
    image: container.image,
    command: container.command?.map((word) => expanded(word, environmentOf(provider))),
    args: argumentsOf(provider),
    env: environmentOf(provider),
    user:
      runAsUser === undefined
        ? undefined
        : [runAsUser, ...(runAsGroup === undefined ? [] : [runAsGroup])].join(":"),
    mounts: [
      ...mounts,
      ...secretVolumes(provider).filter(({ target }) => !mounts.some((mount) => mount.target === target)),
    ].map((mount) => ({ ...mount, target: pathIn(provider, mount.target) })),
    access: mounts.some(({ type }) => type === "bind") ? "host-files" : undefined,
  };
}

/** The Secrets and ConfigMaps that the Pod mounts, taken from `objects`. As in a Pod, any user may read them. */
export function mountedFiles({ container, pod, source }: Provider, objects: readonly Located[]): FileEntry[] {
  return (container.volumeMounts ?? []).flatMap(({ name, mountPath, subPath }) => {
    const { secret, configMap } = pod.volumes?.find((volume) => volume.name === name) ?? {};
    const projection = secret ?? configMap;
    if (!projection) return [];
    const data = secret
      ? dataOf(objects, "Secret", secret.secretName)
      : dataOf(objects, "ConfigMap", configMap?.name ?? "");
    if (!data && !projection.optional)
      throw unfit(source, `it does not define what its volume ${name} mounts`);
    return [...(data ?? [])].flatMap(([key, content]) => {
      const path = projection.items ? projection.items.find((item) => item.key === key)?.path : key;
      if (path === undefined || (subPath && subPath !== path)) return [];
      return [{ path: subPath ? mountPath : posix.join(mountPath, path), content, mode: 0o644 }];
    });
  });
}
