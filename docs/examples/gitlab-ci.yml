# Copy into .gitlab-ci.yml.
trainops:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    TRAINOPS: git+https://git.example.com/ml/trainops.git@v0.1.0 # set this to where you get trainops
  before_script:
    - pip install --quiet "$TRAINOPS"
  script:
    # The first is set only in a pipeline for merged results.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - failed=0
    - trainops diff --base "$base" --format markdown > review.md || failed=1
    - trainops generate --check --base "$base" --format junit > trainops.xml || failed=1
    - trainops policy test || failed=1
    - cat review.md
    - test "$failed" = 0
  artifacts:
    when: always
    expose_as: trainops review
    paths: [review.md]
    reports:
      junit: trainops.xml
