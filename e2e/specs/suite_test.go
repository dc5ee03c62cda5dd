// Package specs runs Cluster API's own end-to-end specs against a management plane that already runs capd.
// scripts/specs.mjs prepares its inputs. See CONTRIBUTING.md.
package specs

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-api/test/e2e"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	ctrl "sigs.k8s.io/controller-runtime"
)

var (
	inputs    = flag.String("inputs", "", "the directory with e2e.yaml, clusterctl.yaml and plane.conf")
	artifacts = flag.String("artifacts", "", "the directory for logs and dumps")
	short     = flag.Bool("short", false, "leave out the wait for stable resourceVersions")

	ctx = context.Background()

	// These are set before the first spec.
	config           *clusterctl.E2EConfig
	clusterctlConfig string
	plane            framework.ClusterProxy
)

func TestSpecs(t *testing.T) {
	ctrl.SetLogger(klog.Background())
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cluster API's specs on capd")
}

func loadConfig() *clusterctl.E2EConfig {
	return clusterctl.LoadE2EConfig(ctx, clusterctl.LoadE2EConfigInput{ConfigPath: filepath.Join(*inputs, "e2e.yaml")})
}

// createRepository returns the path of clusterctl's configuration, which ends in our clusterctl.yaml.
func createRepository() []byte {
	request := clusterctl.CreateRepositoryInput{E2EConfig: loadConfig(), RepositoryFolder: filepath.Join(*inputs, "repository")}
	request.RegisterClusterResourceSetConfigMapTransformation(request.E2EConfig.MustGetVariable(e2e.CNIPath), e2e.CNIResources)
	path := clusterctl.CreateRepository(ctx, request)

	generated, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	ours, err := os.ReadFile(filepath.Join(*inputs, "clusterctl.yaml"))
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(path, append(generated, ours...), 0o600)).To(Succeed())
	return []byte(path)
}

var _ = SynchronizedBeforeSuite(createRepository, func(path []byte) {
	scheme := runtime.NewScheme()
	framework.TryAddDefaultSchemes(scheme)
	config, clusterctlConfig = loadConfig(), string(path)
	plane = servicelessProxy{framework.NewClusterProxy("plane", filepath.Join(*inputs, "plane.conf"), scheme,
		framework.WithMachineLogCollector(framework.DockerLogCollector{}))}

	// One of upstream's specs sets these for the whole process, to 15 minutes and 10 seconds.
	SetDefaultEventuallyTimeout(5 * time.Minute)
	SetDefaultEventuallyPollingInterval(2 * time.Second)
})

// spec declares one of upstream's specs under a name of ours, by which it is selected.
// It fills in the fields that all their inputs have.
func spec[Input any](name string, upstream func(context.Context, func() Input), input Input, decorators ...any) {
	specOf(name, upstream, func() Input { return input }, decorators...)
}

// specOf is for an input that depends on the configuration, which is read only when the suite starts.
func specOf[Input any](name string, upstream func(context.Context, func() Input), inputOf func() Input, decorators ...any) {
	Describe(name, Label(name), decorators, func() {
		BeforeEach(func() { logTo(filepath.Join(*artifacts, name+".log")) })
		upstream(ctx, func() Input {
			input := inputOf()
			for field, value := range map[string]any{
				"E2EConfig":             config,
				"ClusterctlConfigPath":  clusterctlConfig,
				"BootstrapClusterProxy": plane,
				"ArtifactFolder":        filepath.Join(*artifacts, name),
			} {
				reflect.ValueOf(&input).Elem().FieldByName(field).Set(reflect.ValueOf(value))
			}
			return input
		})
	})
}

// logTo lets a person follow the running spec: Ginkgo holds a parallel process's output until the spec ends.
func logTo(path string) {
	file, err := os.Create(path)
	Expect(err).NotTo(HaveOccurred())
	GinkgoWriter.TeeTo(file)
	DeferCleanup(file.Close)
	DeferCleanup(GinkgoWriter.ClearTeeWriters)
	AddReportEntry("log", path)
}
