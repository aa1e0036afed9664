# PIPELINE DEFINITION
# Name: evaluate
# Inputs:
#    checkpoint: str [Default: 's3://example-checkpoints/summarise/latest']
components:
  comp-publish:
    executorLabel: exec-publish
    inputDefinitions:
      artifacts:
        report:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-score:
    executorLabel: exec-score
    inputDefinitions:
      parameters:
        checkpoint:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        report:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-publish:
      container:
        args:
        - '{{$.inputs.artifacts[''report''].path}}'
        command:
        - python
        - publish.py
        image: registry.example.com/ml/summarise:0.9.2
    exec-score:
      container:
        args:
        - --checkpoint
        - '{{$.inputs.parameters[''checkpoint'']}}'
        - --report
        - '{{$.outputs.artifacts[''report''].path}}'
        command:
        - python
        - score.py
        image: registry.example.com/ml/summarise:0.9.2
        resources:
          cpuRequest: 8.0
          memoryRequest: 32.0
          resourceCpuRequest: '8'
          resourceMemoryRequest: 32G
pipelineInfo:
  name: evaluate
root:
  dag:
    tasks:
      publish:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-publish
        dependentTasks:
        - score
        inputs:
          artifacts:
            report:
              taskOutputArtifact:
                outputArtifactKey: report
                producerTask: score
        taskInfo:
          name: publish
      score:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-score
        inputs:
          parameters:
            checkpoint:
              componentInputParameter: checkpoint
        taskInfo:
          name: score
  inputDefinitions:
    parameters:
      checkpoint:
        defaultValue: s3://example-checkpoints/summarise/latest
        isOptional: true
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
