import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { isKind, ofKind, type Manifest } from "../../base/objects.js";
import { substitute, type Variables } from "../../base/variables.js";
import { nodeImage } from "../../node/spec.js";
import { applyChecked } from "../plane/apply.js";
import { checkKubeletLabels } from "../spec/kubeadm/manifest-labels.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import type { TextFile } from "../../base/text-files.js";
import { withLocalDefaults } from "../spec/pod-network.js";
import { checkExisting, type Recipe, type Wishes } from "./recipe.js";
import { DEFAULT_NAME, DEFAULT_VERSION } from "../spec/defaults.js";
import { findCluster, listClusters } from "../view/objects.js";

/** The variables that clusterctl sets from its own flags, and so do we. */
const FROM_FLAGS = [
  { variable: "CLUSTER_NAME", wish: "name", flag: "the NAME argument", otherwise: DEFAULT_NAME },
  { variable: "KUBERNETES_VERSION", wish: "version", flag: "--version", otherwise: DEFAULT_VERSION },
  {
    variable: "CONTROL_PLANE_MACHINE_COUNT",
    wish: "controlPlanes",
    flag: "--control-planes",
    otherwise: "1",
  },
  { variable: "WORKER_MACHINE_COUNT", wish: "workers", flag: "--workers", otherwise: "0" },
  { variable: "NAMESPACE", wish: "namespace", otherwise: "default" },
] as const;

/** The files' objects, with variables filled in. It rejects a flag that the files give no place to. */
export function readObjects(files: readonly TextFile[], wishes: Wishes, env: Variables): Located[] {
  const given = FROM_FLAGS.map(({ variable, wish, otherwise }) => [
    variable,
    wishes[wish]?.toString() ?? (env[variable] || otherwise),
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
    const value = wishes[entry.wish];
    if (!("flag" in entry) || value === undefined || filled.some(({ used }) => used.has(entry.variable)))
      continue;
    if (entry.wish === "name" && names.length === 1 && names[0] === value) continue;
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
function nodeImagesOf(objects: readonly Manifest[]): string[] {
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

/** The user's own manifests. */
export function recipeFromFiles(files: readonly TextFile[], wishes: Wishes, env: Variables): Recipe {
  const objects = readObjects(files, wishes, env);
  const namespace = wishes.namespace ?? "default";
  return {
    clusters: objects
      .filter(({ object }) => isKind(object, CLUSTERS))
      .map(({ object: { metadata } }) => ({
        name: metadata.name,
        namespace: metadata.namespace || namespace,
      })),
    images: () => nodeImagesOf(objects.map(({ object }) => object)),
    async apply(_, { plane }, ctx) {
      const clusters = await listClusters(plane, ctx);
      const prepared = objects.map(({ object, where }) => {
        if (!isKind(object, CLUSTERS)) return { object, where };
        const existing = findCluster(clusters, {
          name: object.metadata.name,
          namespace: object.metadata.namespace || namespace,
        });
        const annotations = { ...object.metadata.annotations, ...wishes.annotations };
        const marked = { ...object, metadata: { ...object.metadata, annotations } };
        return { object: keepingNetwork(withLocalDefaults(marked, wishes.cni), existing, wishes), where };
      });
      return ofKind(await applyChecked(plane.client, prepared, namespace, ctx), CLUSTERS);
    },
  };
}

/** A running cluster keeps its pod network, whatever the default of this run would be. */
function keepingNetwork(wanted: Manifest, existing: Cluster | undefined, wishes: Wishes): Manifest {
  if (!existing) return wanted;
  const { name, labels, annotations } = existing.metadata;
  checkExisting(existing, wishes);
  const metadata = {
    ...wanted.metadata,
    ...(labels?.[OURS.cni] && { labels: { ...wanted.metadata.labels, [OURS.cni]: name } }),
    annotations: {
      ...wanted.metadata.annotations,
      [OURS.podNetwork]: annotations?.[OURS.podNetwork] ?? "none",
    },
  };
  return { ...wanted, metadata };
}
