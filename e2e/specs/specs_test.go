package specs

import (
	. "github.com/onsi/ginkgo/v2"
	"sigs.k8s.io/cluster-api/test/e2e"
)

// The labels that tell scripts/specs.mjs which further images a spec needs.
var (
	upgrades    = Label("older-nodes")
	skipsAMinor = Label("older-nodes", "oldest-nodes")
	hostsItself = Label("older-nodes", "controllers")
	isExtended  = Label("extension")
	runsPods    = Label("pause")
)

var (
	one, three, none = new(int64(1)), new(int64(3)), new(int64(0))

	verbose = map[string]any{"spec.template.spec.verbosity": int64(4)}
	mounted = map[string]any{"spec.template.spec.backend.docker.extraMounts": []any{
		map[string]any{"hostPath": "/var/run/docker.sock", "containerPath": "/var/run/engine.sock"},
	}}
)

type (
	quickStart    = e2e.QuickStartSpecInput
	upgrade       = e2e.ClusterUpgradeConformanceSpecInput
	hookedUpgrade = e2e.ClusterUpgradeWithRuntimeSDKSpecInput
	selfHosted    = e2e.SelfHostedSpecInput
)

// Each of these has several control planes or a second set of controllers, so they start first.
var _ = Describe("large", SpecPriority(1), func() {
	spec("kcp-remediation", e2e.KCPRemediationSpec, e2e.KCPRemediationSpecInput{})
	spec("upgrade-ha", e2e.ClusterUpgradeConformanceSpec, upgrade{
		Flavor: new("kcp-pre-drain"), ControlPlaneMachineCount: three, WorkerMachineCount: one, SkipConformanceTests: true,
		PostNamespaceCreated: preloadProxies, PreWaitForControlPlaneToBeUpgraded: drainOnlyWhileHealthy,
	}, upgrades)
	spec("upgrade-scale-in", e2e.ClusterUpgradeConformanceSpec, upgrade{
		Flavor: new("kcp-scale-in"), ControlPlaneMachineCount: three, WorkerMachineCount: one, SkipConformanceTests: true,
	}, upgrades)
	spec("node-drain", e2e.NodeDrainTimeoutSpec, e2e.NodeDrainTimeoutSpecInput{
		Flavor: new("topology"), PostNamespaceCreated: preloadPause,
		VerifyNodeVolumeDetach: true, CreateAdditionalResources: attachVolumes,
	}, runsPods)
	spec("in-place-update", e2e.ClusterInPlaceUpdateSpec, e2e.ClusterInPlaceUpdateSpecInput{
		Flavor: new("in-place"), ExtensionServiceNamespace: extensionNamespace, ExtensionServiceName: extensionService,
	}, isExtended)
	spec("scale", e2e.ScaleSpec, e2e.ScaleSpecInput{
		Flavor: new("scale"), ClusterClassName: "quick-start", DumpResources: true,
		ClusterCount: new(int64(2)), WorkerPerMachineDeploymentCount: one,
	}, upgrades)
	spec("self-hosted", e2e.SelfHostedSpec, selfHosted{Flavor: "topology"}, hostsItself)
	spec("self-hosted-single-node", e2e.SelfHostedSpec, selfHosted{Flavor: "topology-no-workers", WorkerMachineCount: none}, hostsItself)
	spec("self-hosted-ha", e2e.SelfHostedSpec, selfHosted{Flavor: "topology", ControlPlaneMachineCount: three}, hostsItself)
})

var _ = Describe("small", func() {
	spec("quick-start", e2e.QuickStartSpec, quickStart{
		PostMachinesProvisioned: inTurn(metadataIsRestored(false), versionsAreStable),
	})
	spec("quick-start-clusterclass", e2e.QuickStartSpec, quickStart{
		Flavor: new("topology"), PostMachinesProvisioned: inTurn(metadataIsRestored(true), versionsAreStable),
	})
	spec("quick-start-v1beta1", e2e.QuickStartSpec, quickStart{
		Flavor: new("topology-runtimesdk-v1beta1"), PostMachinesProvisioned: versionsAreStable,
	})
	spec("quick-start-ignition", e2e.QuickStartSpec, quickStart{Flavor: new("ignition")})
	spec("quick-start-no-workers", e2e.QuickStartSpec, quickStart{Flavor: new("topology-kcp-only"), WorkerMachineCount: none})
	spec("quick-start-ipv6", e2e.QuickStartSpec, quickStart{
		Flavor: new("ipv6"), PostMachinesProvisioned: hasFamilies(ipv6),
	})
	spec("quick-start-dual-stack-ipv4", e2e.QuickStartSpec, quickStart{
		Flavor: new("topology-dualstack-ipv4-primary"), PostMachinesProvisioned: hasFamilies(ipv4, ipv6),
	})
	spec("quick-start-dual-stack-ipv6", e2e.QuickStartSpec, quickStart{
		Flavor: new("topology-dualstack-ipv6-primary"), PostMachinesProvisioned: hasFamilies(ipv6, ipv4),
	})

	spec("md-scale", e2e.MachineDeploymentScaleSpec, e2e.MachineDeploymentScaleSpecInput{})
	spec("md-rollout", e2e.KCPAndMachineDeploymentRolloutSpec, e2e.KCPAndMachineDeploymentRolloutSpecInput{Flavor: "kcp-md-taints"})
	spec("md-remediation", e2e.MachineDeploymentRemediationSpec, e2e.MachineDeploymentRemediationSpecInput{})
	spec("machine-pool", e2e.MachinePoolSpec, e2e.MachinePoolInput{})
	spec("kcp-adoption", e2e.KCPAdoptionSpec, e2e.KCPAdoptionSpecInput{})
	spec("kcp-infra-adoption", e2e.KCPInfraAdoptionSpec, e2e.KCPInfraAdoptionSpecInput{})

	spec("upgrade", e2e.ClusterUpgradeConformanceSpec, upgrade{
		Flavor: new("topology"), WorkerMachineCount: one, SkipConformanceTests: true,
	}, upgrades)
	spec("upgrade-runtime-sdk", e2e.ClusterUpgradeWithRuntimeSDKSpec, hookedUpgrade{
		Flavor: new("upgrades-runtimesdk"), PostUpgrade: versionsAreStable,
		ExtensionServiceNamespace: extensionNamespace, ExtensionServiceName: extensionService,
	}, upgrades, isExtended)
	spec("upgrade-runtime-sdk-namespaces", e2e.ClusterUpgradeWithRuntimeSDKSpec, hookedUpgrade{
		Flavor: new("upgrades-runtimesdk"), PostUpgrade: versionsAreStable,
		ExtensionServiceNamespace: extensionNamespace, ExtensionServiceName: extensionService,
		DeployClusterClassInSeparateNamespace: true, ExtensionConfigName: "across-namespaces",
	}, upgrades, isExtended)
	specOf("upgrade-chained", e2e.ClusterUpgradeWithRuntimeSDKSpec, func() hookedUpgrade {
		from := config.MustGetVariable(e2e.KubernetesVersionChainedUpgradeFrom)
		return hookedUpgrade{
			Flavor: new("upgrades-runtimesdk"), PostUpgrade: versionsAreStable,
			ExtensionServiceNamespace: extensionNamespace, ExtensionServiceName: extensionService,
			DeployClusterClassInSeparateNamespace: true, ExtensionConfigName: "chained",
			KubernetesVersionFrom: from,
			KubernetesVersions: []string{
				from, config.MustGetVariable(e2e.KubernetesVersionUpgradeFrom), config.MustGetVariable(e2e.KubernetesVersionUpgradeTo),
			},
		}
	}, skipsAMinor, isExtended)
	spec("clusterclass-changes", e2e.ClusterClassChangesSpec, e2e.ClusterClassChangesSpecInput{
		Flavor:                   "topology",
		ModifyControlPlaneFields: map[string]any{"spec.kubeadmConfigSpec.verbosity": int64(4)},

		ModifyMachineDeploymentBootstrapConfigTemplateFields:       verbose,
		ModifyMachineDeploymentInfrastructureMachineTemplateFields: mounted,
		ModifyMachinePoolBootstrapConfigTemplateFields:             verbose,
		ModifyMachinePoolInfrastructureMachinePoolTemplateFields:   mounted,
	})
	spec("clusterclass-rollout", e2e.ClusterClassRolloutSpec, e2e.ClusterClassRolloutSpecInput{
		Flavor: "topology-taints", FilterMetadataBeforeValidation: withoutOurAnnotations,
	})
	spec("cluster-deletion", e2e.ClusterDeletionSpec, e2e.ClusterDeletionSpecInput{
		Flavor: new("topology"),
		ClusterDeletionPhases: []e2e.ClusterDeletionPhase{
			deletionOf("Machine", "MachineDeployment", "MachineSet"),
			deletionOf("Machine", "KubeadmControlPlane"),
			deletionOf("DevCluster", "DevCluster"),
		},
	})
})
