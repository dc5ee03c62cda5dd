import type { KubeObject } from "../base/objects.js";
import type { InfraCluster, InfraMachine } from "./kinds.js";
import { OURS } from "./names.js";

/**
 * An update may replace an object by its first manifest, as `kubectl replace` does. What ties it to its containers
 * is then carried over, or it would be given new ones and the old would be left behind.
 */

const TIES = [
  OURS.format,
  OURS.id,
  OURS.nameSuffix,
  OURS.address,
  OURS.failureDomain,
  OURS.bootstrap,
  OURS.ordinal,
  OURS.update,
  OURS.updated,
];

function withTies<T extends KubeObject>(object: T, old: T): T {
  const kept = Object.entries(old.metadata.annotations ?? {}).filter(([key]) =>
    TIES.some((tie) => tie === key),
  );
  if (kept.length === 0) return object;
  const annotations = { ...Object.fromEntries(kept), ...object.metadata.annotations };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function keepCluster(object: InfraCluster, old: InfraCluster): InfraCluster {
  const [given, stored] = [object.spec?.controlPlaneEndpoint, old.spec?.controlPlaneEndpoint];
  if (given?.host || !stored?.host) return withTies(object, old);
  return withTies({ ...object, spec: { ...object.spec, controlPlaneEndpoint: stored } }, old);
}

export function keepMachine(object: InfraMachine, old: InfraMachine): InfraMachine {
  const providerID = object.spec?.providerID || old.spec?.providerID;
  return withTies(providerID ? { ...object, spec: { ...object.spec, providerID } } : object, old);
}
