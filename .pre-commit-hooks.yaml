- id: maskscope-lint
  name: maskscope lint
  description: Finds what the server's grammar lets through or blocks in the tools that maskscope.toml lists.
  entry: maskscope lint
  language: system
  pass_filenames: false
  files: \.(json|jsonl|py|toml)$
