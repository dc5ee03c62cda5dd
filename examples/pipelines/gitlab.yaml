e2e:
  image: node:24
  services: [docker:dind]
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
  before_script:
    - npm ci
  script:
    - npx capd up
    - npm run e2e
  after_script:
    - if [ "$CI_JOB_STATUS" = failed ]; then npx capd logs capd-logs; fi
    - npx capd down --all
  artifacts: { when: on_failure, paths: [capd-logs] }
