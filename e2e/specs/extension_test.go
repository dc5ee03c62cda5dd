package specs

import (
	"context"

	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where upstream's components put its test extension.
const extensionNamespace, extensionService = "test-extension-system", "test-extension-webhook-service"

// servicelessProxy is for a plane in which no Service has an address. The specs register the test extension by its
// Service, so this proxy's clients store the address of its container instead.
type servicelessProxy struct{ framework.ClusterProxy }

func (proxy servicelessProxy) GetClient() client.Client {
	return servicelessClient{proxy.ClusterProxy.GetClient()}
}

type servicelessClient struct{ client.Client }

func (c servicelessClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if extension, ok := object.(*runtimev1.ExtensionConfig); ok {
		extension.Spec.ClientConfig = runtimev1.ClientConfig{URL: config.MustGetVariable("TEST_EXTENSION_URL")}
	}
	return c.Client.Create(ctx, object, options...)
}
