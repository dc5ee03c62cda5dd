import valid from "semver/functions/valid.js";
import { CapdError } from "../../base/errors.js";

export interface Size {
  controlPlanes?: number;
  workers?: number;
}

export const REGISTRY_IMAGE = "registry:2";
export const DEFAULT_NAME = "capd";
export const DEFAULT_SNAPSHOT = "default";
export const DEFAULT_VERSION = "v1.37.0";
/** That of release 0.1.0, whose planes and clusters keep it. */
export const FIRST_DEFAULT_VERSION = "v1.33.4";

export function checkName(
  name: string,
  what: "cluster name" | "namespace" | "group name" | "snapshot name",
): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) return name;
  throw new CapdError("Usage", `${JSON.stringify(name)} is not a valid ${what}`, {
    remedy:
      "Use at most 63 lower-case letters, digits and hyphens, and begin and end with a letter or digit.",
  });
}

/** With its "v", which the user may leave out. */
export function checkVersion(version: string): string {
  if (valid(version)) return version.trim().replace(/^v?/, "v");
  throw new CapdError("Usage", `${JSON.stringify(version)} is not a Kubernetes version`, {
    remedy: `Give all three numbers, as in ${DEFAULT_VERSION}.`,
  });
}

export function checkSize({ controlPlanes }: Size): void {
  if (controlPlanes === undefined || controlPlanes % 2 === 1) return;
  throw new CapdError("Usage", `a control plane cannot have ${controlPlanes} machines`, {
    remedy: "Give an odd number, such as 1 or 3: each machine holds a member of etcd.",
  });
}

/** kind's ranges, which people's manifests for pod networks already assume. */
export const POD_RANGE = "10.244.0.0/16";
/** For the built-in pod network, which assumes nothing. It begins with kind's, and holds 1,024 Nodes. */
export const WIDE_POD_RANGE = "10.244.0.0/14";
export const SERVICE_RANGE = "10.96.0.0/16";

/** The Kubernetes version that a node image's tag names, without its "v". */
export function versionInTag(image: string | undefined): string | undefined {
  return /:v?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)(?:-[^/:@]*)?(?:@|$)/.exec(image ?? "")?.[1];
}

export const CLASS_NAME = "capd-v1";

export const MANAGEMENT_CLASS = "capd-management-v1";
