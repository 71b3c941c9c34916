# Lets `images:` also rename the pooler's image, which the operator reads from its environment.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
