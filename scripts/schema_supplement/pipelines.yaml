product: Kubeflow Pipelines
releases: {"2.17": null}
kinds:
  pipelines.kubeflow.org/v2beta1 Pipeline: {}
  pipelines.kubeflow.org/v2beta1 PipelineVersion: {}
types:
  Pipeline: {spec: PipelineObjectSpec}
  PipelineObjectSpec: &described {description: string, displayName: string, tags: "{}string"}
  PipelineVersion: {spec: PipelineVersionSpec, status: any}
  PipelineVersionSpec:
    <<: *described
    codeSourceURL: string
    pipelineName: string
    pipelineSpec: {type: any, required: true}
    pipelineSpecURI: string
    platformSpec: any
    versionName: {type: string, maxLength: 253, pattern: '^[a-z0-9]([a-z0-9\.\-]*[a-z0-9])?$'}
