// cert-manager's controller, webhook and CA injector, chosen by the first argument. Their own main packages are
// not published as Go modules. The controller has only the self-signed issuer, which is what providers use.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/cert-manager/cert-manager/internal/webhook"
	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/cainjector"
	"github.com/cert-manager/cert-manager/pkg/util"
	"github.com/cert-manager/cert-manager/pkg/webhook/options"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	extensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	certmanager "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	// Each of these registers itself.
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func runController(ctx context.Context) error {
	factory := must(controller.NewContextFactory(ctx, controller.ContextOptions{
		CertificateOptions: controller.CertificateOptions{
			CertificateRequestMinimumBackoffDuration: time.Second,
			CertificateRequestMaximumBackoffDuration: time.Minute,
		},
	}))
	var running errgroup.Group
	for _, build := range controller.Known() {
		loop := must(build(factory))
		running.Go(func() error { return loop.Run(2, ctx) })
	}
	shared := must(factory.Build())
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	return running.Wait()
}

func runWebhook(ctx context.Context) error {
	settings := must(options.NewWebhookConfiguration())
	options.AddConfigFlags(pflag.CommandLine, settings)
	pflag.Parse()
	return must(webhook.NewCertManagerWebhookServer(ctrl.Log, *settings)).Run(ctx)
}

func runInjector(ctx context.Context) error {
	must(0, extensions.AddToScheme(scheme.Scheme))
	must(0, certmanager.AddToScheme(scheme.Scheme))
	// It takes the name under which it applies its changes from this.
	config := util.RestConfigWithUserAgent(ctrl.GetConfigOrDie(), "cainjector")
	manager := must(ctrl.NewManager(config, ctrl.Options{}))
	must(0, cainjector.RegisterAllInjectors(ctx, manager, cainjector.SetupOptions{
		EnableCertificatesDataSource: true,
		EnabledReconcilersFor: map[string]bool{
			cainjector.CustomResourceDefinitionName:       true,
			cainjector.MutatingWebhookConfigurationName:   true,
			cainjector.ValidatingWebhookConfigurationName: true,
		},
	}))
	return manager.Start(ctx)
}

func main() {
	ctrl.SetLogger(klog.Background())
	roles := map[string]func(context.Context) error{
		"controller": runController, "webhook": runWebhook, "cainjector": runInjector,
	}
	must(0, roles[os.Args[1]](ctrl.SetupSignalHandler()))
}
