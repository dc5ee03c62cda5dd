import type { V1DeviceClass, V1ResourceSlice } from "@kubernetes/client-node";
import { referenceTo, resource } from "../base/objects.js";
import { digest } from "../base/text.js";
import type { Builtin, Node } from "../kube/builtins.js";

/** Devices with nothing behind them, as dynamic resource allocation has them. */

export interface Devices {
  driver: string;
  count: number;
  attributes?: Record<string, string | number>;
}

export type ResourceSlice = Builtin<V1ResourceSlice>;

const API_VERSION = "resource.k8s.io/v1";
export const RESOURCE_SLICES = resource<ResourceSlice>(API_VERSION, "ResourceSlice");
export const DEVICE_CLASSES = resource<Builtin<V1DeviceClass>>(API_VERSION, "DeviceClass", "deviceclasses");

/** A label on our slices. */
export const PUBLISHED = "capd.cluster.x-k8s.io/devices";

/** It has its driver's name, and takes any device of that driver. */
export function deviceClass(driver: string): Builtin<V1DeviceClass> {
  const { apiVersion, kind } = DEVICE_CLASSES;
  const selectors = [{ cel: { expression: `device.driver == ${JSON.stringify(driver)}` } }];
  return { apiVersion, kind, metadata: { name: driver }, spec: { selectors } };
}

/** Not a `V1DeviceAttribute`, which has `_int` for `int`. */
function attributeOf(value: string | number): object {
  if (typeof value === "number") return { int: value };
  return /^(true|false)$/i.test(value) ? { bool: value.toLowerCase() === "true" } : { string: value };
}

/** A Node that registers again under its name gets another, while the garbage collector takes the old one. */
export function sliceName({ metadata: { name, uid } }: Node): string {
  return `${name.slice(0, 200).replace(/[.-]+$/, "")}-${digest(uid, 8)}`;
}

/** The devices' names and `type` are those that the autoscaler expects of a Node that it has asked for. */
export function resourceSlice(node: Node, { driver, count, attributes }: Devices): ResourceSlice {
  const { apiVersion, kind } = RESOURCE_SLICES;
  const nodeName = node.metadata.name;
  const typed = Object.entries({ type: "gpu", ...attributes }).map(
    ([key, value]) => [key, attributeOf(value)] as const,
  );
  const devices = Array.from({ length: count }, (_, index) => ({
    name: `gpu-${index}`,
    attributes: Object.fromEntries(typed),
  }));
  return {
    apiVersion,
    kind,
    metadata: {
      name: sliceName(node),
      labels: { [PUBLISHED]: "true" },
      ownerReferences: [referenceTo(node)],
    },
    spec: { driver, nodeName, pool: { name: nodeName, generation: 1, resourceSliceCount: 1 }, devices },
  };
}
