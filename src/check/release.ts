import { basename } from "node:path";
import { CapdError } from "../base/errors.js";
import type { SourceFile } from "./documents.js";
import { CLASS_FILE, CLUSTER_TEMPLATE } from "./rules/templates.js";

export const COMPONENTS = "infrastructure-components.yaml";
export const METADATA = "metadata.yaml";

export interface Release {
  components: SourceFile;
  /** Whether the components came by a name of their own, and not through a pipe. */
  named: boolean;
  metadata?: SourceFile;
  /** Cluster templates and classes. Present only for a whole release, which then has to have its metadata. */
  templates?: SourceFile[];
  /** Such as `v1.2.3`. Anything else is ignored. */
  version?: string;
}

/** Tells the files of a release's directory apart, by the names that clusterctl knows. */
export function releaseIn(directory: string, files: readonly SourceFile[]): Release {
  const named = (pattern: RegExp): SourceFile[] =>
    files.filter(({ source }) => pattern.test(basename(source)));
  const templates = [...named(CLUSTER_TEMPLATE), ...named(CLASS_FILE)];
  const [components, second] =
    [/^infrastructure-components\.yaml$/, /^infrastructure-components/, /components/]
      .map((pattern) => named(pattern).filter((file) => !templates.includes(file)))
      .find((found) => found.length > 0) ?? [];
  if (!components || second) {
    const problem = second ? "more than one components file" : `no ${COMPONENTS}`;
    throw new CapdError("InvalidInput", `the directory ${directory} holds ${problem}`, {
      remedy: "Name the components file itself.",
      retryable: false,
    });
  }
  return { components, named: true, metadata: named(/^metadata\.yaml$/)[0], templates };
}
