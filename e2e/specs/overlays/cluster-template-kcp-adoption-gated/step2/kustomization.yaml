resources:
  - ../../cluster-template-kcp-adoption/step2
