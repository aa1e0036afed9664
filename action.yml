name: trainops
description: Check a trainops project, annotate the lines to edit, and summarise what the change does to jobs and pods.
inputs:
  project:
    description: The project's folder in the checkout.
    default: .
  base:
    description: The git revision to compare with, such as `origin/main...` for the merge base. By default, what the checked-out change rests on.
    default: ""
  strict:
    description: Set to true to fail on warnings too.
    default: "false"
  install:
    description: What pip installs, such as git+https://git.example.com/ml/trainops.git@COMMIT. By default, this Action's copy.
    default: ""
outputs:
  review:
    description: The path of the review, as Markdown that fits a comment. Empty if there is no base.
    value: ${{ steps.review.outputs.review }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INSTALL: ${{ inputs.install || github.action_path }}
      # -I keeps the checkout, which the pull request controls, off Python's path.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/trainops"
        "$RUNNER_TEMP/trainops/bin/pip" install --quiet --disable-pip-version-check -- "$INSTALL"

    - id: review
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        BASE: ${{ inputs.base }}
        STRICT: ${{ inputs.strict }}
        TARGET: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
      run: |
        trainops() { "$RUNNER_TEMP/trainops/bin/trainops" -C "$PROJECT" "$@"; }
        results=$(mktemp -d "$RUNNER_TEMP/review.XXXXXX")
        status=0

        if [[ -z $BASE && -n $TARGET ]]; then
          fetch() { git -C "$PROJECT" fetch --quiet "$@"; }
          have() { git -C "$PROJECT" cat-file -e "$1" 2>/dev/null; }
          if [[ $GITHUB_REF == refs/pull/*/merge && $(git -C "$PROJECT" rev-parse HEAD) == "$GITHUB_SHA" ]]; then
            # The test merge of a pull request may rest on a later commit than the event names.
            BASE=$(git -C "$PROJECT" cat-file commit HEAD | sed -n '2s/^parent //p')
            have "$BASE" || fetch --depth=1 origin "$BASE"
          elif [[ $GITHUB_REF == refs/heads/gh-readonly-queue/* ]]; then
            BASE=$TARGET
            have "$BASE" || fetch --depth=1 origin "$BASE"
          else
            # The branch itself is checked out. It may be behind, so compare with where it left its target.
            BASE=$TARGET...
            if [[ $(git -C "$PROJECT" rev-parse --is-shallow-repository) == true ]]; then
              fetch --unshallow origin "$TARGET" "$(git -C "$PROJECT" rev-parse HEAD)"
            fi
            have "$TARGET" || fetch origin "$TARGET"
          fi
        fi
        flags=(--check --format github)
        [[ -z $BASE ]] || flags+=("--base=$BASE")
        [[ $STRICT != true ]] || flags+=(--strict)

        # The log quotes the pull request's files, so the runner must not obey what it reads there.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        trainops generate "${flags[@]}" 2>&1 > "$results/annotations" || status=$?
        trainops policy test 2>&1 || status=$?
        if [[ -n $BASE ]]; then
          trainops diff "--base=$BASE" --format markdown 2>&1 > "$results/review.md" || status=$?
          cat "$results/review.md" >> "$GITHUB_STEP_SUMMARY"
          echo "review=$results/review.md" >> "$GITHUB_OUTPUT"
        fi
        echo "::$token::"

        cat "$results/annotations"
        if [[ $status != 0 ]] && ! grep -q '^::error' "$results/annotations"; then
          echo "::error title=trainops::The log says what failed."
        fi
        exit "$status"
