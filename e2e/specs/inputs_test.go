package specs

import (
	"context"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// withoutOurAnnotations hides capd's identity annotations from a spec that compares metadata exactly.
func withoutOurAnnotations(object client.Object) clusterv1.ObjectMeta {
	annotations := maps.Clone(object.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "capd.cluster.x-k8s.io/") })
	return clusterv1.ObjectMeta{Labels: object.GetLabels(), Annotations: annotations}
}

// deletionOf is the phase in which objects of these kinds and their Machines go. The spec holds those of one kind.
func deletionOf(held string, kinds ...string) e2e.ClusterDeletionPhase {
	return e2e.ClusterDeletionPhase{
		ObjectFilter: func(object corev1.ObjectReference, owners []metav1.OwnerReference) bool {
			if object.Kind != "Machine" {
				return slices.Contains(kinds, object.Kind)
			}
			return slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return slices.Contains(kinds, owner.Kind) })
		},
		BlockingObjectFilter: func(object corev1.ObjectReference, _ []metav1.OwnerReference) bool { return object.Kind == held },
	}
}

// preloading gives a spec's nodes these images. clusterctl prefers the environment to its configuration.
func preloading(images ...string) {
	GinkgoT().Setenv("DOCKER_PRELOAD_IMAGES", "["+strings.Join(images, ",")+"]")
}

func preloadPause(framework.ClusterProxy, string) {
	preloading(config.MustGetVariable("PAUSE_IMAGE"))
}

// preloadProxies is for an upgrade, in which each version of kube-proxy runs for a while on nodes of the other.
func preloadProxies(framework.ClusterProxy, string) {
	const proxy = "registry.k8s.io/kube-proxy:"
	preloading(proxy+config.MustGetVariable(e2e.KubernetesVersionUpgradeFrom), proxy+config.MustGetVariable(e2e.KubernetesVersionUpgradeTo))
}

// attachVolumes makes each Node seem to hold a volume, which a finalizer keeps Kubernetes from detaching.
func attachVolumes(ctx context.Context, proxy framework.ClusterProxy, cluster *clusterv1.Cluster) {
	workload := proxy.GetWorkloadCluster(ctx, cluster.Namespace, cluster.Name).GetClient()
	var nodes corev1.NodeList
	Expect(workload.List(ctx, &nodes)).To(Succeed())
	for _, node := range nodes.Items {
		var attachment storagev1.VolumeAttachment
		attachment.Name, attachment.Finalizers = node.Name, []string{"capd.cluster.x-k8s.io/test"}
		attachment.Spec.NodeName, attachment.Spec.Attacher = node.Name, "nobody"
		attachment.Spec.Source.PersistentVolumeName = new("imaginary")
		Expect(workload.Create(ctx, &attachment)).To(Succeed())
		attachment.Status.Attached = true
		Expect(workload.Status().Update(ctx, &attachment)).To(Succeed())
	}
}
