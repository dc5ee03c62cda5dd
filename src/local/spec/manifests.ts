import { CLUSTERS } from "../../api/core.js";
import { CapdError } from "../../base/errors.js";
import { isKind, ofKind, type Manifest } from "../../base/objects.js";
import type { TextFile } from "../../base/text-files.js";
import { substitute, type Variables } from "../../base/variables.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import { nodeImage } from "../../node/spec.js";
import { DEFAULT_NAME, DEFAULT_VERSION } from "./defaults.js";
import { checkKubeletLabels } from "./kubeadm/manifest-labels.js";
import type { ClusterSpec } from "./types.js";

/** The variables that clusterctl sets from its own flags, and so do we. */
const FROM_FLAGS = [
  { variable: "CLUSTER_NAME", field: "name", flag: "the NAME argument", otherwise: DEFAULT_NAME },
  { variable: "KUBERNETES_VERSION", field: "version", flag: "--version", otherwise: undefined },
  {
    variable: "CONTROL_PLANE_MACHINE_COUNT",
    field: "controlPlanes",
    flag: "--control-planes",
    otherwise: "1",
  },
  { variable: "WORKER_MACHINE_COUNT", field: "workers", flag: "--workers", otherwise: "0" },
  { variable: "NAMESPACE", field: "namespace", otherwise: "default" },
] as const;

type Given = Pick<ClusterSpec, (typeof FROM_FLAGS)[number]["field"]>;

/** The files' objects, with variables filled in. It rejects a flag that the files give no place to. */
export function readObjects(
  files: readonly TextFile[],
  spec: Given,
  env: Variables,
  defaultVersion = DEFAULT_VERSION,
): Located[] {
  const given = FROM_FLAGS.map(({ variable, field, otherwise }) => [
    variable,
    spec[field]?.toString() ?? (env[variable] || (otherwise ?? defaultVersion)),
  ]);
  const variables: Variables = { ...env, ...(Object.fromEntries(given) as Variables) };
  const filled = files.map(({ source, text }) => ({ source, ...substitute(text, variables, source) }));
  const objects = filled.flatMap(({ source, text }) => parseManifests(text, source));
  for (const each of objects) checkKubeletLabels(each);

  const names = objects
    .filter(({ object }) => isKind(object, CLUSTERS))
    .map(({ object }) => object.metadata.name);
  if (names.length === 0) {
    const found = new Set(objects.map(({ object }) => `${object.kind} (${object.apiVersion})`));
    const only = found.size > 0 ? `, only ${[...found].join(", ")}` : "";
    throw new CapdError(
      "InvalidInput",
      `there is no Cluster in ${files.map(({ source }) => source).join(", ")}${only}`,
      {
        remedy: `Check that one has "kind: Cluster" and "apiVersion: ${CLUSTERS.apiVersion}", or add its file with another -f.`,
      },
    );
  }
  for (const entry of FROM_FLAGS) {
    const value = spec[entry.field];
    if (!("flag" in entry) || value === undefined || filled.some(({ used }) => used.has(entry.variable)))
      continue;
    if (entry.field === "name" && names.length === 1 && names[0] === value) continue;
    throw new CapdError(
      "Usage",
      `${entry.flag} has no effect on these files, which do not use \${${entry.variable}}`,
      {
        remedy: "Leave it out, or put that variable in the files.",
      },
    );
  }
  return objects;
}

/** Only where the files leave no doubt: a class or a template may name any image. */
export function imagesInManifests(objects: readonly Manifest[]): string[] {
  const classes = new Set(
    objects.filter(({ kind }) => kind === "ClusterClass").map(({ metadata }) => metadata.name),
  );
  const unknownClass = ofKind(objects, CLUSTERS).some(
    ({ spec }) => spec?.topology && !classes.has(spec.topology.classRef?.name),
  );
  const ours = objects.some(({ kind }) => /^(Docker|Dev)Machine/.test(kind));
  if (!ours || unknownClass || JSON.stringify(objects).includes("customImage")) return [];
  return objects.flatMap(({ kind, spec }) => {
    type Versioned = { version?: unknown; topology?: Versioned; template?: { spec?: Versioned } };
    const { version, topology, template } = (spec ?? {}) as Versioned;
    const found = {
      Cluster: topology?.version,
      Machine: version,
      KubeadmControlPlane: version,
      MachineDeployment: template?.spec?.version,
      MachinePool: template?.spec?.version,
    }[kind];
    return typeof found === "string" ? [nodeImage(found)] : [];
  });
}
