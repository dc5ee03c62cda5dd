package specs

import (
	"net/netip"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/cluster"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A check is what a spec calls once its cluster exists.
type check = func(proxy framework.ClusterProxy, namespace, name string)

func inTurn(checks ...check) check {
	return func(proxy framework.ClusterProxy, namespace, name string) {
		for _, next := range checks {
			next(proxy, namespace, name)
		}
	}
}

// metadataIsRestored runs the framework's checks of owner references and finalizers, with its own expectations.
func metadataIsRestored(hasClass bool) check {
	owners := []map[string]func(types.NamespacedName, []metav1.OwnerReference) error{
		framework.DevInfraOwnerReferenceAssertions(hasClass), framework.KubeadmControlPlaneOwnerReferenceAssertions(hasClass),
		framework.CoreOwnerReferenceAssertion, framework.ExpOwnerReferenceAssertions,
		framework.KubeadmBootstrapOwnerReferenceAssertions, framework.KubernetesReferenceAssertions,
	}
	coreFinalizers := framework.CoreFinalizersAssertionWithLegacyClusters
	if hasClass {
		coreFinalizers = framework.CoreFinalizersAssertionWithClassyClusters
	}
	return func(proxy framework.ClusterProxy, namespace, name string) {
		objects := cluster.FilterClusterObjectsWithNameFilter(name)
		framework.ValidateOwnerReferencesResilience(ctx, proxy, namespace, name, objects, owners...)
		framework.ValidateOwnerReferencesOnUpdate(ctx, proxy, namespace, name, objects, owners...)
		framework.ValidateFinalizersResilience(ctx, proxy, namespace, name, objects, framework.DevInfraFinalizersAssertion,
			coreFinalizers, framework.ExpFinalizersAssertion, framework.KubeadmControlPlaneFinalizersAssertion)
	}
}

func versionsAreStable(proxy framework.ClusterProxy, namespace, name string) {
	if *short {
		return
	}
	framework.ValidateResourceVersionStable(ctx, framework.ValidateResourceVersionStableInput{
		ClusterProxy: proxy, Namespace: namespace, OwnerGraphFilterFunction: cluster.FilterClusterObjectsWithNameFilter(name),
		WaitToBecomeStable: config.GetIntervals("", "wait-resource-versions-become-stable"),
		WaitToRemainStable: config.GetIntervals("", "wait-resource-versions-remain-stable"),
	})
}

const ipv4, ipv6 = corev1.IPv4Protocol, corev1.IPv6Protocol

func familyOf(address string) corev1.IPFamily {
	if netip.MustParseAddr(address).Is4() {
		return ipv4
	}
	return ipv6
}

func systemPods(g Gomega, workload client.Client, app string) []corev1.Pod {
	var pods corev1.PodList
	g.Expect(workload.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": app})).To(Succeed())
	return pods.Items
}

func beReady() OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(
		HaveField("Type", BeEquivalentTo("Ready")), HaveField("Status", corev1.ConditionTrue))))
}

// hasFamilies stands in for kubetest, whose image the lab lacks. Every Node has an address of each family, and so
// has every Pod of CoreDNS. CoreDNS is Ready only once it has reached the API server's Service.
func hasFamilies(want ...corev1.IPFamily) check {
	return func(proxy framework.ClusterProxy, namespace, name string) {
		workload := proxy.GetWorkloadCluster(ctx, namespace, name).GetClient()
		Eventually(func(g Gomega) {
			var nodes corev1.NodeList
			g.Expect(workload.List(ctx, &nodes)).To(Succeed())
			for _, node := range nodes.Items {
				var families []corev1.IPFamily
				for _, address := range node.Status.Addresses {
					if address.Type == corev1.NodeInternalIP {
						families = append(families, familyOf(address.Address))
					}
				}
				g.Expect(families).To(ConsistOf(want), "Node %s", node.Name)
			}
			pods := systemPods(g, workload, "kube-dns")
			g.Expect(pods).To(HaveEach(beReady()))
			for _, pod := range pods {
				var families []corev1.IPFamily
				for _, address := range pod.Status.PodIPs {
					families = append(families, familyOf(address.IP))
				}
				g.Expect(families).To(ConsistOf(want), "Pod %s", pod.Name)
			}
		}, "2m").Should(Succeed())
	}
}

// drainOnlyWhileHealthy sees a control plane through its upgrade. The flavor holds each old Machine with a pre-drain
// hook, which this lifts only when no other is leaving, and every Node and its kube-proxy are Ready.
func drainOnlyWhileHealthy(proxy framework.ClusterProxy, namespace, name string) {
	const hook = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/kcp-ready-check"
	management, workload := proxy.GetClient(), proxy.GetWorkloadCluster(ctx, namespace, name).GetClient()
	version := framework.GetClusterByName(ctx, framework.GetClusterByNameInput{
		Getter: management, Namespace: namespace, Name: name,
	}).Spec.Topology.Version

	Eventually(func(g Gomega) {
		var nodes corev1.NodeList
		g.Expect(workload.List(ctx, &nodes)).To(Succeed())
		g.Expect(nodes.Items).To(HaveEach(beReady()))
		g.Expect(systemPods(g, workload, "kube-proxy")).To(And(HaveLen(len(nodes.Items)), HaveEach(beReady())))

		var leaving []clusterv1.Machine
		var pending []string
		for _, machine := range framework.GetControlPlaneMachinesByCluster(ctx, framework.GetControlPlaneMachinesByClusterInput{
			Lister: management, Namespace: namespace, ClusterName: name,
		}) {
			if machine.DeletionTimestamp != nil {
				leaving = append(leaving, machine)
			}
			if machine.Spec.Version != version || !conditions.IsTrue(&machine, clusterv1.MachineNodeHealthyCondition) {
				pending = append(pending, machine.Name)
			}
		}
		g.Expect(len(leaving)).To(BeNumerically("<=", 1), "Machines that are leaving")
		for _, machine := range leaving {
			lift := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+hook+`":null}}}`))
			g.Expect(management.Patch(ctx, &machine, lift)).To(Succeed())
		}
		g.Expect(pending).To(BeEmpty(), "Machines that are old or not healthy")
	}, config.GetIntervals("", "wait-machine-upgrade")...).Should(Succeed())
}
