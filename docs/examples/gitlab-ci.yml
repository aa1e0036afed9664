# Copy into .gitlab-ci.yml.
trainops:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    TRAINOPS_URL: https://git.example.com/ml/trainops.git # set this to where you get trainops
    TRAINOPS_REF: HEAD # and this to the commit that your teams generate with
  before_script:
    # For a private repository, add the masked CI/CD variable TRAINOPS_TOKEN: a token that can read it.
    - |
      login="!printf 'username=x-access-token\npassword=%s\n' \"\$TRAINOPS_TOKEN\" #"
      source=$(mktemp -d)
      git init --quiet "$source"
      git -C "$source" -c "credential.helper=$login" fetch --quiet --depth=1 -- "$TRAINOPS_URL" "$TRAINOPS_REF"
      git -C "$source" checkout --quiet --detach FETCH_HEAD
    - pip install --quiet "$source"
  script:
    # The first is set only in a pipeline for merged results. The second is the merge base.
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
