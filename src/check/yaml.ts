import { ignoring, messageOf } from "../base/errors.js";
import { parseYaml, type Profile, type YamlDocument } from "../base/yaml.js";
import { finding, type Finding } from "./catalog.js";

export interface Parsed {
  /** Absent if the text is not YAML. */
  documents?: YamlDocument[];
  findings: Finding[];
}

/** A file that is not YAML is a finding, so that it does not hide what is wrong with the others. */
export function parse(text: string, file: string): Parsed {
  const strict = attempt(text, file, "kubectl");
  if (Array.isArray(strict)) return { documents: strict, findings: [] };
  // Of the two profiles, only this one lets a key be repeated, as clusterctl does.
  const lenient = attempt(text, file, "cloud-init");
  if (!Array.isArray(lenient)) {
    const { line, problem } = lenient;
    return { findings: [finding("yaml", { file, line }, problem, "Correct the YAML at that line.")] };
  }
  const message = "a key is repeated, and clusterctl silently takes its last value";
  return {
    documents: lenient,
    findings: [finding("repeated-key", { file, line: strict.line }, message, "Remove one of them.")],
  };
}

function attempt(
  text: string,
  file: string,
  profile: Profile,
): YamlDocument[] | { line: number; problem: string } {
  try {
    return parseYaml(text, file, profile);
  } catch (error) {
    ignoring("InvalidInput")(error);
    const [, line = 1, problem = "not valid YAML"] =
      /^:(\d+): (.*)/s.exec(messageOf(error).slice(file.length)) ?? [];
    return { line: Number(line), problem };
  }
}
