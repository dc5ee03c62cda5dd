name: capd
description: Installs capd and creates a Kubernetes cluster. At the job's end it shows the logs of a failure, and removes everything.
inputs:
  args:
    description: Arguments of `capd up`, separated by white space
  config:
    description: The path of a capd.yaml, or of a configuration of kind's
  images:
    description: The path of a file of `capd images save`. It is loaded if it exists, and written otherwise
  up:
    description: With false, capd is only installed, as for a suite that starts its own clusters
    default: "true"
  status:
    description: Leave this as it is. It tells the last step whether the job has failed
    default: ${{ job.status }}
outputs:
  kubeconfig:
    description: The path of the cluster's kubeconfig, which KUBECONFIG names too
runs:
  using: node24
  main: action/main.mjs
  post: action/post.mjs
