package example

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/test/framework"
)

const manifests = `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerCluster
metadata: { name: example, namespace: default }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: { name: example, namespace: default }
spec:
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerCluster, name: example }
`

func TestPlane(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cluster API's framework on a capd plane")
}

func capd(args ...string) []byte {
	command := exec.Command("capd", args...)
	command.Stderr = GinkgoWriter
	output, err := command.Output()
	Expect(err).NotTo(HaveOccurred())
	return output
}

var plane framework.ClusterProxy

// This takes the place of a kind cluster, cert-manager and clusterctl init.
var _ = BeforeSuite(func() {
	directory := GinkgoT().TempDir()
	GinkgoT().Setenv("CAPD_HOME", directory)
	DeferCleanup(func() { capd("down", "--all") })
	capd("up", "--plane-only")

	kubeconfig := filepath.Join(directory, "plane.conf")
	Expect(os.WriteFile(kubeconfig, capd("kubeconfig", "--management"), 0o600)).To(Succeed())
	scheme := runtime.NewScheme()
	framework.TryAddDefaultSchemes(scheme)
	plane = framework.NewClusterProxy("plane", kubeconfig, scheme)
})

var _ = It("provisions a Cluster's infrastructure", func(ctx SpecContext) {
	Expect(plane.Create(ctx, []byte(manifests))).To(Succeed())
	input := framework.DiscoveryAndWaitForClusterInput{Getter: plane.GetClient(), Namespace: "default", Name: "example"}
	cluster := framework.DiscoveryAndWaitForCluster(ctx, input, "2m", "1s")
	Expect(cluster.Spec.ControlPlaneEndpoint.Port).To(BeEquivalentTo(6443))
})
