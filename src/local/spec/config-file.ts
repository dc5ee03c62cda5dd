import { dirname } from "node:path";
import { CapdError } from "../../base/errors.js";
import { isRecord } from "../../base/objects.js";
import type { Bytes } from "../../base/streams.js";
import { parseYaml } from "../../base/yaml.js";
import { checkName, checkVersion } from "./defaults.js";
import { readTextFile, readTextFiles } from "../../base/text-files.js";
import type { ClusterInput } from "./types.js";
import { refusal } from "./issues.js";
import { fromKind } from "./kind/convert.js";
import type { ClusterOptions } from "./options.js";
import { expandHome, fullPath, withPaths } from "./paths.js";
import { checkOptions } from "./schema.js";

/** `up` makes these checks too, but cannot name the file and the field. */
const CHECKS = [
  ["name", (name: string): string => checkName(name, "cluster name")],
  ["version", checkVersion],
] as const;

/** A `capd.yaml`, or a configuration of kind's. `-` reads `stdin`. `given` is what will go on top of it. */
export async function readConfig(
  file: string,
  stdin?: Bytes,
  given: ClusterOptions = {},
): Promise<ClusterInput> {
  const path = expandHome(file);
  const [{ source, text } = { source: path, text: "" }] =
    path === "-" ? await readTextFiles([path], stdin) : [await readTextFile(path)];
  // As a command that has failed leaves it.
  if (!text.trim())
    throw new CapdError("InvalidInput", `${source} is empty`, {
      remedy: "Write a configuration there, or leave it out.",
    });
  const documents = parseYaml(text, source, "as-typed");
  const value = documents[0]?.value ?? {};
  const apiVersion = isRecord(value) ? value.apiVersion : undefined;
  if (documents.length > 1 || (typeof apiVersion === "string" && !apiVersion.startsWith("kind."))) {
    throw new CapdError("InvalidInput", `${source} is not one configuration, of capd's or of kind's`, {
      remedy: "If it holds Cluster API's objects, give it to -f.",
    });
  }
  const isKinds = isRecord(value) && ("kind" in value || "apiVersion" in value);
  const input = isKinds
    ? fromKind(value, source, given)
    : withPaths(checkOptions(value, source), (each) => fullPath(each, dirname(path)));
  for (const [field, checkText] of CHECKS) {
    const own = input[field];
    try {
      if (own !== undefined && given[field] === undefined) checkText(own);
    } catch (error) {
      if (!(error instanceof CapdError)) throw error;
      throw refusal(source, [`${field}: ${error.message}`], error.remedy ?? "Correct that.");
    }
  }
  return { source, ...input };
}
