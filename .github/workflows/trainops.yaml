# Reviews this repository's own project, with the Action as the pull request has it.
name: trainops
on:
  pull_request:
  merge_group:
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the change, and what it is merged into
      - uses: ./
