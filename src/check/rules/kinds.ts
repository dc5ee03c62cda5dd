import { finding, wholeFile, type Finding } from "../catalog.js";
import { sibling, type Infrastructure } from "../definitions.js";

/** Whether the release has the kinds that a provider needs, each with its template. */
export function* checkKinds(kinds: readonly Infrastructure[], file: string): Generator<Finding> {
  const has = (wanted: string): boolean => kinds.some(({ role }) => role === wanted);
  if (!has("cluster") && !has("machine") && !has("pool")) {
    yield finding(
      "infrastructure-kinds",
      wholeFile(file),
      "it defines no infrastructure cluster, machine or machine pool",
      "Give an infrastructure provider's components file, with CRDs for kinds such as FooCluster and FooMachine.",
    );
    return;
  }
  if (!has("cluster")) {
    const fix = "Add a kind such as FooCluster, unless another provider is to supply it.";
    yield finding("usual-kinds", wholeFile(file), "it defines no infrastructure cluster", fix);
  }
  if (!has("machine") && !has("pool")) {
    const fix = "Add a kind such as FooMachine, unless its clusters have no machines.";
    yield finding("usual-kinds", wholeFile(file), "it defines no infrastructure machine", fix);
  }

  for (const definition of kinds) {
    const { entry, kind, role, group } = definition;
    // A pool makes its own members, from no template.
    if (role.endsWith("Template") || kind.endsWith("PoolMachine")) continue;
    if (sibling(kinds, definition, `${kind}Template`)) continue;
    const fix = `Add a CRD for ${kind}Template in ${group}, whose spec.template.spec is the spec of ${kind}.`;
    yield role === "machine"
      ? finding(
          "machine-template",
          entry,
          `there is no ${kind}Template, so no MachineDeployment or control plane can use ${kind}`,
          fix,
        )
      : finding(
          "class-templates",
          entry,
          `there is no ${kind}Template, so no ClusterClass can use ${kind}`,
          fix,
        );
  }
}
