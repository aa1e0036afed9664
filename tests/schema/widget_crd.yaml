# A CRD that uses each feature of the schema language once.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.schema.example.com}
spec:
  group: schema.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - {rule: "!self.metadata.name.startsWith('kube-')", message: the prefix is reserved}
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 30}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [low]
              x-kubernetes-validations:
                - rule: self.low <= self.high
                  messageExpression: "self.mode == 'fast' ? 'too low to be fast' : 'low is above high'"
                  fieldPath: .low
                - {rule: "!has(self.max__dash__age) || self.max__dash__age <= duration('1h')", message: too old}
                - {rule: "!has(self.__namespace__) || self.__namespace__ != 'x'"}
                - {rule: "!has(self.owner) || has(self.note)"}
              properties:
                low: {type: integer, minimum: 0}
                high: {type: integer, default: 10, maximum: 100, exclusiveMaximum: true}
                even: {type: integer, format: int32, multipleOf: 2}
                ratio:
                  type: number
                  x-kubernetes-validations: [{rule: self * 2.0 < 10.0}]
                max-age: {type: string, format: duration, maxLength: 20}
                since:
                  type: string
                  format: date-time
                  x-kubernetes-validations: [{rule: "self > timestamp('2020-01-01T00:00:00Z')"}]
                blob: {type: string, format: byte}
                namespace: {type: string, maxLength: 63}
                owner: {type: string, pattern: "^[[:lower:]]+$"}
                note: {type: string, nullable: true}
                mode: {type: string, enum: [fast, slow], default: slow}
                port: {x-kubernetes-int-or-string: true}
                id:
                  type: string
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                revision:
                  type: integer
                  x-kubernetes-validations: [{rule: self >= oldSelf, message: it may only grow}]
                tier:
                  type: integer
                  x-kubernetes-validations: [{rule: "oldSelf.hasValue() || self == 1", optionalOldSelf: true}]
                tags:
                  type: array
                  maxItems: 3
                  x-kubernetes-list-type: set
                  items: {type: string, minLength: 1, maxLength: 8}
                parts:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      size:
                        type: integer
                        x-kubernetes-validations: [{rule: self >= oldSelf}]
                weights: {type: object, maxProperties: 2, additionalProperties: {type: number}}
                source:
                  type: object
                  oneOf: [{required: [url]}, {required: [path]}]
                  properties: {url: {type: string}, path: {type: string}}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
