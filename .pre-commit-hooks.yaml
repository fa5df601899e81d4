- id: sextant
  name: sextant
  description: Stops a commit that brings new errors, in any file. It runs the sextant on PATH.
  entry: sextant pre-commit
  language: system
  stages: [pre-commit]
  # A change can break files that it does not touch, and so can a deletion.
  pass_filenames: false
  always_run: true
  # A check that was not complete passes, and says so.
  verbose: true
  minimum_pre_commit_version: 3.2.0
