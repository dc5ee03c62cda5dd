import { hasCode } from "../base/errors.js";
import { checkJsonPatch } from "../base/json-patch.js";
import { isRecord, parseObject } from "../base/objects.js";
import { certificatesIn } from "../base/pem.js";
import { parseToml } from "../base/toml.js";
import { parseYaml } from "../base/yaml.js";
import type { ClusterSettings } from "./kinds.js";

/** The rules for a cluster's fields that hold a file's text. Each line begins with the field. */

function faultOf(read: () => string | undefined): string[] {
  try {
    return [read() ?? []].flat();
  } catch (error) {
    if (!hasCode(error, "InvalidInput")) throw error;
    return [error.message];
  }
}

export function contentFaults(settings: ClusterSettings): string[] {
  const { caCertificates = [], containerdPatches = [], containerdJSONPatches = [] } = settings;
  const configurationFault = (
    field: "kubeletConfiguration" | "kubeProxyConfiguration",
  ): string | undefined => {
    const documents = parseYaml(settings[field] ?? "{}", field);
    return documents.length === 1 && isRecord(documents[0]?.value)
      ? undefined
      : `${field}: must be one YAML mapping`;
  };
  return [
    ...caCertificates.flatMap((text, index) =>
      certificatesIn(text) && !text.includes("PRIVATE KEY")
        ? []
        : `caCertificates[${index}]: must hold certificates in PEM, and no key`,
    ),
    ...containerdPatches.flatMap((text, index) =>
      faultOf(() => void parseToml(text, `containerdPatches[${index}]`)),
    ),
    ...containerdJSONPatches.flatMap((text, index) =>
      faultOf(
        () => void checkJsonPatch(parseObject(`{"patch":${text}}`)?.patch, `containerdJSONPatches[${index}]`),
      ),
    ),
    ...faultOf(() => configurationFault("kubeletConfiguration")),
    ...faultOf(() => configurationFault("kubeProxyConfiguration")),
  ];
}
