import { dirname, resolve } from "node:path";
import { CapdError } from "../../base/errors.js";
import { isRecord } from "../../base/objects.js";
import type { Bytes } from "../../base/streams.js";
import { parseYaml } from "../../base/yaml.js";
import { readTextFile, readTextFiles } from "../manifests/read.js";
import type { Description } from "../outfit/types.js";
import { fromKind } from "./kind.js";
import type { ClusterOptions } from "./options.js";
import { checkOptions } from "./schema.js";

/** A `capd.yaml`, or a configuration of kind's. `-` reads `stdin`. */
export async function readConfig(path: string, stdin?: Bytes): Promise<Description> {
  const [{ source, text } = { source: path, text: "" }] =
    path === "-" ? await readTextFiles([path], stdin) : [await readTextFile(path)];
  // As a command that has failed leaves it.
  if (!text.trim())
    throw new CapdError("InvalidInput", `${source} is empty`, {
      remedy: "Write a configuration there, or leave it out.",
    });
  const documents = parseYaml(text, source);
  const value = documents[0]?.value ?? {};
  const apiVersion = isRecord(value) ? value.apiVersion : undefined;
  if (documents.length > 1 || (typeof apiVersion === "string" && !apiVersion.startsWith("kind."))) {
    throw new CapdError("InvalidInput", `${source} is not one configuration, of capd's or of kind's`, {
      remedy: "If it holds Cluster API's objects, give it to -f.",
    });
  }
  const isKinds = isRecord(value) && ("kind" in value || "apiVersion" in value);
  return {
    source,
    ...(isKinds ? fromKind(value, source) : withPaths(checkOptions(value, source), dirname(path))),
  };
}

/** Its relative paths start where the file is. */
function withPaths(options: ClusterOptions, directory: string): ClusterOptions {
  const at = (path: string): string => resolve(directory, path);
  const { cni, mounts, caCerts, providers } = options;
  return {
    ...options,
    cni: cni === undefined || cni === "builtin" || cni === "none" ? cni : at(cni),
    mounts: mounts?.map((mount) => mount.replace(/^[^:]+/, at)),
    caCerts: caCerts?.map(at),
    providers: providers?.map(at),
  };
}
